"""Writes the format that the command line, PCL and Open3D all read."""

import os
from pathlib import Path

from .. import v1
from ..cloud import Cloud
from ._output import whole_file
from ._records import deskewed_time, packed

_KINDS = {"f": "F", "i": "I", "u": "U", "b": "U"}


def write_pcd(path: str | os.PathLike[str], cloud: Cloud) -> None:
    """Binary, with every field at full precision."""
    points = packed(cloud)
    types = [points.dtype[name] for name in cloud.fields]
    header: dict[str, list[object]] = {
        "VERSION": [0.7],
        "FIELDS": [_one_word(name) for name in cloud.fields],
        "SIZE": [each.base.itemsize for each in types],
        "TYPE": [_KINDS[each.base.kind] for each in types],
        "COUNT": [each.itemsize // each.base.itemsize for each in types],
        "WIDTH": [points.shape[1]],
        "HEIGHT": [points.shape[0]],
        "VIEWPOINT": [0, 0, 0, 1, 0, 0, 0],
        "POINTS": [points.size],
        "DATA": ["binary"],
    }
    if time := deskewed_time(cloud):
        mark = [_one_word(time.field), v1.TimeUnit.Name(time.unit), v1.TimeBase.Name(time.base)]
        header = {"#": ["pointserve-deskewed", *mark], **header}
    with whole_file(Path(path)) as draft, draft.open("wb") as file:
        for key, values in header.items():
            file.write(f"{key} {' '.join(map(str, values))}\n".encode())
        points.tofile(file)


def _one_word(name: str) -> str:
    return "_".join(name.split())
