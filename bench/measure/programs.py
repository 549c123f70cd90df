"""Drives the server, the command line and the Python client, and times them."""

import json
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pointserve import Client, LocalServer

CORES = sorted(os.sched_getaffinity(0))
SECONDS_FOR_A_FIGURE = 0.08
MOST_ROUNDS = 200


@dataclass
class Setup:
    """What the user asked for, and a folder for the inputs."""

    folder: Path
    output: Path
    device: str
    data: Path
    scans: list[Path]
    only: str
    with_cpu: bool

    def wants(self, job: str) -> bool:
        wanted = re.search(self.only, job) is not None
        if wanted:
            print(job, file=sys.stderr, flush=True)
        return wanted


def pointserve(*words: object) -> Any:
    """Runs the command line, and returns its report."""
    done = subprocess.run(
        ["pointserve", "--json", *map(str, words)], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise SystemExit(f"pointserve {' '.join(map(str, words))}\n{done.stderr}")
    return json.loads(done.stdout)


class Server(LocalServer):
    """A private server on loopback."""

    def __init__(self, device: str, *flags: object) -> None:
        super().__init__("--device", device, *map(str, flags), listen="127.0.0.1:0")
        self.client = Client(self.address, shared_memory=True)
        self.device: str = self.client.status().device

    def close(self) -> None:
        self.client.close()
        super().close()

    def call(self, *words: object) -> Any:
        return pointserve("--server", self.address, *words)

    def bench(self, *words: object) -> Any:
        report = self.call("bench", *words)
        if report["errors"]:
            raise SystemExit(f"bench {' '.join(map(str, words))}\n{report['first_error']}")
        return report


def machine(device: str) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    host = f"{len(CORES)} cores of {model[1] if model else platform.machine()}"
    return host if device == "cpu" else f"{device.split(' ', 1)[1]} with {host}"


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Confines this thread, and what it starts."""
    os.sched_setaffinity(0, CORES[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


def rounds_for(milliseconds: float) -> int:
    return round(min(max(1e3 * SECONDS_FOR_A_FIGURE / milliseconds, 3), MOST_ROUNDS))


def median_of(measure: Callable[[], float]) -> float:
    """Of as many rounds as are quick, after two to warm up. Slow work gets one round, or two."""
    for patience in (1000, 50):
        if (last := measure()) > patience:
            return last
    return statistics.median(measure() for _ in range(rounds_for(last)))


def wall_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - start)


def median_wall_ms(work: Callable[[], object]) -> float:
    return median_of(lambda: wall_ms(work))
