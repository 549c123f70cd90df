"""Odometry beside KISS-ICP's on a simulated kilometre, which takes 3 GB of temporary files."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from . import peers
from .inputs import simulated_drive
from .poses import distance, read_poses
from .programs import CORES, Server, Setup, machine
from .report import Table


def drift(truth: list[np.ndarray], poses: list[np.ndarray]) -> list[float]:
    """KITTI's two measures, over stretches of 100 to 800 m, and the error at the end."""
    steps = np.linalg.norm(np.diff([pose[:3, 3] for pose in truth], axis=0), axis=1)
    travelled = np.concatenate([[0], np.cumsum(steps)])
    errors = []
    for first in range(0, len(truth), 10):
        for length in range(100, 900, 100):
            last = int(np.searchsorted(travelled, travelled[first] + length))
            if last < len(truth):
                real, found = (np.linalg.inv(way[first]) @ way[last] for way in (truth, poses))
                errors.append(np.array(distance(real, found)) * 100 / length)
    return [*map(float, np.mean(errors, axis=0)), distance(truth[-1], poses[-1])[0]]


def resident_mebibytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) // 1024


def measure(setup: Setup) -> Iterator[Table]:
    if not setup.wants("drift"):
        return
    scans = simulated_drive(setup.folder / "drive", 1000, "--noise", 0.02)
    truth, output = read_poses(setup.folder / "drive/poses.txt"), setup.folder / "found.txt"
    with Server(setup.device) as server, ThreadPoolExecutor() as pool:
        files = [scan.file for scan in scans]
        run = pool.submit(lambda: server.call("odometry", *files, "-o", output))
        memory = []
        while not wait([run], timeout=0.05).done:
            memory.append(resident_mebibytes(server.pid))
    halves = ", ".join(str(max(half, default=0)) for half in np.array_split(memory, 2))

    header = ["", "Drift, %", "Degrees in 100 m", "Metres off at the end", "ms a scan"]
    table = Table("drift", machine(server.device), [*header, "Most MiB in each half"])
    ours = run.result()["timing"]["server_ms"]
    table.rows.append(["pointserve", *drift(truth, read_poses(output)), ours, halves])
    try:
        poses, theirs = peers.run_kiss_icp(scans, len(CORES))
        table.rows.append(["KISS-ICP", *drift(truth, poses), theirs, None])
    except ImportError as error:
        peers.note_missing(error.name)
    yield table
