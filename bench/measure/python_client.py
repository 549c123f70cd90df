"""The Python client beside the C++ client and an empty grpcio call, on a KITTI scan.

Each way and its baseline take turns, so that both meet the same machine.
"""

import itertools
import queue
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any, NamedTuple

import grpc
import numpy as np
from pointserve import Client, Frame, operations, steps, v1

from .programs import Server, Setup, machine, wall_ms
from .report import Table

CHAIN = [steps.pass_through("z", min=-1.4), steps.voxel_grid(leaf=1)]
CHAIN_WORDS = "pass-through --field z --min=-1.4 voxel-grid --leaf 1"
RUN = "/pointserve.v1.PointService/Run"
TURNS = 3
REQUESTS = 200  # In each turn.

Timer = Callable[[], float]


class Row(NamedTuple):
    way: str
    ours: Timer
    baseline: str
    theirs: Timer


@contextmanager
def stock_handler() -> Iterator[str]:
    """The address of a stock gRPC server that answers without doing anything."""
    with Popen(["grpc-floor", "--serve"], stdin=PIPE, stdout=PIPE, text=True) as process:
        assert process.stdout
        yield process.stdout.readline().strip()


def channel_to(address: str) -> grpc.Channel:
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


class Bench:
    def __init__(self, server: Server, path: Path) -> None:
        self.server, self.address, self.path = server, server.address, path
        self.scan = np.fromfile(path, np.float32).reshape(-1, 4)

    def python(self, call: Callable[[], object]) -> Timer:
        warm_up = REQUESTS // 5
        return lambda: statistics.median(
            [wall_ms(call) for _ in range(warm_up + REQUESTS)][warm_up:]
        )

    def cpp(self, *options: str) -> Timer:
        words = ["--transport", "shm", *options, "--requests", REQUESTS, "filter", self.path]
        return lambda: self.server.bench(*words, *CHAIN_WORDS.split())["timing"]["round_trip_ms"][
            "p50"
        ]

    def empty_request(self) -> v1.RunRequest:
        """As many bytes as the scan, in a frame with nothing to do."""
        request = v1.RunRequest()
        cloud = request.frame.inputs.add(name="unread").cloud
        cloud.width, cloud.point_step, cloud.buffer.data = (len(self.scan), 16, self.scan.tobytes())
        for index, axis in enumerate("xyz"):
            cloud.fields.add(name=axis, offset=4 * index, type=v1.SCALAR_TYPE_FLOAT32)
        return request

    def empty_call(self, channel: grpc.Channel) -> Timer:
        stub: Any = channel.unary_unary(RUN, v1.RunRequest.SerializeToString)
        return self.python(partial(stub, self.empty_request()))

    def shared_memory(self) -> Iterator[Row]:
        scan = self.scan
        with Client(self.address, shared_memory=True) as client:
            plain = self.python(lambda: client.filter(scan, CHAIN).cloud)
            yield Row("shared, plain call", plain, "C++, copied", self.cpp("--copy"))

            leased = client.lease(scan.nbytes).array(scan.shape)
            leased[:] = scan
            plain = self.python(lambda: client.filter(leased, CHAIN).cloud)
            yield Row("shared, plain call, in place", plain, "C++, in place", self.cpp())

            frame = Frame(operations.filter(leased, CHAIN, client.lease(scan.nbytes)))
            in_place = self.python(lambda: client.run(frame)[0].cloud)
            yield Row("shared, one frame, in place", in_place, "C++, in place", self.cpp())

    def over_grpc(self) -> Iterator[Row]:
        with (
            Client(self.address, shared_memory=False) as client,
            stock_handler() as stock_address,
            channel_to(stock_address) as stock_channel,
            channel_to(self.address) as channel,
        ):
            stock, empty = self.empty_call(stock_channel), self.empty_call(channel)
            plain = self.python(lambda: client.filter(self.scan, CHAIN).cloud)
            yield Row("gRPC, plain call", plain, "empty call, stock handler", stock)
            yield Row("gRPC, plain call", plain, "empty call, our server", empty)
            bare_stub: Any = channel.unary_unary(RUN)
            bare = self.python(partial(bare_stub, self.empty_request().SerializeToString()))
            yield Row("gRPC, plain call", plain, "the same, serialised before", bare)

            frame = Frame(operations.filter(self.scan, CHAIN, "inline"))
            frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
            answers = client.stream(iter(frames.get, None))

            def exchange() -> object:
                frames.put(frame)
                return next(answers)[0].cloud

            yield Row("gRPC, stream", self.python(exchange), "empty call, stock handler", stock)
            yield Row("gRPC, stream", self.python(exchange), "empty call, our server", empty)
            frames.put(None)
            answers.close()


def measure(setup: Setup) -> Iterator[Table]:
    with Server(setup.device) as server:
        header = ["The chain from Python", "Round trip", "Baseline", "Its time", "Ratio"]
        table = Table("python", machine(server.device), header)
        bench = Bench(server, setup.data / "scans/kitti_00_000000.bin")
        for row in itertools.chain(bench.shared_memory(), bench.over_grpc()):
            if setup.wants(f"Python: {row.way}"):
                turns = [(row.ours(), row.theirs()) for _ in range(TURNS)]
                ours, theirs = map(float, np.median(turns, axis=0))
                table.rows.append([row.way, ours, row.baseline, theirs, ours / theirs])
    yield table
