"""What requests and replies both need to know of the API's types."""

from functools import cache
from typing import Any

import numpy as np
from google.protobuf.descriptor import EnumDescriptor, FieldDescriptor

from . import v1


@cache
def enum_numbers(enum: EnumDescriptor) -> dict[str, int]:
    """By short name: "gicp" for REGISTRATION_METHOD_GICP."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {value.name.removeprefix(prefix).lower(): value.number for value in enum.values}


def enum_name(enum: EnumDescriptor, number: int) -> str:
    """A value that only a newer server knows reads as its number."""
    return next((name for name, n in enum_numbers(enum).items() if n == number), str(number))


def is_repeated(field: FieldDescriptor) -> bool:
    # The one test that protobuf 4 to 7 share.
    return isinstance(field.default_value, list)


DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(name).newbyteorder("<")
    for name, number in enum_numbers(v1.ScalarType.DESCRIPTOR).items()
    if number
}
_SCALAR_TYPES = {dtype: number for number, dtype in DTYPES.items()}
_SCALAR_TYPES[np.dtype(bool)] = v1.SCALAR_TYPE_UINT8


def scalar_type(dtype: np.dtype[Any]) -> Any:
    """The ScalarType of a little-endian dtype."""
    if dtype not in _SCALAR_TYPES:
        raise ValueError(f"values of type {dtype} cannot be sent; use integers or floats")
    return _SCALAR_TYPES[dtype]


def layout(dtype: np.dtype[Any]) -> list[tuple[str, int, Any, int]]:
    """Each field's name, offset, ScalarType and count, as a PointCloud2 gives them."""
    return [
        (name, offset, scalar_type(field.base), field.itemsize // field.base.itemsize)
        for name, (field, offset, *_) in (dtype.fields or {}).items()
    ]
