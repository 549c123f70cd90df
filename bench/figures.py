#!/usr/bin/env python3
"""Times the rows of docs/performance.md through a private server and `pointserve bench`."""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

SCAN = "filter {data}/scans/cupcl_sample.pcd"
KITTI = "{data}/scans/kitti_00_000000.bin"
SLICE = "pass-through --field x --min -0.5 --max 0.5"
NO_GROUND = "pass-through --field z --min -1.4"
CHAIN = f"filter {KITTI} {NO_GROUND} voxel-grid --leaf 1"
PAIR = "register {data}/pairs/small_gicp/source.ply {data}/pairs/small_gicp/target.ply"
CUPCL_PAIR = "register {data}/pairs/cupcl/test_P.pcd {data}/pairs/cupcl/test_Q.pcd"
FINE_PAIR = "register source.pcd target.pcd --leaf 0"
DEPTH = [f"{{data}}/depth/7scenes/frame-000{n}.depth.png" for n in range(150, 155)]
CAMERA = "--intrinsics 585,585,320,240"
FRONT_END = (
    "filter street.pcd deskew --motion motion.txt crop-box --min -60,-60,-3 --max 60,60,3 "
    "voxel-grid --leaf 0.1 radius-outliers --radius 0.5 --min-neighbors 5 "
    "plane --threshold 0.2 --keep outliers clusters --tolerance 0.5 --min-size 10"
)
SHM = "--transport shm"
OUTLIERS = f"filter {KITTI} radius-outliers --radius 0.5 --min-neighbors 5"
MIXED = f"{CHAIN} and filter {KITTI} {SLICE} and {OUTLIERS} and {PAIR}"

# Arguments of `pointserve bench`, by name.
ROWS = {
    "pass-through": f"{SHM} {SCAN} {SLICE}",
    "voxel-grid 1": f"{SHM} {SCAN} voxel-grid --leaf 1",
    "voxel-grid 0.2": f"{SHM} {SCAN} voxel-grid --leaf 0.2",
    "voxel-grid 0.1": f"{SHM} {SCAN} voxel-grid --leaf 0.1",
    "statistical-outliers": f"{SHM} {SCAN} statistical-outliers --neighbors 20",
    "radius-outliers": f"{SHM} {SCAN} radius-outliers --radius 0.5 --min-neighbors 5",
    "normals": f"{SHM} {SCAN} normals --neighbors 20",
    "plane": f"{SHM} {SCAN} plane --threshold 0.2 --iterations 50",
    "plane resident": f"{SHM} --resident {SCAN} plane --threshold 0.2 --iterations 50",
    "clusters": f"{SHM} {SCAN} {NO_GROUND} clusters --tolerance 0.5 --min-size 10",
    "front end": f"{SHM} {FRONT_END}",
    "search 5 nearest": f"{SHM} search {KITTI} {{data}}/scans/kitti_00_000001.bin --neighbors 5",
    "gicp 0.25": f"{SHM} {PAIR} --leaf 0.25",
    "gicp 0.1": f"{SHM} {PAIR} --leaf 0.1",
    "icp": f"{SHM} {CUPCL_PAIR} --leaf 0 --method icp --max-iterations 20",
    "vgicp": f"{SHM} {FINE_PAIR} --method vgicp",
    "vgicp resident": f"{SHM} --resident {FINE_PAIR} --method vgicp",
    "ndt": f"{SHM} {FINE_PAIR} --method ndt",
    "track": f"{SHM} track {' '.join(DEPTH)} {CAMERA}",
    "two depth frames": f"{SHM} register {DEPTH[4]} {DEPTH[0]} {CAMERA} --tolerance 0",
    "odometry": f"--requests 100 {SHM} odometry {{drive}}",
    "second-kitti": f"{SHM} infer second {KITTI}",
    "shm slice": f"{SHM} filter {KITTI} {SLICE}",
    "shm slice, copied in": f"{SHM} --copy filter {KITTI} {SLICE}",
    "shm chain": f"{SHM} {CHAIN}",
    "stream chain": f"--transport stream {CHAIN}",
    "unary chain": f"--transport unary {CHAIN}",
    "shm chain, 8 clients": f"--requests 20000 {SHM} --clients 8 {CHAIN}",
    "sensors, 1 of each": f"--requests 240 {SHM} --clients 4 --rate 20 {MIXED}",
    "shm chain beside 2M": f"--requests 400 {SHM} {CHAIN} and filter room.pcd normals --neighbors 20",
    "sensors, 32, any phase": f"--requests 2000 {SHM} --clients 32 --rate 20 --phases random {MIXED}",
    "sensors, 32": f"--requests 2000 {SHM} --clients 32 --rate 20 {MIXED}",
}


def pointserve(arguments: str, folder: Path) -> str:
    command = ["pointserve", *shlex.split(arguments)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def make_inputs(folder: Path, data: str) -> None:
    pointserve("simulate -o drive --drive 30", folder)
    for name in ("source", "target"):
        cloud = f"{data}/pairs/small_gicp/{name}.ply"
        pointserve(
            f"--local --device cpu filter {cloud} -o {name}.pcd voxel-grid --leaf 0.1", folder
        )
    pointserve("model new second-kitti models/second --random-weights", folder)
    pointserve("simulate -o street.pcd --columns 2000", folder)
    pointserve("simulate -o room.pcd --scene room --beams 512 --columns 4096", folder)
    (folder / "motion.txt").write_text("0.9998 -0.02 0 1\n0.02 0.9998 0 0\n0 0 1 0\n0 0 0 1\n")


def summary(name: str, reply: str) -> str:
    report = json.loads(reply)
    if "beside" in name:
        report = report["commands"][0]
    clocks = (report["timing"][f"{clock}_ms"] for clock in ("compute", "server", "round_trip"))
    times = "".join(f"{clock['p50']:9.3f}{clock['p99']:7.3f}" for clock in clocks)
    return f"{name:24}{times}{report['requests_per_second']:9.0f}{report['errors']:7}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression; all by default")
    parser.add_argument("--data", default=os.getenv("POINTSERVE_TEST_DATA", "../shared/data"))
    parser.add_argument("--bin", default="build/bin", help="where the programs are")
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(options.bin).resolve()}{os.pathsep}{os.environ['PATH']}"
    data = shlex.quote(str(Path(options.data).resolve()))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_inputs(folder, data)
        drive = " ".join(f"drive/{scan.name}" for scan in sorted(folder.glob("drive/*.pcd")))
        serve = ["pointserve-server", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"]
        serve += ["--device", options.device, "--models", str(folder / "models")]
        with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout is not None
                address = json.loads(server.stdout.readline())["listen"][0]
                print(
                    f"{'ms: p50 and p99':24}{'compute':>16}{'server':>16}{'round trip':>16}", end=""
                )
                print(f"{'per s':>9}{'errors':>7}")
                for row, arguments in ROWS.items():
                    if re.search(options.rows, row):
                        bench = f"--server {address} --json bench {arguments}".format(
                            data=data, drive=drive
                        )
                        print(summary(row, pointserve(bench, folder)), flush=True)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
