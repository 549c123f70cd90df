"""Both clients' retries, round-robin and keepalive, against real servers."""

import json
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import grpc
import numpy as np
import pytest
from grpc import StatusCode

from pointserve import Access, Client, Error, Frame, operations, steps

LARGE = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
ABOVE = steps.pass_through("z", min=0)
ABOVE_WORDS = ["pass-through", "--field=z", "--min=0"]


class Proxy(grpc.GenericRpcHandler):
    """Passes unary calls on and counts them. It loses the replies of the first few frames."""

    def __init__(self, channel, losses, reason):
        self.channel, self.losses, self.reason, self.calls = channel, losses, reason, Counter()

    def service(self, details):
        def forward(request, context):
            method = details.method.rpartition("/")[2]
            self.calls[method] += 1
            reply = self.channel.unary_unary(details.method)(request)
            if method == "Run" and self.calls[method] <= self.losses:
                context.abort(StatusCode.UNAVAILABLE, self.reason)
            return reply

        return grpc.unary_unary_rpc_method_handler(forward)


@contextmanager
def losing(server, losses, reason="the reply was lost"):
    with grpc.insecure_channel(server.address, LARGE) as channel, ThreadPoolExecutor(2) as pool:
        proxy = Proxy(channel, losses, reason)
        front = grpc.server(pool, [proxy], options=LARGE)
        proxy.address = f"127.0.0.1:{front.add_insecure_port('127.0.0.1:0')}"
        front.start()
        try:
            yield proxy
        finally:
            front.stop(None).wait()


def above(points):
    return Frame(operations.filter(points, ABOVE, delivery="inline"))


def target_of(replicas):
    return "ipv4:" + ",".join(replica.address for replica in replicas)


def test_a_large_request_is_repeated(serve, command, room, tmp_path):
    server, points = serve(), np.tile(room, (50, 1))
    expected = (points[:, 2] >= 0).sum()
    with losing(server, 2) as proxy, Client(proxy.address, shared_memory=False) as client:
        assert len(client.run(above(points))[0].cloud) == expected
        assert proxy.calls["Run"] == 3
    points.tofile(tmp_path / "in.bin")
    with losing(server, 2) as proxy:
        words = ["--json", "filter", tmp_path / "in.bin", "-o", tmp_path / "out.pcd", *ABOVE_WORDS]
        assert json.loads(command(proxy.address, Access(), *words).stdout)["points"] == expected
        assert proxy.calls["Run"] == 3


def test_retries_end(serve, command, scan):
    server = serve()
    for options, most in [({}, 20), ({"retry_for": 0}, 1), ({"timeout": 1, "retry_for": 999}, 12)]:
        with losing(server, 1000) as proxy:
            with pytest.raises(Error):
                Client(proxy.address, shared_memory=False, **options).run(Frame())
            assert proxy.calls["Run"] <= most
    with losing(server, 1000) as proxy:
        assert "reply was lost" in command(proxy.address, Access(), "register", scan, scan).stderr
        assert proxy.calls["Run"] <= 20


@pytest.mark.parametrize(("when", "calls"), [("", 2), ("while this request ran, ", 1)])
def test_a_frame_that_may_have_stopped_a_device_is_not_repeated(serve, command, scan, when, calls):
    server, reason = serve(), f"{when}the device failed, so the server must stop"
    with losing(server, 1, reason) as proxy, Client(proxy.address, shared_memory=False) as client:
        with pytest.raises(Error, match=f"^{reason}$") if when else nullcontext():
            client.run(Frame())
        assert proxy.calls["Run"] == calls
    with losing(server, 1, reason) as proxy:
        result = command(proxy.address, Access(), "register", scan, scan)
        assert (reason in result.stderr) == bool(when) and proxy.calls["Run"] == calls


def test_a_tracker_is_never_stepped_twice(serve, command, room, scan, tmp_path):
    server = serve()
    with losing(server, 1) as proxy, Client(proxy.address, shared_memory=False) as client:
        with pytest.raises(Error, match="reply was lost"):
            client.odometry().update(room)
        assert proxy.calls["Run"] == 1
    with losing(server, 1) as proxy:
        result = command(proxy.address, Access(), "odometry", scan, scan, "-o", tmp_path / "poses")
        assert "reply was lost" in result.stderr and proxy.calls["Run"] == 1


def test_calls_go_round_and_state_stays_home(serve, guards, keys, command, room, scan, eventually):
    replicas = [serve(*guards.tokens) for _ in range(3)]
    target, access = target_of(replicas), Access(ca=keys.ca, token_file=keys.a_token)
    with Client(target, access=access, shared_memory=False) as client:
        seen = set()
        eventually(lambda: seen.add(client.run(Frame()).execution.instance_id) or len(seen) == 3)
        with client.upload(room) as cloud, client.odometry() as tracker:
            for frame in range(6):
                assert len(client.filter(cloud, ABOVE).cloud) == (room[:, 2] >= 0).sum()
                assert len(next(client.stream([above(cloud)]))[0].cloud) == (room[:, 2] >= 0).sum()
                assert tracker.update(room).frame == frame
        assert not client.status().clients

    for transport in ("unary", "stream", "shm"):
        bench = ["--json", "bench", "--clients=3", "--requests=9", "--transport", transport]
        for job in (["--resident", "filter", scan, *ABOVE_WORDS], ["odometry", scan, scan]):
            result = command(target, access, *bench, *job)
            assert json.loads(result.stdout or "{}").get("errors") == 0, result.stderr


@pytest.mark.parametrize("shared", [False, True])
def test_no_call_is_lost_while_one_replica_lives(serve, command, room, scan, eventually, shared):
    replicas = [serve() for _ in range(3)]
    target, answered, done = target_of(replicas), [], threading.Event()

    def python_load(client):
        while not done.is_set():
            answered.append(len(client.filter(room, ABOVE).cloud))

    def cpp_load():
        bench = ["--json", "bench", "--clients=2", "--requests=400", "--rate=100"]
        while not done.is_set():
            result = command(target, Access(), *bench, "filter", scan, *ABOVE_WORDS)
            assert json.loads(result.stdout or "{}").get("errors") == 0, result

    with Client(target, shared_memory=shared) as client, ThreadPoolExecutor() as pool:
        loads = [pool.submit(python_load, client), pool.submit(cpp_load)]
        try:
            for number in (signal.SIGKILL, signal.SIGTERM, None):
                goal = len(answered) + 200
                eventually(lambda goal=goal: len(answered) > goal or loads[0].done())
                if number:
                    home = client.status().instance_id
                    victim = next(each for each in replicas if instance_of(each) == home)
                    replicas.remove(victim)
                    victim.process.send_signal(number)
                    victim.process.wait()
        finally:
            done.set()
        for load in loads:
            load.result()
    assert set(answered) == {(room[:, 2] >= 0).sum()}


def instance_of(replica):
    with Client(replica.address) as client:
        return client.status().instance_id


def test_state_on_a_replica_that_died_is_reported_lost(serve, room):
    replicas = [serve() for _ in range(2)]
    with Client(target_of(replicas), shared_memory=False) as client:
        cloud, tracker = client.upload(room), client.odometry()
        tracker.update(room)
        home = next(each for each in replicas if instance_of(each) == client.status().instance_id)
        home.process.kill()
        home.process.wait()
        for call in (lambda: client.filter(cloud, ABOVE), lambda: tracker.update(room)):
            with pytest.raises(Error) as error:
                call()
            assert error.value.code == StatusCode.NOT_FOUND
