"""Opens rosbags' readers, and refuses the files of which they would silently read only a part."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.rosbag2.reader import DirectoryReader
from rosbags.rosbag2.storage_mcap import McapReader

_REPAIRS = {".bag": "rosbag reindex", ".mcap": "mcap recover"}


class _UriPath(type(Path())):  # type: ignore[misc]
    """rosbags formats a database's path into a URI, where #, ? and % have meanings."""

    def __format__(self, _: str) -> str:
        return quote(bytes(self))


def damaged(path: Path, cause: object) -> ValueError:
    repair = "ros2 bag reindex" if path.is_dir() else _REPAIRS.get(path.suffix)
    hint = f"; if it is damaged, try `{repair}`" if repair else ""
    return ValueError(f"cannot read {path}: {str(cause).rstrip('.')}{hint}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    # A damaged file raises whatever its storage or compression library does.
    try:
        yield
    except Exception as error:
        raise damaged(path, error) from error


def open_ros1(path: Path, stack: ExitStack) -> tuple[rosbag1.Reader, list[Connection]]:
    with reading(path):
        reader = stack.enter_context(rosbag1.Reader(path))
    return reader, reader.connections


def open_ros2(path: Path, stack: ExitStack) -> tuple[rosbag2.Reader, list[Connection]]:
    """With every file's connections: a split bag's reader passes over any with another QoS."""
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise damaged(path, "it has no metadata.yaml")
    for database in path.glob("*.db3") if path.is_dir() else [path]:
        _refuse_unmerged_log(database)
    try:
        reader = stack.enter_context(rosbag2.Reader(_UriPath(path)))
    except KeyError as error:
        raise ValueError(
            f"cannot read {path}: a topic's type is defined as {error}, which rosbags cannot "
            "open; copy the points' topic alone with `ros2 bag convert` or `mcap filter`"
        ) from error
    except Exception as error:
        raise damaged(path, error) from error

    storage = reader.storage
    files = storage.storages if isinstance(storage, DirectoryReader) else [storage]
    for file in files:
        if isinstance(file, McapReader):
            _refuse_unindexed_chunks(file)
    return reader, [each for part in (storage, *files) for each in part.connections]


def _refuse_unmerged_log(database: Path) -> None:
    log = Path(f"{database.resolve()}-wal")
    if log.exists() and log.stat().st_size:
        raise ValueError(
            f"some messages of {database} are still in {log.name}; once its recorder has ended, "
            f"run `sqlite3 {shlex.quote(str(database))} 'PRAGMA wal_checkpoint'`"
        )


def _refuse_unindexed_chunks(file: McapReader) -> None:
    if file.chunks and not any(chunk.message_index_offsets for chunk in file.chunks):
        raise ValueError(f"{file.path!s} has no message indexes; add them with `mcap recover`")
