"""Plain calls through shared memory, where each is a frame of one operation."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import v1
from ._reply import Reply, Storage
from ._request import Fields, Request
from .errors import check
from .shared_memory import Connection

_MOST_KEPT = 16


class LocalCalls:
    """Keeps the frames of recent filter calls: a sensor's next one differs only in its points."""

    def __init__(self, release: Callable[[str], object]) -> None:
        self._release = release
        self._kept: dict[Hashable, _Call] = {}

    def call(self, connection: Connection, kind: str, values: Fields) -> Any:
        key = _filter_key(*values.values()) if kind == "filter" else None
        # Taken out while it is in use, so that another thread makes its own.
        if call := self._kept.pop(key, None):
            call.set_points(values["inputs"])
        else:
            call = _Call(kind, values)
        frame = call.frame
        result, data = connection.run(frame, once=True)
        if key is not None:
            self._keep(key, call)

        answer = result.results[0]
        check(answer.outcome)
        storage = Storage(data, frame.leases, self._release)
        reply = Reply.of(getattr(answer, kind), storage)
        reply.execution = Reply.of(result.execution, storage)
        return reply

    def _keep(self, key: Hashable, call: _Call) -> None:
        call.frame.attachments.clear()
        if len(self._kept) >= _MOST_KEPT:
            self._kept.clear()
        self._kept[key] = call


class _Call:
    def __init__(self, kind: str, values: Fields) -> None:
        self.frame = Request(v1.Frame(), {"operations": {kind: values}})
        operation = getattr(self.frame.message.operations[0], kind)
        # A plain call returns its output unasked, and an operation does not.
        if "delivery" in values and values["delivery"] is None:
            operation.delivery.mode = v1.DELIVERY_MODE_INLINE
        if kind == "filter" and operation.inputs:
            self._cloud = operation.inputs[0].cloud.cloud

    def set_points(self, points: NDArray[Any]) -> None:
        self._cloud.width = len(points)
        self.frame.attachments.append(points.ravel().view(np.uint8))


@lru_cache(maxsize=256)
def _is_sent_as_it_is(dtype: np.dtype[Any], axes: int) -> bool:
    """Whether such an array is a list of points that needs no conversion."""
    if dtype.names:
        return axes == 1 and dtype == dtype.newbyteorder("<")
    return axes == 2 and dtype.str in ("<f4", "<f8")


def _filter_key(points: Any, steps: Any, *options: Any) -> Hashable:
    """All of filter(points, steps) but the rows of an array; None for any other call."""
    if type(points) is not np.ndarray or not _is_sent_as_it_is(points.dtype, points.ndim):
        return None
    if options.count(None) < len(options):
        return None
    key: list[Hashable] = [points.dtype, points.shape[1:]]
    for step in steps if isinstance(steps, (list, tuple)) else (steps,):
        if type(step) is not v1.Step:
            return None
        key.append(step.SerializeToString())
    return tuple(key)
