"""Plain calls through shared memory, where each is a frame of one operation."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from . import v1
from ._repeated_filter import RepeatedFilter, filter_key
from ._reply import Reply, Storage
from ._request import Fields, Request
from .errors import check
from .shared_memory import Answer, Connection, Lease

_MOST_KEPT = 16


class LocalCalls:
    def __init__(self, release: Callable[[str], object]) -> None:
        self._release = release
        self._filters: dict[Hashable, RepeatedFilter] = {}

    def call(self, connection: Connection, kind: str, values: Fields) -> Any:
        key = filter_key(*values.values()) if kind == "filter" else None
        if key is not None:
            request = self._filters.get(key) or self._keep(key, values)
            if answer := connection.run_filter(request, values["inputs"]):
                return self._reply(kind, answer, ())
        frame = _frame_of(kind, values)
        answer = connection.run(frame, once=True, stage_output=key is None)
        return self._reply(kind, answer, frame.leases)

    def _keep(self, key: Hashable, values: Fields) -> RepeatedFilter:
        if len(self._filters) >= _MOST_KEPT:
            self._filters.clear()
        self._filters[key] = request = RepeatedFilter(_frame_of("filter", values).message)
        return request

    def _reply(self, kind: str, answer: Answer, leases: Sequence[Lease]) -> Any:
        result, data = answer
        only = result.results[0]
        check(only.outcome)
        storage = Storage(data, leases, self._release)
        reply = Reply.of(getattr(only, kind), storage)
        reply.execution = Reply.of(result.execution, storage)
        return reply


def _frame_of(kind: str, values: Fields) -> Request:
    # A plain call returns its output unasked, and an operation does not.
    if "delivery" in values and values["delivery"] is None:
        values = {**values, "delivery": "inline"}
    return Request(v1.Frame(), {"operations": {kind: values}})
