"""A sensor's next filter call differs only in its points, so its request is kept."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from . import v1

if TYPE_CHECKING:
    from .shared_memory import Region


class RepeatedFilter:
    """The request for a frame of one filter, whose one input is a list of points."""

    def __init__(self, frame: v1.Frame) -> None:
        self._request = v1.LocalRequest(frame=frame)
        operation = self._request.frame.operations[0].filter
        operation.delivery.mode = v1.DELIVERY_MODE_SHARED
        self._cloud = operation.inputs[0].cloud.cloud
        self._source, self._target = self._cloud.buffer.shared, operation.delivery.region
        self._lock = threading.Lock()

    def serialised(self, count: int, points: Region, output: Region) -> bytes:
        source, target = self._source, self._target
        with self._lock:
            self._cloud.width = count
            source.lease, source.offset, source.size = points
            target.lease, target.offset, target.size = output
            return self._request.SerializeToString()


def filter_key(points: Any, steps: Any, *options: Any) -> Hashable:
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


@lru_cache(maxsize=256)
def _is_sent_as_it_is(dtype: np.dtype[Any], axes: int) -> bool:
    """Whether such an array is a list of points that needs no conversion."""
    if dtype.names:
        return axes == 1 and dtype == dtype.newbyteorder("<")
    return axes == 2 and dtype.str in ("<f4", "<f8")
