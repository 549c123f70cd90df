"""The peers, each in this process and with its inputs loaded, but for PCL, which has a program."""

import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pointserve import v1

from .inputs import Scan
from .models import MODELS, Voxels, odd_layers
from .programs import CORES, median_wall_ms, on_cores, wall_ms


@dataclass
class Peer:
    name: str
    on_threads: Callable[[int], float | None]
    on_gpu: Callable[[], float | None] = lambda: None
    threaded: bool = True

    def time(self, threads: int | None) -> float | None:
        """In milliseconds, on the GPU for no threads. None if it cannot run here."""
        try:
            return self.on_gpu() if threads is None else self.on_threads(threads)
        except ImportError as error:
            note_missing(error.name)
            return None


@cache
def note_missing(what: str) -> None:
    print(f"skipped: {what} is not installed", file=sys.stderr)


def filter_bench(runner: str, cloud: Path, *steps: v1.Step) -> list[Any]:
    """A report for each step, or None for one that the runner lacks."""
    if shutil.which("filter-bench") is None:
        raise ImportError(name="filter-bench")
    command = ["filter-bench", runner, str(cloud), *map(str, steps)]
    return list(map(json.loads, subprocess.check_output(command).splitlines()))


def pcl(scan: Scan, step: v1.Step) -> Peer:
    def time(_threads: int) -> float | None:
        with on_cores(1):
            report = filter_bench("pcl", scan.file, step)[0]
        return report and report["ms"]

    return Peer("PCL", time, threaded=False)


def scipy_search(cloud: Scan, queries: Scan, neighbors: int = 0, radius: float = 0) -> Peer:
    def time(threads: int) -> float:
        from scipy.spatial import KDTree

        def search() -> object:
            tree = KDTree(cloud.xyz, balanced_tree=False)
            if neighbors:
                return tree.query(queries.xyz, neighbors, workers=threads)
            return tree.query_ball_point(queries.xyz, radius, workers=threads)

        return median_wall_ms(search)

    return Peer("SciPy", time)


def small_gicp(source: Scan, target: Scan, method: str, leaf: float) -> Peer:
    def time(threads: int) -> float:
        from small_gicp import align

        kind = "PLANE_ICP" if method == "point-to-plane" else method.upper()
        options = {"registration_type": kind, "downsampling_resolution": leaf}
        return median_wall_ms(lambda: align(target.xyz, source.xyz, num_threads=threads, **options))

    return Peer("small_gicp", time)


def run_kiss_icp(scans: list[Scan], threads: int) -> tuple[list[np.ndarray], float]:
    """With its defaults: the poses, and the median time for a scan."""
    from kiss_icp.config import load_config
    from kiss_icp.kiss_icp import KissICP

    odometry = KissICP(load_config(None))
    poses, times = [], []
    for scan in scans:
        columns = Scan(scan.file).columns("x", "y", "z", "time")  # Not kept: a drive is long.
        frame = columns[:, :3].copy(), columns[:, 3].copy()
        with on_cores(threads):
            times.append(wall_ms(lambda: odometry.register_frame(*frame)))  # noqa: B023
        poses.append(odometry.last_pose.copy())
    return poses, statistics.median(times[1:])


def kiss_icp(scans: list[Scan]) -> Peer:
    """Its threads are fixed when it is first used, so it always gets every core."""
    return Peer("KISS-ICP", lambda n: run_kiss_icp(scans, n)[1] if n == len(CORES) else None)


def opencv(work: Callable[[Any], object]) -> Peer:
    def time(threads: int) -> float:
        import cv2

        cv2.setNumThreads(threads)
        return median_wall_ms(lambda: work(cv2))

    return Peer("OpenCV", time)


def spconv_module(name: str, folder: Path) -> Any:
    import spconv.pytorch as spconv
    import torch
    from pointserve.export import backbones
    from pointserve.export.openpcdet import load_backbone
    from safetensors.torch import load_file

    if MODELS[name].preset is None:
        layers = []
        for inputs, outputs, strided in odd_layers():
            layers += [
                spconv.SparseConv3d(inputs, outputs, 3, 2, 1, bias=False)
                if strided
                else spconv.SubMConv3d(inputs, outputs, 3, bias=False, indice_key=str(outputs)),
                torch.nn.ReLU(),
            ]
        return spconv.SparseSequential(*layers)
    make = {"second": backbones.voxel_backbone, "centerpoint": backbones.voxel_res_backbone}
    module = make.get(name, backbones.VoxelNeXt)(MODELS[name].channels)
    load_backbone(module, load_file(folder / name / "weights.safetensors"))
    return module


def spconv(voxels: Voxels, folder: Path) -> Peer:
    """Its CPU and CUDA builds are different packages, so it is timed on the one that is there."""

    def time(threads: int | None) -> float | None:
        import torch
        from pointserve.export.tracing import inference_mode
        from spconv.cppconstants import CPU_ONLY_BUILD
        from spconv.pytorch import SparseConvTensor

        if CPU_ONLY_BUILD != (threads is not None):
            return None
        device, dtype = ("cpu", torch.float32) if threads else ("cuda", torch.float16)
        module = spconv_module(voxels.model, folder).to(device, dtype)
        coords = torch.from_numpy(voxels.coords).to(device)
        features = torch.from_numpy(voxels.features).to(device, dtype)

        def infer() -> object:
            output = module(SparseConvTensor(features, coords, MODELS[voxels.model].grid, 1))
            return output.features[:1].cpu()  # Waits for the GPU.

        with inference_mode(module):
            torch.set_num_threads(threads or 1)
            if not threads:
                infer()  # It tunes its kernels.
            return median_wall_ms(infer)

    return Peer("spconv", time, lambda: time(None))
