"""Fills the API's messages from Python values, by their descriptors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from numpy.typing import NDArray

from . import _wire, v1
from ._schema import enum_numbers, is_repeated, layout, scalar_type
from .cloud import NANOSECONDS, Cloud
from .images import DepthImage, Image
from .resident import ResidentCloud
from .shared_memory import Lease

Fields: TypeAlias = Mapping[str, Any]
DeliveryLike: TypeAlias = Literal["none", "inline", "resident"] | Lease


class Request:
    """A serialised message, and the arrays and leases that it refers to."""

    def __init__(self, message: Message, values: Fields) -> None:
        self.attachments: list[NDArray[np.uint8]] = []
        self.leases: list[Lease] = []
        self._fill(message, values)
        self._descriptor = message.DESCRIPTOR
        self._skeleton = message.SerializeToString()

    def serialise(self, store: Callable[[NDArray[np.uint8]], _wire.Pieces]) -> _wire.Pieces:
        """`store` gives the Buffer that stands for an attachment."""

        def rewrite(data: memoryview) -> _wire.Pieces:
            buffer = v1.Buffer.FromString(bytes(data))
            attached = buffer.HasField("attachment")
            return store(self.attachments[buffer.attachment]) if attached else [data]

        return _wire.rewrite_buffers(memoryview(self._skeleton), self._descriptor, rewrite)

    @cached_property
    def inline(self) -> _wire.Pieces:
        """The message with its arrays in it, as views of them."""
        return self.serialise(lambda array: _wire.field(v1.Buffer.DATA_FIELD_NUMBER, [array.data]))

    def _fill(self, message: Any, value: Any) -> None:
        name = message.DESCRIPTOR.name
        if isinstance(value, type(message)):
            message.CopyFrom(value)
        elif isinstance(value, Mapping):
            for key, item in value.items():
                if item is not None:
                    self._set(message, key, item)
        elif name in _CONVERSIONS:
            _CONVERSIONS[name](self, message, value)
        else:
            raise TypeError(f"expected a v1.{name} or a dict of its fields, not {type(value)}")

    def _set(self, message: Any, name: str, value: Any) -> None:
        fields = message.DESCRIPTOR.fields_by_name
        if name not in fields:
            raise TypeError(f"{message.DESCRIPTOR.name} has no {name}, only {', '.join(fields)}")
        field = fields[name]
        try:
            if is_repeated(field):
                for item in value if isinstance(value, (list, tuple)) else [value]:
                    if field.message_type:
                        self._fill(getattr(message, name).add(), item)
                    else:
                        getattr(message, name).append(_scalar(field, item))
            elif field.message_type:
                inner = getattr(message, name)
                inner.SetInParent()
                self._fill(inner, value)
            else:
                setattr(message, name, _scalar(field, value))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{name}: {error}") from None

    def _attach(self, buffer: v1.Buffer, array: NDArray[Any]) -> np.dtype[Any]:
        """Returns the type in which the array is sent."""
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        buffer.attachment = len(self.attachments)
        self.attachments.append(array.reshape(-1).view(np.uint8))
        return array.dtype

    def _cloud(self, message: v1.PointCloud, value: Any) -> None:
        if isinstance(value, ResidentCloud):
            message.buffer.handle = value.handle
        elif isinstance(value, DepthImage):
            self._depth(message, value)
        else:
            if not isinstance(value, Cloud):
                value = Cloud.from_ros(value) if hasattr(value, "point_step") else Cloud(value)
            message.MergeFromString(_serialised_layout(self._attach(message.buffer, value.points)))
            message.height, message.width = (1, *value.points.shape)[-2:]
            message.frame_id = value.frame_id
            self._fill(
                message, {"stamp": value.stamp_ns, "origin": value.origin, "time": value.time}
            )

    def _depth(self, message: v1.PointCloud, image: DepthImage) -> None:
        pixels = np.asarray(image.pixels)
        if pixels.ndim != 2:
            raise ValueError(f"a depth image is height x width, not {pixels.shape}")
        if pixels.dtype.kind == "f":
            pixels = pixels.astype(np.float32, copy=False)
        message.height, message.width = pixels.shape
        message.depth.type = scalar_type(self._attach(message.buffer, pixels))
        camera = {name: getattr(image, name) for name in ("fx", "fy", "cx", "cy", "scale")}
        self._fill(message, {"depth": camera, "stamp": image.stamp_ns})

    def _image(self, message: v1.Image, value: Any) -> None:
        is_colour = isinstance(value, Image)
        pixels = np.asarray(value.pixels if is_colour else value)
        channels = (3,) if is_colour else ()
        if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] != channels:
            raise ValueError(
                f"got {pixels.dtype} of shape {pixels.shape}; an image is uint8: height x width, "
                'or height x width x 3 as Image(pixels, "bgr8") or Image(pixels, "rgb8")'
            )
        message.height, message.width = pixels.shape[:2]
        self._set(message, "encoding", value.encoding if is_colour else "mono8")
        self._attach(message.buffer, pixels)

    def _tensor(self, message: v1.Tensor, value: Any) -> None:
        array = np.asarray(value)
        message.type = scalar_type(self._attach(message.buffer, array))
        message.shape.extend(array.shape)

    def _source(self, message: Any, value: Any) -> None:
        """The name of something in the frame, or else the message's first field."""
        if isinstance(value, str) and "name" in message.DESCRIPTOR.fields_by_name:
            message.name = value
        else:
            self._fill(getattr(message, message.DESCRIPTOR.fields[0].name), value)

    def _delivery(self, message: v1.Delivery, value: Any) -> None:
        if isinstance(value, Lease):
            message.mode = v1.DELIVERY_MODE_SHARED
            message.region.lease, message.region.size = value.id, value.size
            self.leases.append(value)
        else:
            self._set(message, "mode", value)

    def _matrix(self, message: v1.Pose | v1.Matrix, value: Any) -> None:
        matrix = np.asarray(value, np.float64)
        if matrix.shape != (4, 4):
            raise ValueError(f"expected a 4 x 4 matrix, not one of shape {matrix.shape}")
        message.matrix.extend(matrix.ravel().tolist())

    def _vector(self, message: v1.Vector3, value: Any) -> None:
        vector = np.asarray(value, np.float64)
        if vector.shape != (3,):
            raise ValueError(f"expected x, y and z, not an array of shape {vector.shape}")
        message.x, message.y, message.z = vector.tolist()

    def _timestamp(self, message: Any, value: Any) -> None:
        if not isinstance(value, (int, np.integer)):
            raise TypeError(f"a stamp is an integer of nanoseconds, not {value!r}")
        message.FromNanoseconds(int(value))

    def _duration(self, message: Any, seconds: float) -> None:
        message.FromNanoseconds(round(seconds * NANOSECONDS))


_CONVERSIONS: dict[str, Callable[[Request, Any, Any], None]] = {
    "CloudSource": Request._source,
    "Delivery": Request._delivery,
    "DescriptorSource": Request._source,
    "Duration": Request._duration,
    "FilterInput": Request._source,
    "Image": Request._image,
    "ImageSource": Request._source,
    "Matrix": Request._matrix,
    "PointCloud": Request._cloud,
    "Pose": Request._matrix,
    "Sweep": Request._source,
    "Tensor": Request._tensor,
    "Timestamp": Request._timestamp,
    "Vector3": Request._vector,
}


def step(kind: str, values: Fields) -> v1.Step:
    message = v1.Step()
    Request(message, {kind: values})
    return message


def _scalar(field: FieldDescriptor, value: Any) -> Any:
    if field.enum_type is None or not isinstance(value, str):
        return value.item() if isinstance(value, np.generic) else value
    numbers = enum_numbers(field.enum_type)
    name = value.lower().replace("-", "_")
    if name not in numbers:
        raise ValueError(f"{value!r} is not one of {', '.join(list(numbers)[1:])}")
    return numbers[name]


@lru_cache(maxsize=256)
def _serialised_layout(dtype: np.dtype[Any]) -> bytes:
    """A serialised PointCloud with only the fields and point_step of a structured type."""
    cloud = v1.PointCloud(point_step=dtype.itemsize)
    for name, offset, scalar, count in layout(dtype):
        cloud.fields.add(name=name, offset=offset, type=scalar, count=count)
    return cloud.SerializeToString()
