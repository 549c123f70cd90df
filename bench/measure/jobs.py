"""Every operation at several sizes, with sensors and settings that nothing was tuned on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pointserve import DepthImage, Frame, operations, steps, v1

from . import peers
from .inputs import Camera, Scan, save_image, simulated_drive, simulated_scan
from .models import voxelised
from .programs import Setup, pointserve

# Beams and columns; width and height.
LIDARS = {"small": (16, 900), "usual": (128, 1024), "large": (512, 2560)}
DEPTH_CAMERAS = {"small": Camera(224, 172), "usual": Camera(848, 480), "large": Camera(2560, 1600)}
CAMERAS = {"small": Camera(376, 240), "usual": Camera(1280, 720), "large": Camera(4096, 2248)}
NETWORKS = ("centerpoint", "odd-widths")
MOTION = np.array([[0.9998, -0.02, 0, 1], [0.02, 0.9998, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])

STEPS: dict[str, dict[str, Any]] = {
    "pass-through": {"field": "y", "min": -3, "max": 7},
    "crop-box": {"min": (-15, -8, -1.5), "max": (25, 8, 3)},
    "range": {"min": 4, "max": 30},
    "transform": {"matrix": MOTION},
    "deskew": {"motion": MOTION},
    "voxel-grid": {"leaf": 0.35},
    "statistical-outliers": {"neighbors": 12, "stddev": 2},
    "radius-outliers": {"radius": 0.3, "min_neighbors": 8},
    "normals": {"neighbors": 30},
    "plane": {"threshold": 0.08},
    "clusters": {"tolerance": 0.15, "min_size": 20},
}


@dataclass
class Job:
    name: str
    size: str
    items: int  # Points, pixels or voxels.
    words: list[Any]  # For the command line, without the output.
    output: str
    frames: list[Frame]  # The same for Python. A tracker takes them in turn.
    peer: peers.Peer | None = None


def flags(options: dict[str, Any], folder: Path) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, np.ndarray):
            np.savetxt(folder / f"{name}.txt", value)
            value = folder / f"{name}.txt"
        elif isinstance(value, tuple):
            value = ",".join(map(str, value))
        yield f"--{name.replace('_', '-')}={value}"


def step_of(name: str, options: dict[str, Any]) -> v1.Step:
    return getattr(steps, name.replace("-", "_"))(**options)


def filter_jobs(size: str, scan: Scan, folder: Path, timed: bool = True) -> Iterator[Job]:
    for name, options in STEPS.items():
        if name == "deskew" and not timed:
            continue
        step = step_of(name, options)
        words = ["filter", scan.file, name, *flags(options, folder)]
        frame = Frame(operations.filter(scan.points, step, delivery="inline"))
        yield Job(name, size, len(scan.points), words, "out.pcd", [frame], peers.pcl(scan, step))


def search_jobs(size: str, cloud: Scan, queries: Scan, folder: Path) -> Iterator[Job]:
    radius = round(30 / len(cloud.points) ** 0.5, 3)  # For about as many pairs at each size.
    searches: dict[str, dict[str, Any]] = {
        "search, 3 nearest": {"neighbors": 3},
        "search in a radius": {"radius": radius},
    }
    for name, options in searches.items():
        words = ["search", cloud.file, queries.file, *flags(options, folder)]
        frame = Frame(operations.search(cloud.points, queries.points, delivery="inline", **options))
        peer = peers.scipy_search(cloud, queries, **options)
        yield Job(name, size, len(cloud.points), words, "out.csv", [frame], peer)


def register_jobs(size: str, source: Scan, target: Scan) -> Iterator[Job]:
    leaf = 0.3
    for method in ("gicp", "vgicp", "point-to-plane", "icp", "ndt"):
        words = ["register", source.file, target.file, "--method", method, "--leaf", leaf]
        options = {"method": method.replace("-", "_"), "leaf": leaf}
        frame = Frame(operations.registration(source.points, target.points, **options))
        peer = None if method == "ndt" else peers.small_gicp(source, target, method, leaf)
        yield Job(f"register, {method}", size, len(source.points), words, "", [frame], peer)


def sequence(operation: Callable[..., Any], inputs: list[Any]) -> list[Frame]:
    tracker = v1.Tracker(name="survey", epoch=1)
    return [
        Frame(operation(tracker, each, start={} if i == 0 else None))
        for i, each in enumerate(inputs)
    ]


def odometry_job(size: str, scans: list[Scan]) -> Job:
    words = ["odometry", *(scan.file for scan in scans)]
    frames = sequence(operations.odometry, [scan.points for scan in scans])
    count = len(scans[0].points)
    return Job("odometry", size, count, words, "poses.txt", frames, peers.kiss_icp(scans))


def track_job(size: str, camera: Camera, folder: Path) -> Job:
    images = [camera.depth(frame) for frame in range(5)]
    files = [save_image(folder / f"depth{i}.png", image) for i, image in enumerate(images)]
    words = ["track", *files, *flags({"intrinsics": camera.intrinsics}, folder)]
    frames = sequence(operations.track, [DepthImage(each, *camera.intrinsics) for each in images])
    return Job("track", size, images[0].size, words, "poses.txt", frames)


def infer_jobs(size: str, scan: Scan, folder: Path, models: Path) -> Iterator[Job]:
    for model in NETWORKS:
        voxels = voxelised(model, scan.xyz)
        tensor = {"coords": voxels.coords, "features": voxels.features}
        frame = Frame(operations.infer(model, voxels=tensor, delivery="inline"))
        words, peer = voxels.words(folder / model), peers.spconv(voxels, models)
        yield Job(f"infer, {model}", size, len(voxels.coords), words, "tensors", [frame], peer)


def image_jobs(size: str, camera: Camera, folder: Path) -> Iterator[Job]:
    images = camera.picture(), camera.picture(shift=9)
    first, second = (save_image(folder / f"{i}.png", image) for i, image in enumerate(images))
    threshold, count = 30, 1200

    def job(name: str, words: list[Any], peer: Callable[[Any], object], *work: Any) -> Job:
        return Job(name, size, images[0].size, words, "out.csv", [Frame(*work)], peers.opencv(peer))

    def orb(cv2: Any, image: np.ndarray) -> Any:
        return cv2.ORB_create(count).detectAndCompute(image, None)[1]

    def detect(image: np.ndarray, name: str = "") -> Any:
        return operations.detect(image, max_features=count, delivery="inline", name=name)

    yield job(
        "features, FAST",
        ["features", first, "--detector", "fast", "--threshold", threshold],
        lambda cv2: cv2.FastFeatureDetector_create(threshold).detect(images[0]),
        operations.detect(images[0], detector="fast", threshold=threshold, delivery="inline"),
    )
    yield job(
        "features, ORB",
        ["features", first, "--max-features", count],
        lambda cv2: orb(cv2, images[0]),
        detect(images[0]),
    )
    yield job(
        "match two images",
        ["match", first, second, "--max-features", count],
        lambda cv2: cv2.BFMatcher(cv2.NORM_HAMMING, True).match(*(orb(cv2, x) for x in images)),
        detect(images[0], "query"),
        detect(images[1], "train"),
        operations.match("query", "train", delivery="inline"),
    )


def all_jobs(setup: Setup, models: Path) -> Iterator[Job]:
    """Each job's sizes come in ascending order, and then the user's own scans."""
    yield from filter_jobs("tiny", simulated_scan(setup.folder / "tiny.pcd", 8, 128), setup.folder)
    for size, (beams, columns) in LIDARS.items():
        folder = setup.folder / size
        folder.mkdir()
        scan = simulated_scan(folder / "a.pcd", beams, columns, "--position=3,-1,1.9", "--yaw=20")
        moved = ["--position=3.5,-0.8,1.9", "--yaw=23", "--seed=1"]
        later = simulated_scan(folder / "b.pcd", beams, columns, *moved)
        drive = simulated_drive(folder / "drive", 1, "--beams", beams, "--columns", columns)
        yield from filter_jobs(size, scan, folder)
        yield from search_jobs(size, scan, later, folder)
        yield from register_jobs(size, later, scan)
        yield odometry_job(size, drive)
        yield track_job(size, DEPTH_CAMERAS[size], folder)
        yield from infer_jobs(size, scan, folder, models)
        yield from image_jobs(size, CAMERAS[size], folder)
    for file in setup.scans:
        scan = Scan(setup.folder / "given.pcd")  # So that the command line reads one format.
        pointserve("convert", file, scan.file)
        yield from filter_jobs(file.name, scan, setup.folder, timed=False)
        yield from infer_jobs(file.name, scan, setup.folder, models)
