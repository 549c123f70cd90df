"""What the log and the metrics tell an operator of credentials and of loads."""

import hashlib
import json
import os
import re
import shutil
import time

import pytest
from cryptography import x509

from pointserve import Access, Client, Error


def logged(server, message):
    lines = map(json.loads, server.log.read_text().splitlines())
    return [line for line in lines if line["message"] == message]


def name_of(token_file):
    return "token " + hashlib.sha256(token_file.read_bytes().strip()).hexdigest()[:12]


def refuse(server, token_file, call, times=1):
    with Client(server.address, access=Access(token_file=token_file), retry_for=0) as client:
        for _ in range(times):
            with pytest.raises(Error):
                call(client)


def test_refusals_are_logged_by_the_tokens_name_and_at_a_bounded_rate(serve, guards, keys):
    server = serve(*guards.plain_tokens, "--log-format=json")
    refuse(server, keys.a_token, lambda client: client.load_map("depot"))
    start = time.monotonic()
    refuse(server, keys.wrong_token, Client.status, times=200)
    seconds = time.monotonic() - start

    no_right, *unknown = logged(server, "access was refused")
    assert no_right["code"] == "PermissionDenied"
    assert f"LoadMap is for admins, and {name_of(keys.a_token)} is none" in no_right["error"]
    assert unknown[-1]["code"] == "Unauthenticated"
    assert name_of(keys.wrong_token) in unknown[-1]["error"]
    assert len(unknown) <= 10 * (seconds + 2)
    for token_file in (keys.a_token, keys.wrong_token):
        assert token_file.read_text().strip() not in server.log.read_text()


def test_a_load_that_fails_is_logged(serve, tmp_path):
    server = serve("--models", tmp_path, "--maps", tmp_path, "--log-format=json")
    (tmp_path / "depot.pcd").write_text("not a cloud")
    refuse(server, None, lambda client: client.load_map("depot"))
    refuse(server, None, lambda client: client.load_model("absent"))
    (damaged,), (absent,) = logged(server, "LoadMap failed"), logged(server, "LoadModel failed")
    assert damaged["code"] == "InvalidArgument" and "depot.pcd" in damaged["error"]
    assert absent["code"] == "NotFound" and "'absent'" in absent["error"]


def test_the_metrics_follow_the_certificates_expiry(serve, keys, scrape, tmp_path, eventually):
    def served():
        pattern = r"^pointserve_certificate_expiry_time_seconds (\S+)"
        return float(re.search(pattern, scrape(server), re.MULTILINE)[1])

    def expiry(pair):
        certificate = x509.load_pem_x509_certificate(pair.cert.read_bytes())
        return certificate.not_valid_after_utc.timestamp()

    cert, key = (shutil.copy(file, tmp_path) for file in (keys.brief.cert, keys.brief.key))
    flags = ["--tls-cert", cert, "--tls-key", key]
    server = serve(*flags, metrics="127.0.0.1:0", env={**os.environ, "TZ": "JST-9"})
    assert served() == expiry(keys.brief)
    shutil.copy(keys.server.cert, cert)
    shutil.copy(keys.server.key, key)
    eventually(lambda: served() == expiry(keys.server))


def test_authorities_are_renewed_while_the_key_is_unusable(
    serve, keys, command, tmp_path, eventually
):
    key, authorities = (shutil.copy(file, tmp_path) for file in (keys.server.key, keys.ca))
    server = serve("--tls-cert", keys.server.cert, "--tls-key", key, "--tls-client-ca", authorities)
    sensor = Access(ca=keys.ca, cert=keys.sensor.cert, key=keys.sensor.key)
    assert command(server.address, sensor, "status").returncode == 0
    os.truncate(key, 0)
    shutil.copy(keys.other_ca, authorities)
    eventually(lambda: command(server.address, sensor, "status").returncode == 1)
