"""Sparse networks with random weights, and voxels for them."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pointserve import v1
from safetensors.numpy import save_file

from .programs import pointserve

NUSCENES = ([-54, -54, -5], [0.075, 0.075, 0.2])


@dataclass
class Model:
    preset: str | None
    grid: list[int]  # z, y, x
    channels: int
    corner: list[int]  # x, y, z
    voxel: list[float]


MODELS = {
    "second": Model("second-kitti", [41, 1600, 1408], 4, [0, -40, -3], [0.05, 0.05, 0.1]),
    "centerpoint": Model("centerpoint-nuscenes", [41, 1440, 1440], 5, *NUSCENES),
    "voxelnext": Model("voxelnext-nuscenes", [41, 1440, 1440], 5, *NUSCENES),
    "voxelnext-wide": Model("voxelnext-nuscenes", [41, 4000, 4000], 5, *NUSCENES),
    "odd-widths": Model(None, [64, 1200, 1200], 7, [-60, -60, -3], [0.1, 0.1, 0.1]),
}
# Of "odd-widths", whose channel counts no preset has. A layer that widens has a stride of 2.
ODD_WIDTHS = [7, 24, 24, 40, 40, 40, 96, 96, 96, 160, 160]


def odd_layers() -> list[tuple[int, int, bool]]:
    """Each layer's channels in and out, and whether it is strided."""
    return [(a, b, i > 0 and a != b) for i, (a, b) in enumerate(pairwise(ODD_WIDTHS))]


def write_odd_widths(folder: Path, model: Model) -> None:
    random = np.random.default_rng(0)
    z, y, x = model.grid
    network = v1.Model(
        format_version=1, grid=v1.Index3(z=z, y=y, x=x), input_channels=model.channels
    )
    weights = {}
    for i, (inputs, outputs, strided) in enumerate(odd_layers()):
        kernel = random.normal(0, (12 * inputs) ** -0.5, (outputs, 3, 3, 3, inputs))
        weights[f"{i}.weight"] = kernel.astype(np.float32)
        layer = network.layers.add(name=str(i)).convolution
        layer.weight, layer.activation = f"{i}.weight", v1.ACTIVATION_RELU
        layer.kind = v1.CONVOLUTION_KIND_STRIDED if strided else v1.CONVOLUTION_KIND_SUBMANIFOLD
        if strided:
            layer.stride.CopyFrom(v1.Index3(z=2, y=2, x=2))
            layer.padding.CopyFrom(v1.Index3(z=1, y=1, x=1))
    network.outputs.add(name="out", layer=network.layers[-1].name)
    folder.mkdir(parents=True)
    (folder / "model.txtpb").write_text(str(network))
    save_file(weights, folder / "weights.safetensors")


def write_models(folder: Path, *names: str) -> Path:
    for name in names:
        model = MODELS[name]
        if model.preset is None:
            write_odd_widths(folder / name, model)
            continue
        pointserve("model", "new", model.preset, folder / name, "--random-weights")
        text = folder / name / "model.txtpb"
        text.write_text(text.read_text().replace(": 1440\n", f": {model.grid[1]}\n"))
    return folder


@dataclass
class Voxels:
    model: str
    coords: np.ndarray
    features: np.ndarray

    def words(self, stem: Path) -> list[Any]:
        """Saves them, and returns the command that runs the model on them."""
        coords, features = f"{stem}.coords.npy", f"{stem}.features.npy"
        np.save(coords, self.coords)
        np.save(features, self.features)
        return ["infer", self.model, "--coords", coords, "--features", features]


def occupied(model: str, zyx: np.ndarray) -> Voxels:
    """The cells of the model's grid that hold these positions, with random features."""
    grid = MODELS[model].grid
    cells = np.floor(zyx[((zyx >= 0) & (zyx < grid)).all(1)]).astype(np.int64)
    random = np.random.default_rng(0)
    keys = random.permutation(np.unique(np.ravel_multi_index(tuple(cells.T), grid)))
    coords = np.stack([0 * keys, *np.unravel_index(keys, grid)], 1).astype(np.int32)
    features = random.normal(size=(len(keys), MODELS[model].channels)).astype(np.float16)
    return Voxels(model, coords, features)


def voxelised(model: str, xyz: np.ndarray) -> Voxels:
    return occupied(model, ((xyz - MODELS[model].corner) / MODELS[model].voxel)[:, ::-1])


def sample_voxels(model: str, data: Path, name: str) -> Voxels:
    coords, features = (np.load(data / f"voxels/{name}.{x}.npy") for x in ("coords", "features"))
    return Voxels(model, coords, features)
