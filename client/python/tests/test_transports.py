"""Streams, leases, and servers that come and go."""

import itertools
import os
import select
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from grpc import StatusCode
from numpy.testing import assert_allclose, assert_array_equal

from pointserve import Client, Error, Frame, LocalServer, operations, steps
from pointserve._backlog import MOST_UNANSWERED


def above(points, z=0, delivery="inline"):
    return Frame(operations.filter(points, steps.pass_through("z", min=z), delivery))


@pytest.fixture
def local(server):
    with Client(server.address) as client:
        assert client.uses_shared_memory
        yield client


def test_a_repeated_filter_follows_each_arrays_size_type_and_strides(local):
    padded = {"names": list("xyz"), "formats": ["<f4"] * 3, "offsets": [0, 4, 9], "itemsize": 22}
    kinds = [
        ("<f4", 4),
        ("<f4", 3),
        ("<f8", 3),
        (">f4", 3),
        (padded,),
        ([(a, ">f4") for a in "zyx"],),
    ]
    random = np.random.default_rng(0)
    for _ in range(60):
        dtype, *columns = kinds[random.integers(len(kinds))]
        heights = random.integers(-5, 5, random.integers(200))
        stride = random.integers(1, 3)
        points = np.zeros((stride * len(heights), *columns), dtype)[::stride]
        points[np.s_[:, 2] if columns else "z"] = heights
        cloud = local.filter(points, steps.pass_through("z", min=0)).cloud
        assert_array_equal(cloud["z"], heights[heights >= 0])


def test_outputs_that_grow_and_shrink_come_whole_and_stay_as_they_came(local, server):
    line = np.arange(3000, dtype=np.float32)[:, None] * np.float32([1, 0, 0])
    counts = (1, 9, 9, 3, 400, 400, 1)
    answers = [local.search(line, line[:2000] - 0.25, neighbors=k) for k in counts]
    for k, answer in zip(counts, answers):
        expected = np.argsort(abs(line[:, 0] - (line[:2000:97, :1] - 0.25)), axis=1)[:, :k]
        assert_array_equal(answer.indices.reshape(-1, k)[::97], expected)
        assert_array_equal(answer.offsets, k * np.arange(2001))

    frame = Frame(operations.search(line, line, neighbors=9, delivery="inline"))
    with Client(server.address, shared_memory=False) as remote:
        for client in (local, local, remote, local):
            assert_array_equal(client.run(frame)[0].indices[::9], np.arange(3000))


def test_a_stream_answers_in_order_and_survives_a_bad_frame(local, room):
    def frames():
        buffer = room.copy()
        for index in range(6):
            buffer[:, 3] = index
            yield above("nonesuch" if index == 2 else buffer)

    answers = list(local.stream(frames()))
    assert [each.sequence for each in answers] == list(range(6))
    with pytest.raises(Error, match="nonesuch"):
        answers.pop(2)[0]
    assert [set(each[0].cloud["intensity"]) for each in answers] == [{0}, {1}, {3}, {4}, {5}]


@pytest.mark.parametrize("newest_only", [False, True])
@pytest.mark.parametrize("kind", [KeyError, SystemExit])
def test_a_stream_raises_its_sources_exception_after_the_answers(local, room, newest_only, kind):
    def frames():
        yield above(room)
        raise kind("the driver failed")

    answers = local.stream(frames(), newest_only=newest_only)
    assert len(next(answers)[0].cloud) == (room[:, 2] >= 0).sum()
    with pytest.raises(kind, match="the driver failed"):
        next(answers)


def test_an_endless_stream_reads_only_a_window_ahead(local, room):
    taken = itertools.count()
    answers = local.stream((above(room[:10]) for _ in taken), window=3)
    assert len(list(itertools.islice(answers, 5))) == 5
    answers.close()
    assert next(taken) <= 5 + 3


def test_a_source_that_outruns_the_answers_is_not_held_up(local, room):
    answered, all_read = threading.Event(), threading.Event()

    def frames():
        for index in range(10):
            room[:, 3] = index
            yield above(room)
            assert answered.wait(60)
        room[:, 3] = -1
        all_read.set()

    stream = local.stream(frames(), window=1, newest_only=True)
    answers = [next(stream)]
    answered.set()
    assert all_read.wait(60)
    answers += stream
    assert [each.sequence for each in answers] == list(range(10))
    ran = {each.sequence: each[0].cloud["intensity"][0] for each in answers if not each.skipped}
    assert all(sequence == value for sequence, value in ran.items())
    # One more may have been on its way when the later ones came.
    assert {0, 9} <= set(ran) and len(ran) <= 3
    assert {each.skipped for each in answers} - {None} == {"superseded"}


@pytest.mark.parametrize(("max_age", "skipped"), [(1000, None), (1e-9, "too_old")])
def test_max_age_alone_skips_only_what_is_too_old(local, room, max_age, skipped):
    answers = local.stream([above(room)] * 20, max_age=max_age)
    assert [each.skipped for each in answers] == [skipped] * 20


def test_skipping_reads_an_endless_source_only_so_far_ahead(local, room):
    taken, frame = itertools.count(), above(room[:10])
    answers = local.stream((frame for _ in taken), newest_only=True)
    sequences = [each.sequence for each in itertools.islice(answers, 5000)]
    answers.close()
    assert sequences == list(range(5000))
    assert next(taken) <= 5000 + 2 * MOST_UNANSWERED + 10


def test_a_stream_takes_only_frames(local, room):
    with pytest.raises(TypeError, match="takes Frames"):
        next(local.stream([room]))


def test_a_skipped_frame_says_why(local, room):
    slow = Frame(operations.registration(room, room[::2], leaf=0))
    answers = list(local.stream([slow] * 8, window=8, newest_only=True))
    assert answers[-1][0].converged
    for answer in answers:
        if answer.skipped:
            with pytest.raises(Error, match="superseded"):
                answer[0]
        else:
            assert answer[0].converged


def test_leases_are_read_and_written_in_place(local, room):
    with local.lease(room.nbytes) as source, local.lease(room.nbytes) as target:
        points = source.array(room.shape)
        points[:] = room
        cloud = local.run(above(points[100:], delivery=target))[0].cloud
        assert np.shares_memory(cloud.points, target.memory)
        assert max(each.leases for each in local.status().clients) == 2  # so none for staging
    assert_array_equal(cloud, room[100:][room[100:, 2] >= 0])


def test_a_lease_that_is_small_ended_or_anothers(local, server, room):
    with local.lease(64) as small, Client(server.address) as other, other.lease(64):
        with pytest.raises(ValueError, match="needs 120 bytes"):
            small.array((10, 3))
        frame = above(room, delivery=small)
        with pytest.raises(Error, match=str(16 * (room[:, 2] >= 0).sum())):
            local.run(frame)[0]
        with pytest.raises(Error, match="another client's"):
            other.run(frame)
    with pytest.raises(Error, match="has ended"):
        local.run(frame)


def test_a_frame_outlives_the_growth_of_the_staging_lease(local, room):
    frame = above(room)
    local.run(frame)
    local.run(above(np.zeros((500_000, 4), np.float32)))
    assert_array_equal(local.run(frame)[0].cloud, room[room[:, 2] >= 0])


def test_plain_filters_that_differ_a_little_do_not_share_a_request(local, room, rng):
    step, earlier = steps.pass_through("z", min=0), []
    for _ in range(60):
        points = room[: rng.integers(3) * 4000 : rng.integers(1, 3), : rng.integers(3, 5)]
        step.pass_through.min = z = rng.choice([-1, 0])
        earlier.append((local.filter(points, step), points[points[:, 2] >= z]))
    for reply, expected in earlier:  # read only now, when the staging lease has other contents
        assert_array_equal(reply.cloud, expected)


def test_an_output_that_outgrows_the_staging_lease(local, room):
    large = np.tile(room, (3, 1))
    with local.upload(large) as resident:
        for copies in (16, 1, 16):
            cloud = local.filter([resident] * copies).cloud
            assert_array_equal(cloud.xyz, np.tile(large[:, :3], (copies, 1)))


def test_a_repeated_filter_whose_output_outgrows_the_staging_lease(local, rng):
    # The lease's first 4 MiB hold three times the larger input, but not that with its normals.
    floor = np.c_[rng.uniform(-50, 50, (110_000, 2)), np.full(110_000, -2)].astype(np.float32)
    for count in (100, 110_000, 110_000, 100):
        cloud = local.filter(floor[:count], steps.normals(neighbors=5)).cloud
        assert_array_equal(cloud.xyz, floor[:count])
        assert_allclose(cloud["normal_z"], 1, atol=1e-3)


def test_a_repeated_filter_follows_its_points_in_and_out_of_a_lease(local, room):
    with local.lease(room.nbytes) as lease:
        leased = lease.array(room.shape)
        leased[:] = room[::-1]
        for points in (leased[500:], room, leased, room[7:], leased[:0], leased[3:900]):
            cloud = local.filter(points, steps.pass_through("z", min=0)).cloud
            assert_array_equal(cloud, points[points[:, 2] >= 0])


@pytest.mark.parametrize("quota", ["1MiB", "6MiB", "13MiB"])
def test_a_small_quota_refuses_no_call(cli, room, quota):
    with LocalServer("--client-lease-memory", quota) as server, Client(server.address) as client:
        for copies in (1, 20, 20, 60, 1):
            points = np.tile(room, (copies, 1))
            expected = points[points[:, 2] >= 0]
            assert_array_equal(
                client.filter(points, steps.pass_through("z", min=0)).cloud, expected
            )
            assert_array_equal(client.run(above(points))[0].cloud, expected)
        with client.odometry() as tracker:
            for points in (room, np.tile(room, (60, 1)), room):
                assert_allclose(tracker.update(points).t_world_sensor, np.eye(4), atol=0.01)


def test_the_whole_quota_is_the_users(cli, room):
    with (
        LocalServer("--client-lease-memory", "8MiB") as server,
        Client(server.address, shared_memory=True) as client,
    ):
        client.filter(room)
        with client.lease(8 << 20), pytest.raises(Error, match="client-lease-memory"):
            client.filter(room)
        assert_array_equal(client.filter(room).cloud, room)


def test_threads_share_a_client(client, room):
    heights = np.linspace(-2, 1, 24, dtype=np.float32)
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda z: len(client.run(above(room.copy(), z))[0].cloud), heights)
        sizes = pool.map(lambda n: len(client.filter(room[:n], []).cloud), range(24))
    assert list(counts) == [(room[:, 2] >= z).sum() for z in heights]
    assert list(sizes) == list(range(24))


def test_no_server(tmp_path, room):
    with Client(f"unix:{tmp_path}/socket") as client:
        for call in (client.status, lambda: list(client.stream([above(room)]))):
            with pytest.raises(Error, match="is pointserve-server running") as error:
                call()
            assert error.value.code == StatusCode.UNAVAILABLE


def test_a_server_that_does_not_start(cli):
    with pytest.raises(Error, match="--nonesuch"):
        LocalServer("--nonesuch")


def test_a_private_server_ends_with_a_killed_parent(cli, tmp_path):
    script = (
        "import pointserve as p; s = p.LocalServer('--lanes=1'); print(s.pid, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as parent:
        server = os.pidfd_open(int(parent.stdout.readline()))
        parent.kill()
    assert select.select([server], [], [], 60)[0]
    os.close(server)


def test_a_late_reply_does_not_pass_for_the_next(cli, room):
    with LocalServer("--lanes=1") as server, Client(server.address, timeout=2) as client:
        client.run(above(room))
        os.kill(server.pid, signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)
        try:
            with pytest.raises(Error) as error:
                client.run(above(room, z=-100))
        finally:
            os.kill(server.pid, signal.SIGCONT)
        assert error.value.code == StatusCode.DEADLINE_EXCEEDED
        assert len(client.run(above(room, z=100))[0].cloud) == 0


def test_the_first_lease_after_a_restart_is_granted(cli, tmp_path):
    address = f"unix:{tmp_path}/socket"
    with Client(address) as client:
        for _ in range(2):
            with LocalServer("--lanes=1", listen=address):
                assert client.lease(1000).size == 1000


def test_a_restart_without_shared_memory(cli, tmp_path, room):
    address = f"unix:{tmp_path}/socket"
    with Client(address) as client:
        with LocalServer("--lanes=1", listen=address):
            assert client.uses_shared_memory
        with pytest.raises(Error) as error:
            client.run(above(room))
        assert error.value.code == StatusCode.UNAVAILABLE

        with LocalServer("--lanes=1", "--local-socket=off", listen=address):
            for _ in range(100):  # The channel may be between two attempts to connect.
                try:
                    client.status()
                    break
                except Error:
                    time.sleep(0.1)
            assert len(client.run(above(room))[0].cloud) == (room[:, 2] >= 0).sum()
            assert not client.uses_shared_memory
            with Client(address, shared_memory=True) as strict, pytest.raises(Error, match="off"):
                strict.run(above(room))
