"""Point clouds as NumPy arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import copy as shallow_copy
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import v1
from ._schema import DTYPES

if TYPE_CHECKING:
    from .images import DepthImage
    from .resident import ResidentCloud

AXES = ("x", "y", "z")
NANOSECONDS = 10**9
# ROS numbers its types as the API does, but for BOOL.
_ROS_TYPES = {11: v1.SCALAR_TYPE_UINT8}
_USUAL_COLUMNS = (*AXES, "intensity")
_USUAL_POINT = np.dtype([(name, "<f4") for name in _USUAL_COLUMNS])


class PointCloud2(Protocol):
    """A sensor_msgs/PointCloud2 of rospy, rclpy or rosbags, or anything shaped like one."""

    fields: Any
    point_step: int
    width: int
    height: int
    data: Any


CloudLike: TypeAlias = "Cloud | NDArray[Any] | PointCloud2 | ResidentCloud | DepthImage"


class Cloud:
    """Points, with what an array alone cannot say. The array is shared, not copied.

    Args:
        points: A structured array with x, y and z, or a plain one of N x 3, or N x 4 with the
            intensity. Another leading axis makes the cloud organised. Another Cloud is copied,
            with what the other arguments leave out.
        fields: The names of a plain array's columns, if they are not those.
        frame_id: The name of the coordinate frame.
        stamp_ns: The time of the scan in nanoseconds.
        origin: Added to x, y and z to give your coordinates.
        time: The field, unit and base of the points' times, as in the API's PointTime.
    """

    def __init__(
        self,
        points: ArrayLike,
        fields: Sequence[str] | None = None,
        *,
        frame_id: str = "",
        stamp_ns: int | None = None,
        origin: ArrayLike | None = None,
        time: v1.PointTime | Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(points, Cloud) and fields is None:
            frame_id, time = frame_id or points.frame_id, time or points.time
            stamp_ns = points.stamp_ns if stamp_ns is None else stamp_ns
            if points.origin is not None:
                origin = np.add(points.origin, 0 if origin is None else origin)
            points = points.points.copy()
        #: A structured array of N points, or of height x width.
        self.points: NDArray[Any] = as_points(points, fields)
        self.frame_id: str = frame_id
        self.stamp_ns: int | None = stamp_ns
        self.origin: NDArray[np.float64] | None = (
            None if origin is None else np.asarray(origin, np.float64).reshape(3)
        )
        self.time: v1.PointTime | Mapping[str, Any] | None = time

    @classmethod
    def from_ros(cls, message: PointCloud2) -> Cloud:
        """A view of the message's bytes."""
        fields = [
            (f.name, f.offset, _ROS_TYPES.get(f.datatype, f.datatype), f.count)
            for f in message.fields
        ]
        is_blank = not fields and not message.width  # as PointCloud2() makes it
        dtype = _USUAL_POINT if is_blank else record_type(tuple(fields), message.point_step)
        if getattr(message, "is_bigendian", False):
            dtype = dtype.newbyteorder(">")
        data = bytes(message.data) if isinstance(message.data, list) else message.data
        width, height = message.width, message.height or 1
        data, row_step = np.frombuffer(data, np.uint8), getattr(message, "row_step", 0)
        # Drivers and filters often leave the row_step of a single row stale.
        if height == 1 and row_step != data.size:
            row_step = 0
        cloud = cls(grid(data, dtype, width, height, row_step))
        if header := getattr(message, "header", None):
            stamp = header.stamp
            is_ros1 = hasattr(stamp, "secs")
            seconds, rest = (stamp.secs, stamp.nsecs) if is_ros1 else (stamp.sec, stamp.nanosec)
            cloud.frame_id, cloud.stamp_ns = header.frame_id, int(seconds) * NANOSECONDS + int(rest)
        return cloud

    @property
    def fields(self) -> tuple[str, ...]:
        return self.points.dtype.names or ()

    @property
    def xyz(self) -> NDArray[Any]:
        """A new N x 3 array in your coordinates."""
        return self.columns(AXES)

    def columns(self, fields: Iterable[str]) -> NDArray[Any]:
        """A new array with a row for each point, in a type that holds all of these fields."""
        return np.column_stack([self[name] for name in fields])

    def select(self, which: Any) -> Cloud:
        """The points that a mask, indices, a slice or np.where picks, with all else that it says."""
        is_of_grid = isinstance(which, tuple) and len(which) > 1
        points = self.points if is_of_grid else self.points.reshape(-1)
        chosen = shallow_copy(self)
        chosen.points = points[which.ravel() if isinstance(which, np.ndarray) else which].ravel()
        return chosen

    def __getitem__(self, field: str) -> NDArray[Any]:
        """One value for each point. With an origin, x, y and z have it added, in float64."""
        if not isinstance(field, str):
            raise TypeError("a cloud takes a field's name; to pick points, use cloud.select(...)")
        name = self._find(field)
        values = self.points.reshape(-1)[name]
        axis = name.lower()
        if self.origin is None or axis not in AXES or name != self._find(axis):
            return values
        return values.astype(np.float64) + float(self.origin[AXES.index(axis)])

    def _find(self, field: str) -> str:
        """The field of exactly this name, or else the first in another letter case."""
        if field in self.fields:
            return field
        for name in self.fields:
            if name.lower() == field.lower():
                return name
        raise KeyError(f"the cloud has no field {field}, only {', '.join(self.fields)}")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a cloud's columns are always a copy; its `points` are not")
        return np.asarray(self.columns(self.fields), dtype)

    def __len__(self) -> int:
        return self.points.size

    def __repr__(self) -> str:
        return f"<Cloud of {len(self)} points: {' '.join(self.fields)}>"


@lru_cache(maxsize=256)
def record_type(fields: tuple[tuple[str, int, int, int], ...], point_step: int) -> np.dtype[Any]:
    """From each field's name, offset, ScalarType and count. Padding fields are left out."""
    names, offsets, formats = [], [], []
    for name, offset, scalar, count in fields:
        if name in ("", "_"):
            continue
        if name in names:
            raise ValueError(f"the cloud has two fields named {name}")
        if scalar not in DTYPES:
            raise ValueError(f"field {name} has the unknown datatype {scalar}")
        names.append(name)
        offsets.append(offset)
        formats.append(np.dtype((DTYPES[scalar], (count,))) if count > 1 else DTYPES[scalar])
    if not names:
        raise ValueError("the cloud has no fields")
    return np.dtype(
        {"names": names, "offsets": offsets, "formats": formats, "itemsize": point_step}
    )


def grid(
    data: NDArray[np.uint8], dtype: np.dtype[Any], width: int, height: int, row_step: int
) -> NDArray[Any]:
    """The points that lie in `data`; a flat array if there is only one row."""
    row_size = width * dtype.itemsize
    row_step = row_step or row_size
    if row_step < row_size or not 0 <= height * row_step - data.size <= row_step - row_size:
        raise ValueError(
            f"{height} rows of {width} points, with a point_step of {dtype.itemsize} and a "
            f"row_step of {row_step}, do not match the cloud's {data.size} bytes"
        )
    if height == 1:
        return np.ndarray((width,), dtype, data)
    return np.ndarray((height, width), dtype, data, strides=(row_step, dtype.itemsize))


def as_array(value: ArrayLike) -> NDArray[Any]:
    """Unlike np.asarray, it never uncovers the values behind a mask."""
    # NumPy loads np.ma when it is first named, which most programs can be spared.
    if (
        hasattr(value, "mask")
        and isinstance(value, np.ma.MaskedArray)
        and b"\1" in np.ma.getmaskarray(value).tobytes()
    ):
        raise ValueError("a mask cannot be sent; use array.filled(np.nan), or leave those rows out")
    return np.asarray(value)


def as_points(value: ArrayLike, fields: Sequence[str] | None = None) -> NDArray[Any]:
    """The array as a structured one, with `fields` or the usual names for a plain one's columns."""
    points = array = as_array(value)
    if not array.dtype.names:
        columns = array.shape[-1] if array.ndim > 1 else 0
        names = _USUAL_COLUMNS[: max(columns, 3)] if fields is None else tuple(fields)
        if len(names) != columns or array.dtype.kind not in "fiu":
            raise ValueError(
                f"an array of {array.dtype} with shape {array.shape} is not N x {len(names)} numbers "
                f"({', '.join(names)}); name other columns with Cloud(points, fields=[...])"
            )
        scalar, record = _column_types(names, array.dtype)
        points = np.ascontiguousarray(array, scalar).view(record)[..., 0]
    elif fields is not None:
        raise ValueError("a structured array names its own fields; leave `fields` out")
    if points.ndim not in (1, 2):
        raise ValueError(f"a cloud is a list or a grid of points, not of shape {array.shape}")
    return points


@lru_cache(maxsize=256)
def _column_types(
    names: tuple[str, ...], given: np.dtype[Any]
) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The type of each column as it is sent, and of a row of them."""
    scalar = np.dtype("<f4" if given.kind == "f" and given.itemsize <= 4 else "<f8")
    return scalar, np.dtype([(name, scalar) for name in names])
