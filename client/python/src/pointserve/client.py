"""The connection to a server."""

from __future__ import annotations

import itertools
import math
import os
import sys
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

from grpc import StatusCode

from . import _wire, v1
from ._backlog import Backlog, Waiting
from ._calls import Calls
from ._channel import Channel, is_worth_repeating
from ._closing import Closing
from ._link import SERVICE, Access
from ._local_calls import LocalCalls
from ._repeat import is_safe_to_repeat
from ._reply import Reply, Storage
from ._request import Fields, Request
from .cloud import CloudLike
from .errors import Error
from .frame import Frame, Operation, Results, StreamResults
from .resident import ResidentCloud
from .shared_memory import Connection, Lease, QuotaError
from .tracker import Tracker

# Three years. gRPC and the kernel overflow on an infinite one.
_LONGEST_TIMEOUT = 1e8
# For each plain call that is also an operation of a frame, the name that it has there.
_OPERATION_KINDS = {
    method.name: field.name
    for method in SERVICE.methods
    for field in v1.Operation.DESCRIPTOR.fields
    if field.message_type is method.input_type
}


class Client(Calls, Closing):
    """Connects on its first call, and again after a failure.

    A call that is safe to repeat is sent again if its server goes away.
    Threads may share a client, but its calls through shared memory take turns.

    Args:
        address: HOST:PORT or unix:PATH; by default $POINTSERVE_SERVER, or else 127.0.0.1:50151.
            For replicas it is a name with several addresses, or ipv4:IP:PORT,IP:PORT.
        access: For a server with TLS or tokens; by default from the environment.
        timeout: Seconds for each call.
        retry_for: Seconds after its first failure in which a call may be repeated. 0 is never.
        shared_memory: By default it is used if it can be. True insists, and False keeps to gRPC.
        server_user: The server's user id, for shared memory, if it is neither yours nor root's.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        access: Access | None = None,
        timeout: float = 120,
        retry_for: float = 3,
        shared_memory: bool | None = None,
        server_user: int | None = None,
    ) -> None:
        timeout = min(timeout, _LONGEST_TIMEOUT)
        self.address = address or os.environ.get("POINTSERVE_SERVER") or "127.0.0.1:50151"
        self._channel = Channel(
            self.address, timeout, access or Access.from_environment(), retry_for
        )
        self._retries = retry_for > 0
        self._timeout = timeout
        self._server_user = server_user
        self._insists = shared_memory is True
        self._may_share = shared_memory is not False and sys.platform == "linux"
        self._connection: Connection | None = None
        self._connecting = threading.Lock()
        self._local_calls = LocalCalls(self.release)

    def close(self) -> None:
        self._channel.close()
        if self._connection:
            self._connection.close()

    @property
    def uses_shared_memory(self) -> bool:
        return self._local() is not None

    def run(self, frame: Frame) -> Results:
        """Raises only if the frame fails as a whole."""
        return Results(*self._run(frame))

    def stream(
        self,
        frames: Iterable[Frame],
        *,
        window: int = 2,
        newest_only: bool = False,
        max_age: float | None = None,
    ) -> Generator[StreamResults, None, None]:
        """Yields one answer for each frame, in order. Always over gRPC, and with no timeout.

        Args:
            frames: Read on another thread. Each is copied before the next is asked for.
            window: How many frames may be sent and unanswered.
            newest_only: Skip a frame that has not started when a later one is there.
            max_age: Skip a frame that cannot start within this many seconds of being read.
        """
        if window < 1:
            raise ValueError("window must be at least 1")
        if max_age is not None and not 0 < max_age < math.inf:
            raise ValueError("max_age must be above zero; leave it out for no limit")
        waiting = itertools.starmap(_serialised, enumerate(frames))
        backlog = Backlog(waiting)

        def requests() -> Iterator[bytes]:
            for frame in backlog if newest_only else waiting:
                # The server is told the time that is left. Zero would be refused.
                left = max_age and max(frame.since + max_age - time.monotonic(), 1e-9)
                values = {"sequence": frame.sequence, "newest_only": newest_only, "max_age": left}
                yield b"".join([*Request(v1.StreamRequest(), values).inline, *frame.pieces])

        responses = self._channel.stream(requests(), window)
        with closing(backlog), closing(responses):
            for data in responses:
                response, attachments = _wire.parse(v1.StreamResponse, data)
                storage = Storage(attachments, (), self.release)
                for answer in (*backlog.dropped_before(response.sequence), response):
                    yield StreamResults(answer, storage)

    def upload(self, cloud: CloudLike) -> ResidentCloud:
        """Keeps a cloud on the device, for many later calls."""
        values = {"inputs": {"name": "cloud", "cloud": cloud, "keep": True}}
        result, _ = self._run(Request(v1.Frame(), values))
        return ResidentCloud(result.handles["cloud"], self.release)

    def lease(self, size: int) -> Lease:
        """`size` bytes of memory that is shared with the server."""
        if connection := self._local():
            try:
                return connection.lease(size)
            except Error:
                if not (connection.closed and self._retries):
                    raise
        connection = self._local()  # A new one, if the server has been restarted.
        if connection is None:
            message = "this client has no shared memory; shared_memory=True would say why"
            raise Error(StatusCode.FAILED_PRECONDITION, message)
        return connection.lease(size)

    def odometry(self, **start: Any) -> Tracker:
        """Follows a lidar. The options are the fields of the API's OdometryStart."""
        return Tracker(self, "odometry", "cloud", start)

    def track(self, **start: Any) -> Tracker:
        """Follows a depth camera. The options are the fields of the API's TrackStart."""
        return Tracker(self, "track", "depth", start)

    def _call(self, method: str, values: Fields) -> Any:
        kind = _OPERATION_KINDS.get(method)
        if kind and (connection := self._local()):
            try:
                return self._local_calls.call(connection, kind, values)
            except Error as error:
                self._raise_unless_repeatable(error, Frame(Operation(kind, values)))
        descriptor = SERVICE.methods_by_name[method]
        request = Request(getattr(v1, descriptor.input_type.name)(), values)
        data = self._channel.call(method, b"".join(request.inline))
        response, attachments = _wire.parse(getattr(v1, descriptor.output_type.name), data)
        return Reply.of(response, Storage(attachments, (), self.release))

    def _run(self, frame: Request) -> tuple[v1.FrameResult, Storage]:
        if connection := self._local():
            try:
                result, attachments = connection.run(frame)
                return result, Storage(attachments, frame.leases, self.release)
            except Error as error:
                self._raise_unless_repeatable(error, frame)
        request = b"".join(_wire.field(v1.RunRequest.FRAME_FIELD_NUMBER, frame.inline))
        response, attachments = _wire.parse(v1.RunResponse, self._channel.call("Run", request))
        return response.result, Storage(attachments, frame.leases, self.release)

    def _raise_unless_repeatable(self, error: Error, frame: Request) -> None:
        """A frame that shared memory lost or cannot hold goes over gRPC, if it can."""
        if isinstance(error, QuotaError) and not (frame.leases or self._insists):
            return
        if not is_worth_repeating(error) or not self._retries or frame.leases:
            raise error
        if not is_safe_to_repeat(v1.Frame.FromString(b"".join(frame.inline))):
            raise error

    def _local(self) -> Connection | None:
        if (connection := self._connection) and not connection.closed:
            return connection
        with self._connecting:
            if self._may_share and (self._connection is None or self._connection.closed):
                self._connection = None
                status, socket_pass = self._channel.status()
                try:
                    self._connection = Connection(
                        status, socket_pass, self._timeout, self._server_user
                    )
                except Error:
                    if self._insists:
                        raise
                    self._may_share = False
            return self._connection


def _serialised(sequence: int, frame: Frame) -> Waiting:
    if not isinstance(frame, Frame):
        raise TypeError(
            f"a stream takes Frames, as Frame(operations.filter(...)), not {type(frame)}"
        )
    body = _wire.field(v1.StreamRequest.FRAME_FIELD_NUMBER, frame.inline)
    return Waiting(sequence, body, time.monotonic())
