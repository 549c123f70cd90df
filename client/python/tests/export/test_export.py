"""The exporter, and through its check the server, against spconv's own CPU build."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

spconv = pytest.importorskip("spconv.pytorch", reason="skipped: needs spconv and the export extra")

import torch
from safetensors.torch import load_file
from torch import nn

from pointserve.export import ExportError, backbones, export, export_openpcdet
from pointserve.export.folder import check
from pointserve.export.openpcdet import load_backbone
from pointserve.export.tracing import inference_mode

ROOT = Path(__file__).resolve().parents[4]
DATA = Path(os.environ.get("POINTSERVE_TEST_DATA", ROOT.parent / "shared/data"))
PROGRAM = shutil.which("pointserve") or str(ROOT / "build/bin/pointserve")

pytestmark = pytest.mark.skipif(not Path(PROGRAM).exists(), reason="skipped: run ./run build")
needs_data = pytest.mark.skipif(not DATA.exists(), reason="skipped: no sample data")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def voxels(grid, channels, draws=400, batches=2):
    axes = [torch.randint(size, (draws,)) for size in (batches, *grid)]
    indices = torch.stack(axes, 1).unique(dim=0).int()
    indices = indices[torch.randperm(len(indices))]
    return spconv.SparseConvTensor(torch.randn(len(indices), channels), indices, grid, batches)


def trained(module):
    """Gives BatchNorm statistics that matter."""
    for part in module.modules():
        if isinstance(part, nn.BatchNorm1d):
            for tensor in (part.weight, part.running_var):
                nn.init.uniform_(tensor, 0.5, 1.5)
            for tensor in (part.bias, part.running_mean):
                nn.init.uniform_(tensor, -0.1, 0.2)
    return module


class Apply(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, x):
        return self.function(self, x)


@pytest.mark.parametrize("seed", range(8))
def test_each_layer_on_random_shapes(tmp_path, seed):
    pick = random.Random(seed).choice
    dims = 2 if seed % 4 == 3 else 3
    inputs, outputs = pick([1, 5, 16, 33]), pick([3, 16, 64, 70])

    def each(*choices):
        return [pick(choices) for _ in range(dims)]

    def layer(name, *arguments, **options):
        return getattr(spconv, f"{name}{dims}d")(*arguments, **options)

    kernel = each(2, 3, 4)
    window = {"stride": each(1, 2, 3), "padding": each(0, 1), "dilation": each(1, 1, 2)}
    branches = {
        "submanifold": layer("SubMConv", inputs, outputs, each(3, 1, 5), dilation=each(1, 2)),
        "strided": layer("SparseConv", inputs, outputs, kernel, **window),
        "transposed": layer(
            "SparseConvTranspose", inputs, outputs, kernel, each(1, 2, 3), each(0, 1), each(1, 2)
        ),
        "inverse": spconv.SparseSequential(
            layer("SparseConv", inputs, 8, kernel, **window, indice_key="down"),
            nn.BatchNorm1d(8),
            nn.LeakyReLU(0.2),
            layer("SparseInverseConv", 8, outputs, kernel, indice_key="down"),
        ),
        "pointwise": layer("SubMConv", inputs, outputs, 1),
        "pooled": layer("SparseMaxPool", kernel, **window),
        "linear": spconv.SparseSequential(nn.Linear(inputs, outputs), nn.Dropout(), nn.ReLU()),
    }

    def forward(self, x):
        results = {name: getattr(self, name)(x) for name in branches}
        return results | {"dense": results["strided"].dense()}

    example = voxels([13, 11, 14][:dims], inputs)
    errors = export(trained(Apply(forward, **branches)), example, tmp_path / "m", program=PROGRAM)
    assert errors.keys() == {*branches, "dense"}


class UNet(nn.Module):
    def __init__(self):
        super().__init__()

        def block(convolution):
            norm = nn.BatchNorm1d(convolution.out_channels)
            return spconv.SparseSequential(convolution, norm, nn.ReLU(inplace=True))

        self.stem = block(spconv.SubMConv3d(4, 16, 3))
        self.down = block(spconv.SparseConv3d(16, 24, 2, 2, indice_key="a"))
        self.pool = spconv.SparseMaxPool3d(3, 2, 1, indice_key="b")
        self.bottom = block(spconv.SubMConv3d(24, 24, 3))
        self.unpool = block(spconv.SparseInverseConv3d(24, 24, 3, indice_key="b"))
        self.mix = block(spconv.SubMConv3d(48, 24, 3))
        self.up = block(spconv.SparseInverseConv3d(24, 16, 2, indice_key="a"))
        self.add = spconv.AddTable()
        self.head = nn.Linear(32, 5)

    def forward(self, x):
        fine = self.stem(x)
        middle = self.down(fine)
        coarse = self.pool(middle)
        coarse = self.add([self.bottom(self.bottom(coarse)), coarse])
        joined = self.unpool(coarse)
        joined = joined.replace_feature(torch.cat((joined.features, middle.features), dim=1))
        mixed = self.mix(joined)
        mixed = mixed + joined.features.view(len(joined.features), 24, -1).sum(dim=2)
        features = torch.cat([self.up(mixed).features, fine.features], 1)
        return {"labels": fine.replace_feature(self.head(features)), "coarse": coarse}


def test_a_u_net_with_skip_connections(tmp_path):
    net = trained(UNet())
    errors = export(net, voxels([16, 20, 20], 4, 2000), tmp_path / "unet", program=PROGRAM)
    assert errors.keys() == {"labels", "coarse"}
    assert net.training and net.stem[1].training


def test_a_module_is_exported_by_one_command(tmp_path):
    (tmp_path / "net.py").write_text(
        "import torch, spconv.pytorch as sp\n"
        "def make():\n"
        "    sites = torch.tensor([[0, 1, 1, 1], [0, 1, 1, 2]], dtype=torch.int32)\n"
        "    return sp.SubMConv3d(1, 2, 3), sp.SparseConvTensor(torch.ones(2, 1), sites, [4] * 3, 1)\n"
    )
    command = [sys.executable, "-m", "pointserve.export", "--pointserve", PROGRAM, "module"]
    command += [f"{tmp_path}/net.py:make", f"{tmp_path}/m"]
    assert "matches the original" in subprocess.check_output(command, text=True)
    assert (
        "already exists"
        in subprocess.run(command, capture_output=True, check=False, text=True).stderr
    )


def shift(_, x):
    x.indices[:, 1] += 1
    return x


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (nn.GELU(), r"gelu\(\) in '1' \(GELU\)"),
        (nn.LayerNorm(4), r"layer_norm\(\) in '1' \(LayerNorm\)"),
        (nn.BatchNorm1d(4, track_running_stats=False), r"batch_norm\(\) in '1'"),
        (Apply(lambda _, x: x.mul_(2)), r"mul_\(\) in '1'"),
        (Apply(lambda _, x: x + 1), r"add\(\) in '1'"),
    ],
)
def test_an_unsupported_layer_is_named(tmp_path, layer, message):
    net = spconv.SparseSequential(spconv.SubMConv3d(4, 4, 3), layer, nn.ReLU())
    with pytest.raises(ExportError, match=message):
        export(net, voxels([8, 8, 8], 4), tmp_path / "m", program=PROGRAM)
    assert not any(tmp_path.iterdir())


def test_what_tracing_cannot_see_is_caught(tmp_path):
    def unseen(self, x):
        y = self.conv(x)
        y.features.untyped_storage()[3] ^= 0x80  # The sign of the first value.
        return y

    example = voxels([8, 8, 8], 4)
    with pytest.raises(ExportError, match="differs from the original"):
        export(
            Apply(unseen, conv=spconv.SubMConv3d(4, 4, 3)), example, tmp_path / "m", program=PROGRAM
        )
    with pytest.raises(ExportError, match="no supported layer made"):
        export(Apply(shift), example, tmp_path / "m", program=PROGRAM)
    assert not any(tmp_path.iterdir())


def preset(name, module, folder):
    subprocess.run([PROGRAM, "model", "new", name, folder, "--random-weights"], check=True)
    load_backbone(module, load_file(folder / "weights.safetensors"))
    return module


def kitti_voxels():
    from spconv.pytorch.utils import PointToVoxel

    points = np.fromfile(DATA / "scans/kitti_00_000000.bin", np.float32).reshape(-1, 4)
    voxelize = PointToVoxel([0.05, 0.05, 0.1], [0, -40, -3, 70.4, 40, 1], 4, 100_000, 5)
    members, zyx, counts = voxelize(torch.from_numpy(points))
    indices = nn.functional.pad(zyx, (1, 0))
    return spconv.SparseConvTensor(members.sum(1) / counts[:, None], indices, [41, 1600, 1408], 1)


def nuscenes_voxels(name):
    coords, features = (
        np.load(DATA / f"voxels/{name}.{part}.npy") for part in ("coords", "features")
    )
    features = torch.from_numpy(features).float()
    return spconv.SparseConvTensor(features, torch.from_numpy(coords), [41, 1440, 1440], 1)


@needs_data
@pytest.mark.parametrize(
    ("name", "make", "data"),
    [
        ("second-kitti", lambda: backbones.voxel_backbone(4), None),
        ("centerpoint-nuscenes", lambda: backbones.voxel_res_backbone(5), "nuscenes_18k"),
        ("centerpoint-nuscenes", lambda: backbones.voxel_res_backbone(5), "nuscenes_80k"),
        ("voxelnext-nuscenes", lambda: backbones.VoxelNeXt(5), "nuscenes_80k"),
    ],
)
def test_presets_on_real_voxels(tmp_path, name, make, data):
    module = preset(name, make(), tmp_path / "m")
    example = nuscenes_voxels(data) if data else kitti_voxels()
    with inference_mode(module):
        expected = {"out": module(example)}
    print(check(tmp_path / "m", example, expected, PROGRAM))
    print(check(tmp_path / "m", example, expected, PROGRAM, "fp16", 5e-3))


DATASET = """
POINT_CLOUD_RANGE: [-8, -6, -5, 8, 6, 3]
POINT_FEATURE_ENCODING: {used_feature_list: [x, y, z, intensity, timestamp]}
DATA_PROCESSOR:
  - NAME: transform_points_to_voxels
    VOXEL_SIZE: [0.1, 0.1, 0.2]
    MAX_POINTS_PER_VOXEL: 10
    MAX_NUMBER_OF_VOXELS: {train: 100, test: 9000}
"""
DETECTOR = """
DATA_CONFIG:
  _BASE_CONFIG_: cfgs/dataset.yaml
  POINT_CLOUD_RANGE: [-8, -7, -5, 8, 7, 3]
MODEL:
  VFE: {NAME: MeanVFE}
  BACKBONE_3D:
    NAME: VoxelResBackBone8xVoxelNeXt
    SPCONV_KERNEL_SIZES: [5, 3, 3, 3]
    CHANNELS: [8, 8, 16, 24, 24]
    OUT_CHANNEL: 12
"""


@pytest.fixture
def openpcdet(tmp_path):
    """Converts a checkpoint in spconv 1.x's layout, after `change` and with this YAML."""
    (tmp_path / "cfgs/models").mkdir(parents=True)
    (tmp_path / "cfgs/dataset.yaml").write_text(DATASET)
    module = trained(backbones.VoxelNeXt(5, [5, 3, 3, 3], [8, 8, 16, 24, 24], 12))

    def convert(config=DETECTOR, **extra):
        state = {
            f"backbone_3d.{name}": tensor.movedim(0, -1) if tensor.dim() > 3 else tensor
            for name, tensor in module.state_dict().items()
        }
        torch.save(
            {"model_state": state | {"dense_head.w": torch.ones(1)} | extra}, tmp_path / "c.pth"
        )
        (tmp_path / "cfgs/models/net.yaml").write_text(config)
        export_openpcdet(
            tmp_path / "c.pth", tmp_path / "cfgs/models/net.yaml", tmp_path / "m", PROGRAM
        )
        return module

    return convert


def test_openpcdet_takes_its_grid_and_fields_from_the_yaml(tmp_path, openpcdet):
    module = openpcdet()
    text = " ".join((tmp_path / "m/model.txtpb").read_text().split())
    assert "grid { z: 41 y: 140 x: 160 }" in text
    assert "voxel_size { x: 0.1 y: 0.1 z: 0.2 }" in text
    assert 'features { field: "time_lag" time_lag: true }' in text
    assert "elementwise" not in text  # All of it is fused.
    example = voxels([41, 140, 160], 5, 3000)
    with inference_mode(module):
        check(tmp_path / "m", example, {"out": module(example)}, PROGRAM)


def test_openpcdet_names_what_does_not_fit(openpcdet):
    for config, extra, message in [
        (DETECTOR.replace("MeanVFE", "PillarVFE"), {}, "PillarVFE"),
        (DETECTOR.replace("[5, 3", "[3, 3"), {}, r"conv2\.0\.0\.weight has shape"),
        (DETECTOR.replace("  _BASE_CONFIG_: cfgs/dataset.yaml\n", ""), {}, "DATA_PROCESSOR"),
        (DETECTOR, {"backbone_3d.focal.weight": torch.ones(1)}, r"focal\.weight"),
        (DETECTOR, {"code": Path("any object")}, "plain tensors"),
    ]:
        with pytest.raises(ExportError, match=message):
            openpcdet(config, **extra)
