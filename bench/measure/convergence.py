"""GICP beside small_gicp's on real pairs: how often each converges from a bad guess."""

from collections.abc import Iterator

import numpy as np

from . import peers
from .inputs import Scan
from .poses import distance
from .programs import CORES, Server, Setup, machine
from .report import Table

# The source, the target and the reference pose.
PAIRS = {
    "small_gicp's": (
        "pairs/small_gicp/source.ply",
        "pairs/small_gicp/target.ply",
        "pairs/small_gicp/T_target_source.txt",
    ),
    "PCL's room": (
        "pairs/room/room_scan2.pcd",
        "pairs/room/room_scan1.pcd",
        "pairs/room/T_scan1_scan2_estimate.txt",
    ),
    "KITTI's": (
        "scans/kitti_00_000001.bin",
        "scans/kitti_00_000000.bin",
        "pairs/kitti_00/T_000000_000001_estimate.txt",
    ),
}
TRIALS = 200
MOST_METRES, MOST_DEGREES = 1, 10  # Of a starting error.
RIGHT_METRES, RIGHT_DEGREES = 0.05, 0.5


def starting_error(random: np.random.Generator) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    axis, direction = (v / np.linalg.norm(v) for v in random.normal(size=(2, 3)))
    error = np.eye(4)
    turn = axis * random.uniform(0, MOST_DEGREES)
    error[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    error[:3, 3] = direction * random.uniform(0, MOST_METRES)
    return error


def is_right(reference: np.ndarray, pose: np.ndarray) -> bool:
    metres, degrees = distance(reference, pose)
    return metres < RIGHT_METRES and degrees < RIGHT_DEGREES


def compare(server: Server, source: Scan, target: Scan, reference: np.ndarray) -> list[int]:
    from small_gicp import align, preprocess_points

    their_source, _ = preprocess_points(source.xyz, 0.25)
    their_target, tree = preprocess_points(target.xyz, 0.25)
    random = np.random.default_rng(0)
    theirs = ours = accepted = wrongly_accepted = 0
    for _ in range(TRIALS):
        guess = reference @ starting_error(random)
        peer = align(
            their_target, their_source, tree, guess, max_iterations=50, num_threads=len(CORES)
        )
        theirs += is_right(reference, peer.T_target_source)
        fit = server.client.register(source.points, target.points, guess=guess)
        right = is_right(reference, fit.t_target_source)
        ours += right
        accepted += fit.accepted
        wrongly_accepted += fit.accepted and not right
    return [theirs, ours, accepted, wrongly_accepted]


def measure(setup: Setup) -> Iterator[Table]:
    with Server(setup.device) as server:
        header = ["Pair", "small_gicp is right", "pointserve is right", "Accepted", "Wrongly"]
        table = Table("convergence", machine(server.device), header)
        for name, (source, target, pose) in PAIRS.items():
            if not setup.wants(f"convergence: {name}"):
                continue
            scans = Scan(setup.data / source), Scan(setup.data / target)
            try:
                counts = compare(server, *scans, np.loadtxt(setup.data / pose))
            except ImportError as error:
                return peers.note_missing(error.name)
            table.rows.append([name, *counts])
    yield table
