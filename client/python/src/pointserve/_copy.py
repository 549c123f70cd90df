"""Copies to and from shared memory. Other cores help with a very large copy."""

import os
import threading
from functools import cache
from itertools import pairwise
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

# Two cores are left to the caller and the server: a helper that has to wait for one is a delay.
_HELPERS = min(max((os.cpu_count() or 1) - 2, 0), 3)
# For a single scan, waking a thread and passing the GIL costs as much as it saves.
_SMALLEST_PART = 3 << 20


class _Part:
    """Copied by whichever thread comes first, so nobody waits for a helper to wake."""

    def __init__(self, target: NDArray[np.uint8], source: NDArray[np.uint8]) -> None:
        self._left = [(target, source)]
        self._lock = threading.Lock()

    def finish(self) -> None:
        with self._lock:
            if self._left:
                target, source = self._left.pop()
                target[:] = source


def copy_bytes(target: NDArray[np.uint8], source: NDArray[np.uint8]) -> None:
    if source.size < 2 * _SMALLEST_PART:
        # NumPy would give up the GIL, and a busy thread then keeps it for 5 ms.
        target.data[:] = source.data
        return
    count = min(source.size // _SMALLEST_PART, _HELPERS + 1)
    cuts = [source.size * nth // count for nth in range(count + 1)]
    parts = [_Part(target[begin:end], source[begin:end]) for begin, end in pairwise(cuts)]
    waiting = _helpers_queue(os.getpid())
    try:
        for part in parts[1:]:
            waiting.put(part)
        parts[0].finish()
    finally:
        # Also if that was interrupted, so that no helper writes into a later request.
        for part in parts[1:]:
            part.finish()


@cache
def _helpers_queue(_process: int) -> SimpleQueue[_Part]:
    """A forked process needs threads of its own."""
    waiting: SimpleQueue[_Part] = SimpleQueue()

    def serve() -> None:
        while True:
            waiting.get().finish()

    for _ in range(_HELPERS):
        threading.Thread(target=serve, name="pointserve-copy", daemon=True).start()
    return waiting
