"""Reads the API's messages as Python values, by their descriptors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from numpy.typing import NDArray

from . import v1
from ._schema import DTYPES, enum_name, is_repeated
from .cloud import Cloud, grid, record_type
from .resident import ResidentCloud

if TYPE_CHECKING:
    from .shared_memory import Lease


@dataclass(slots=True)
class Storage:
    """Where the bytes of a reply's buffers are."""

    attachments: Sequence[NDArray[np.uint8]]
    leases: Sequence[Lease]
    release: Callable[[str], object]

    def read(self, buffer: v1.Buffer) -> NDArray[np.uint8]:
        match buffer.WhichOneof("storage"):
            case "shared":
                region = buffer.shared
                number, start = region.lease, region.offset
                for lease in self.leases:
                    if lease.id == number:
                        return lease.memory[start : start + region.size]
            # What the transport gave is copied, to be aligned and writable.
            case "data":
                return np.frombuffer(buffer.data, np.uint8).copy()
            case "attachment":
                array = self.attachments[buffer.attachment]
                return array if array.flags.writeable else array.copy()
            case "handle":
                raise ValueError("it was kept on the server; use the reply's resident()")
        raise ValueError('the reply does not hold it; ask for its delivery as "inline"')


class Reply:
    """A message whose clouds, tensors, poses and enums read as Clouds, arrays and short names."""

    _classes: ClassVar[dict[type, type[Reply]]] = {}

    def __init_subclass__(cls) -> None:
        kind = getattr(v1, cls.__name__)
        Reply._classes[kind] = cls
        for field in kind.DESCRIPTOR.fields:
            setattr(cls, field.name, _Field(field))

    def __init__(self, message: Any, storage: Storage) -> None:
        #: The protobuf message itself.
        self.message = message
        self._storage = storage

    @staticmethod
    def of(message: Any, storage: Storage) -> Any:
        return Reply._classes[type(message)](message, storage)

    def has(self, field: str) -> bool:
        """Whether the server set a field that holds a message."""
        return bool(self.message.HasField(field))

    def resident(self, field: str | None = None) -> ResidentCloud:
        """The first cloud whose delivery was "resident", or `field`'s. Close it when you are done."""
        for each, value in self.message.ListFields():
            if (
                field in (None, each.name)
                and isinstance(value, v1.PointCloud)
                and value.buffer.handle
            ):
                return ResidentCloud(value.buffer.handle, self._storage.release)
        raise ValueError('the reply has no resident cloud; ask for its delivery as "resident"')

    def __repr__(self) -> str:
        fields = (f"{field.name}={self._show(field)}" for field, _ in self.message.ListFields())
        return f"{type(self).__name__}({', '.join(fields)})"

    def _show(self, field: FieldDescriptor) -> str:
        try:
            return repr(getattr(self, field.name))
        except ValueError:
            return "<not delivered>"


class _Field:
    """An attribute of a Reply, converted when it is first read."""

    def __init__(self, field: FieldDescriptor) -> None:
        self._name = field.name
        self._optional = field.containing_oneof is not None
        self._repeated = is_repeated(field)
        self._convert = _converter(field)

    def __get__(self, reply: Reply | None, _: type) -> Any:
        if reply is None:
            return self
        reply.__dict__[self._name] = value = self._read(reply.message, reply._storage)
        return value

    def _read(self, message: Any, storage: Storage) -> Any:
        if self._optional and not message.HasField(self._name):
            return None
        value = getattr(message, self._name)
        if not self._repeated:
            try:
                return self._convert(value, storage)
            except ValueError as error:
                raise ValueError(f"{self._name}: {error}") from None
        if isinstance(value, Mapping):
            return dict(value)
        return [self._convert(item, storage) for item in value]


def _converter(field: FieldDescriptor) -> Callable[[Any, Storage], Any]:
    if enum := field.enum_type:
        return lambda number, _: enum_name(enum, number)
    if field.message_type and field.message_type.file.package == v1.__name__:
        return _CONVERSIONS.get(field.message_type.name, Reply.of)
    return lambda value, _: value


def _cloud(message: v1.PointCloud, storage: Storage) -> Cloud:
    dtype = record_type(tuple(map(_describe, message.fields[:])), message.point_step)
    data = storage.read(message.buffer)
    points = grid(data, dtype, message.width, message.height or 1, message.row_step)
    cloud = Cloud(points, frame_id=message.frame_id)
    if message.HasField("stamp"):
        cloud.stamp_ns = message.stamp.ToNanoseconds()
    if message.HasField("origin") and any(_xyz(message.origin)):
        cloud.origin = _vector(message.origin, storage)
    if message.HasField("time"):
        cloud.time = message.time
    return cloud


def _tensor(message: v1.Tensor, storage: Storage) -> NDArray[Any]:
    return storage.read(message.buffer).view(DTYPES[message.type]).reshape(message.shape[:])


def _pose(message: v1.Pose, _: Storage) -> NDArray[np.float64]:
    if not message.matrix:
        raise ValueError("the reply has no such pose")
    return np.array(message.matrix[:]).reshape(4, 4)


def _vector(message: v1.Vector3, _: Storage) -> NDArray[np.float64]:
    return np.array(_xyz(message))


_describe = attrgetter("name", "offset", "type", "count")
_xyz = attrgetter("x", "y", "z")
_CONVERSIONS: dict[str, Callable[[Any, Storage], Any]] = {
    "PointCloud": _cloud,
    "Pose": _pose,
    "Tensor": _tensor,
    "Vector3": _vector,
}
