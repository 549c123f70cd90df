"""Both clients with credentials: every transport, the admins' right, and renewal."""

import hashlib
import json
import os
import queue
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from grpc import StatusCode
from numpy.testing import assert_array_equal

from pointserve import Access, Client, Error, Frame, operations, steps


def above(points):
    return Frame(operations.filter(points, steps.pass_through("z", min=0), delivery="inline"))


def code_of(call, *arguments):
    try:
        call(*arguments)
    except Error as error:
        return error.code
    return StatusCode.OK


@pytest.fixture(params=["tokens", "plain_tokens", "certificates"])
def site(request, serve, guards, keys, tmp_path):
    """A server that checks its clients, on TCP and on a Unix socket, and two of those clients."""
    (tmp_path / "maps").mkdir()
    flags = getattr(guards, request.param)
    server = serve(*flags, f"--listen=unix:{tmp_path}/socket", "--maps", tmp_path / "maps")
    if request.param == "certificates":
        user, admin = (Access(ca=keys.ca, **vars(pair)) for pair in (keys.sensor, keys.admin))
    else:
        ca = keys.ca if request.param == "tokens" else None
        user, admin = (Access(ca=ca, token_file=f) for f in (keys.a_token, keys.admin_token))
    return SimpleNamespace(**vars(server), user=user, admin=admin)


def test_every_transport(site, command, room, scan):
    expected = room[room[:, 2] >= 0]
    for address in site.listen:
        for shared in (False, True):
            with Client(address, access=site.user, shared_memory=shared) as client:
                assert_array_equal(client.run(above(room))[0].cloud, expected)
                assert_array_equal(next(client.stream([above(room)]))[0].cloud, expected)
        for transport in ("unary", "stream", "shm"):
            bench = ["--json", "bench", "--requests=2", "--transport", transport]
            result = command(address, site.user, *bench, "filter", scan, "range", "--max=5")
            assert json.loads(result.stdout or "{}").get("errors") == 0, result.stderr


def test_loading_and_unloading_are_a_separate_right(site, command, scan, tmp_path):
    command(site.address, site.user, "filter", scan, "-o", tmp_path / "maps/room.pcd")
    with Client(site.address, access=site.user) as user:
        for call in (user.load_map, user.unload_map, user.load_model, user.unload_model):
            assert code_of(call, "room") == StatusCode.PERMISSION_DENIED
        assert code_of(user.list_slow_requests) == StatusCode.PERMISSION_DENIED
        assert "for admins" in command(site.address, site.user, "map", "load", "room").stderr
        assert not user.status().maps

        assert command(site.address, site.admin, "map", "load", "room").returncode == 0
        assert [each.name for each in user.status().maps] == ["room"]
        with Client(site.address, access=site.admin) as admin:
            admin.unload_map("room")
        assert not user.status().maps


@pytest.mark.parametrize("shared", [False, True])
def test_quotas_status_and_trackers_follow_the_token(serve, guards, keys, room, shared):
    server = serve(*guards.plain_tokens, "--client-resident-clouds=1")
    a, a_again, b, admin = (
        Client(server.address, access=Access(token_file=file), shared_memory=shared)
        for file in (keys.a_token, keys.a_token, keys.b_token, keys.admin_token)
    )

    def step(client, **start):
        tracker = {"name": "front", "epoch": 1}
        return client.run(Frame(operations.odometry(tracker=tracker, cloud=room, **start)))[0].frame

    with a, a_again, b, admin:
        assert step(a, start={}) == 0
        assert code_of(a_again.upload, room) == StatusCode.RESOURCE_EXHAUSTED
        assert code_of(step, b) == StatusCode.NOT_FOUND
        assert step(b, start={}) == 0
        name = "token " + hashlib.sha256(keys.a_token.read_bytes().strip()).hexdigest()[:12]
        assert [each.client for each in a.status().clients] == [name]
        assert len(admin.status().clients) == 2
        b.release(trackers={"name": "front", "epoch": 1})
        assert admin.status().trackers == 1
        assert step(a_again) == 1


def test_a_withdrawn_token_stops_working_and_its_successor_starts(
    serve, keys, room, tmp_path, eventually
):
    accepted, own = (shutil.copy(keys.a_token, tmp_path / name) for name in ("accepted", "own"))
    server = serve("--token-file", accepted)
    old, renewed = (
        Client(server.address, access=Access(token_file=file)) for file in (keys.a_token, own)
    )
    frames = queue.Queue()
    with old, renewed:
        stream = old.stream(iter(frames.get, None))

        def on_stream():
            frames.put(above(room))
            return code_of(lambda: next(stream)[0])

        try:
            assert on_stream() == code_of(renewed.status) == StatusCode.OK
            for path in (own, accepted):
                os.replace(shutil.copy(keys.b_token, tmp_path / "next"), path)
            eventually(lambda: code_of(old.status) == StatusCode.UNAUTHENTICATED)
            assert on_stream() == StatusCode.UNAUTHENTICATED
            assert code_of(renewed.status) == StatusCode.OK
        finally:
            frames.put(None)


def test_a_renewed_certificate_needs_no_restart(serve, keys, command, tmp_path, eventually):
    cert, key = (shutil.copy(file, tmp_path) for file in (keys.server.cert, keys.server.key))
    server = serve("--tls-cert", cert, "--tls-key", key)
    assert command(server.address, Access(ca=keys.other_ca), "status").returncode == 1
    # As in the middle of a slow copy.
    shutil.copy(keys.other_server.cert, cert)
    os.truncate(key, 0)
    eventually(lambda: "last usable" in server.log.read_text())
    assert command(server.address, Access(ca=keys.ca), "status").returncode == 0
    shutil.copy(keys.other_server.key, key)
    eventually(lambda: not command(server.address, Access(ca=keys.other_ca), "status").returncode)


def test_each_mistake_has_a_message(serve, guards, keys, command, scan):
    server = serve(*guards.tokens)
    good = Access(ca=keys.ca, token_file=keys.a_token)
    for change, words in [
        ({"token_file": None}, "needs a token"),
        ({"token_file": keys.wrong_token}, "token is not"),
        ({"token_file": keys.ca}, "no spaces"),
        ({"token_file": "absent"}, "No such file"),
        ({"ca": None}, "without TLS"),
        ({"ca": keys.other_ca}, "trust the other's certificate"),
        ({"ca": keys.a_token}, "holds no certificate"),
        ({"server_name": "elsewhere.test"}, "trust the other's certificate"),
        ({"cert": keys.sensor.cert}, "give both"),
        ({"cert": keys.sensor.cert, "key": keys.admin.key}, "is not the key of"),
    ]:
        access = replace(good, **change)
        # A list of replicas has health checks, which must not hide the cause.
        for address in (server.address, f"ipv4:{server.address},{server.address}"):
            result = command(address, access, "register", scan, scan)
            assert result.returncode == 1 and result.stderr.count("\n") == 1
            assert words in result.stderr
            with pytest.raises((Error, OSError, ValueError), match=words):
                Client(address, access=access, shared_memory=False).run(Frame())


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "[::]", "[::ffff:0.0.0.0]", "ipv4:127.0.0.1:{},0.0.0.0"]
)
def test_a_token_is_not_sent_in_clear_beyond_loopback(serve, guards, keys, command, host):
    """To connect to these is to connect to this machine, so a broken guard would reach only us."""
    port = serve(*guards.plain_tokens).address.rpartition(":")[2]
    address, access = f"{host.format(port)}:{port}", Access(token_file=keys.a_token)
    assert "in clear" in command(address, access, "status").stderr
    with pytest.raises(ValueError, match="in clear"):
        Client(address, access=access)
    if host == "0.0.0.0":
        assert command(address, replace(access, insecure=True), "status").returncode == 0
        with Client(address, access=replace(access, insecure=True)) as client:
            assert client.status().lanes == 1


def test_the_variables_and_a_private_server(serve, guards, keys, cli, scan, monkeypatch):
    server = serve(*guards.certificates, "--token-file", keys.tokens)
    values = {"server": server.address, "ca": keys.ca, "token_file": keys.a_token}
    for name, value in {**values, **vars(keys.sensor)}.items():
        monkeypatch.setenv(f"POINTSERVE_{name.upper()}", str(value))
    script = "import pointserve; print(pointserve.Client().status().instance_id, end='')"
    instance = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert json.loads(cli("--json", "status"))["instance_id"] == instance
    assert json.loads(cli("--local", "--json", "status"))["instance_id"] != instance
