"""Simulated scans, depth frames and images, so that no data is needed."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from PIL import Image

from .programs import pointserve

FIELDS = ["x", "y", "z", "intensity"]


@dataclass
class Scan:
    file: Path

    @cached_property
    def points(self) -> np.ndarray:
        """With every field."""
        with tempfile.TemporaryDirectory() as folder:
            pointserve("convert", self.file, f"{folder}/points.npy")
            points = np.load(f"{folder}/points.npy")
        if points.dtype.names:
            return points
        return unstructured_to_structured(points, names=FIELDS[: points.shape[1]])

    def columns(self, *names: str) -> np.ndarray:
        own = {name.lower(): name for name in self.points.dtype.names or ()}
        return np.stack([self.points[own[name]] for name in names], axis=1).astype(np.float64)

    @cached_property
    def xyz(self) -> np.ndarray:
        xyz = self.columns("x", "y", "z")
        return xyz[np.isfinite(xyz).all(axis=1)]


def simulated_scan(file: Path, beams: int, columns: int, *options: object) -> Scan:
    pointserve("simulate", "-o", file, "--beams", beams, "--columns", columns, *options)
    return Scan(file)


def simulated_drive(folder: Path, metres: float, *options: object) -> list[Scan]:
    pointserve("simulate", "-o", folder, "--drive", metres, *options)
    return [Scan(file) for file in sorted(folder.glob("*.pcd"))]


def save_cloud(file: Path, xyz: np.ndarray) -> Path:
    np.save(file, xyz)
    return file


def side_by_side(xyz: np.ndarray, count: int, step: float) -> np.ndarray:
    """`count` points: evenly chosen ones, or copies of all in rows of ten, as in a map."""
    if count <= len(xyz):
        return xyz[np.arange(count) * len(xyz) // count]
    row, column = np.divmod(np.arange(-(-count // len(xyz))), 10)
    shifts = step * np.stack([column, row, 0 * row], axis=1).astype(xyz.dtype)
    return (shifts[:, None] + xyz).reshape(-1, 3)[:count]


@dataclass
class Camera:
    width: int
    height: int

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return 0.75 * self.width, 0.75 * self.width, self.width / 2, self.height / 2

    def rays(self) -> np.ndarray:
        fx, fy, cx, cy = self.intrinsics
        y, x = np.mgrid[: self.height, : self.width].astype(np.float32)
        return np.stack([(x - cx) / fx, (y - cy) / fy, np.ones_like(x)], axis=-1)

    def depth(self, frame: int) -> np.ndarray:
        """Millimetres to a room's corner and some balls, from a camera that slides sideways."""
        rays, eye = self.rays(), np.array([0.008, 0.002, 0.004], np.float32) * frame
        depth = np.full(rays.shape[:2], np.inf, np.float32)
        walls = {(0, 1, 0.1): 1.2, (0.6, 0, 0.8): 2.8, (-0.8, 0, 0.6): 2.4}
        balls = {(-0.5, 0.4, 1.8): 0.35, (0.5, 0.1, 2.0): 0.4, (0, -0.5, 2.4): 0.3}
        with np.errstate(all="ignore"):
            for normal, distance in walls.items():
                hit = (distance - eye @ normal) / (rays @ np.array(normal, np.float32))
                np.minimum(depth, hit, out=depth, where=hit > 0)
            squares = (rays * rays).sum(axis=-1)
            for centre, radius in balls.items():
                offset = np.array(centre, np.float32) - eye
                along = rays @ offset
                root = np.sqrt(along**2 - squares * (offset @ offset - radius**2))
                depth = np.fmin(depth, (along - root) / squares)
        noise = np.random.default_rng(frame).normal(0, 1.5, depth.shape)
        return (1000 * depth + noise).astype(np.uint16)

    def picture(self, shift: int = 0) -> np.ndarray:
        """Overlapping grey patches of many sizes, a little blurred and noisy."""
        random = np.random.default_rng(0)
        canvas = np.full((self.height + shift, self.width + shift), 128, np.uint8)
        sides = np.sort(6 + 10 * random.pareto(1.5, self.width * self.height // 300))[::-1]
        for side in sides.clip(max=self.height / 3).astype(int):
            top, left = random.integers((self.height, self.width))
            canvas[top : top + side, left : left + 2 * side] = random.integers(30, 226)
        view = Image.fromarray(canvas[shift:, shift:]).rotate(7, Image.Resampling.BILINEAR)
        noise = np.random.default_rng(shift).normal(0, 2, (self.height, self.width))
        return (np.asarray(view) + noise).clip(0, 255).astype(np.uint8)


def save_image(file: Path, pixels: np.ndarray) -> Path:
    Image.fromarray(pixels).save(file, compress_level=1)
    return file
