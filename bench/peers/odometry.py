"""Odometry beside KISS-ICP's, each with its defaults, on the same simulated drive.

Needs `pip install numpy kiss-icp`, and about 3 GB of temporary files for each kilometre.
"""

import argparse
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
from driver import Array, Server, distance, read_points, serve
from kiss_icp.config import load_config
from kiss_icp.kiss_icp import KissICP


def read_poses(file: Path) -> list[Array]:
    return [np.vstack([row.reshape(3, 4), [0, 0, 0, 1]]) for row in np.loadtxt(file)]


def drift(truth: list[Array], poses: list[Array]) -> str:
    """As KITTI's benchmark measures it, over stretches of 100 to 800 m."""
    steps = np.linalg.norm(np.diff([pose[:3, 3] for pose in truth], axis=0), axis=1)
    travelled = np.concatenate([[0], np.cumsum(steps)])
    errors = []
    for first in range(0, len(truth), 10):
        for length in range(100, 900, 100):
            last = int(np.searchsorted(travelled, travelled[first] + length))
            if last < len(truth):
                real, found = (
                    np.linalg.inv(track[first]) @ track[last] for track in (truth, poses)
                )
                errors.append(np.array(distance(real, found)) * 100 / length)
    percent, degrees = np.mean(errors, axis=0)
    metres, _ = distance(truth[-1], poses[-1])
    return f"drift {percent:.3f}% and {degrees:.3f} degrees in 100 m, {metres:.2f} m at the end"


def resident_mebibytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) // 1024


def run_pointserve(server: Server, scans: list[Path], truth: list[Array]) -> None:
    output = server.folder / "found.txt"
    allocations = server.call("status")["device_allocations"]
    memory = []
    with ThreadPoolExecutor() as pool:
        run = pool.submit(server.call, "odometry", *scans, "-o", output)
        while not wait([run], timeout=0.1).done:
            memory.append(resident_mebibytes(server.pid))
    report = run.result()
    allocations = server.call("status")["device_allocations"] - allocations
    quarters = [max(part, default=0) for part in np.array_split(memory, 4)]
    print(
        f"pointserve on {report['device']}: {drift(truth, read_poses(output))}; "
        f"{report['timing']['server_ms']:.2f} ms a scan; {len(report['failed'])} failed; "
        f"{allocations} allocations; MiB in each quarter:",
        *quarters,
        flush=True,
    )


def run_kiss_icp(scans: list[Path], truth: list[Array]) -> None:
    odometry = KissICP(load_config(None))
    poses, times = [], []
    for scan in scans:
        columns = read_points(scan)
        points, point_times = columns[:, :3].copy(), columns[:, 3].copy()
        start = time.perf_counter()
        odometry.register_frame(points, point_times)
        times.append(time.perf_counter() - start)
        poses.append(odometry.last_pose.copy())
    print(f"KISS-ICP: {drift(truth, poses)}; {1000 * statistics.median(times):.2f} ms a scan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("build/bin"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--length", type=float, default=1000, help="in metres, over 100")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with serve(arguments.programs, arguments.device) as server:
        drive = server.folder / "drive"
        route = ["--drive", arguments.length, "--seed", arguments.seed]
        server.call("simulate", *route, "--noise", 0.02, "-o", drive)
        scans, truth = sorted(drive.glob("*.pcd")), read_poses(drive / "poses.txt")
        run_pointserve(server, scans, truth)
        run_kiss_icp(scans, truth)


if __name__ == "__main__":
    main()
