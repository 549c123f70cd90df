"""Writes a traced module as a model folder, and checks what the server makes of it."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from google.protobuf import json_format, text_format
from safetensors.torch import save_file
from spconv.pytorch import SparseConvTensor

from .. import v1
from .graph import ExportError, Message, to_layers
from .layers import index3
from .tracing import Dense, Tracer

FORMAT_VERSION = 1
TOLERANCE = 1e-4  # Relative L2 error, in fp32.


def export(
    module: torch.nn.Module,
    example: SparseConvTensor,
    folder: Path | str,
    voxelization: Message | None = None,
    *,
    description: str = "",
    program: str = "pointserve",
) -> dict[str, float]:
    """Writes `module` to a new folder, and returns each output's error against the original.

    The module takes a SparseConvTensor, and returns one, its `dense()`, or a dict, list or tuple of
    those. `example` gives the grid, and is what the check runs on. `voxelization` has the fields of
    model.proto's Voxelization; without it the model takes only voxels. Nothing is written unless
    `program`, the pointserve command, gives the same sites and features as the module.
    """
    folder = Path(folder).absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ExportError(f"{folder} already exists; remove it or name another folder")
    if shutil.which(program) is None:
        raise ExportError(f"'{program}', which runs the check, is not found; give --pointserve")
    if len(example.indices) == 0 or example.features.dtype != torch.float32:
        raise ExportError("the example needs some voxels, with float32 features")

    own = SparseConvTensor(  # The module may change it in place.
        example.features.clone(), example.indices.clone(), example.spatial_shape, example.batch_size
    )
    tracer = Tracer(own)
    results = _by_name(tracer.run(module, own))
    nodes = {name: _node_of(tracer, name, result) for name, result in results.items()}
    layers, tensors = to_layers(list(nodes.values()))
    model = {
        "format_version": FORMAT_VERSION,
        "description": description or f"{type(module).__name__}, exported from spconv",
        "grid": index3(example.spatial_shape, 1),
        "input_channels": example.features.shape[1],
        "voxelization": voxelization or None,
        "layers": layers,
        "outputs": [
            {"name": name, "layer": node.name, "dense": isinstance(results[name], torch.Tensor)}
            for name, node in nodes.items()
        ],
    }

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        staged = Path(scratch, "model")
        staged.mkdir()
        (staged / "model.txtpb").write_text(_to_text(model), encoding="utf-8")
        save_file(tensors, staged / "weights.safetensors")
        shutil.copymode(staged / "model.txtpb", staged / "weights.safetensors")
        errors = check(staged, example, results, program)
        staged.rename(folder)
    return errors


def _by_name(result: Any) -> dict[str, Any]:
    if isinstance(result, list | tuple):
        return {f"out{i}": item for i, item in enumerate(result)}
    return {str(k): v for k, v in result.items()} if isinstance(result, dict) else {"out": result}


def _node_of(tracer: Tracer, name: str, result: Any) -> Any:
    if isinstance(result, SparseConvTensor):
        return tracer.node_of(result)
    if isinstance(result, torch.Tensor) and isinstance(dense := tracer.value_of(result), Dense):
        return dense.node
    raise ExportError(f"output '{name}' must be a SparseConvTensor, or its dense()")


def _to_text(model: Message) -> str:
    try:
        return text_format.MessageToString(json_format.ParseDict(model, v1.Model()), as_utf8=True)
    except json_format.ParseError as error:
        raise ExportError(" ".join(str(error).split())) from None


def _coords(sparse: SparseConvTensor) -> np.ndarray:
    indices = sparse.indices.cpu().numpy()
    return indices if indices.shape[1] == 4 else np.insert(indices, 1, 0, axis=1)


def check(
    folder: Path,
    example: SparseConvTensor,
    expected: dict[str, Any],
    program: str,
    precision: str = "fp32",
    tolerance: float = TOLERANCE,
) -> dict[str, float]:
    """Runs the model on a private server. Returns each output's error, or raises if too large."""
    with tempfile.TemporaryDirectory() as scratch:
        coords, features = Path(scratch, "coords.npy"), Path(scratch, "features.npy")
        np.save(coords, np.ascontiguousarray(_coords(example)))
        np.save(features, np.ascontiguousarray(example.features.detach().cpu().numpy()))
        command = [program, "--local", "infer", str(folder), "--precision", precision]
        command += ["--coords", str(coords), "--features", str(features), "-o", scratch]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise ExportError(f"the server refused the model: {run.stderr.strip()}")
        errors = {name: _error(Path(scratch), name, result) for name, result in expected.items()}
    for name, error in errors.items():
        if not error <= tolerance:
            raise ExportError(f"output '{name}' differs from the original's by {error:.1e}")
    return errors


def _error(outputs: Path, name: str, expected: Any) -> float:
    if isinstance(expected, torch.Tensor):
        theirs = expected.cpu().numpy()
        ours = np.load(outputs / f"{name}.npy")
        if ours.size != theirs.size:
            raise ExportError(f"output '{name}' has shape {ours.shape}, not {theirs.shape}")
        ours = ours.reshape(theirs.shape)  # In 2D, the server keeps a z of 1.
    else:
        coords, wanted = np.load(outputs / f"{name}.coords.npy"), _coords(expected)
        order, wanted_order = np.lexsort(coords.T), np.lexsort(wanted.T)
        if not np.array_equal(coords[order], wanted[wanted_order]):
            raise ExportError(f"output '{name}' has other sites than the original's")
        ours = np.load(outputs / f"{name}.features.npy")[order]
        theirs = expected.features.cpu().numpy()[wanted_order]
    size = np.linalg.norm(theirs.astype(np.float64))
    if size == 0:
        raise ExportError(
            f"output '{name}' is all zeros, which checks nothing; use another example"
        )
    return float(np.linalg.norm(ours.astype(np.float64) - theirs) / size)
