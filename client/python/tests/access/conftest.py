"""Certificates, tokens and servers that last for one run of the tests."""

import json
import secrets
import subprocess
import time
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import pytest
import trustme


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """Files, such as keys.ca, keys.sensor.cert, keys.sensor.key and keys.admin_token."""
    folder = tmp_path_factory.mktemp("keys")
    authority, other = trustme.CA(), trustme.CA()
    now, day = datetime.now(timezone.utc), timedelta(days=1)
    local = ("localhost", "127.0.0.1")

    def write(name, text):
        (folder / name).write_bytes(text)
        return folder / name

    def pair(name, *hosts, issuer=authority, **times):
        leaf = issuer.issue_cert(*hosts or [f"{name}.test"], common_name=name, **times)
        cert = write(f"{name}.pem", leaf.cert_chain_pems[0].bytes())
        return SimpleNamespace(cert=cert, key=write(f"{name}.key", leaf.private_key_pem.bytes()))

    tokens = {name: secrets.token_hex(32).encode() for name in ("a", "b", "admin", "wrong")}
    return SimpleNamespace(
        ca=write("ca.pem", authority.cert_pem.bytes()),
        other_ca=write("other_ca.pem", other.cert_pem.bytes()),
        server=pair("server", *local),
        other_server=pair("other_server", *local, issuer=other),
        sensor=pair("sensor"),
        admin=pair("admin"),
        stranger=pair("stranger", "admin.test", issuer=other),
        brief=pair("brief", *local, not_after=now + day),
        expired=pair("expired", *local, not_before=now - 2 * day, not_after=now - day),
        future=pair("future", *local, not_before=now + day, not_after=now + 2 * day),
        # As an editor on Windows would save it.
        tokens=write("tokens", b"\xef\xbb\xbf# ours\r\n%b \r\n\r\n%b" % (tokens["a"], tokens["b"])),
        **{f"{name}_token": write(name, token + b"\n") for name, token in tokens.items()},
    )


@pytest.fixture(scope="session")
def guards(keys):
    """The server's flags for each way to check clients."""
    tls = ["--tls-cert", keys.server.cert, "--tls-key", keys.server.key]
    tokens = ["--token-file", keys.tokens, "--admin-token-file", keys.admin_token]
    certificates = ["--tls-client-ca", keys.ca, "--admin-client", "admin.test"]
    return SimpleNamespace(
        tls=tls, plain_tokens=tokens, tokens=tls + tokens, certificates=tls + certificates
    )


@pytest.fixture
def serve(cli, tmp_path):
    """Starts a server. It has the process, the log's path, and what the ready line says."""
    with ExitStack() as stack:

        def start(*flags, listen="127.0.0.1:0", metrics="off", **popen):
            log = tmp_path / f"{secrets.token_hex(4)}.log"
            command = ["pointserve-server", "--device=cpu", "--lanes=1", "--listen", listen]
            process = subprocess.Popen(
                [*command, "--metrics", metrics, *flags],
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(log.open("w")),
                **popen,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            ready = json.loads(process.stdout.readline() or "null")
            assert ready, log.read_text()
            return SimpleNamespace(**ready, address=ready["listen"][0], process=process, log=log)

        yield start


@pytest.fixture(scope="session")
def scrape():
    opener = build_opener(ProxyHandler({}))
    return lambda server: opener.open(f"http://{server.metrics}/metrics").read().decode()


@pytest.fixture
def command(cli):
    """Runs the C++ command line with the options that stand for an Access."""

    def run(address, access, *words):
        options = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in vars(access).items()
            if value
        ]
        words = ["pointserve", "--server", address, *options, *words]
        return subprocess.run(words, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def scan(room, tmp_path):
    room.tofile(tmp_path / "scan.bin")
    return tmp_path / "scan.bin"


@pytest.fixture(scope="session")
def eventually():
    """Polls. It gives up only after a time that no machine needs."""

    def wait(condition):
        end = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < end
            time.sleep(0.05)

    return wait
