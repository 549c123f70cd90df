"""Frames: operations that share one upload, one launch and one wait."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from grpc import StatusCode

from . import replies, v1
from ._reply import Reply, Storage
from ._request import Fields, Request
from ._schema import enum_name
from .cloud import CloudLike
from .errors import Error, check
from .images import Image, ImageLike


class Operation(NamedTuple):
    """Made by the functions of `pointserve.operations`."""

    kind: str
    values: Fields
    name: str = ""


class Frame(Request):
    """Operations to run in order, and the inputs that they read by name.

    A frame can be run many times. It reads an array where it lies, each time that it is sent, if
    that is contiguous and needs no conversion. Any other array is copied once, here.
    """

    def __init__(
        self,
        *operations: Operation,
        inputs: Mapping[str, CloudLike | ImageLike] | None = None,
        priority: Literal["high", "low"] | None = None,
    ) -> None:
        values = {
            "inputs": [{"name": name, _kind(item): item} for name, item in (inputs or {}).items()],
            "operations": [{"name": each.name, each.kind: each.values} for each in operations],
            "priority": priority,
        }
        super().__init__(v1.Frame(), values)


def _kind(value: object) -> str:
    is_grey = isinstance(value, np.ndarray) and value.dtype == np.uint8
    return "image" if is_grey or isinstance(value, Image) else "cloud"


class Results:
    """The replies to a frame's operations, by position or name.

    Reading one that failed raises its Error; the others can still be read.
    """

    def __init__(self, message: v1.FrameResult, storage: Storage) -> None:
        self._message = message
        self._storage = storage

    @property
    def execution(self) -> replies.Execution:
        return replies.Execution(self._result().execution, self._storage)

    def __getitem__(self, key: int | str) -> Any:
        results = self._result().results
        if isinstance(key, str):
            names = [result.name for result in results]
            if key not in names:
                raise KeyError(f"no operation is named {key!r}")
            key = names.index(key)
        result = results[key]
        check(result.outcome)
        return Reply.of(getattr(result, result.WhichOneof("kind")), self._storage)

    def __len__(self) -> int:
        return len(self._result().results)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def _result(self) -> v1.FrameResult:
        return self._message


class StreamResults(Results):
    """A stream's answer to one frame. If that was refused or skipped, reading it raises."""

    def __init__(self, response: v1.StreamResponse, storage: Storage) -> None:
        super().__init__(response.result, storage)
        self._error = response.error
        #: The frame's position in the stream.
        self.sequence = response.sequence
        #: "superseded" or "too_old", if the frame was not run.
        self.skipped = (
            enum_name(v1.SkipReason.DESCRIPTOR, response.skipped) if response.skipped else None
        )

    def _result(self) -> v1.FrameResult:
        check(self._error)
        if self.skipped:
            raise Error(StatusCode.ABORTED, f"frame {self.sequence} was skipped: {self.skipped}")
        return self._message
