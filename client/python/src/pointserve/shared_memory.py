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
from ._local_socket import LocalSocket
from .errors import Error, check

if TYPE_CHECKING:
    from ._request import Request

_ALIGNMENT = 64
_LEAST_STAGING = 4 << 20
# A larger output goes through the socket, and so takes none of the client's quota of leases.
_MOST_STAGED_OUTPUT = 64 << 20
_DID_NOT_FIT = StatusCode.RESOURCE_EXHAUSTED.value[0]

#: A lease's id, an offset and a size.
Region: TypeAlias = tuple[int, int, int]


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
        self._largest_output = 0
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
        files: list[int] = []
        with self._lock:
            try:
                number = self._call(v1.LocalRequest(lease_bytes=size), files).lease
                lease = Lease(self, number, _map_sealed(files, size))
            finally:
                for file in files:
                    os.close(file)
            self._leases.append(lease)
            return lease

    def end(self, lease: Lease) -> None:
        with self._lock:
            if lease in self._leases:
                self._leases.remove(lease)
                self._plans.clear()
                with suppress(Error):  # It has then ended with the connection.
                    self._call(v1.LocalRequest(end_lease=lease.id))

    def run(self, frame: Request) -> tuple[v1.FrameResult, list[memoryview]]:
        with self._lock:
            plan = self._plans.get(frame)
            if plan is None:
                plan = self._plans[frame] = self._plan(frame)
            return self._send(plan)

    def filter(
        self, frame: Request, delivery: v1.Delivery
    ) -> tuple[v1.FrameResult, list[memoryview]]:
        """Runs a frame of one filter, and sets its `delivery` to bring the cloud as an attachment.

        The cloud comes through the staging lease if it fits, which spares the socket's copies.
        """
        with self._lock:
            room = max(self._largest_output, sum(map(len, frame.attachments)))
            if room <= _MOST_STAGED_OUTPUT:
                result, attachments = self._send(self._plan(frame, room, delivery))
                answer = result.results[0]
                code = answer.outcome.code
                if not code:
                    attachments.append(self._take(answer.filter.cloud.buffer, len(attachments)))
                if code != _DID_NOT_FIT:
                    return result, attachments
            delivery.CopyFrom(v1.Delivery(mode=v1.DELIVERY_MODE_INLINE))
            result, attachments = self._send(self._plan(frame))
            cloud = result.results[0].filter.cloud
            self._largest_output = cloud.width * cloud.point_step
            return result, attachments

    def _send(self, plan: _Plan) -> tuple[v1.FrameResult, list[memoryview]]:
        for target, source in plan.copies:
            target[:] = source
        response, attachments = _wire.parse(v1.LocalResponse, self._socket.exchange(plan.request))
        check(response.outcome)
        return response.result, attachments

    def _take(self, buffer: v1.Buffer, attachment: int) -> memoryview:
        """Copies an output from the staging lease, and makes its buffer that attachment."""
        assert self._staging
        region = buffer.shared
        start = region.offset
        data = self._staging.memory[start : start + region.size].copy()
        buffer.attachment = attachment
        return data.data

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

    def _plan(self, frame: Request, room: int = 0, delivery: v1.Delivery | None = None) -> _Plan:
        """Points `delivery` at the rest of the staging lease, which is at least `room` bytes."""
        for lease in frame.leases:
            if lease not in self._leases:
                message = "a delivery's lease has ended, or is another client's; take a new one"
                raise Error(StatusCode.FAILED_PRECONDITION, message)
        found = list(map(self._find, frame.attachments))
        for array, region in zip(frame.attachments, found):
            if region is None:
                room += array.size + _ALIGNMENT

        regions, copies, offset = [], [], 0
        for array, region in zip(frame.attachments, found):
            if region is None:
                staging = self._reserve(room)
                region = (staging.id, offset, array.size)
                copies.append((staging.memory[offset : offset + array.size], array))
                offset += array.size + -array.size % _ALIGNMENT
            regions.append(region)
        if delivery is not None:
            staging, rest = self._reserve(room), delivery.region
            delivery.mode = v1.DELIVERY_MODE_SHARED
            rest.lease, rest.offset, rest.size = staging.id, offset, staging.size - offset
        request = _wire.field(v1.LocalRequest.FRAME_FIELD_NUMBER, [frame.shared(regions)])
        return _Plan(copies, b"".join(request))

    def _find(self, array: NDArray[np.uint8]) -> Region | None:
        for lease in self._leases:
            if lease is not self._staging and np.may_share_memory(array, lease.memory):
                return lease.id, array.ctypes.data - lease.memory.ctypes.data, array.size
        return None

    def _reserve(self, size: int) -> Lease:
        if self._staging is not None and self._staging.size < size:
            self._staging.close()
            self._staging = None
        if self._staging is None:
            # With room to spare, as a sensor's scans vary in size.
            self._staging = self.lease(max(size + size // 4, _LEAST_STAGING))
        return self._staging


def _map_sealed(files: list[int], size: int) -> NDArray[np.uint8]:
    import fcntl  # Not on Windows, where the rest of the package works.

    # If the file could shrink, touching the mapping could kill this process.
    if not files or not fcntl.fcntl(files[0], fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK:
        raise Error(StatusCode.INTERNAL, "the server sent no sealed memory")
    return np.frombuffer(mmap.mmap(files[0], size, mmap.MAP_SHARED | mmap.MAP_POPULATE), np.uint8)
