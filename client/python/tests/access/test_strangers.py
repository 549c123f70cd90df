"""What a client gets without good credentials, asked with none of our client code."""

import re
import socket
import struct
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode

from pointserve import Access, Client, v1

SERVICE = v1.RunRequest.DESCRIPTOR.file.services_by_name["PointService"]
STATUS = f"/{SERVICE.full_name}/Status"
HEALTH = "/grpc.health.v1.Health/Check"
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
PATHS = [f"/{SERVICE.full_name}/{method.name}" for method in SERVICE.methods]
PATHS += [HEALTH, "/grpc.health.v1.Health/Watch", REFLECTION]
SERVING = b"\x08\x01"


def connect(address, ca=None, pair=None):
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    if not ca:
        return grpc.insecure_channel(address, options)
    files = [ca, pair.key, pair.cert] if pair else [ca]
    credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
    return grpc.secure_channel(address, credentials, options)


def ask(channel, path, header=None, message=b""):
    """The first reply, or else the status code."""
    metadata = [] if header is None else [("authorization", header)]
    try:
        return next(channel.stream_stream(path)(iter([message]), 120, metadata))
    except grpc.RpcError as error:
        return error.code()


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


@pytest.mark.parametrize("guard", ["tokens", "plain_tokens"])
def test_no_method_answers_without_the_token(serve, guards, keys, scrape, guard):
    server = serve(*getattr(guards, guard), metrics="127.0.0.1:0")
    token, wrong = keys.a_token.read_text().strip(), keys.wrong_token.read_text().strip()
    near_misses = [wrong, token[:-1], token + "0", token.upper(), "#", "ours"]
    headers = [None, "", "Bearer", token, f"Basic {token}", *(f"Bearer {t}" for t in near_misses)]
    with connect(server.address, keys.ca if guard == "tokens" else None) as channel:
        # A good call on the same connection must not vouch for the others.
        for path in (STATUS, HEALTH, REFLECTION):
            assert isinstance(ask(channel, path, f"bearer {token}", b"\x3a\0"), bytes)
        codes = {ask(channel, path, header) for path in PATHS for header in headers}
    assert codes == {StatusCode.UNAUTHENTICATED}

    metrics = scrape(server)
    refused = re.search(r'grpc_code="Unauthenticated",grpc_method="Filter".* (\d+)', metrics)
    assert int(refused[1]) == len(headers)
    assert all(secret not in metrics + server.log.read_text() for secret in (token, wrong))


def test_no_method_answers_without_a_good_certificate(serve, guards, keys):
    server = serve(*guards.certificates)
    for ca, pair in [(None, None)] + [
        (keys.ca, pair) for pair in (None, keys.stranger, keys.expired, keys.future)
    ]:
        with connect(server.address, ca, pair) as channel:
            assert {ask(channel, path) for path in PATHS} == {StatusCode.UNAVAILABLE}
    with connect(server.address, keys.ca, keys.sensor) as channel:
        assert ask(channel, HEALTH) == SERVING


def test_with_certificates_and_tokens_a_client_needs_both(serve, guards, keys):
    server = serve(*guards.certificates, "--token-file", keys.tokens)
    header = f"Bearer {keys.a_token.read_text().strip()}"
    with connect(server.address, keys.ca) as channel:
        assert ask(channel, HEALTH, header) == StatusCode.UNAVAILABLE
    with connect(server.address, keys.ca, keys.admin) as channel:
        assert ask(channel, HEALTH) == StatusCode.UNAUTHENTICATED
        assert ask(channel, HEALTH, header) == SERVING


def test_the_health_port_serves_nothing_else(serve, guards):
    server = serve(*guards.certificates, "--health=127.0.0.1:0")
    with connect(server.health) as channel:
        answers = {path: ask(channel, path) for path in PATHS}
    for path, answer in answers.items():
        assert answer == (SERVING if "grpc.health" in path else StatusCode.UNIMPLEMENTED), path


def test_a_strangers_large_message_is_not_kept(serve, guards):
    server = serve(*guards.plain_tokens, "--health=127.0.0.1:0")
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
    before, message = peak_memory(server), bytes(256 << 20)
    for address, path in [
        (server.address, STATUS),
        (server.address, HEALTH),
        (server.health, HEALTH),
    ]:
        with connect(address) as channel:
            assert isinstance(ask(channel, path, message=message), StatusCode)
        assert peak_memory(server) - before < len(message) / 2, address
    with connect(server.health) as channel:
        assert ask(channel, HEALTH) == SERVING


def exchange(connection, message):
    connection.sendall(struct.pack("<I", len(message)) + message)
    (size,) = struct.unpack("<I", connection.recv(4, socket.MSG_WAITALL))
    return v1.LocalResponse.FromString(connection.recv(size, socket.MSG_WAITALL) if size else b"")


def test_the_local_socket_needs_a_pass_and_keeps_leases_apart(serve, guards, keys, tmp_path):
    path = str(tmp_path / "local")
    server = serve(*guards.plain_tokens, "--local-socket", path)
    with connect(server.address) as channel:
        header = [("authorization", f"Bearer {keys.b_token.read_text().strip()}")]
        _, call = channel.unary_unary(STATUS).with_call(b"", metadata=header)
    good = dict(call.trailing_metadata())["pointserve-pass-bin"]
    forged = [good[:i] + bytes([good[i] ^ 1]) + good[i + 1 :] for i in range(len(good))]
    request = v1.LocalRequest(lease_bytes=4096).SerializeToString()
    for first in [request, b"", bytes(2000), good[:-1], good + b"0", *forged]:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(path)
            assert exchange(connection, first).outcome.code == StatusCode.UNAUTHENTICATED.value[0]

    owner = Client(server.address, access=Access(token_file=keys.a_token))
    with owner, owner.lease(4096) as lease, socket.socket(socket.AF_UNIX) as connection:
        lease.memory[:] = 7
        connection.connect(path)
        assert exchange(connection, good).outcome.code == 0
        region = {"lease": lease.id, "size": 12}
        fields = [{"name": n, "offset": 4 * i, "type": 7, "count": 1} for i, n in enumerate("xyz")]
        point = {"fields": fields, "point_step": 12, "width": 1, "height": 1}
        read = {"inputs": [{"cloud": {"cloud": {**point, "buffer": {"shared": region}}}}]}
        write = {
            "inputs": [{"cloud": {"cloud": {**point, "buffer": {"data": bytes(12)}}}}],
            "delivery": {"mode": v1.DELIVERY_MODE_SHARED, "region": region},
        }
        frame = v1.Frame(operations=[{"filter": read}, {"filter": write}])
        reply = exchange(connection, v1.LocalRequest(frame=frame).SerializeToString())
        ending = exchange(connection, v1.LocalRequest(end_lease=lease.id).SerializeToString())
        outcomes = [ending.outcome, *(each.outcome for each in reply.result.results)]
        assert [each.code for each in outcomes] == [StatusCode.NOT_FOUND.value[0]] * 3
        assert (lease.memory == 7).all() and owner.status().clients[0].leases == 1
