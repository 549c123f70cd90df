"""How a network's time follows the number and the spread of its voxels, beside its stated bound."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from . import peers
from .inputs import simulated_scan
from .models import Voxels, occupied, sample_voxels, voxelised, write_models
from .programs import Server, Setup, machine
from .report import Table, save

SPREAD = "15,000 voxels"


@dataclass
class Result:
    series: str
    size: int  # What varies along the series.
    sites: int
    pairs: int
    p50: float
    p99: float
    bound: float
    spconv: float | None


def cases(setup: Setup) -> Iterator[tuple[str, int, Voxels]]:
    random = np.random.default_rng(1)
    for points in (4_000, 15_000, 60_000, 200_000, 600_000):
        normal = random.normal([20, 720, 720], [5, 100, 100], (points, 3))
        box = random.uniform(0, [40, 1440, 1440], (points, 3))
        yield "normal", points, occupied("voxelnext", normal)
        yield "box", points, occupied("voxelnext", box)
    for count, side in itertools.product((1_500, 15_000), (80, 200, 500, 1500, 4000)):
        keys = random.choice(40 * side * side, count, replace=False)
        zyx = np.stack(np.unravel_index(keys, (40, side, side)), 1)
        yield f"{count:,} voxels", side, occupied("voxelnext-wide", zyx)
    if setup.data:
        frame = sample_voxels("voxelnext", setup.data, "nuscenes_80k")
    else:
        frame = voxelised("voxelnext", simulated_scan(setup.folder / "scan.pcd", 128, 2048).xyz)
    order = random.permutation(len(frame.coords))
    for percent in (100, 98, 95, 90, 80, 70, 60, 50, 35, 20, 10, 5):
        kept = order[: len(order) * percent // 100]  # Each is a subset of the one before.
        yield "thinned", percent, Voxels("voxelnext", frame.coords[kept], frame.features[kept])


def plot(results: list[Result], file: Path) -> Path:
    panels = {
        "points": ("normal", "box"),
        "side of the square that they are spread over": ("1,500 voxels", SPREAD),
        "% of a lidar frame's voxels": ("thinned",),
    }
    lines = {"spconv": "C1", "bound": "0.6", "p99": "C0"}
    figure = Figure(figsize=(12, 4.4), layout="constrained")
    for axis, (label, names) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        for key, colour in lines.items():
            for series, style in zip(names, ("o-", "s--"), strict=False):
                own = [result for result in results if result.series == series]
                x, y = [r.size for r in own], [getattr(r, key) or math.nan for r in own]
                axis.loglog(x, y, style, color=colour, markersize=3, label=f"{key}: {series}")
        axis.set_xlabel(label)
        axis.grid(alpha=0.3)
        axis.legend(fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    figure.supylabel("VoxelNeXt's backbone, ms")
    return save(figure, file)


def measure(setup: Setup) -> Iterator[Table]:
    models = write_models(setup.folder / "models", "voxelnext", "voxelnext-wide")
    results = []
    with Server(setup.device, "--lanes", 1, "--models", models) as server:
        if server.device == "cpu":
            return peers.note_missing("a GPU, which the networks section needs,")
        for series, size, voxels in cases(setup):
            if not setup.wants(f"{series}: {size}"):
                continue
            words = voxels.words(setup.folder / "voxels")
            reply = server.call(*words, "-o", setup.folder / "out")
            sites, pairs = (sum(x[key] for x in reply["layers"]) for key in ("sites", "pairs"))
            ms = server.bench("--requests", 100, "--resident", *words)["timing"]["compute_ms"]
            bound, theirs = reply["compute_bound_ms"], peers.spconv(voxels, models).time(None)
            results.append(Result(series, size, sites, pairs, ms["p50"], ms["p99"], bound, theirs))
    if not results:
        return

    header = [f"{SPREAD}, spread over", "Sites, all layers", "Pairs", "pointserve", "spconv"]
    spread = Table("spread", machine(server.device), header)
    for r in (result for result in results if result.series == SPREAD):
        spread.rows.append([f"{r.size} x {r.size} x 40", r.sites, r.pairs, r.p50, r.spconv])
    spread.plot = plot(results, setup.output / "predictable-time.svg")
    yield spread

    thinned = [result.p50 for result in results if result.series == "thinned"]
    steps = (fewer / more for more, fewer in itertools.pairwise(thinned))
    yield Table(
        "steadiness",
        machine(server.device),
        ["Over all those inputs", "At most"],
        [
            ["p99 over the median, for one input", max(r.p99 / r.p50 for r in results)],
            ["The time after removing voxels, over the time before", max(steps, default=None)],
            ["p99 over the stated bound", max(r.p99 / r.bound for r in results)],
        ],
    )
