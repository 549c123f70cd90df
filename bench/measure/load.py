"""Round trips of a KITTI scan on each transport, beside gRPC's own, and under load."""

import json
import subprocess
from collections.abc import Iterator

from .inputs import simulated_scan
from .programs import Server, Setup, machine
from .reference import KITTI, NO_GROUND, PAIR, SLICE, split
from .report import Table

_SHM = "--transport shm"
_SLICE = f"filter {KITTI} {SLICE}"
_CHAIN = f"filter {KITTI} {NO_GROUND} voxel-grid --leaf 1"
_OUTLIERS = f"filter {KITTI} radius-outliers --radius 0.5 --min-neighbors 5"
_MIXED = f"--rate 20 {_CHAIN} and {_SLICE} and {_OUTLIERS} and {PAIR}"
_HEAVY = "filter {here}/room.pcd normals --neighbors 20"

ROWS = {
    "The slice, in shared memory": f"{_SHM} {_SLICE}",
    "The same, with the copy into the lease": f"{_SHM} --copy {_SLICE}",
    "The chain, in shared memory": f"{_SHM} {_CHAIN}",
    "The chain, on a gRPC stream": f"--transport stream {_CHAIN}",
    "The chain, unary": f"--transport unary {_CHAIN}",
    "The chain, from 8 clients": f"{_SHM} --requests 20000 --clients 8 {_CHAIN}",
    "One sensor of each of four kinds, at 20 Hz": f"{_SHM} --requests 400 --clients 4 {_MIXED}",
    "32 such sensors": f"{_SHM} --requests 2000 --clients 32 {_MIXED}",
    "The chain, beside normals of 2 million points": f"{_SHM} --requests 400 {_CHAIN} and {_HEAVY}",
}


def measure(setup: Setup) -> Iterator[Table]:
    simulated_scan(setup.folder / "room.pcd", 512, 4096, "--scene", "room")
    with Server(setup.device) as server:
        header = ["Job", "Round trip", "p99", "Gather", "Server", "Requests a second"]
        table = Table("load", machine(server.device), header)
        for job, command in ROWS.items():
            if not setup.wants(job):
                continue
            report = server.bench(*split(command, setup))
            report = report["commands"][0] if "beside" in job else report
            ms, rate = report["timing"], round(report["requests_per_second"])
            trip, parts = ms["round_trip_ms"], (ms["gather_ms"]["p50"], ms["server_ms"]["p50"])
            table.rows.append([job, trip["p50"], trip["p99"], *parts, rate])
    for call, ms in json.loads(subprocess.check_output("grpc-floor")).items():
        table.rows.append(
            [f"An empty gRPC handler, {call}", ms["p50"], ms["p99"], None, None, None]
        )
    yield table
