"""Reads LAS and LAZ through laspy."""

import os
from typing import Any

import laspy
import lazrs
import numpy as np
from numpy.typing import NDArray

from ..cloud import AXES, Cloud
from ._records import records

# Memory then follows the points that are there, whatever the header claims.
_CHUNK_POINTS = 1 << 20


def read_las(path: str | os.PathLike[str]) -> Cloud:
    """With float64 x, y and z, and every other dimension under laspy's name for it."""
    try:
        with laspy.open(os.fspath(path)) as file:
            header, promised = file.header, file.header.point_count
            chunks = [_records(chunk) for chunk in file.chunk_iterator(_CHUNK_POINTS)]
            none = _records(laspy.ScaleAwarePointRecord.zeros(0, header=header))
    except (laspy.LaspyException, lazrs.LazrsError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    end = header.start_of_first_evlr if header.number_of_evlrs else os.path.getsize(path)
    if promised == 0 and end - header.offset_to_point_data >= header.point_format.size:
        raise ValueError(
            f"the header of {path} counts no points, yet some follow; "
            "the program that wrote it did not finish"
        )
    points = np.concatenate([none, *chunks])
    if len(points) != promised:
        raise ValueError(f"{path} is cut short: it holds {len(points)} of its {promised} points")
    return Cloud(points)


def _records(chunk: Any) -> NDArray[Any]:
    others = [name for name in chunk.point_format.dimension_names if name.lower() not in AXES]
    return records({name: np.asarray(chunk[name]) for name in (*AXES, *others)})
