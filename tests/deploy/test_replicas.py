import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pointserve
import pytest
from pointserve import operations
from replicas import CLOUD, UPPER_HALF, ask, connect, haproxy_for, load, three_replicas
from support import run, wait_for


@pytest.fixture
def replicas():
    with three_replicas() as replicas:
        yield replicas


@pytest.fixture
def haproxy(replicas):
    with haproxy_for(replicas) as address:
        yield address


@pytest.fixture
def round_robin(replicas):
    return "ipv4:" + ",".join(replica.address for replica in replicas)


def client_of(replica, balancer, **options):
    """A new client that the balancer has given to this replica."""
    wanted = replica.id()

    def attempt():
        client = connect(balancer, **options)
        return client if ask(client) == wanted else client.close()

    return wait_for(attempt)


# Behind HAProxy not even a client that never retries may notice.
@pytest.mark.parametrize(("way", "options"), [("haproxy", {"retry_for": 0}), ("round_robin", {})])
def test_a_rolling_restart_under_load_loses_no_request(request, replicas, way, options):
    balancer = request.getfixturevalue(way)
    with load(balancer, **options) as next_answers:
        for replica in replicas:
            old = replica.id()
            wait_for(lambda old=old: old in next_answers())
            assert replica.end(signal.SIGTERM) == 0
            replica.start()
            client_of(replica, balancer).close()
        assert next_answers() <= {replica.id() for replica in replicas}


@pytest.mark.parametrize("way", ["haproxy", "round_robin"])
def test_clients_get_every_answer_when_a_replica_is_killed_under_load(request, replicas, way):
    victim, *others = (replica.id() for replica in replicas)
    with load(request.getfixturevalue(way)) as next_answers:
        wait_for(lambda: victim in next_answers())
        replicas[0].end(signal.SIGKILL)
        next_answers()
        assert next_answers() <= set(others)


@pytest.mark.parametrize("retry_for", [0, 60])
def test_a_killed_replica_fails_only_what_it_was_running(replicas, haproxy, retry_for):
    victim, survivor, _ = replicas
    with (
        ThreadPoolExecutor() as pool,
        client_of(victim, haproxy, retry_for=retry_for) as unlucky,
        client_of(survivor, haproxy, retry_for=0) as lucky,
        lucky.upload(CLOUD) as resident,
    ):
        victim.freeze()
        caught = pool.submit(ask, unlucky)
        wait_for(lambda: victim.unread_bytes() > 10_000)
        victim.end(signal.SIGKILL)

        alive = {replica.id() for replica in replicas[1:]}
        if retry_for:
            assert caught.result() in alive
        else:
            assert caught.exception().code == grpc.StatusCode.UNAVAILABLE
        assert ask(unlucky) in alive
        assert ask(lucky, resident) == survivor.id()


def test_a_client_finds_its_resident_cloud_from_calls_and_streams(replicas, haproxy, tmp_path):
    with ExitStack() as stack:
        for replica in replicas:
            client = stack.enter_context(client_of(replica, haproxy))
            resident = stack.enter_context(client.upload(CLOUD))
            frames = [pointserve.Frame(operations.filter(resident, UPPER_HALF))] * 4
            served = {results.execution.instance_id for results in client.stream(frames)}
            assert served | {ask(client, resident) for _ in range(4)} == {replica.id()}

    # In C++ a stream has a connection of its own.
    scan = tmp_path / "scan.pcd"
    run("pointserve", "simulate", "-o", scan)
    bench = ["bench", "--resident", "--transport=stream", "--clients=4", "--requests=20"]
    job = ["filter", scan, "range", "--max=9"]
    report = json.loads(run("pointserve", f"--server={haproxy}", "--json", *bench, *job))
    assert (report["requests"], report["errors"]) == (20, 0)


def test_a_plain_grpc_client_keeps_to_one_replica(haproxy):
    with grpc.insecure_channel(haproxy, [("grpc.enable_http_proxy", 0)]) as channel:
        status = channel.unary_unary("/pointserve.v1.PointService/Status")
        replies = [pointserve.v1.StatusResponse.FromString(status(b"")) for _ in range(6)]
    assert len({reply.instance_id for reply in replies}) == 1


def test_haproxy_serves_tls_and_passes_tokens_on(secrets, tmp_path):
    pem = tmp_path / "haproxy.pem"
    pem.write_text((secrets / "tls.crt").read_text() + (secrets / "tls.key").read_text())
    anonymous = pointserve.Access(ca=secrets / "tls.crt")
    known = pointserve.Access(ca=secrets / "tls.crt", token_file=secrets / "tokens")
    with (
        three_replicas(f"--token-file={secrets / 'tokens'}") as replicas,
        haproxy_for(replicas, POINTSERVE_PEM=str(pem)) as address,
    ):
        with connect(address, access=known) as client:
            ask(client)
        with connect(address, access=anonymous) as client, pytest.raises(pointserve.Error) as error:
            client.status()
    assert error.value.code == grpc.StatusCode.UNAUTHENTICATED
