"""Fills the API's messages from Python values, by their descriptors."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from numpy.typing import NDArray

from . import _wire, v1
from ._schema import enum_numbers, is_repeated, layout, scalar_type
from .cloud import NANOSECONDS, Cloud, as_array, as_points
from .images import DepthImage, Image
from .resident import ResidentCloud
from .shared_memory import Lease, Region

Fields: TypeAlias = Mapping[str, Any]
DeliveryLike: TypeAlias = Literal["none", "inline", "resident"] | Lease


class Output(NamedTuple):
    kind: str
    delivery: v1.Delivery


class Request:
    """A message, and the arrays and leases that it refers to. The arrays stay outside it."""

    def __init__(self, message: Message, values: Fields) -> None:
        self.message: Any = message
        self.attachments: list[NDArray[np.uint8]] = []
        self.leases: list[Lease] = []
        # The buffer of each attachment. Serialising rewrites them, under the lock.
        self._buffers: list[v1.Buffer] = []
        self._lock = threading.Lock()
        self._fill(message, values)

    def shared(self, regions: Iterable[Region], output: Region | None = None) -> bytes:
        """The serialised frame, given where in shared memory each attachment is.

        With an `output`, its `sole_output` is delivered there.
        """
        sole = self.sole_output
        with self._lock:
            for buffer, place in zip(self._buffers, regions):
                region = buffer.shared
                region.lease, region.offset, region.size = place
            if output is None or sole is None:
                return bytes(self.message.SerializeToString())
            delivery = sole.delivery
            try:
                delivery.mode, region = v1.DELIVERY_MODE_SHARED, delivery.region
                region.lease, region.offset, region.size = output
                return bytes(self.message.SerializeToString())
            finally:
                delivery.Clear()
                delivery.mode = v1.DELIVERY_MODE_INLINE

    @cached_property
    def sole_output(self) -> Output | None:
        """Of a frame with one operation, whose delivery is inline, and which may be run twice."""
        operations = self.message.operations
        if len(operations) != 1 or any(each.keep for each in self.message.inputs):
            return None
        kind = operations[0].WhichOneof("kind")
        # Trackers, which have state, give their outputs other names.
        name = "aligned" if kind == "registration" else "delivery"
        delivery: Any = kind and getattr(getattr(operations[0], kind), name, None)
        with self._lock:
            is_inline = delivery and delivery.mode == v1.DELIVERY_MODE_INLINE
        return Output(kind, delivery) if is_inline else None

    @cached_property
    def inline(self) -> _wire.Pieces:
        """The serialised message with its arrays in it, as views of them."""
        with self._lock:
            for index, buffer in enumerate(self._buffers):
                buffer.attachment = index
            skeleton = self.message.SerializeToString()
        return _wire.attach(skeleton, self.message.DESCRIPTOR, self.attachments)

    def _fill(self, message: Any, value: Any) -> None:
        kind = type(message)
        if type(value) is kind:
            message.CopyFrom(value)
        elif isinstance(value, (dict, Mapping)):  # The first is the quicker test.
            for name, item in value.items():
                if item is not None:
                    self._set(message, name, item)
        elif convert := _CONVERSIONS.get(kind):
            convert(self, message, value)
        else:
            raise TypeError(
                f"expected a v1.{kind.__name__} or a dict of its fields, not {type(value)}"
            )

    def _set(self, message: Any, name: str, value: Any) -> None:
        repeated, is_message, enum, choice = _field(message.__class__, name)
        if choice and (other := message.WhichOneof(choice)) not in (None, name):
            raise ValueError(f"give {other} or {name}, not both")
        try:
            if repeated:
                items = getattr(message, name)
                for item in value if isinstance(value, (list, tuple)) else (value,):
                    if is_message:
                        self._fill(items.add(), item)
                    else:
                        items.append(_scalar(enum, item))
            elif is_message:
                inner = getattr(message, name)
                inner.SetInParent()
                self._fill(inner, value)
            else:
                setattr(message, name, _scalar(enum, value))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{name}: {error}") from None

    def _attach(self, buffer: v1.Buffer, array: NDArray[Any]) -> np.dtype[Any]:
        """Returns the type in which the array is sent."""
        dtype = _little_endian(array.dtype)
        self._buffers.append(buffer)
        self.attachments.append(np.ascontiguousarray(array, dtype).ravel().view(np.uint8))
        return dtype

    def _cloud(self, message: v1.PointCloud, value: Any) -> None:
        if isinstance(value, np.ndarray):
            self._points(message, as_points(value))
        elif isinstance(value, ResidentCloud):
            message.buffer.handle = value.handle
        elif isinstance(value, DepthImage):
            self._depth(message, value)
        else:
            if not isinstance(value, Cloud):
                value = Cloud.from_ros(value) if hasattr(value, "point_step") else Cloud(value)
            self._points(message, value.points)
            message.frame_id = value.frame_id
            self._fill(
                message, {"stamp": value.stamp_ns, "origin": value.origin, "time": value.time}
            )

    def _points(self, message: v1.PointCloud, points: NDArray[Any]) -> None:
        message.MergeFromString(_serialised_layout(self._attach(message.buffer, points)))
        message.height, message.width = (1, *points.shape)[-2:]

    def _depth(self, message: v1.PointCloud, image: DepthImage) -> None:
        pixels = as_array(image.pixels)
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
        pixels = as_array(value.pixels if is_colour else value)
        if pixels.dtype == bool:  # a mask
            pixels = pixels.view(np.uint8)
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
        array = _narrowed(as_array(value))
        message.type = scalar_type(self._attach(message.buffer, array))
        message.shape.extend(array.shape)

    def _source(self, message: Any, value: Any) -> None:
        """The name of something in the frame, or else the message's first field."""
        if isinstance(value, str) and hasattr(message, "name"):
            message.name = value
        else:
            self._fill(getattr(message, _first_field(message.__class__)), value)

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


_CONVERSIONS: dict[type, Callable[[Request, Any, Any], None]] = {
    v1.CloudSource: Request._source,
    v1.Delivery: Request._delivery,
    v1.DescriptorSource: Request._source,
    Duration: Request._duration,
    v1.FilterInput: Request._source,
    v1.Image: Request._image,
    v1.ImageSource: Request._source,
    v1.Matrix: Request._matrix,
    v1.PointCloud: Request._cloud,
    v1.Pose: Request._matrix,
    v1.Sweep: Request._source,
    v1.Tensor: Request._tensor,
    Timestamp: Request._timestamp,
    v1.Vector3: Request._vector,
}


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy and PyTorch default to 64 bits, and the API takes 32."""
    if array.dtype == np.float64:
        return array.astype(np.float32)
    if array.dtype != np.int64:
        return array
    narrow = array.astype(np.int32)
    if not np.array_equal(narrow, array):
        raise ValueError("its integers do not fit in 32 bits")
    return narrow


def step(kind: str, values: Fields) -> v1.Step:
    message = v1.Step()
    Request(message, {kind: values})
    return message


# Descriptors are slow to read, so what a call needs of them is looked up once.


@cache
def _field(kind: Any, name: str) -> tuple[bool, bool, EnumDescriptor | None, str | None]:
    """Whether it is repeated, whether it holds messages, its enum, and the name of its oneof."""
    fields = kind.DESCRIPTOR.fields_by_name
    if name not in fields:
        raise TypeError(f"{kind.__name__} has no {name}, only {', '.join(fields)}")
    field = fields[name]
    choice = field.containing_oneof.name if field.containing_oneof else None
    return is_repeated(field), field.message_type is not None, field.enum_type, choice


@cache
def _first_field(kind: Any) -> str:
    return str(kind.DESCRIPTOR.fields[0].name)


def _scalar(enum: EnumDescriptor | None, value: Any) -> Any:
    if enum is None or not isinstance(value, str):
        return value.item() if isinstance(value, np.generic) else value
    numbers = enum_numbers(enum)
    name = value.lower().replace("-", "_")
    if name not in numbers:
        raise ValueError(f"{value!r} is not one of {', '.join(list(numbers)[1:])}")
    return numbers[name]


@lru_cache(maxsize=256)
def _little_endian(dtype: np.dtype[Any]) -> np.dtype[Any]:
    little = dtype.newbyteorder("<")
    return dtype if little == dtype else little  # NumPy compares the very same type at once.


@lru_cache(maxsize=256)
def _serialised_layout(dtype: np.dtype[Any]) -> bytes:
    """A serialised PointCloud with only the fields and point_step of a structured type."""
    cloud = v1.PointCloud(point_step=dtype.itemsize)
    for name, offset, scalar, count in layout(dtype):
        cloud.fields.add(name=name, offset=offset, type=scalar, count=count)
    return cloud.SerializeToString()
