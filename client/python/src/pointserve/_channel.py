"""gRPC calls that take and give bytes, so that their serialisation is ours."""

import itertools
import os
import random
import secrets
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import grpc
import numpy as np
from google.protobuf.message import Message
from grpc import StatusCode

from . import _wire, v1
from ._link import SERVICE, Access, Link, may_be_several
from ._repeat import is_safe_to_repeat, keeps_to_one_replica
from .errors import Error

_FIRST_PAUSE = 0.005
_LONGEST_PAUSE = 0.5
_RAN_AT_FAILURE = "while this request ran, "
_client_numbers = itertools.count(1)


def _keep_freed_memory() -> None:
    """Stops each call from page-faulting through fresh memory, which takes longer than the call.

    glibc keeps up to twice the largest block that it has seen freed, if that is under 32 MiB. A
    request and gRPC's copy of it are just over twice, so show it a large one, which is not touched.
    """
    np.empty(30 << 20, np.uint8)


class Channel:
    """With several replicas, calls that involve state go to one, and the rest to each in turn."""

    def __init__(self, address: str, timeout: float, access: Access, retry_for: float) -> None:
        _keep_freed_memory()
        self._address = address
        self._timeout = timeout
        self._access = access
        self._retry_for = retry_for
        # The random part tells apart containers, whose processes have the same numbers.
        number = next(_client_numbers)
        self._name = f"client {number} of process {os.getpid()} ({secrets.token_hex(4)})"
        self._several = may_be_several(address)
        self._closed = False
        # Whether the last call found a server. If not, the next does not wait for one.
        self._found = False
        self._lock = threading.Lock()
        self._links: dict[bool, Link] = {}
        self._link(round_robin=False)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for link in self._links.values():
                link.channel.close()

    def call(self, method: str, request: bytes) -> bytes:
        return self._call(method, request)[0]

    def status(self) -> tuple[v1.StatusResponse, bytes]:
        """With the pass for the local socket, if the server checks its clients."""
        reply, call = self._call("Status", b"")
        passes = [value for key, value in call.trailing_metadata() if key == "pointserve-pass-bin"]
        return v1.StatusResponse.FromString(reply), b"".join(passes)

    def _call(self, method: str, request: bytes) -> tuple[bytes, Any]:
        spreads = self._several and not keeps_to_one_replica(_parse(method, request))
        deadline = last_start = time.monotonic() + self._timeout
        round_robin, pause = spreads, _FIRST_PAUSE
        may_renew = bool(self._access.token_file)
        while True:
            link = self._link(round_robin=round_robin)
            try:
                send = link.methods[method].with_call
                answer = send(request, deadline - time.monotonic(), link.metadata)
                self._found = True
                return answer
            except grpc.RpcError as failure:
                error = self._translate(failure, link)
            if error.code == StatusCode.UNAUTHENTICATED and may_renew:
                # A refused call has done nothing, and the file may hold a newer token by now.
                may_renew = False
                continue
            if not is_worth_repeating(error):
                self._found = True
                raise error

            last_start = min(last_start, time.monotonic() + self._retry_for)
            nobody_there = not self._found and not round_robin and link.stale
            if nobody_there or not is_safe_to_repeat(_parse(method, request)):
                raise error
            if time.monotonic() + pause >= last_start:
                self._found = False
                raise error
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, _LONGEST_PAUSE)
            # The one replica takes every other retry, as its link also reaches one that drains, or
            # that refuses the credentials of health checks and can say so.
            round_robin = spreads and not round_robin

    def stream(self, requests: Iterable[bytes], window: int) -> Generator[bytes, None, None]:
        """Takes a request only while fewer than `window` replies are unread."""
        room = threading.Semaphore(window)
        ended = threading.Event()
        failures: list[BaseException] = []

        def feed() -> Iterator[bytes]:
            # gRPC runs this on a thread of its own, and would only log an exception.
            try:
                room.acquire()
                for request in requests:
                    yield request
                    room.acquire()
                    if ended.is_set():
                        return
            except (Exception, SystemExit) as error:  # noqa: BLE001
                failures.append(error)

        method: grpc.StreamStreamMultiCallable[bytes, bytes]
        link = self._link(round_robin=False)
        method = link.channel.stream_stream(f"/{SERVICE.full_name}/Stream")
        call = method(feed(), metadata=link.metadata)
        try:
            for reply in call:
                room.release()
                yield reply
        except grpc.RpcError as error:
            raise self._translate(error, link) from None
        finally:
            ended.set()
            room.release()
            call.cancel()
        if failures:
            raise failures[0]

    def _link(self, *, round_robin: bool) -> Link:
        with self._lock:
            if self._closed:
                raise Error(StatusCode.CANCELLED, "the client is closed")
            link = self._links.get(round_robin)
            if link is None or link.stale:
                link = Link(self._address, self._access, self._name, round_robin=round_robin)
                self._links[round_robin] = link
            return link

    def _translate(self, error: grpc.RpcError, link: Link) -> Error:
        code, message = error.code(), error.details() or ""
        if code == StatusCode.UNAUTHENTICATED or _found_no_server(code, message):
            link.stale = True
        if _server_left(code, message) and not self._closed and _RAN_AT_FAILURE not in message:
            question = "running, and without TLS"
            if self._access.uses_tls:
                question = "running with TLS, and does each end trust the other's certificate"
            hint = f"the server at {self._address} is unavailable; is pointserve-server {question}?"
            return Error(StatusCode.UNAVAILABLE, f"{hint} ({message})")
        if code == StatusCode.UNIMPLEMENTED and not message:
            message = f"the server at {self._address} is older than this call; upgrade it"
        return Error(code, message)


def _parse(method: str, request: bytes) -> Message:
    kind: type[Message] = getattr(v1, SERVICE.methods_by_name[method].input_type.name)
    return _wire.parse(kind, request)[0]


def is_worth_repeating(error: Error) -> bool:
    """Not if the request may have stopped its server, as it would then stop the next one too."""
    return error.code == StatusCode.UNAVAILABLE and _RAN_AT_FAILURE not in error.message


def _server_left(code: StatusCode, message: str) -> bool:
    """A server that goes away mid-call has many codes, by the moment and by the proxy between."""
    lost = code in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED, StatusCode.UNKNOWN)
    return lost or (code == StatusCode.INTERNAL and "RST_STREAM" in message)


def _found_no_server(code: StatusCode, message: str) -> bool:
    """grpcio tells a channel's state only to a thread that watches it."""
    words = ("failed to connect", "all backends failing", "resolution failed", "errors resolving")
    return code == StatusCode.UNAVAILABLE and any(each in message for each in words)
