"""Outputs that are never left half written."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a path of the same name at which to write a file, which then becomes `path`."""
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path} is a folder, a device or a pipe; the output must be a file")
    path = path.resolve()
    with _drafts(path.parent) as drafts:
        yield drafts / path.name
        (drafts / path.name).replace(path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder, whose contents then become those of `path`."""
    if not path.exists():
        with whole_file(path) as draft:
            draft.mkdir()
            yield draft
        return
    if not path.is_dir():
        raise FileExistsError(f"{path} is a file; the output must be a new or empty folder")
    if any(path.iterdir()):
        raise FileExistsError(f"{path} is a folder that is not empty; choose another output")
    # It is filled and not replaced, as it may be a mount point or a working directory.
    with _drafts(path) as drafts:
        yield drafts
        for draft in list(drafts.iterdir()):
            draft.rename(path / draft.name)


@contextmanager
def _drafts(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pointserve-", dir=parent) as folder:
        yield Path(folder)
