#!/usr/bin/env python3
"""Times the Python client beside the C++ client and an empty grpcio call, on one private server.

Needs the pointserve package, and pointserve and pointserve-server on the PATH.
"""

import argparse
import json
import queue
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc
import numpy as np
from pointserve import Client, Frame, LocalServer, operations, steps, v1

# Each job's steps, and the same on the command line.
JOBS = {
    "pass-through": (
        [steps.pass_through("x", min=-0.5, max=0.5)],
        "pass-through --field x --min=-0.5 --max 0.5",
    ),
    "chain": (
        [steps.pass_through("z", min=-1.4), steps.voxel_grid(leaf=1)],
        "pass-through --field z --min=-1.4 voxel-grid --leaf 1",
    ),
}


class Bench:
    def __init__(self, address: str, path: str, requests: int) -> None:
        self.address, self.path, self.requests = address, path, requests
        self.scan = np.fromfile(path, np.float32).reshape(-1, 4)

    def median_ms(self, call: Callable[[], object]) -> float:
        seconds = []
        for _ in range(self.requests // 10 + self.requests):
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
        return 1e3 * statistics.median(seconds[-self.requests :])

    def cpp_ms(self, options: str, chain: str) -> float:
        command = ["pointserve", "--server", self.address, "--json", "bench", *options.split()]
        command += ["--requests", str(self.requests), "filter", self.path, *chain.split()]
        return json.loads(subprocess.check_output(command))["timing"]["round_trip_ms"]["p50"]

    def empty_call_ms(self) -> float:
        """Stock grpcio sends as many bytes, already serialised, as a frame with nothing to do."""
        request = v1.RunRequest()
        cloud = request.frame.inputs.add(name="unread").cloud
        cloud.width, cloud.point_step, cloud.buffer.data = (len(self.scan), 16, self.scan.tobytes())
        for index, axis in enumerate("xyz"):
            cloud.fields.add(name=axis, offset=4 * index, type=v1.SCALAR_TYPE_FLOAT32)
        data = request.SerializeToString()
        with grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)]) as channel:
            run = channel.unary_unary("/pointserve.v1.PointService/Run")
            return self.median_ms(lambda: run(data))

    def rows(self, chain: Any, words: str) -> Iterator[tuple[str, float, str, float]]:
        """The way, its time, its baseline and that one's time. Every call reads the points."""
        scan = self.scan
        with Client(self.address, shared_memory=True) as client:
            source, target = client.lease(scan.nbytes), client.lease(scan.nbytes)
            leased = source.array(scan.shape)
            leased[:] = scan
            frame = Frame(operations.filter(leased, chain, target))
            ours = self.median_ms(lambda: client.run(frame)[0].cloud)
            yield "shared, in place", ours, "C++", self.cpp_ms("--transport shm", words)

            copying = self.cpp_ms("--transport shm --copy", words)
            frame = Frame(operations.filter(scan, chain, target))
            yield (
                "shared, copied",
                self.median_ms(lambda: client.run(frame)[0].cloud),
                "C++",
                copying,
            )
            ours = self.median_ms(lambda: client.filter(scan, chain).cloud)
            yield "shared, plain call", ours, "C++", copying

        with Client(self.address, shared_memory=False) as client:
            empty = self.empty_call_ms()
            ours = self.median_ms(lambda: client.filter(scan, chain).cloud)
            yield "gRPC, plain call", ours, "empty call", empty

            frame = Frame(operations.filter(scan, chain, "inline"))
            ours = self.median_ms(lambda: client.run(frame)[0].cloud)
            yield "gRPC, one frame", ours, "empty call", empty

            frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
            answers = client.stream(iter(frames.get, None))

            def exchange() -> object:
                frames.put(frame)
                return next(answers)[0].cloud

            yield "gRPC, stream", self.median_ms(exchange), "empty call", empty
            frames.put(None)
            answers.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", help="a KITTI .bin")
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    with LocalServer("--device", arguments.device, listen="127.0.0.1:0") as server:
        with Client(server.address) as client:
            print(f"Median round trips in ms, on {client.status().device}")
        bench = Bench(server.address, arguments.scan, arguments.requests)
        for job, (chain, words) in JOBS.items():
            for way, ours, baseline, theirs in bench.rows(chain, words):
                print(
                    f"{job:13} {way:19} {ours:7.3f}  {baseline:10} {theirs:7.3f}  x{ours / theirs:.2f}"
                )


if __name__ == "__main__":
    main()
