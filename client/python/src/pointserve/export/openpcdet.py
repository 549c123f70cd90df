"""The 3D backbone of an OpenPCDet checkpoint, on the grid and the fields of its training."""

import pickle
from pathlib import Path
from typing import Any

import torch
import yaml
from spconv.pytorch import SparseConvTensor

from . import backbones
from .folder import export
from .graph import ExportError, Message

_PREFIX = "backbone_3d."


def export_openpcdet(
    checkpoint: Path, config: Path, folder: Path, program: str = "pointserve"
) -> dict[str, float]:
    """As `export`. `config` is the YAML that the checkpoint was trained with."""
    try:
        settings = _read_config(Path(config))
        voxelization = _voxelization(settings["DATA_CONFIG"])
        channels = len(voxelization["features"])
        module = _backbone(settings["MODEL"], channels)
    except KeyError as error:
        raise ExportError(f"{config} has no {error}; give the YAML of the training") from None
    except yaml.YAMLError as error:
        raise ExportError(f"{config} is not YAML: {' '.join(str(error).split())}") from None
    load_backbone(module, _read_state(Path(checkpoint)))

    low, high, size = (voxelization[name] for name in ("min", "max", "voxel_size"))
    grid = [round((high[axis] - low[axis]) / size[axis]) for axis in "zyx"]
    grid[0] += 1  # As OpenPCDet's backbones do.
    name = settings["MODEL"]["BACKBONE_3D"]["NAME"]
    description = f"{name}, with the weights of {Path(checkpoint).name}"
    example = _example(grid, channels)
    return export(module, example, folder, voxelization, description=description, program=program)


def _read_config(path: Path) -> Message:
    def merge(into: Message, settings: Message) -> Message:
        if base := settings.get("_BASE_CONFIG_"):
            # It is relative to where training ran: OpenPCDet's tools/, above the model's YAML.
            places = [parent / base for parent in [*path.resolve().parents, Path()]]
            found = next((place for place in places if place.is_file()), None)
            if found is None:
                raise ExportError(f"{path} builds on {base}, which is in no folder above it")
            into.update(_read_config(found))
        for key, value in settings.items():
            into[key] = merge(into.get(key, {}), value) if isinstance(value, dict) else value
        return into

    settings = yaml.safe_load(path.read_text())
    return merge({}, settings) if isinstance(settings, dict) else {}


def _voxelization(data: Message) -> Message:
    steps = {step["NAME"]: step for step in data["DATA_PROCESSOR"]}
    step = steps["transform_points_to_voxels"]
    bounds = data["POINT_CLOUD_RANGE"]
    return {
        "min": dict(zip("xyz", bounds[:3], strict=True)),
        "max": dict(zip("xyz", bounds[3:], strict=True)),
        "voxel_size": dict(zip("xyz", step["VOXEL_SIZE"], strict=True)),
        "max_points_per_voxel": step["MAX_POINTS_PER_VOXEL"],
        "max_voxels": step["MAX_NUMBER_OF_VOXELS"]["test"],
        "features": [
            {"field": "time_lag", "time_lag": True} if name == "timestamp" else {"field": name}
            for name in data["POINT_FEATURE_ENCODING"]["used_feature_list"]
        ],
    }


def _backbone(model: Message, channels: int) -> torch.nn.Module:
    if (encoder := model["VFE"]["NAME"]) != "MeanVFE":
        raise ExportError(f"the voxel encoder {encoder} is not supported; MeanVFE is")
    settings = model["BACKBONE_3D"]
    name, last_pad = settings["NAME"], settings.get("last_pad", 0)
    if name == "VoxelBackBone8x":
        return backbones.voxel_backbone(channels, last_pad)
    if name == "VoxelResBackBone8x":
        return backbones.voxel_res_backbone(
            channels, last_pad, settings.get("USE_BIAS") is not False
        )
    if name == "VoxelResBackBone8xVoxelNeXt":
        keys = {"SPCONV_KERNEL_SIZES": "kernels", "CHANNELS": "channels", "OUT_CHANNEL": "outputs"}
        return backbones.VoxelNeXt(
            channels, **{keys[k]: settings[k] for k in keys if k in settings}
        )
    raise ExportError(f"the backbone {name} is not known here; export it as a module")


def _read_state(checkpoint: Path) -> dict[str, Any]:
    try:
        contents = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise ExportError(
            f"{checkpoint} is not a checkpoint of plain tensors; if you trust it, load it yourself "
            "and save its 'model_state' alone"
        ) from None
    return contents.get("model_state", contents)


def load_backbone(module: torch.nn.Module, state: dict[str, torch.Tensor]) -> None:
    """From a whole detector's tensors, in spconv 2.x's layout or 1.x's."""
    given = {name.removeprefix(_PREFIX): t for name, t in state.items() if name.startswith(_PREFIX)}
    wanted = module.state_dict()
    for name in sorted(given.keys() ^ wanted.keys()):
        if not name.endswith("num_batches_tracked"):
            fault = "lacks" if name in wanted else "has a layer that the backbone does not, with"
            raise ExportError(f"the checkpoint {fault} the tensor {_PREFIX}{name}")
    for name, tensor in given.items():
        shape = wanted[name].shape
        if tensor.shape != shape and (tensor.dim() < 4 or tensor.movedim(-1, 0).shape != shape):
            raise ExportError(
                f"{_PREFIX}{name} has shape {list(tensor.shape)}, but the YAML makes it {list(shape)}"
            )
        wanted[name].copy_(tensor if tensor.shape == shape else tensor.movedim(-1, 0))


def _example(grid: list[int], channels: int) -> SparseConvTensor:
    """Seeded voxels in the grid's far corner, close enough to have neighbours."""
    random = torch.Generator().manual_seed(0)
    axes = [size - 1 - torch.randint(min(size, 41), (4000,), generator=random) for size in grid]
    indices = torch.stack([torch.zeros_like(axes[0]), *axes], 1).unique(dim=0).int()
    return SparseConvTensor(torch.randn(len(indices), channels, generator=random), indices, grid, 1)
