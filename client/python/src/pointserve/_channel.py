"""gRPC calls that take and give bytes, so that their serialisation is ours."""

import itertools
import os
import threading
from collections.abc import Generator, Iterable, Iterator

import grpc
import numpy as np

from . import v1
from .errors import Error

SERVICE = v1.RunRequest.DESCRIPTOR.file.services_by_name["PointService"]

_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # Channels to one address would otherwise share a connection, and queue behind each other on it.
    ("grpc.use_local_subchannel_pool", 1),
    # The retry layer would keep each request until its reply.
    ("grpc.enable_retries", 0),
    # An http_proxy in the environment is meant for the web, not for a robot's own network.
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    # Keepalive sets TCP_USER_TIMEOUT, which ends a write on a dead link.
    ("grpc.keepalive_time_ms", 3_600_000),
    ("grpc.keepalive_timeout_ms", 10_000),
]
_client_numbers = itertools.count(1)


def _keep_freed_memory() -> None:
    """Stops each call from page-faulting through fresh memory, which takes longer than the call.

    glibc keeps up to twice the largest block that it has seen freed, if that is under 32 MiB. A
    request and gRPC's copy of it are just over twice, so show it a large one, which is not touched.
    """
    np.empty(30 << 20, np.uint8)


class Channel:
    def __init__(self, address: str, timeout: float) -> None:
        _keep_freed_memory()
        self._address = address
        self._timeout = timeout
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._closed = False
        name = f"client {next(_client_numbers)} of process {os.getpid()}"
        self._metadata = (("pointserve-client", name),)
        self._methods: dict[str, grpc.UnaryUnaryMultiCallable[bytes, bytes]] = {
            method.name: self._channel.unary_unary(f"/{SERVICE.full_name}/{method.name}")
            for method in SERVICE.methods
        }

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def call(self, method: str, request: bytes) -> bytes:
        if self._closed:
            raise Error(grpc.StatusCode.CANCELLED, "the client is closed")
        try:
            return self._methods[method](request, self._timeout, self._metadata)
        except grpc.RpcError as error:
            raise self._translate(error) from None

    def stream(self, requests: Iterable[bytes], window: int) -> Generator[bytes, None, None]:
        """Takes a request only while fewer than `window` replies are unread."""
        room = threading.Semaphore(window)
        ended = threading.Event()
        failures: list[Exception] = []

        def feed() -> Iterator[bytes]:
            # gRPC runs this on a thread of its own, and would only log an exception.
            try:
                room.acquire()
                for request in requests:
                    yield request
                    room.acquire()
                    if ended.is_set():
                        return
            except Exception as error:  # noqa: BLE001
                failures.append(error)

        method: grpc.StreamStreamMultiCallable[bytes, bytes]
        method = self._channel.stream_stream(f"/{SERVICE.full_name}/Stream")
        call = method(feed(), metadata=self._metadata)
        try:
            for reply in call:
                room.release()
                yield reply
        except grpc.RpcError as error:
            raise self._translate(error) from None
        finally:
            ended.set()
            room.release()
            call.cancel()
        if failures:
            raise failures[0]

    def _translate(self, error: grpc.RpcError) -> Error:
        code, message = error.code(), error.details() or ""
        if code == grpc.StatusCode.UNAVAILABLE:
            hint = f"the server at {self._address} is unavailable; is pointserve-server running?"
            message = f"{hint} ({message})"
        if code == grpc.StatusCode.UNIMPLEMENTED and not message:
            message = f"the server at {self._address} is older than this call; upgrade it"
        return Error(code, message)
