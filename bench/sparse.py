#!/usr/bin/env python3
"""Times the presets on pointserve or on spconv, on the same inputs. Prints one JSON row a line.

bench/sparse.py pointserve DATA > ours.jsonl     needs numpy, and pointserve on the PATH
bench/sparse.py spconv DATA > theirs.jsonl       needs client/python's export extra too
bench/sparse.py plot docs/predictable-time.svg ours.jsonl theirs.jsonl     needs matplotlib
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# Each model's preset and grid. The last is for voxels that are spread beyond nuScenes's grid.
MODELS = {
    "second": ("second-kitti", [41, 1600, 1408]),
    "centerpoint": ("centerpoint-nuscenes", [41, 1440, 1440]),
    "voxelnext": ("voxelnext-nuscenes", [41, 1440, 1440]),
    "voxelnext-wide": ("voxelnext-nuscenes", [41, 4000, 4000]),
}


@dataclass
class Case:
    series: str
    size: Any  # What varies along the series.
    model: str
    coords: np.ndarray
    features: np.ndarray
    cloud: Path | None = None  # What pointserve is sent in place of the voxels.

    def row(self, **measured: Any) -> str:
        own = {"series": self.series, "size": self.size, "model": self.model}
        return json.dumps(own | {"voxels": len(self.coords)} | measured)


def occupied(series: str, size: Any, model: str, zyx: np.ndarray, channels: int = 5) -> Case:
    """The cells of the model's grid that these points fall in, with random features."""
    grid = MODELS[model][1]
    cells = np.floor(zyx[((zyx >= 0) & (zyx < grid)).all(1)]).astype(np.int64)
    random = np.random.default_rng(0)
    keys = random.permutation(np.unique(np.ravel_multi_index(tuple(cells.T), grid)))
    coords = np.stack([0 * keys, *np.unravel_index(keys, grid)], 1).astype(np.int32)
    features = random.normal(size=(len(keys), channels)).astype(np.float16)
    return Case(series, size, model, coords, features)


def nuscenes(data: Path, name: str) -> list[np.ndarray]:
    return [np.load(data / f"voxels/{name}.{part}.npy") for part in ("coords", "features")]


def real_cases(data: Path) -> Iterator[Case]:
    for model, name in (("centerpoint", "80k"), ("centerpoint", "18k"), ("voxelnext", "80k")):
        coords, features = nuscenes(data, f"nuscenes_{name}")
        yield Case("real", f"nuscenes_{name}", model, coords, features)
    scan = data / "scans/kitti_00_000000.bin"
    xyz = np.fromfile(scan, np.float32).reshape(-1, 4)[:, :3]
    cells = (xyz - np.array([0, -40, -3], "f4")) / np.array([0.05, 0.05, 0.1], "f4")
    case = occupied("real", scan.stem, "second", cells[cells[:, 2] < 40, ::-1], channels=4)
    case.cloud = scan
    yield case


def spread_cases(data: Path) -> Iterator[Case]:
    random = np.random.default_rng(1)
    for points in (4_000, 15_000, 60_000, 200_000, 600_000):
        normal = random.normal([20, 720, 720], [5, 100, 100], (points, 3))
        yield occupied("normal", points, "voxelnext", normal)
        yield occupied("box", points, "voxelnext", random.uniform(0, [40, 1440, 1440], (points, 3)))
    for voxels in (1_500, 15_000):
        for side in (80, 200, 500, 1500, 4000):
            keys = random.choice(40 * side * side, voxels, replace=False)
            zyx = np.stack(np.unravel_index(keys, (40, side, side)), 1)
            yield occupied(f"{voxels:,} voxels", side, "voxelnext-wide", zyx)
    coords, features = nuscenes(data, "nuscenes_80k")
    order = random.permutation(len(coords))
    for percent in (100, 98, 95, 90, 80, 70, 60, 50, 35, 20, 10, 5):
        kept = order[: len(order) * percent // 100]  # Each is a subset of the one before.
        yield Case("thinned", percent, "voxelnext", coords[kept], features[kept])


def make_models(folder: Path) -> None:
    for name, (preset, grid) in MODELS.items():
        command = ["pointserve", "model", "new", preset, str(folder / name), "--random-weights"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        text = folder / name / "model.txtpb"
        text.write_text(text.read_text().replace(": 1440\n", f": {grid[1]}\n"))


def time_pointserve(cases: list[Case], folder: Path, device: str, runs: int) -> None:
    address = f"unix:{folder}/socket"
    command = ["pointserve-server", "--listen", address, "--metrics", "off", "--lanes", "1"]
    command += ["--device", device, "--models", str(folder)]

    def call(*arguments: Any) -> Any:
        words = ["pointserve", "--server", address, "--json", *map(str, arguments)]
        return json.loads(subprocess.check_output(words))

    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout and server.stdout.readline(), "the server did not start"
            for case in cases:
                coords, features = folder / "coords.npy", folder / "features.npy"
                np.save(coords, case.coords)
                np.save(features, case.features)
                given = [case.cloud] if case.cloud else ["--coords", coords, "--features", features]
                reply = call("infer", case.model, *given, "-o", folder / "out")
                count = runs * (10 if case.series == "real" and device != "cpu" else 1)
                report = call(
                    "bench", "--requests", count, "--resident", "infer", case.model, *given
                )
                work = {key: sum(x[key] for x in reply["layers"]) for key in ("sites", "pairs")}
                compute = report["timing"]["compute_ms"]
                if case.series == "real" and device != "cpu":
                    report = call("bench", "--requests", 30, "infer", case.model, *given)
                    compute["p50_with_download"] = report["timing"]["compute_ms"]["p50"]
                row = case.row(
                    system="pointserve", bound=reply["compute_bound_ms"], **compute, **work
                )
                print(row, flush=True)
        finally:
            server.terminate()


def time_spconv(cases: list[Case], folder: Path, device: str, runs: int) -> None:
    import torch
    from pointserve.export import backbones
    from pointserve.export.openpcdet import load_backbone
    from pointserve.export.tracing import inference_mode
    from safetensors.torch import load_file
    from spconv.pytorch import SparseConvTensor

    dtype = torch.float32 if device == "cpu" else torch.float16
    modules = {
        "second": backbones.voxel_backbone(4),
        "centerpoint": backbones.voxel_res_backbone(5),
    }
    for name in MODELS:
        module = modules.setdefault(name, backbones.VoxelNeXt(5))
        load_backbone(module, load_file(folder / name / "weights.safetensors"))
        module.to(device, dtype)

    for case in cases:
        coords = torch.from_numpy(case.coords).to(device)
        features = torch.from_numpy(case.features).to(device, dtype)
        times = []
        with inference_mode(modules[case.model]):
            for _ in range(1 + runs):  # The first tunes its kernels.
                start = time.perf_counter()
                output = modules[case.model](
                    SparseConvTensor(features, coords, MODELS[case.model][1], 1)
                )
                output.features[:1].cpu()  # Waits for the GPU.
                times.append(1e3 * (time.perf_counter() - start))
        p50, p99 = np.percentile(times[1:], [50, 99])
        print(case.row(system="spconv", p50=p50, p99=p99), flush=True)


def plot(picture: Path, files: list[Path]) -> None:
    from matplotlib import pyplot

    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    panels = {
        "points": ("normal", "box"),
        "side of the square that they are spread over": ("1,500 voxels", "15,000 voxels"),
        "% of a real frame's voxels": ("thinned",),
    }
    lines = [("spconv", "p50", "spconv", "C1"), ("pointserve", "bound", "stated bound", "0.6")]
    lines.append(("pointserve", "p99", "pointserve, p99", "C0"))
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(1, 3, figsize=(12, 4.4), sharey=True, layout="constrained")
    for axis, (label, serieses) in zip(axes, panels.items(), strict=True):
        for system, key, name, colour in lines:
            for series, style in zip(serieses, ("o-", "s--"), strict=False):
                own = [row for row in rows if (row["system"], row["series"]) == (system, series)]
                x, y = [row["size"] for row in own], [row[key] for row in own]
                axis.loglog(x, y, style, color=colour, markersize=3, label=f"{name}: {series}")
        axis.set_xlabel(label)
        axis.grid(alpha=0.3)
        axis.legend(fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    axes[0].set_ylabel("VoxelNeXt's backbone, ms")
    figure.savefig(picture, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("pointserve", "spconv"):
        command = commands.add_parser(name)
        command.add_argument("data", type=Path, help="the folder of scans/ and voxels/")
        command.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
        command.add_argument("--series", default="", help="only those whose names start so")
        command.add_argument("--runs", type=int, default=100)
    command = commands.add_parser("plot")
    command.add_argument("picture", type=Path)
    command.add_argument("files", type=Path, nargs="+")
    given = parser.parse_args()
    if given.command == "plot":
        return plot(given.picture, given.files)

    cases = list(real_cases(given.data))
    if given.device != "cpu":
        cases += spread_cases(given.data)
    cases = [case for case in cases if case.series.startswith(given.series)]
    with tempfile.TemporaryDirectory() as folder:
        make_models(Path(folder))
        timer = time_pointserve if given.command == "pointserve" else time_spconv
        return timer(cases, Path(folder), given.device, given.runs)


if __name__ == "__main__":
    main()
