"""Reads the API's messages as Python values, by their descriptors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from numpy.typing import NDArray

from . import v1
from ._schema import DTYPES, enum_name, is_repeated
from .cloud import Cloud, grid, record_type
from .resident import ResidentCloud

if TYPE_CHECKING:
    from .shared_memory import Lease


class Storage(NamedTuple):
    """Where the bytes of a reply's buffers are."""

    attachments: Sequence[memoryview]
    leases: Sequence[Lease]
    release: Callable[[str], object]

    def read(self, buffer: v1.Buffer) -> NDArray[np.uint8]:
        match buffer.WhichOneof("storage"):
            case "shared":
                region = buffer.shared
                memory = next(lease for lease in self.leases if lease.id == region.lease).memory
                return memory[region.offset : region.offset + region.size]
            # These two are copied, to be aligned and writable.
            case "data":
                return np.frombuffer(buffer.data, np.uint8).copy()
            case "attachment":
                return np.frombuffer(self.attachments[buffer.attachment], np.uint8).copy()
            case "handle":
                raise ValueError("it was kept on the server; use the reply's resident()")
        raise ValueError('the reply does not hold it; ask for its delivery as "inline"')


class Reply:
    """A message whose clouds, tensors, poses and enums read as Clouds, arrays and short names."""

    _classes: ClassVar[dict[str, type[Reply]]] = {}

    def __init_subclass__(cls) -> None:
        Reply._classes[cls.__name__] = cls

    def __init__(self, message: Any, storage: Storage) -> None:
        #: The protobuf message itself.
        self.message = message
        self._storage = storage

    @staticmethod
    def of(message: Any, storage: Storage) -> Any:
        return Reply._classes[message.DESCRIPTOR.name](message, storage)

    def has(self, field: str) -> bool:
        """Whether the server set a field that holds a message."""
        return bool(self.message.HasField(field))

    def resident(self) -> ResidentCloud:
        """The cloud whose delivery was "resident". Close it when you are done."""
        for _, value in self.message.ListFields():
            if isinstance(value, v1.PointCloud) and value.buffer.handle:
                return ResidentCloud(value.buffer.handle, self._storage.release)
        raise ValueError('the reply has no resident cloud; ask for its delivery as "resident"')

    if not TYPE_CHECKING:  # so that a type checker knows only the fields that exist

        def __getattr__(self, name):
            field = None if name == "message" else self.message.DESCRIPTOR.fields_by_name.get(name)
            if field is None:
                raise AttributeError(f"{type(self).__name__} has no field {name}")
            self.__dict__[name] = value = self._read(field)
            return value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.message.DESCRIPTOR.fields_by_name]

    def __repr__(self) -> str:
        fields = (f"{field.name}={self._show(field)}" for field, _ in self.message.ListFields())
        return f"{type(self).__name__}({', '.join(fields)})"

    def _show(self, field: FieldDescriptor) -> str:
        try:
            return repr(getattr(self, field.name))
        except ValueError:
            return "<not delivered>"

    def _read(self, field: FieldDescriptor) -> Any:
        value = getattr(self.message, field.name)
        if field.containing_oneof and not self.has(field.name):
            return None
        if not is_repeated(field):
            try:
                return self._convert(field, value)
            except ValueError as error:
                raise ValueError(f"{field.name}: {error}") from None
        if isinstance(value, Mapping):
            return dict(value)
        return [self._convert(field, item) for item in value]

    def _convert(self, field: FieldDescriptor, value: Any) -> Any:
        if field.enum_type:
            return enum_name(field.enum_type, value)
        match field.message_type and field.message_type.name:
            case "PointCloud":
                return _cloud(value, self._storage.read(value.buffer))
            case "Tensor":
                data = self._storage.read(value.buffer)
                return data.view(DTYPES[value.type]).reshape(tuple(value.shape))
            case "Pose":
                if not value.matrix:
                    raise ValueError("the reply has no such pose")
                return np.array(value.matrix).reshape(4, 4)
            case "Vector3":
                return np.array([value.x, value.y, value.z])
            case name if name in Reply._classes:
                return Reply.of(value, self._storage)
        return value


def _cloud(message: v1.PointCloud, data: NDArray[np.uint8]) -> Cloud:
    fields = [(field.name, field.offset, field.type, field.count) for field in message.fields]
    dtype = record_type(tuple(fields), message.point_step)
    origin = (message.origin.x, message.origin.y, message.origin.z)
    return Cloud(
        grid(data, dtype, message.width, message.height or 1, message.row_step),
        frame_id=message.frame_id,
        stamp_ns=message.stamp.ToNanoseconds() if message.HasField("stamp") else None,
        origin=origin if any(origin) else None,
        time=message.time if message.HasField("time") else None,
    )
