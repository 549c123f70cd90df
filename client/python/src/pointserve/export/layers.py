"""spconv's layers as nodes. Its quirks end here, so that the server has none."""

from collections.abc import Sequence

from spconv.pytorch import SparseConvTensor
from spconv.pytorch.conv import SparseConvolution
from spconv.pytorch.pool import SparseAvgPool, SparseMaxPool

from .graph import ExportError, Message

RELU: Message = {"activation": "ACTIVATION_RELU"}
SUBMANIFOLD = "CONVOLUTION_KIND_SUBMANIFOLD"


def index3(values: Sequence[int], z: int) -> Message:
    """An Index3 from a size in 3D, or from one in 2D and its `z`."""
    if len(values) not in (2, 3):
        raise ExportError(f"it has {len(values)} dimensions, and only 2 and 3 are supported")
    return dict(zip("zyx", map(int, [z, *values][-3:]), strict=True))


def _window(layer: SparseConvolution | SparseMaxPool | SparseAvgPool) -> Message:
    dilation = {"dilation": index3(layer.dilation, 1)}
    if layer.subm:  # spconv ignores its stride and padding.
        return dilation
    return {"stride": index3(layer.stride, 1), "padding": index3(layer.padding, 0), **dilation}


def convolution(layer: SparseConvolution, output: SparseConvTensor) -> Message:
    if layer.act_type != type(layer.act_type).None_:
        raise ExportError("it has a fused activation; export the network before fusing it")
    fields = {"kind": SUBMANIFOLD, "weight": layer.weight}
    if layer.bias is not None:
        fields["bias"] = layer.bias
    if layer.conv1x1:  # spconv reads its bytes as [Cin, Cout].
        return fields | {"weight": layer.weight.reshape(layer.in_channels, -1).T}
    if layer.inverse:
        return fields | {"kind": "CONVOLUTION_KIND_INVERSE"}
    if layer.transposed:  # spconv sizes its grid without regard to dilation.
        fields["kind"] = "CONVOLUTION_KIND_TRANSPOSED"
        fields["output_grid"] = index3(output.spatial_shape, 1)
    elif not layer.subm:
        fields["kind"] = "CONVOLUTION_KIND_STRIDED"
    return fields | _window(layer)


def pooling(layer: SparseMaxPool | SparseAvgPool) -> Message:
    kind = "POOLING_KIND_MAX" if isinstance(layer, SparseMaxPool) else "POOLING_KIND_AVERAGE"
    kernel = index3(layer.kernel_size, 1)
    return {"kind": kind, "kernel": kernel, "submanifold": layer.subm, **_window(layer)}
