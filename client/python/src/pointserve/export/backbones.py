"""OpenPCDet's 3D backbones as spconv modules, with its names for their tensors."""

from collections.abc import Sequence

import spconv.pytorch as spconv
import torch
from torch import nn


class DropZ(spconv.SparseModule):
    """Sums the sites that share a batch, y and x, and gives a 2D tensor.

    Further inputs join the first, each with its y and x multiplied by one of `scales`.
    """

    def __init__(self, *scales: int) -> None:
        super().__init__()
        self.scales = scales

    def forward(self, *inputs: spconv.SparseConvTensor) -> spconv.SparseConvTensor:
        scaled = list(zip(inputs, (1, *self.scales), strict=True))
        height, width = (max((x.spatial_shape[a] - 1) * s + 1 for x, s in scaled) for a in (1, 2))
        parts = [(x.indices.long().unbind(1), scale) for x, scale in scaled]
        keys = torch.cat([(b * height + y * s) * width + x * s for (b, _, y, x), s in parts])
        keys, rows = keys.unique(return_inverse=True)
        features = torch.cat([x.features for x in inputs])
        sums = features.new_zeros(len(keys), features.shape[1]).index_add_(0, rows, features)
        indices = torch.stack([keys // (height * width), keys // width % height, keys % width], 1)
        return spconv.SparseConvTensor(sums, indices.int(), [height, width], inputs[0].batch_size)


def _block(convolution: nn.Module, epsilon: float = 1e-3) -> nn.Module:
    norm = nn.BatchNorm1d(convolution.out_channels, eps=epsilon)
    return spconv.SparseSequential(convolution, norm, nn.ReLU())


def _submanifold(inputs: int, outputs: int, level: int, bias: bool = False) -> nn.Module:
    return spconv.SubMConv3d(inputs, outputs, 3, bias=bias, indice_key=f"level{level}")


def _down(inputs: int, outputs: int, kernel: int = 3, pad_z: bool = True) -> nn.Module:
    padding = [kernel // 2 if pad_z else 0, kernel // 2, kernel // 2]
    return _block(spconv.SparseConv3d(inputs, outputs, kernel, 2, padding, bias=False))


class _Residual(spconv.SparseModule):
    def __init__(self, channels: int, level: int, bias: bool) -> None:
        super().__init__()
        self.conv1 = _submanifold(channels, channels, level, bias)
        self.bn1 = nn.BatchNorm1d(channels, eps=1e-3)
        self.conv2 = _submanifold(channels, channels, level, bias)
        self.bn2 = nn.BatchNorm1d(channels, eps=1e-3)

    def forward(self, x: spconv.SparseConvTensor) -> spconv.SparseConvTensor:
        y = self.conv1(x)
        y = self.conv2(y.replace_feature(self.bn1(y.features).relu()))
        return y.replace_feature((self.bn2(y.features) + x.features).relu())


def _stage(level: int, channels: int, bias: bool, *first: nn.Module) -> nn.Module:
    return spconv.SparseSequential(*first, *(_Residual(channels, level, bias) for _ in range(2)))


def _conv_out(inputs: int, last_pad: int) -> nn.Module:
    return _block(spconv.SparseConv3d(inputs, 128, (3, 1, 1), (2, 1, 1), last_pad, bias=False))


def voxel_backbone(inputs: int, last_pad: int = 0) -> nn.Module:
    """VoxelBackBone8x, of SECOND."""

    def stage(level: int, channels: int, down: nn.Module) -> nn.Module:
        rest = (_block(_submanifold(channels, channels, level)) for _ in range(2))
        return spconv.SparseSequential(down, *rest)

    return spconv.SparseSequential(
        conv_input=_block(_submanifold(inputs, 16, 1)),
        conv1=spconv.SparseSequential(_block(_submanifold(16, 16, 1))),
        conv2=stage(2, 32, _down(16, 32)),
        conv3=stage(3, 64, _down(32, 64)),
        conv4=stage(4, 64, _down(64, 64, pad_z=False)),
        conv_out=_conv_out(64, last_pad),
    )


def voxel_res_backbone(inputs: int, last_pad: int = 0, bias: bool = True) -> nn.Module:
    """VoxelResBackBone8x, of CenterPoint."""
    return spconv.SparseSequential(
        conv_input=_block(_submanifold(inputs, 16, 1)),
        conv1=_stage(1, 16, bias),
        conv2=_stage(2, 32, bias, _down(16, 32)),
        conv3=_stage(3, 64, bias, _down(32, 64)),
        conv4=_stage(4, 128, bias, _down(64, 128, pad_z=False)),
        conv_out=_conv_out(128, last_pad),
    )


class VoxelNeXt(nn.Module):
    """VoxelResBackBone8xVoxelNeXt."""

    def __init__(
        self,
        inputs: int,
        kernels: Sequence[int] = (3, 3, 3, 3),
        channels: Sequence[int] = (16, 32, 64, 128, 128),
        outputs: int = 128,
    ) -> None:
        super().__init__()
        widths, kernels = [*channels, channels[-1]], [*kernels, kernels[-1]]
        self.conv_input = _block(_submanifold(inputs, widths[0], 1))
        self.conv1 = _stage(1, widths[0], True)
        for i, kernel in enumerate(kernels):
            down = _down(widths[i], widths[i + 1], kernel)
            self.add_module(f"conv{i + 2}", _stage(i + 2, widths[i + 1], True, down))
        self.bev = DropZ(2, 4)
        self.conv_out = _block(spconv.SparseConv2d(widths[3], outputs, 3, padding=1, bias=False))
        self.shared_conv = _block(spconv.SubMConv2d(outputs, outputs, 3), epsilon=1e-5)

    def forward(self, x: spconv.SparseConvTensor) -> spconv.SparseConvTensor:
        stages = [self.conv_input(x)]
        for level in range(1, 7):
            stages.append(self.get_submodule(f"conv{level}")(stages[-1]))
        return self.shared_conv(self.conv_out(self.bev(*stages[-3:])))
