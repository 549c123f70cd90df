"""Reading and comparing poses."""

from pathlib import Path

import numpy as np


def read_poses(file: Path) -> list[np.ndarray]:
    return [np.vstack([row.reshape(3, 4), [0, 0, 0, 1]]) for row in np.loadtxt(file)]


def distance(truth: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    """In metres and degrees."""
    error = np.linalg.inv(truth) @ found
    cosine = np.clip((np.trace(error[:3, :3]) - 1) / 2, -1, 1)
    return float(np.linalg.norm(error[:3, 3])), float(np.degrees(np.arccos(cosine)))
