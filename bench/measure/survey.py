"""Times every job through every interface, on the CPU executor, and in its peer."""

import itertools
import math
import queue
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from pointserve import Client, Frame, Results

from .jobs import LIDARS, NETWORKS, Job, all_jobs
from .models import write_models
from .programs import (
    CORES,
    Server,
    Setup,
    machine,
    median_of,
    median_wall_ms,
    on_cores,
    rounds_for,
    wall_ms,
)
from .report import Table, save, show

TRANSPORTS = ("shm", "stream", "unary")
INTERFACES = [f"{language} {way}" for language in ("C++", "Python") for way in TRANSPORTS]
CLOCKS = ["Compute", "Server", *INTERFACES, "CLI", "Peer"]
CPU_CLOCKS = ["One thread", "Its peer", "All cores", "Their peer"]
SIMULATED = ("tiny", *LIDARS)
# What takes this long on the CPU, here or in the peer, is not timed there at a larger size.
PATIENCE_MS = 150


@dataclass
class Row:
    name: str
    size: str
    items: int
    peer: str
    ms: dict[str, float | None]


def in_turn(job: Job, run: Callable[[Frame], Results]) -> Callable[[], Results]:
    """Each call runs the job's next frame, and reads its results."""
    frames = itertools.cycle(job.frames)

    def run_next() -> Results:
        results = run(next(frames))
        list(results)
        return results

    return run_next


def time_python(server: Server, job: Job) -> Iterator[tuple[str, float]]:
    yield "Python shm", median_wall_ms(in_turn(job, server.client.run))
    with Client(server.address, shared_memory=False) as client:
        yield "Python unary", median_wall_ms(in_turn(job, client.run))
        frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        with closing(client.stream(iter(frames.get, None))) as replies:

            def exchange(frame: Frame) -> Results:
                frames.put(frame)
                return next(replies)

            yield "Python stream", median_wall_ms(in_turn(job, exchange))
            frames.put(None)


def time_interfaces(server: Server, job: Job, folder: Path) -> dict[str, float]:
    ms = dict(time_python(server, job))
    for transport in TRANSPORTS:
        requests = max(rounds_for(ms[f"Python {transport}"]), len(job.frames) - 1)
        timing = server.bench("--transport", transport, "--requests", requests, *job.words)[
            "timing"
        ]
        ms[f"C++ {transport}"] = timing["round_trip_ms"]["p50"]
        ms.setdefault("Compute", timing["compute_ms"]["p50"])
        ms.setdefault("Server", timing["server_ms"]["p50"])
    output = ["-o", folder / job.output] if job.output else []
    whole = wall_ms(lambda: server.call(job.words[0], *output, *job.words[1:]))
    return ms | {"CLI": whole / len(job.frames)}


def time_executor(server: Server, job: Job) -> float:
    run_next = in_turn(job, server.client.run)
    if len(job.frames) > 1:
        run_next()
    return median_of(lambda: run_next().execution.timing.compute_ms)


class CpuTimer(ExitStack):
    """The CPU executor and the peers, on one core and on all."""

    def __init__(self, models: Path) -> None:
        super().__init__()
        flags = "--lanes", 1, "--models", models
        self.every = self.enter_context(Server("cpu", *flags))
        with on_cores(1):
            self.one = self.enter_context(Server("cpu", *flags))
        self.slow: set[tuple[str, str]] = set()

    def time(self, job: Job) -> dict[str, float | None]:
        ms = self.compare(job, self.one, 1, "One thread", "Its peer")
        ms |= self.compare(job, self.every, len(CORES), "All cores", "Their peer")
        if job.peer and not job.peer.threaded:
            ms["Their peer"] = ms.get("Its peer")
        return ms

    def compare(
        self, job: Job, server: Server, threads: int, ours: str, theirs: str
    ) -> dict[str, float | None]:
        if (job.name, ours) in self.slow and job.size in SIMULATED:
            return {}
        ms: dict[str, float | None] = {ours: time_executor(server, job)}
        if job.peer and (threads == 1 or job.peer.threaded):
            ms[theirs] = job.peer.time(threads)
        if max(filter(None, ms.values())) > PATIENCE_MS:
            self.slow.add((job.name, ours))
        return ms


def break_even(rows: list[Row], interface: str) -> str:
    """The size from which the interface beats the peer, by interpolating between those timed."""
    leads = [
        (math.log(row.items), math.log(theirs / ours))
        for row in rows
        if (theirs := row.ms.get("Peer")) and (ours := row.ms[interface])
    ]
    if leads[-1][1] < 0:
        return "never"
    for (small, behind), (large, ahead) in reversed(list(itertools.pairwise(leads))):
        if behind < 0:
            size = math.exp(small + (large - small) * behind / (behind - ahead))
            return f"{float(f'{size:.2g}'):,.0f}"
    return "always"


def plot(by_job: dict[str, list[Row]], file: Path) -> Path:
    across = 6
    down = math.ceil(len(by_job) / across)
    figure = Figure(figsize=(13, 2.2 * down + 0.4), layout="constrained")
    lines = {"Peer": "C1", "C++ unary": "0.55", "C++ shm": "C0"}
    for place, (name, rows) in enumerate(by_job.items()):
        axis = figure.add_subplot(down, across, place + 1)
        for clock, colour in lines.items():
            times = [row.ms.get(clock) or math.nan for row in rows]
            axis.loglog([row.items for row in rows], times, "o-", color=colour, markersize=3)
        axis.set_title(name + (f"\nbeside {rows[0].peer}" if rows[0].peer else ""), fontsize=9)
        axis.minorticks_off()
        axis.tick_params(labelsize=8)
    labels = ["The peer, in process", "Round trip, unary gRPC", "Round trip, shared memory"]
    figure.legend(labels, loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("points, pixels or voxels", fontsize=10)
    figure.supylabel("ms", fontsize=10)
    return save(figure, file)


def time_job(job: Job, server: Server, cpu: CpuTimer | None, folder: Path) -> Row:
    ms: dict[str, float | None] = dict(time_interfaces(server, job, folder))
    ms |= cpu.time(job) if cpu else {}
    on_gpu = job.peer.time(None) if job.peer and server.device != "cpu" else None
    ms["Peer"] = min(filter(None, (on_gpu, ms.get("Its peer"), ms.get("Their peer"))), default=None)
    progress = (f"{clock} {show(time)}" for clock, time in ms.items() if time)
    print(" ", ", ".join(progress), file=sys.stderr)
    return Row(job.name, job.size, job.items, job.peer.name if job.peer and ms["Peer"] else "", ms)


def measure(setup: Setup) -> Iterator[Table]:
    models = write_models(setup.folder / "models", *NETWORKS)
    by_job: dict[str, list[Row]] = {}
    with (
        Server(setup.device, "--models", models) as server,
        CpuTimer(models) if setup.with_cpu else nullcontext() as cpu,
    ):
        for job in all_jobs(setup, models):
            if setup.wants(f"{job.name}: {job.size}"):
                by_job.setdefault(job.name, []).append(time_job(job, server, cpu, setup.folder))

    def table(name: str, device: str, clocks: list[str]) -> Table:
        result = Table(name, machine(device), ["Job", "Input", "Size", *clocks, "The peer is"])
        for row in itertools.chain(*by_job.values()):
            times = [row.ms.get(clock) for clock in clocks]
            peer = any(row.ms.get(clock) for clock in clocks if "peer" in clock.lower())
            result.rows.append([row.name, row.size, row.items, *times, row.peer if peer else ""])
        return result

    yield table("interfaces", server.device, CLOCKS)
    if not setup.with_cpu or not by_job:
        return
    yield table("cpu", "cpu", CPU_CLOCKS)

    sized = {name: [r for r in rows if r.size in SIMULATED] for name, rows in by_job.items()}
    sized = {name: rows for name, rows in sized.items() if rows}
    ways = ["C++ shm", "Python shm", "C++ stream"]
    even = Table("break-even", machine(server.device), ["Job", "Peer", *ways])
    for name, rows in sized.items():
        sizes = [break_even(rows, way) for way in ways] if rows[0].peer else []
        if any(size != "always" for size in sizes):
            even.rows.append([name, rows[0].peer, *sizes])
    even.plot = plot(sized, setup.output / "survey.svg")
    yield even
