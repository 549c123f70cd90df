"""Drives the pointserve programs for the comparisons with peers."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]


@dataclass
class Server:
    """A private pointserve-server, and a folder for files."""

    programs: Path
    folder: Path
    pid: int

    def call(self, *arguments: object) -> Any:
        """Runs `pointserve` against it, and returns the report."""
        command = [self.programs / "pointserve", "--json", "--server", address_in(self.folder)]
        words = [str(word) for word in [*command, *arguments]]
        return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


def address_in(folder: Path) -> str:
    return f"unix:{folder}/socket"


@contextmanager
def serve(programs: Path, device: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [str(programs / "pointserve-server"), "--listen", address_in(folder)]
        command += ["--metrics", "off", "--device", device]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                if process.stdout is None or not process.stdout.readline():
                    raise SystemExit("the server did not start")
                yield Server(programs, folder, process.pid)
            finally:
                process.terminate()


def read_points(file: Path) -> Array:
    """The x, y, z and any time of a binary PCD file without padding, as columns."""
    header, body = file.read_bytes().split(b"DATA binary\n", 1)
    lines = {words[0]: words[1:] for words in map(str.split, header.decode().splitlines())}
    fields = zip(lines["FIELDS"], lines["TYPE"], lines["SIZE"], strict=True)
    rows = np.frombuffer(body, [(name, kind.lower() + size) for name, kind, size in fields])
    names = [name for name in ("x", "y", "z", "time") if name in lines["FIELDS"]]
    return np.stack([rows[name] for name in names], axis=1).astype(np.float64)


def distance(truth: Array, found: Array) -> tuple[float, float]:
    """Between two poses, in metres and degrees."""
    error = np.linalg.inv(truth) @ found
    cosine = np.clip((np.trace(error[:3, :3]) - 1) / 2, -1, 1)
    return float(np.linalg.norm(error[:3, 3])), float(np.degrees(np.arccos(cosine)))
