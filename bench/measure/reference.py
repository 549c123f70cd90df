"""The usual jobs on public data, for which the peers' times on an H100 are known."""

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from . import peers
from .inputs import Scan, save_cloud, side_by_side, simulated_drive, simulated_scan
from .jobs import MOTION
from .models import sample_voxels, voxelised, write_models
from .programs import Server, Setup, machine, pointserve
from .report import Cell, Table

KITTI = "{data}/scans/kitti_00_000000.bin"
NEXT_KITTI = "{data}/scans/kitti_00_000001.bin"
SLICE = "pass-through --field x --min=-0.5 --max 0.5"
NO_GROUND = "pass-through --field z --min=-1.4"
PAIR = "register {data}/pairs/small_gicp/source.ply {data}/pairs/small_gicp/target.ply"
_SCAN = "filter {data}/scans/cupcl_sample.pcd"
_CUPCL_PAIR = "register {data}/pairs/cupcl/test_P.pcd {data}/pairs/cupcl/test_Q.pcd"
_FINE_PAIR = "register {here}/source.pcd {here}/target.pcd --leaf 0"
_DEPTH = " ".join(f"{{data}}/depth/7scenes/frame-000{n}.depth.png" for n in range(150, 155))
_TRACK = f"track {_DEPTH} --intrinsics 585,585,320,240"
_LOCALISE = f"register {NEXT_KITTI} --guess {{here}}/utm.txt --map"
_FRONT_END = (
    "filter {here}/street.pcd deskew --motion {here}/motion.txt "
    "crop-box --min=-60,-60,-3 --max 60,60,3 voxel-grid --leaf 0.1 "
    "radius-outliers --radius 0.5 --min-neighbors 5 plane --threshold 0.2 --keep outliers "
    "clusters --tolerance 0.5 --min-size 10"
)
UTM = np.array([500_000.0, 5_400_000, 300])
REQUESTS = 500

# Each row's name, its arguments for `pointserve bench`, and the fastest peer's time on an H100.
FILTERS = [
    ("`pass-through`, x in [-0.5, 0.5]", f"{_SCAN} {SLICE}", "cuPCL 0.064; 0.234 with its copies"),
    ("`voxel-grid`, leaf 1", f"{_SCAN} voxel-grid --leaf 1", "cuPCL 0.345"),
    ("`voxel-grid`, leaf 0.2", f"{_SCAN} voxel-grid --leaf 0.2", "small_gicp, 16 threads, 1.19"),
    ("`voxel-grid`, leaf 0.1", f"{_SCAN} voxel-grid --leaf 0.1", "PCL 7.2"),
    ("`statistical-outliers`, 20", f"{_SCAN} statistical-outliers --neighbors 20", "PCL 286"),
    (
        "`radius-outliers`, 5 within 0.5 m",
        f"{_SCAN} radius-outliers --radius 0.5 --min-neighbors 5",
        "PCL 166",
    ),
    ("`normals`, 20", f"{_SCAN} normals --neighbors 20", "PCL 305"),
    ("`plane`, 50 iterations", f"{_SCAN} plane --threshold 0.2", "cuPCL 13.7"),
    (
        "z >= -1.4, then `clusters` at 0.5 m",
        f"{_SCAN} {NO_GROUND} clusters --tolerance 0.5 --min-size 10",
        "PCL 271",
    ),
    ("The front end", _FRONT_END, ""),
    ("`search`, 5 nearest of a KITTI scan", f"search {KITTI} {NEXT_KITTI} --neighbors 5", ""),
]
REGISTRATION = [
    ("GICP, small_gicp's raw pair", PAIR, "small_gicp, 16 threads, 4.79"),
    ("The same at leaf 0.1", f"{PAIR} --leaf 0.1", "small_gicp, 16 threads, 10.2"),
    ("VGICP, that pair already at 0.1", f"{_FINE_PAIR} --method vgicp", "fast_gicp 3.38"),
    ("NDT, the same", f"{_FINE_PAIR} --method ndt", "fast_gicp 4.78"),
    (
        "ICP, cuPCL's pair, at most 20 iterations",
        f"{_CUPCL_PAIR} --leaf 0 --method icp --max-iterations 20",
        "cuPCL 9.0",
    ),
    ("A 640x480 depth frame, until converged", _TRACK, ""),
    ("The same with all 19 iterations", f"{_TRACK} --tolerance 0", "ICPCUDA 0.669"),
    ("Odometry, simulated 125,000-point scans", "odometry {drive}", ""),
    ("A KITTI scan in a UTM map of one scan", f"{_LOCALISE} small", ""),
    ("The same in a map of 10 million points", f"{_LOCALISE} large", ""),
]
IMAGES = [
    (
        "FAST, threshold 20",
        "features {here}/graf.pgm --detector fast --threshold 20",
        "OpenCV CUDA 0.068; 0.146 with its copies",
    ),
    ("ORB, 2,000 features", "features {here}/graf.pgm --max-features 2000", "OpenCV CUDA 2.05"),
    ("The same at 1920x1080", "features {here}/1080.pgm --max-features 2000", "OpenCV CUDA 2.36"),
]
HEADER = ["Job", "Compute", "p99", "Server", "Fastest peer †"]


def split(command: str, setup: Setup, drive: str = "") -> list[str]:
    places = {"data": shlex.quote(str(setup.data)), "here": shlex.quote(str(setup.folder))}
    return shlex.split(command.format(drive=drive, **places))


def write_inputs(setup: Setup) -> None:
    here, data = setup.folder, setup.data
    for name in ("source", "target"):
        cloud, thinned = data / f"pairs/small_gicp/{name}.ply", here / f"{name}.pcd"
        pointserve(
            "--local", "--device=cpu", "filter", cloud, "-o", thinned, "voxel-grid", "--leaf=0.1"
        )
    simulated_scan(here / "street.pcd", 64, 2000)
    np.savetxt(here / "motion.txt", MOTION)
    grey = Image.open(data / "images/graffiti/graf1_grey.png")
    grey.save(here / "graf.pgm")
    grey.resize((1920, 1080), Image.Resampling.BILINEAR).save(here / "1080.pgm")

    (here / "maps").mkdir()
    scan = Scan(data / "scans/kitti_00_000000.bin").xyz
    for name, size in {"small": len(scan), "large": 10_000_000}.items():
        points = save_cloud(here / "map.npy", side_by_side(scan, size, 200) + UTM)
        pointserve("convert", points, here / f"maps/{name}.pcd")
    np.savetxt(here / "utm.txt", np.c_[np.eye(3), UTM])


def from_command(server: Server, *words: Any) -> list[Cell]:
    ms = server.bench("--transport", "shm", "--requests", REQUESTS, *words)["timing"]
    return [ms["compute_ms"]["p50"], ms["compute_ms"]["p99"], ms["server_ms"]["p50"]]


def from_python(call: Callable[[], Any]) -> list[Cell]:
    timings = [call().execution.timing for _ in range(REQUESTS + 50)][50:]
    compute, server = [t.compute_ms for t in timings], [t.server_ms for t in timings]
    return [*map(float, np.percentile(compute, [50, 99])), float(np.median(server))]


def with_resident_target(server: Server, here: Path) -> list[Cell]:
    source, target = (Scan(here / f"{name}.pcd").points for name in ("source", "target"))
    with server.client.upload(target) as kept:
        return from_python(lambda: server.client.register(source, kept, method="vgicp", leaf=0))


def matching(server: Server, data: Path) -> list[Cell]:
    images = (Image.open(data / f"images/graffiti/graf{n}.png").convert("L") for n in (1, 3))
    found = [server.client.detect_features(np.asarray(x), max_features=2000) for x in images]
    return from_python(lambda: server.client.match_features(*(x.descriptors for x in found)))


def networks(server: Server, setup: Setup, models: Path) -> Table:
    header = ["Preset", "Input", "Voxels", "Compute", "p99", "With the download", "spconv"]
    table = Table("presets", machine(server.device), header)
    scan = setup.data / "scans/kitti_00_000000.bin"
    cases = [
        ("nuScenes, ten sweeps", sample_voxels("centerpoint", setup.data, "nuscenes_80k")),
        ("nuScenes, one sweep", sample_voxels("centerpoint", setup.data, "nuscenes_18k")),
        ("nuScenes, ten sweeps", sample_voxels("voxelnext", setup.data, "nuscenes_80k")),
        ("a KITTI scan", voxelised("second", Scan(scan).xyz)),
    ]
    for name, voxels in cases:
        if not setup.wants(f"{voxels.model}: {name}"):
            continue
        own = voxels.model == "second"  # It voxelises the scan itself.
        words = ["infer", "second", scan] if own else voxels.words(setup.folder / "voxels")
        count = server.call(*words, "-o", setup.folder / "out")["voxels"]
        p50, p99, _ = from_command(server, "--resident", *words)
        delivered, theirs = from_command(server, *words)[0], peers.spconv(voxels, models).time(None)
        table.rows.append([f"`{voxels.model}`", name, count, p50, p99, delivered, theirs])
    return table


def measure(setup: Setup) -> Iterator[Table]:
    write_inputs(setup)
    scans = simulated_drive(setup.folder / "drive", 30, "--columns", 2000)
    drive = shlex.join(str(scan.file) for scan in scans)
    models = write_models(setup.folder / "models", "second", "centerpoint", "voxelnext")
    with Server(setup.device, "--models", models, "--maps", setup.folder / "maps") as server:

        def table(name: str, rows: list[tuple[str, str, str]]) -> Table:
            timed = [
                [job, *from_command(server, *split(command, setup, drive)), peer]
                for job, command, peer in rows
                if setup.wants(job)
            ]
            return Table(name, machine(server.device), HEADER, list(timed))

        yield table("filters", FILTERS)
        registration = table("registration", REGISTRATION)
        if setup.wants(job := "VGICP, with the target resident"):
            times = with_resident_target(server, setup.folder)
            registration.rows.insert(3, [job, *times, "fast_gicp 2.38"])
        yield registration
        images = table("images", IMAGES)
        if setup.wants(job := "Matching 2,000 with 2,000, cross-checked"):
            images.rows.append([job, *matching(server, setup.data), "OpenCV CUDA, one way, 0.151"])
        yield images
        yield networks(server, setup, models)
