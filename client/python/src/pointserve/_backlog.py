"""The newest frame of a stream, while it waits for room in the window."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import v1
from ._wire import Pieces

# Stops a source that never waits from piling up answers faster than they can be read.
MOST_UNANSWERED = 1000


class Waiting(NamedTuple):
    sequence: int
    pieces: Pieces
    since: float


class Backlog:
    """Reads frames as they come, on a thread of its own. Each takes the place of the one before.

    The newest is never dropped here, so a reply from the server always follows those that are.
    """

    def __init__(self, frames: Iterable[Waiting]) -> None:
        self._frames = frames
        self._changed = threading.Condition()
        self._newest: Waiting | None = None
        self._dropped: deque[int] = deque()
        self._ended = False
        self._failure: BaseException | None = None

    def __iter__(self) -> Iterator[Waiting]:
        """The frames to send. Their source's exception comes after the last."""
        threading.Thread(target=self._read, name="pointserve-frames", daemon=True).start()
        while frame := self._take():
            yield frame
        if self._failure:
            raise self._failure

    def dropped_before(self, sequence: int) -> list[v1.StreamResponse]:
        """The answers that are due before the server's to this frame. Each is given once."""
        due = []
        with self._changed:
            while self._dropped and self._dropped[0] < sequence:
                due.append(self._dropped.popleft())
            self._changed.notify_all()
        return [v1.StreamResponse(sequence=each, skipped=v1.SKIP_REASON_SUPERSEDED) for each in due]

    def close(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _read(self) -> None:
        try:
            for frame in self._frames:
                copy = frame._replace(pieces=[b"".join(frame.pieces)])  # Its arrays may be reused.
                with self._changed:
                    if self._newest:
                        self._dropped.append(self._newest.sequence)
                    self._newest = copy
                    self._changed.notify_all()
                    while len(self._dropped) >= MOST_UNANSWERED and not self._ended:
                        self._changed.wait()
                    if self._ended:
                        return
        except (Exception, SystemExit) as error:  # noqa: BLE001
            self._failure = error
        finally:
            self.close()

    def _take(self) -> Waiting | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._ended)
            frame, self._newest = self._newest, None
            return frame
