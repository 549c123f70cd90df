"""The commands' inputs and outputs, chosen by the ending of a name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..cloud import NANOSECONDS
from ..recordings import Bag, BagWriter, Scan, read_las, write_pcd
from ..recordings._output import whole_or_nothing
from ..recordings.bags import BAG_ENDINGS


class Source(NamedTuple):
    topic: str
    size: int
    scans: Iterable[Scan]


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
        with whole_or_nothing(path) as folder:
            for stem, scan in numbered(folder, source.scans):
                write_pcd(stem.with_suffix(".pcd"), scan.cloud)
                yield scan


def numbered(folder: Path, scans: Iterable[Scan]) -> Iterator[tuple[Path, Scan]]:
    """A path in the new `folder` for each scan. Its stamp, in seconds, goes to times.txt."""
    folder.mkdir()
    with (folder / "times.txt").open("w") as times:
        for index, scan in enumerate(scans):
            seconds, rest = divmod(scan.cloud.stamp_ns or scan.time_ns, NANOSECONDS)
            print(f"{seconds}.{rest:09}", file=times)
            yield folder / f"{index:06}", scan
