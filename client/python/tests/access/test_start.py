"""What the server refuses to start with. No server here listens beyond loopback."""

import os
import signal
import stat
import subprocess

import pytest


@pytest.fixture
def refusal(cli, tmp_path):
    """The models are missing, so a server that passes the guards still ends before it listens."""

    def start(*flags):
        words = ["pointserve-server", "--device=cpu", "--models", tmp_path / "no-models", *flags]
        result = subprocess.run(words, capture_output=True, text=True, check=False)
        assert result.returncode == 1 and not result.stdout
        reason = result.stderr.splitlines()[-1]
        return None if "no-models" in reason else reason

    return start


@pytest.mark.parametrize("flag", ["--listen", "--metrics", "--health"])
@pytest.mark.parametrize(
    "address",
    ["0.0.0.0:0", "[::]:0", "0:0", ":0", "9464", "192.0.2.1:0", "128.0.0.1:0", "[::ffff:0.0.0.0]:0"]
    + ["[::ffff:192.0.2.127]:0", "[::127.0.0.1]:0", "dns:///0.0.0.0:0", "127.0.0.1:0,0.0.0.0:0"],
)
def test_beyond_loopback_is_refused(refusal, flag, address):
    reason = refusal(flag, address)
    assert all(words in reason for words in (flag, "not a loopback", "--tls-cert", "--insecure"))


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1:0", "127.3.2.1:0", "localhost:0", "[::1]:0", "[::ffff:127.0.0.1]:0", "unix:socket"],
)
def test_loopback_needs_nothing(refusal, address):
    assert refusal("--listen", address) is None


def test_it_takes_both_tls_and_a_check_of_clients(refusal, guards):
    assert "--tls-client-ca or --token-file" in refusal("--listen=0.0.0.0:0", *guards.tls)
    assert "add TLS" in refusal("--listen=0.0.0.0:0", *guards.plain_tokens)
    assert "not a loopback" in refusal("--listen=127.0.0.1:0", "--listen=0.0.0.0:0")
    everywhere = [f"--{flag}=0.0.0.0:0" for flag in ("listen", "metrics", "health")]
    for flags in (guards.tokens, guards.certificates, ["--insecure"]):
        assert refusal(*everywhere, *flags) is None


def test_unusable_files_are_named_with_the_cause(refusal, keys, guards, tmp_path):
    def tls(cert, key):
        return refusal("--tls-cert", cert, "--tls-key", key)

    assert "No such file" in tls(tmp_path / "absent", keys.server.key)
    assert "No such file" in tls(keys.server.cert, tmp_path / "absent")
    assert "is not the key of" in tls(keys.server.cert, keys.sensor.key)
    assert "holds no certificate" in tls(keys.server.key, keys.server.key)
    assert "holds no private key" in tls(keys.server.cert, keys.server.cert)
    assert "expired on" in tls(keys.expired.cert, keys.expired.key)
    assert "not valid until" in tls(keys.future.cert, keys.future.key)
    assert "expired on" in refusal(*guards.tls, "--tls-client-ca", keys.expired.cert)
    assert "give both" in refusal("--tls-cert", keys.server.cert)
    assert "needs TLS" in refusal("--tls-client-ca", keys.ca)
    assert "add --tls-client-ca" in refusal(*guards.tokens, "--admin-client=admin")


@pytest.mark.parametrize("flag", ["--token-file", "--admin-token-file", "--tls-client-ca"])
def test_an_empty_name_does_not_turn_a_check_off(refusal, flag):
    assert f"{flag}: it is empty" in refusal(flag, "")


def test_the_health_port_can_be_turned_off(serve):
    assert serve("--health", "off").health == "off"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_start_that_is_stuck(cli, tmp_path, number):
    pipe = tmp_path / "tokens"
    os.mkfifo(pipe)
    words = ["pointserve-server", "--device=cpu", "--token-file", pipe]
    # Opening returns once the server reads, which it then does for as long as the pipe is open.
    with subprocess.Popen(words) as server, pipe.open("w"):
        server.send_signal(number)
        assert server.wait(timeout=120) == 0


def test_a_bad_token_file_is_not_quoted(refusal, tmp_path):
    path = tmp_path / "tokens"
    path.write_text("# none yet\n\n")
    assert "holds no token" in refusal("--token-file", path)
    path.write_text("fine\nopen sesame\n")
    reason = refusal("--admin-token-file", path)
    assert "line 2" in reason and "sesame" not in reason


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_sockets_are_for_the_owner_and_the_group(serve, tmp_path, umask):
    serve("--local-socket", tmp_path / "local", listen=f"unix:{tmp_path}/grpc", umask=umask)
    for name in ("local", "grpc"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o660
