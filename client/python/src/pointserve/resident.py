"""Clouds that stay on the server's device."""

from collections.abc import Callable
from contextlib import suppress

from ._closing import Closing
from .errors import Error


class ResidentCloud(Closing):
    """Goes wherever a cloud does, until it is closed or lies unused for the server's timeout."""

    def __init__(self, handle: str, release: Callable[[str], object]) -> None:
        self.handle = handle
        self._release = release

    def close(self) -> None:
        # If the server cannot be reached, the cloud has ended with it or will time out.
        with suppress(Error):
            self._release(self.handle)
