"""A traced network, and the Layer messages of model.proto that it becomes."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import torch

Message = dict[str, Any]


class ExportError(Exception):
    """The network cannot be served as it is. The message names the part at fault."""


@dataclass(eq=False)
class Node:
    """One step. In `fields`, a Node stands for its layer's name and a tensor for its own."""

    name: str
    kind: str  # A field of Layer's oneof, or "input".
    input: "Node | None"
    fields: Message
    indices: torch.Tensor  # Its sites in the example.
    undoes: "Node | None" = None  # For an inverse convolution, its strided partner.
    order: int = field(default_factory=itertools.count().__next__)

    def needs(self) -> list["Node"]:
        return _nodes_in([self.input, self.fields])


def _nodes_in(value: Any) -> list[Node]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [node for item in value for node in _nodes_in(item)]
    return [value] if isinstance(value, Node) else []


def _needed(outputs: list[Node]) -> list[Node]:
    found, waiting = set(), list(outputs)
    while waiting:
        node = waiting.pop()
        if node not in found:
            found.add(node)
            waiting += node.needs()
    return sorted(found, key=lambda node: node.order)


_ENDING = ("batch_norm", "residual", "activation")  # In the order in which a layer applies them.


def _fuse(outputs: list[Node]) -> list[Node]:
    """Folds each elementwise step into the layer before it, if nothing else reads that layer."""
    nodes = _needed(outputs)
    readers = Counter(outputs + [need for node in nodes for need in node.needs()])
    fused: dict[Node | None, Node] = {}
    for node in nodes:
        before = node.input
        if node.kind != "elementwise" or before is None or readers[before] != 1:
            continue
        stage = min(i for i, name in enumerate(_ENDING) if name in node.fields)
        if before.kind in ("convolution", "elementwise") and not any(
            name in before.fields for name in _ENDING[stage:]
        ):
            node.name, node.kind, node.input = before.name, before.kind, before.input
            node.fields = before.fields | node.fields
            node.undoes = before.undoes
            fused[before] = node
    for node in nodes:
        while node.undoes in fused:
            node.undoes = fused[node.undoes]
        if node.undoes is not None:
            node.fields["inverse_of"] = node.undoes
    return [node for node in nodes if node not in fused and node.kind != "input"]


def to_layers(outputs: list[Node]) -> tuple[list[Message], dict[str, torch.Tensor]]:
    """The layers that the outputs need, and their tensors. Gives each node its final name."""
    nodes = _fuse(outputs)
    uses = Counter(["input"])
    for node in nodes:
        uses[node.name] += 1
        if uses[node.name] > 1:
            node.name += f"#{uses[node.name]}"
    tensors = {}

    def resolve(value: Any, name: str) -> Any:
        if isinstance(value, Node):
            return value.name
        if isinstance(value, torch.Tensor):
            tensors[name] = value.detach().float().cpu().contiguous().clone()
            return name
        if isinstance(value, list):
            return [resolve(item, name) for item in value]
        if isinstance(value, dict):
            return {key: resolve(item, f"{name}.{key}") for key, item in value.items()}
        return value

    layers = []
    for node in nodes:
        fields = resolve(node.fields, node.name)
        if norm := fields.get("batch_norm"):  # Its tensors are found by their common prefix.
            fields["batch_norm"] = {"prefix": f"{node.name}.batch_norm", "epsilon": norm["epsilon"]}
        layers.append({"name": node.name, "input": resolve(node.input, ""), node.kind: fields})
    return layers, tensors
