"""Runs a module once, and records what happens to the features.

spconv's own layers are seen whole, by hooks; all else is seen as calls to PyTorch. So any code in
`forward` works, as long as it does the same for every input.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar
from unittest.mock import patch

import torch
from spconv.pytorch import SparseConvTensor
from spconv.pytorch.conv import SparseConvolution
from spconv.pytorch.pool import SparseAvgPool, SparseMaxPool
from torch.overrides import TorchFunctionMode

from . import layers
from .backbones import DropZ
from .graph import ExportError, Message, Node

_WHOLE = (SparseConvolution, SparseMaxPool, SparseAvgPool, DropZ)


@dataclass
class Unsupported:
    """What came of a call that no layer can do. It is an error only if an output needs it."""

    what: str


@dataclass
class Grouped:
    """Features viewed as [sites, groups, channels of a group], on their way to a sum."""

    node: Node


@dataclass
class Dense:
    node: Node


@contextmanager
def inference_mode(module: torch.nn.Module) -> Iterator[None]:
    """As `eval()` without gradients and on one thread, and undone afterwards."""
    with ExitStack() as stack, torch.no_grad():
        # On several threads, spconv's CPU build gives other features each time.
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        for part in module.modules():
            # On the CPU, spconv adds a bias only while training, which changes nothing else.
            on_cpu = isinstance(part, SparseConvolution) and not part.weight.is_cuda
            stack.callback(setattr, part, "training", part.training)
            part.training = on_cpu and part.bias is not None
        yield


def _tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


class Tracer(TorchFunctionMode):
    def __init__(self, example: SparseConvTensor) -> None:
        super().__init__()
        self._known: dict[int, tuple[torch.Tensor, Any]] = {}  # Held, so that no id is reused.
        self._modules: list[tuple[str, torch.nn.Module]] = []
        self._strided: dict[str, Node] = {}
        self._paused = False
        self._bind(example.features, Node("input", "input", None, {}, example.indices.clone()))

    def run(self, module: torch.nn.Module, example: SparseConvTensor) -> Any:
        densify = SparseConvTensor.dense

        def dense(sparse: SparseConvTensor, channels_first: bool = True) -> torch.Tensor:
            result = densify(sparse, channels_first)
            if channels_first:
                self._bind(result, Dense(self.node_of(sparse)))
            return result

        with ExitStack() as stack:
            for name, part in module.named_modules():
                stack.enter_context(part.register_forward_pre_hook(self._entering(name)))
                stack.enter_context(part.register_forward_hook(self._leave))
            stack.enter_context(patch.object(SparseConvTensor, "dense", dense))
            with inference_mode(module), self:
                return module(example)

    def value_of(self, tensor: torch.Tensor) -> Any:
        value = self._known.get(id(tensor), (None, None))[1]
        if isinstance(value, Unsupported):
            raise ExportError(f"{value.what} is not supported")
        return value

    def node_of(self, sparse: SparseConvTensor) -> Node:
        node = self.value_of(sparse.features)
        if not isinstance(node, Node) or not torch.equal(node.indices, sparse.indices):
            raise ExportError(
                f"{self._place()} is given sites or features that no supported layer made; "
                "to merge stages or drop z, use pointserve.export.DropZ"
            )
        return node

    def _place(self) -> str:
        if not self._modules:
            return "an output"
        name, module = self._modules[-1]
        return f"'{name}' ({type(module).__name__})" if name else type(module).__name__

    def _bind(self, tensor: torch.Tensor, value: Any) -> None:
        self._known[id(tensor)] = tensor, value

    def _add(self, kind: str, source: Node, fields: Message, indices: Any = None) -> Node:
        indices = source.indices if indices is None else indices.clone()
        return Node(self._modules[-1][0] or kind, kind, source, fields, indices)

    def _entering(self, name: str) -> Callable[..., None]:
        def enter(module: torch.nn.Module, _arguments: Any) -> None:
            self._modules.append((name, module))
            self._paused = isinstance(module, _WHOLE)

        return enter

    def _leave(self, module: torch.nn.Module, arguments: Any, output: Any) -> None:
        if isinstance(module, _WHOLE):
            sources = [self.node_of(sparse) for sparse in arguments]
            try:
                self._bind(output.features, self._whole_layer(module, sources, output))
            except ExportError as error:
                raise ExportError(f"{self._place()}: {error}") from None
        self._modules.pop()
        self._paused = False

    def _whole_layer(self, module: Any, sources: list[Node], output: SparseConvTensor) -> Node:
        if isinstance(module, DropZ):
            pairs = zip(sources[1:], module.scales, strict=True)
            joined = [{"layer": node, "scale": scale} for node, scale in pairs]
            return self._add("drop_z", sources[0], {"joined": joined}, output.indices)
        if len(sources) != 1:
            raise ExportError("only a layer with one input is supported")
        if isinstance(module, SparseConvolution):
            kind, fields = "convolution", layers.convolution(module, output)
        else:
            kind, fields = "pooling", layers.pooling(module)
        node = self._add(kind, sources[0], fields, output.indices)
        if fields["kind"] == "CONVOLUTION_KIND_INVERSE":
            node.undoes = self._strided[module.indice_key]
        elif "stride" in fields:
            self._strided[module.indice_key] = node
        # spconv's maximum starts from zero.
        return self._relu(node) if isinstance(module, SparseMaxPool) else node

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        given = [t for t in _tensors_in([args, list(kwargs.values())]) if id(t) in self._known]
        if given and not self._paused:
            name = getattr(func, "__name__", str(func))
            results = _tensors_in(args[0] if name == "__setitem__" else result)
            value = self._follow(name, args, kwargs, given, results) if results else None
            for tensor in results:
                self._bind(tensor, value)
        return result

    def _follow(self, name: str, args: Any, kwargs: Any, given: Any, results: Any) -> Any:
        values = [self._known[id(tensor)][1] for tensor in given]
        if earlier := [value for value in values if isinstance(value, Unsupported)]:
            return earlier[0]

        def traced(argument: Any) -> Any:
            if isinstance(argument, list | tuple):
                return [traced(item) for item in argument]
            return self._known.get(id(argument), (None, argument))[1]

        first = values[0]
        value = None
        if name in ("contiguous", "clone", "detach", "float") or (
            name == "dropout" and not kwargs.get("training", True)
        ):
            value = first
        elif name in ("view", "reshape") and isinstance(first, Node):
            if results[0].dim() == 3 and len(results[0]) == len(given[0]):
                value = Grouped(first)
        elif name == "sum" and isinstance(first, Grouped):
            if kwargs.get("dim", args[-1] if len(args) == 2 else None) in (2, -1):
                _, groups, size = given[0].shape
                value = self._linear(first.node, torch.eye(groups).repeat_interleave(size, 1))
        elif all(isinstance(each, Node) for each in values) and name.strip("_") in self._RULES:
            keywords = {key: traced(item) for key, item in kwargs.items()}
            value = self._RULES[name.strip("_")](self, *traced(args), **keywords)
        return value or Unsupported(f"{name}() in {self._place()}")

    # Each rule has the signature of PyTorch's function, and returns None for a use it cannot do.

    def _relu(self, input: Node, inplace: bool = False) -> Node:
        return self._add("elementwise", input, dict(layers.RELU))

    def _leaky_relu(self, input: Node, negative_slope: float = 0.01, inplace: bool = False) -> Node:
        if negative_slope == 0:
            return self._relu(input)
        fields = {"activation": "ACTIVATION_LEAKY_RELU", "negative_slope": negative_slope}
        return self._add("elementwise", input, fields)

    def _batch_norm(
        self,
        input: Node,
        running_mean: Any,
        running_var: Any,
        weight: Any = None,
        bias: Any = None,
        training: bool = False,
        momentum: float = 0.1,
        eps: float = 1e-5,
    ) -> Node | None:
        if training:  # The statistics are the batch's own.
            return None
        norm = {
            "weight": torch.ones_like(running_mean) if weight is None else weight,
            "bias": torch.zeros_like(running_mean) if bias is None else bias,
            "running_mean": running_mean,
            "running_var": running_var,
            "epsilon": eps,
        }
        return self._add("elementwise", input, {"batch_norm": norm})

    def _linear(self, input: Any, weight: Any, bias: Any = None) -> Node | None:
        if not isinstance(input, Node) or isinstance(weight, Node) or isinstance(bias, Node):
            return None
        fields = {"kind": layers.SUBMANIFOLD, "weight": weight}
        return self._add("convolution", input, fields if bias is None else fields | {"bias": bias})

    def _sum(self, input: Any, other: Any, alpha: float = 1) -> Node | None:
        if alpha == 1 and isinstance(other, int) and other == 0:  # How Python's sum() starts.
            return input
        if alpha != 1 or not (isinstance(input, Node) and isinstance(other, Node)):
            return None
        earlier, later = sorted([input, other], key=lambda node: node.order)
        return self._add("elementwise", later, {"residual": earlier})

    def _cat(self, tensors: list[Any], dim: int = 0) -> Node | None:
        if dim not in (1, -1) or not all(isinstance(node, Node) for node in tensors):
            return None
        return self._add("concatenation", tensors[0], {"layers": tensors[1:]})

    _RULES: ClassVar[dict[str, Callable[..., Node | None]]] = {
        "relu": _relu,
        "leaky_relu": _leaky_relu,
        "batch_norm": _batch_norm,
        "linear": _linear,
        "add": _sum,
        "iadd": _sum,
        "radd": _sum,
        "cat": _cat,
        "concat": _cat,
    }
