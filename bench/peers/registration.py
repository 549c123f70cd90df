"""GICP beside small_gicp's: how often each converges from a bad guess, and how fast each is.

Needs `pip install numpy scipy small_gicp`, and the sample data.
"""

import argparse
import os
import statistics
import timeit
from pathlib import Path

import numpy as np
import small_gicp
from driver import Array, Server, distance, read_points, serve
from scipy.spatial.transform import Rotation

# The source, the target and the reference pose.
PAIRS = {
    "small_gicp": (
        "pairs/small_gicp/source.ply",
        "pairs/small_gicp/target.ply",
        "pairs/small_gicp/T_target_source.txt",
    ),
    "room": (
        "pairs/room/room_scan2.pcd",
        "pairs/room/room_scan1.pcd",
        "pairs/room/T_scan1_scan2_estimate.txt",
    ),
    "kitti_00": (
        "scans/kitti_00_000001.bin",
        "scans/kitti_00_000000.bin",
        "pairs/kitti_00/T_000000_000001_estimate.txt",
    ),
}
THREADS = len(os.sched_getaffinity(0))
# A pose within both of these of the reference is right.
RIGHT_METRES = 0.05
RIGHT_DEGREES = 0.5


def load(server: Server, file: Path) -> Array:
    plain = server.folder / "plain.pcd"
    server.call("filter", file, "-o", plain, "pass-through", "--field", "z")
    return read_points(plain)


def starting_error(random: np.random.Generator, metres: float, degrees: float) -> Array:
    axis, direction = (v / np.linalg.norm(v) for v in random.normal(size=(2, 3)))
    error = np.eye(4)
    turn = axis * random.uniform(0, degrees)
    error[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    error[:3, 3] = direction * random.uniform(0, metres)
    return error


def is_right(reference: Array, pose: Array) -> bool:
    metres, degrees = distance(reference, pose)
    return metres < RIGHT_METRES and degrees < RIGHT_DEGREES


def compare_basins(server: Server, name: str, arguments: argparse.Namespace) -> None:
    source, target, pose_file = (arguments.data / file for file in PAIRS[name])
    reference = np.loadtxt(pose_file)
    source_points, _ = small_gicp.preprocess_points(load(server, source), 0.25)
    target_points, tree = small_gicp.preprocess_points(load(server, target), 0.25)
    random = np.random.default_rng(0)
    guess_file = server.folder / "guess.txt"
    theirs = ours = accepted = wrongly_accepted = 0
    for _ in range(arguments.trials):
        guess = reference @ starting_error(random, arguments.metres, arguments.degrees)
        peer = small_gicp.align(
            target_points, source_points, tree, guess, max_iterations=50, num_threads=THREADS
        )
        theirs += is_right(reference, peer.T_target_source)
        np.savetxt(guess_file, guess)
        report = server.call("register", source, target, "--guess", guess_file)
        right = is_right(reference, np.array(report["T_target_source"]))
        ours += right
        accepted += report["accepted"]
        wrongly_accepted += report["accepted"] and not right
    print(
        f"{name}: of {arguments.trials}, small_gicp is right in {theirs} and pointserve in {ours}; "
        f"{accepted} accepted, {wrongly_accepted} of them wrongly",
        flush=True,
    )


def compare_times(server: Server, name: str, leaf: float, data: Path) -> None:
    source, target, _ = (data / file for file in PAIRS[name])
    clouds = load(server, target), load(server, source)

    def peer() -> None:
        small_gicp.align(*clouds, downsampling_resolution=leaf, num_threads=THREADS)

    theirs = 1000 * statistics.median(timeit.repeat(peer, number=1, repeat=15))
    report = server.call("bench", "--requests", 15, "register", source, target, "--leaf", leaf)
    print(
        f"{name}, leaf {leaf}, {THREADS} threads: small_gicp {theirs:.2f} ms, "
        f"pointserve on {report['device']} {report['timing']['server_ms']['p50']:.2f} ms",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sample data")
    parser.add_argument("--programs", type=Path, default=Path("build/bin"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--trials", type=int, default=200, help="0 to compare times alone")
    parser.add_argument("--metres", type=float, default=1, help="the largest starting error")
    parser.add_argument("--degrees", type=float, default=10)
    arguments = parser.parse_args()
    with serve(arguments.programs, arguments.device) as server:
        for name, leaf in [("small_gicp", 0.25), ("small_gicp", 0.1), ("kitti_00", 0.25)]:
            compare_times(server, name, leaf, arguments.data)
        for name in PAIRS if arguments.trials > 0 else []:
            compare_basins(server, name, arguments)


if __name__ == "__main__":
    main()
