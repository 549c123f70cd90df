"""Frames through memory that is shared with a server on this machine."""

from __future__ import annotations

import mmap
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from grpc import StatusCode
from numpy.typing import DTypeLike, NDArray

from . import _wire, v1
from ._closing import Closing
from ._copy import copy_bytes
from ._local_socket import LocalSocket
from .errors import Error, check

if TYPE_CHECKING:
    from ._repeated_filter import RepeatedFilter
    from ._request import Request

_ALIGNMENT = 64
_LEAST_STAGING = 4 << 20
# A smaller output is as quick through the socket.
_LEAST_STAGED_OUTPUT = 64 << 10
# Beyond this input, room for a filter's output costs too much to take on a guess.
_MOST_GUESSED_FROM = 64 << 20
_DID_NOT_FIT = StatusCode.RESOURCE_EXHAUSTED.value[0]

#: A lease's id, an offset and a size.
Region: TypeAlias = tuple[int, int, int]
Answer: TypeAlias = tuple[v1.FrameResult, list[NDArray[np.uint8]]]


class QuotaError(Error):
    """The server grants no more shared memory. No frame has run."""


class Lease(Closing):
    """Memory that the server reads and writes directly.

    An array that lies in it is sent without a copy. Given as a delivery, it takes that output,
    whose arrays are then views of it, and change with the next such call.
    """

    def __init__(self, connection: Connection, number: int, memory: NDArray[np.uint8]) -> None:
        self._connection = connection
        self.id = number
        self.memory = memory
        self.size = memory.size
        self.address: int = memory.ctypes.data

    def array(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
        """An array at the start of the lease."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if size > self.size:
            raise ValueError(f"the array needs {size} bytes, and the lease has {self.size}")
        return self.memory[:size].view(dtype).reshape(shape)

    def close(self) -> None:
        """Its arrays stay valid, as ordinary memory."""
        self._connection.end(self)


@dataclass(slots=True)
class _Plan:
    """What it takes to send a frame: copies into the staging lease, then the request."""

    copies: list[tuple[NDArray[np.uint8], NDArray[np.uint8]]]
    request: bytes
    #: How much of the staging lease it asked for, for its output.
    room: int


class Connection:
    """A connection to the local socket, and its leases. Calls take turns."""

    def __init__(
        self, status: v1.StatusResponse, socket_pass: bytes, timeout: float, server_user: int | None
    ) -> None:
        if not status.local_socket:
            raise Error(StatusCode.FAILED_PRECONDITION, "the server has shared memory turned off")
        self._socket = LocalSocket(status.local_socket, timeout)
        self._lock = threading.RLock()
        self._leases: list[Lease] = []
        self._staging: Lease | None = None
        self._output_rooms: dict[str, int] = {}
        self._plans: WeakKeyDictionary[Request, _Plan] = WeakKeyDictionary()
        try:
            self._verify(status.instance_id, socket_pass, server_user)
        except Error:
            self.close()
            raise

    @property
    def closed(self) -> bool:
        return self._socket.closed

    def close(self) -> None:
        self._socket.close()

    def lease(self, size: int) -> Lease:
        """If need be, it takes the place of the staging lease."""
        with self._lock:
            with suppress(QuotaError):
                return self._open(size)
            self._set_staging(None)
            return self._open(size)

    def end(self, lease: Lease) -> None:
        with self._lock:
            if lease in self._leases:
                self._leases.remove(lease)
                self._plans.clear()
                with suppress(Error):  # It has then ended with the connection.
                    self._call(v1.LocalRequest(end_lease=lease.id))

    def run(self, frame: Request, *, once: bool = False, stage_output: bool = True) -> Answer:
        """`once` is for a frame that will not come again.

        A large inline output comes through the staging lease, which spares the socket's copies. If
        it has outgrown its room there, the frame runs again.
        """
        with self._lock:
            output = frame.sole_output
            if output and stage_output:
                room = self._room_for(output.kind, sum(map(len, frame.attachments)))
                if room and (answer := self._run_staged(frame, room, once)):
                    return answer
            reply = self._send(self._plan_for(frame, 0, once))
            if output:
                worth_it = len(reply) >= _LEAST_STAGED_OUTPUT
                self._output_rooms[output.kind] = 2 * len(reply) if worth_it else 0
            return _parse(reply)

    def run_filter(self, request: RepeatedFilter, points: NDArray[Any]) -> Answer | None:
        """A shorter way than run's. None if the staging lease cannot hold the output."""
        data = points.ravel().view(np.uint8)
        size = data.size
        with self._lock:
            region = self._find(data)
            used = 0 if region else _aligned(size)
            room = self._room_for("filter", size)
            if not room:
                return None
            try:
                staging = self._reserve(used + room, essential=False)
            except QuotaError:
                return None
            output = (staging.id, used, staging.size - used)
            message = request.serialised(len(points), region or (staging.id, 0, size), output)
            if not region:
                copy_bytes(staging.memory[:size], data)
            return _with_outputs(self._socket.exchange(message), staging)

    def _room_for(self, kind: str, input_size: int) -> int:
        """By the last such output that came through the socket, and for a filter by its input."""
        room = self._output_rooms.get(kind, 0)
        if kind == "filter" and input_size <= _MOST_GUESSED_FROM:
            return max(room, 2 * input_size)  # Normals double a point.
        return room

    def _run_staged(self, frame: Request, room: int, once: bool) -> Answer | None:
        try:
            plan = self._plan_for(frame, room, once)
        except QuotaError:
            return None  # The quota may still hold the inputs alone.
        assert self._staging
        return _with_outputs(self._send(plan), self._staging)

    def _plan_for(self, frame: Request, room: int, once: bool) -> _Plan:
        if once:
            return self._plan(frame, room)
        plan = self._plans.get(frame)
        if plan is None or plan.room != room:
            plan = self._plans[frame] = self._plan(frame, room)
        return plan

    def _send(self, plan: _Plan) -> bytes:
        for target, source in plan.copies:
            copy_bytes(target, source)
        return self._socket.exchange(plan.request)

    def _open(self, size: int) -> Lease:
        files: list[int] = []
        try:
            number = self._call(v1.LocalRequest(lease_bytes=size), files).lease
            lease = Lease(self, number, _map_sealed(files, size))
        except Error as error:
            if error.code == StatusCode.RESOURCE_EXHAUSTED:
                raise QuotaError(error.code, error.message) from None
            raise
        finally:
            for file in files:
                os.close(file)
        self._leases.append(lease)
        return lease

    def _call(self, request: v1.LocalRequest, files: list[int] | None = None) -> v1.LocalResponse:
        data = self._socket.exchange(request.SerializeToString(), files)
        response = v1.LocalResponse.FromString(data)
        check(response.outcome)
        return response

    def _verify(self, instance_id: str, socket_pass: bytes, server_user: int | None) -> None:
        user = self._socket.peer_user()
        if user not in (os.geteuid(), 0, server_user):
            raise Error(
                StatusCode.PERMISSION_DENIED,
                f"the local socket belongs to user {user}; if the server runs as that user, "
                "give it as server_user",
            )
        if socket_pass:
            check(v1.LocalResponse.FromString(self._socket.exchange(socket_pass)).outcome)
        result = self._call(v1.LocalRequest(frame=v1.Frame())).result
        if result.execution.instance_id != instance_id:
            raise Error(
                StatusCode.FAILED_PRECONDITION,
                "the local socket belongs to another server than the one at the client's address",
            )

    def _plan(self, frame: Request, room: int) -> _Plan:
        """With `room`, the output goes to the rest of the staging lease, which is at least that."""
        for lease in frame.leases:
            if lease not in self._leases:
                message = "a delivery's lease has ended, or is another client's; take a new one"
                raise Error(StatusCode.FAILED_PRECONDITION, message)
        found = list(map(self._find, frame.attachments))
        needed = room
        for array, region in zip(frame.attachments, found):
            if region is None:
                needed += _aligned(array.size)

        regions, copies, offset, output = [], [], 0, None
        for array, region in zip(frame.attachments, found):
            if region is None:
                staging = self._reserve(needed, essential=not room)
                region = (staging.id, offset, array.size)
                copies.append((staging.memory[offset : offset + array.size], array))
                offset += _aligned(array.size)
            regions.append(region)
        if room:
            staging = self._reserve(needed, essential=False)
            output = (staging.id, offset, staging.size - offset)
        request = _wire.field(v1.LocalRequest.FRAME_FIELD_NUMBER, [frame.shared(regions, output)])
        return _Plan(copies, b"".join(request), room)

    def _find(self, array: NDArray[np.uint8]) -> Region | None:
        for lease in self._leases:
            if lease is not self._staging and np.may_share_memory(array, lease.memory):
                return lease.id, array.ctypes.data - lease.address, array.size
        return None

    def _reserve(self, size: int, *, essential: bool) -> Lease:
        """Only for an essential one is the staging lease given up before the next is granted."""
        if self._staging and self._staging.size >= size:
            return self._staging
        # With room to spare, as a sensor's scans vary in size.
        size = max(size + size // 4, _LEAST_STAGING)
        lease = self.lease(size) if essential else self._open(size)
        self._set_staging(lease)
        return lease

    def _set_staging(self, lease: Lease | None) -> None:
        if self._staging:
            self._staging.close()
        self._staging = lease


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def _with_outputs(reply: bytes, staging: Lease) -> Answer | None:
    """With copies of its one operation's outputs, which lie in `staging` if they fitted."""
    result, attachments = _parse(reply)
    only = result.results[0]
    if code := only.outcome.code:
        return None if code == _DID_NOT_FIT else (result, attachments)
    # A filter's one buffer is not worth the time to look for it.
    is_filter = only.HasField("filter")
    for buffer in (only.filter.cloud.buffer,) if is_filter else _wire.buffers_in(only):
        region = buffer.shared
        data, start = np.empty(region.size, np.uint8), region.offset
        copy_bytes(data, staging.memory[start : start + data.size])
        buffer.attachment = len(attachments)
        attachments.append(data)
    return result, attachments


def _parse(reply: bytes) -> Answer:
    response, attachments = _wire.parse(v1.LocalResponse, reply)
    check(response.outcome)
    return response.result, attachments


def _map_sealed(files: list[int], size: int) -> NDArray[np.uint8]:
    import fcntl  # Not on Windows, where the rest of the package works.

    # If the file could shrink, touching the mapping could kill this process.
    if not files or not fcntl.fcntl(files[0], fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK:
        raise Error(StatusCode.INTERNAL, "the server sent no sealed memory")
    return np.frombuffer(mmap.mmap(files[0], size, mmap.MAP_SHARED | mmap.MAP_POPULATE), np.uint8)
