"""Points as files hold them: little-endian and without padding."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import v1
from .._request import Request
from ..cloud import NANOSECONDS, Cloud

_UNIT_NS = {
    v1.TIME_UNIT_SECONDS: NANOSECONDS,
    v1.TIME_UNIT_MILLISECONDS: 10**6,
    v1.TIME_UNIT_MICROSECONDS: 10**3,
    v1.TIME_UNIT_NANOSECONDS: 1,
}


def records(columns: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    dtype = [(name, c.dtype.newbyteorder("<"), c.shape[1:]) for name, c in columns.items()]
    points = np.empty(len(next(iter(columns.values()))), dtype)
    for name, column in columns.items():
        points[name] = column
    return points


def packed(cloud: Cloud) -> NDArray[Any]:
    """Height x width points, with any origin added.

    A bag cannot say that they were deskewed, so they then all get the stamp as their time.
    """
    points = records({name: cloud[name] for name in cloud.fields})
    time: v1.PointTime = Request(v1.PointCloud(), {"time": cloud.time}).message.time
    field = next((name for name in cloud.fields if name.lower() == time.field.lower()), None)
    if time.deskewed and field:
        stamp_ns = (cloud.stamp_ns or 0) if time.base == v1.TIME_BASE_ABSOLUTE else 0
        whole, rest = divmod(stamp_ns, _UNIT_NS[time.unit])
        # An integer of nanoseconds would lose digits as a float.
        points[field] = whole + rest / _UNIT_NS[time.unit] if rest else whole
    return points.reshape((1, *cloud.points.shape)[-2:])
