"""Moves large buffers into and out of serialised messages, past protobuf, which would copy them.

In this process a Buffer's bytes are an `attachment`: an index into a list beside the message.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message
from numpy.typing import NDArray

from . import v1

Pieces = list[bytes | memoryview]
_M = TypeVar("_M", bound=Message)

_LENGTH_DELIMITED = 2
_FIXED_SIZES = {1: 8, 5: 4}
_DATA_TAG = v1.Buffer.DATA_FIELD_NUMBER << 3 | _LENGTH_DELIMITED
# Below this size, protobuf's two copies take less time than a walk in Python.
_WORTH_DETACHING = 256 << 10


@lru_cache(maxsize=1024)
def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _read_varint(data: memoryview, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7


def field(number: int, content: Pieces) -> Pieces:
    """A message or bytes as field `number` of another message."""
    return [_varint(number << 3 | _LENGTH_DELIMITED) + _varint(sum(map(len, content))), *content]


@cache
def _routes(message: Descriptor) -> dict[int, Descriptor]:
    """The fields that lead to a Buffer."""
    return {
        each.number: inner
        for each in message.fields
        if (inner := each.message_type) and (inner is v1.Buffer.DESCRIPTOR or _routes(inner))
    }


def buffers_in(message: Any) -> Iterator[v1.Buffer]:
    if type(message) is v1.Buffer:
        yield message
        return
    routes = _routes(message.DESCRIPTOR)
    for each, value in message.ListFields():
        if each.number in routes:
            for inner in (value,) if isinstance(value, Message) else value:
                yield from buffers_in(inner)


def _rewrite_buffers(
    data: memoryview, message: Any, rewrite: Callable[[memoryview], Pieces]
) -> Pieces:
    """`data`, serialised with the descriptor `message`, with `rewrite` applied to each Buffer."""
    if message is v1.Buffer.DESCRIPTOR:
        return rewrite(data)
    routes = _routes(message)
    pieces: Pieces = []
    kept = position = 0
    while position < len(data):
        start = position
        tag, position = _read_varint(data, position)
        if tag & 7 in _FIXED_SIZES:
            position += _FIXED_SIZES[tag & 7]
            continue
        size, position = _read_varint(data, position)
        if tag & 7 != _LENGTH_DELIMITED:
            continue
        position += size
        if inner := routes.get(tag >> 3):
            pieces.append(data[kept:start])
            content = _rewrite_buffers(data[position - size : position], inner, rewrite)
            pieces += field(tag >> 3, content)
            kept = position
    return [*pieces, data[kept:]]


def attach(skeleton: bytes, message: Any, attachments: Sequence[NDArray[np.uint8]]) -> Pieces:
    """`skeleton`, serialised with the descriptor `message`, with its attachments put in as data."""

    def put(data: memoryview) -> Pieces:
        buffer = v1.Buffer.FromString(bytes(data))
        if not buffer.HasField("attachment"):
            return [data]
        return field(v1.Buffer.DATA_FIELD_NUMBER, [attachments[buffer.attachment].data])

    return _rewrite_buffers(memoryview(skeleton), message, put) if attachments else [skeleton]


def parse(kind: type[_M], data: bytes) -> tuple[_M, list[NDArray[np.uint8]]]:
    """The message, and its attachments, which are views of `data`."""
    attachments: list[NDArray[np.uint8]] = []
    if len(data) < _WORTH_DETACHING:
        return kind.FromString(data), attachments

    def detach(buffer: memoryview) -> Pieces:
        if not buffer or buffer[0] != _DATA_TAG:
            return [buffer]
        size, start = _read_varint(buffer, 1)
        attachments.append(np.frombuffer(buffer[start : start + size], np.uint8))
        return [v1.Buffer(attachment=len(attachments) - 1).SerializeToString()]

    rest = b"".join(_rewrite_buffers(memoryview(data), kind.DESCRIPTOR, detach))
    return kind.FromString(rest), attachments
