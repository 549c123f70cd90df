"""The commands' inputs and outputs, chosen by the ending of a name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..cloud import NANOSECONDS
from ..errors import Error
from ..recordings import Bag, BagWriter, Scan, read_las, write_pcd
from ..recordings._output import whole_folder
from ..recordings.bags import BAG_ENDINGS

_CLOUD_ENDINGS = (".bin", ".las", ".laz", ".npy", ".pcd", ".ply")


class Source(NamedTuple):
    topic: str
    size: int
    scans: Iterable[Scan]


class Counted:
    """Scans that know how far they have been read."""

    def __init__(self, scans: Iterable[Scan]) -> None:
        self._scans = scans
        self._under_way = False
        self.done = 0

    def __iter__(self) -> Iterator[Scan]:
        self._under_way = True
        for scan in self._scans:
            yield scan
            self.done += 1
        self._under_way = False

    @contextmanager
    def numbering_errors(self) -> Iterator[None]:
        """From 0, as the files of a folder are numbered."""
        try:
            yield
        except (Error, ValueError) as error:
            if self._under_way:
                raise ValueError(f"scan {self.done}: {error}") from error
            raise


def in_seconds(stamp_ns: int) -> str:
    seconds, rest = divmod(stamp_ns, NANOSECONDS)
    return f"{seconds}.{rest:09}"


def require_text(path: Path) -> None:
    if path.suffix.lower() in (*BAG_ENDINGS, *_CLOUD_ENDINGS):
        raise ValueError(f"the output is text, not a {path.suffix}; give it a name like poses.txt")


def is_las(path: Path) -> bool:
    return path.suffix.lower() in (".las", ".laz")


@contextmanager
def open_source(path: Path, topic: str | None) -> Iterator[Source]:
    if is_las(path):
        yield Source("/points", 1, [Scan(0, read_las(path))])
        return
    with Bag(path) as bag:
        topic = bag.choose(topic)
        yield Source(topic, bag.topics[topic], bag.scans(topic))


def write_scans(path: Path, source: Source) -> int:
    """Returns the number of points written."""
    return sum(len(scan.cloud) for scan in _writing(path, source))


def _writing(path: Path, source: Source) -> Iterator[Scan]:
    if path.suffix in BAG_ENDINGS:
        with BagWriter(path, source.topic) as bag:
            for scan in source.scans:
                bag.write(scan)
                yield scan
    elif path.suffix.lower() == ".pcd":
        if source.size != 1:
            raise ValueError(f"a .pcd holds one scan, not {source.size}; name a folder or a bag")
        (scan,) = source.scans
        write_pcd(path, scan.cloud)
        yield scan
    elif path.suffix and not path.is_dir():
        endings = ", ".join((".pcd", *BAG_ENDINGS))
        raise ValueError(f"cannot write {path.suffix}; use {endings}, or no ending for a folder")
    else:
        with whole_folder(path) as folder:
            for stem, scan in numbered(folder, source.scans):
                write_pcd(stem.with_suffix(".pcd"), scan.cloud)
                yield scan


def numbered(folder: Path, scans: Iterable[Scan]) -> Iterator[tuple[Path, Scan]]:
    """A path in the empty `folder` for each scan. Its stamp, in seconds, goes to times.txt."""
    with (folder / "times.txt").open("w") as times:
        for index, scan in enumerate(scans):
            print(in_seconds(scan.cloud.stamp_ns or scan.time_ns), file=times)
            yield folder / f"{index:06}", scan
