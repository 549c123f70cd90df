"""Points as files hold them: little-endian and without padding."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import v1
from .._request import Request
from ..cloud import Cloud


def records(columns: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    dtype = [(name, c.dtype.newbyteorder("<"), c.shape[1:]) for name, c in columns.items()]
    points = np.empty(len(next(iter(columns.values()))), dtype)
    for name, column in columns.items():
        points[name] = column
    return points


def packed(cloud: Cloud) -> NDArray[Any]:
    """Height x width points, with any origin added."""
    points = records({name: cloud[name] for name in cloud.fields})
    return points.reshape((1, *cloud.points.shape)[-2:])


def deskewed_time(cloud: Cloud) -> v1.PointTime | None:
    """That of a deskewed cloud which still has the field, named in the cloud's letter case."""
    time: v1.PointTime = Request(v1.PointCloud(), {"time": cloud.time}).message.time
    field = next((name for name in cloud.fields if name.lower() == time.field.lower()), None)
    if not (time.deskewed and field):
        return None
    time.field = field
    return time
