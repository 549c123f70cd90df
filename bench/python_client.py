#!/usr/bin/env python3
"""Times the Python client beside the C++ client and an empty grpcio call, on one private server.

Each way and its baseline take turns, so that both meet the same machine. Needs the pointserve
package.
"""

import argparse
import json
import queue
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import numpy as np
from pointserve import Client, Frame, LocalServer, operations, steps, v1

CHAIN = [steps.pass_through("z", min=-1.4), steps.voxel_grid(leaf=1)]
CHAIN_WORDS = "pass-through --field z --min=-1.4 voxel-grid --leaf 1"
TURNS = 3

Timer = Callable[[], float]


class Row(NamedTuple):
    way: str
    ours: Timer
    baseline: str
    theirs: Timer


class Bench:
    def __init__(self, address: str, arguments: argparse.Namespace) -> None:
        self.address = address
        self.program = arguments.bin / "pointserve"
        self.path = arguments.scan
        self.requests = max(arguments.requests // TURNS, 1)
        self.scan = np.fromfile(self.path, np.float32).reshape(-1, 4)

    def python(self, call: Callable[[], object]) -> Timer:
        def median_ms() -> float:
            seconds = []
            for _ in range(self.requests // 5 + self.requests):
                start = time.perf_counter()
                call()
                seconds.append(time.perf_counter() - start)
            return 1e3 * statistics.median(seconds[-self.requests :])

        return median_ms

    def cpp(self, *options: str) -> Timer:
        command = [self.program, "--server", self.address, "--json", "bench", "--transport", "shm"]
        command += [*options, "--requests", str(self.requests), "filter", self.path]
        run = partial(subprocess.check_output, command + CHAIN_WORDS.split())
        return lambda: json.loads(run())["timing"]["round_trip_ms"]["p50"]

    def empty_request(self) -> v1.RunRequest:
        """As many bytes as the scan, in a frame with nothing to do."""
        request = v1.RunRequest()
        cloud = request.frame.inputs.add(name="unread").cloud
        cloud.width, cloud.point_step, cloud.buffer.data = (len(self.scan), 16, self.scan.tobytes())
        for index, axis in enumerate("xyz"):
            cloud.fields.add(name=axis, offset=4 * index, type=v1.SCALAR_TYPE_FLOAT32)
        return request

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
            grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)]) as channel,
        ):
            method, request = "/pointserve.v1.PointService/Run", self.empty_request()
            stub: Any = channel.unary_unary(method, v1.RunRequest.SerializeToString)
            bare_stub: Any = channel.unary_unary(method)
            empty = self.python(partial(stub, request))
            bare = self.python(partial(bare_stub, request.SerializeToString()))

            plain = self.python(lambda: client.filter(self.scan, CHAIN).cloud)
            yield Row("gRPC, plain call", plain, "empty call", empty)
            yield Row("gRPC, plain call", plain, "empty call, serialised before", bare)

            frame = Frame(operations.filter(self.scan, CHAIN, "inline"))
            frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
            answers = client.stream(iter(frames.get, None))

            def exchange() -> object:
                frames.put(frame)
                return next(answers)[0].cloud

            yield Row("gRPC, stream", self.python(exchange), "empty call", empty)
            frames.put(None)
            answers.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", help="a KITTI .bin")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[1] / "build/bin")
    parser.add_argument("--requests", type=int, default=600, help="for each figure")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    program = arguments.bin / "pointserve-server"
    with LocalServer("--device", arguments.device, listen="127.0.0.1:0", program=program) as server:
        with Client(server.address) as client:
            print(f"Median round trips of the chain in ms, on {client.status().device}")
        bench = Bench(server.address, arguments)
        for rows in (bench.shared_memory(), bench.over_grpc()):
            for row in rows:
                turns = [(row.ours(), row.theirs()) for _ in range(TURNS)]
                ours, theirs = np.median(turns, axis=0)
                print(
                    f"{row.way:29}{ours:7.3f}   {row.baseline:30}{theirs:7.3f}   x{ours / theirs:.2f}"
                )


if __name__ == "__main__":
    main()
