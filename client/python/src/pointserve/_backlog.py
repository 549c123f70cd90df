"""The frames of a stream that may skip them, while they wait for room in its window."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import v1
from ._request import Request

# Stops a source that never waits from piling up answers faster than they can be read.
MOST_UNANSWERED = 1000


class _Waiting(NamedTuple):
    sequence: int
    request: bytes
    since: float


class Backlog:
    """Reads serialised requests as they come, on a thread of its own, and drops the oldest.

    The newest is never dropped here, so a reply from the server always follows those that are.
    """

    def __init__(
        self, requests: Iterable[bytes], window: int, newest_only: bool, max_age: float | None
    ) -> None:
        self._requests = requests
        self._capacity = 1 if newest_only else window
        self._newest_only = newest_only
        self._max_age = max_age
        self._changed = threading.Condition()
        self._waiting: deque[_Waiting] = deque()
        self._dropped: deque[v1.StreamResponse] = deque()
        self._ended = False
        self._failure: Exception | None = None

    def __iter__(self) -> Iterator[bytes]:
        """The requests to send. Their source's exception comes after the last."""
        threading.Thread(target=self._read, name="pointserve-frames", daemon=True).start()
        while frame := self._take():
            # The server is told the time that is left. Zero would be refused.
            left = self._max_age and max(self._time_left(frame), 1e-9)
            options = {"newest_only": self._newest_only, "max_age": left}
            yield b"".join([frame.request, *Request(v1.StreamRequest(), options).inline])
        if self._failure:
            raise self._failure

    def dropped_before(self, sequence: int) -> list[v1.StreamResponse]:
        """The answers that are due before the server's to this frame. Each is given once."""
        answers = []
        with self._changed:
            while self._dropped and self._dropped[0].sequence < sequence:
                answers.append(self._dropped.popleft())
            self._changed.notify_all()
        return answers

    def close(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _read(self) -> None:
        try:
            for sequence, request in enumerate(self._requests):
                with self._changed:
                    self._waiting.append(_Waiting(sequence, request, time.monotonic()))
                    self._drop()
                    self._changed.notify_all()
                    while len(self._dropped) >= MOST_UNANSWERED and not self._ended:
                        self._changed.wait()
                    if self._ended:
                        return
        except Exception as error:  # noqa: BLE001
            self._failure = error
        finally:
            self.close()

    def _take(self) -> _Waiting | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._ended)
            self._drop()
            return self._waiting.popleft() if self._waiting else None

    def _drop(self) -> None:
        while len(self._waiting) > 1:
            if self._time_left(self._waiting[0]) <= 0:
                reason = v1.SKIP_REASON_TOO_OLD
            elif len(self._waiting) > self._capacity:
                reason = v1.SKIP_REASON_SUPERSEDED
            else:
                return
            sequence = self._waiting.popleft().sequence
            self._dropped.append(v1.StreamResponse(sequence=sequence, skipped=reason))

    def _time_left(self, frame: _Waiting) -> float:
        return frame.since + (self._max_age or math.inf) - time.monotonic()
