"""The framing of local.proto."""

import socket
import struct
import time

from grpc import StatusCode

from .errors import Error

_LENGTH = struct.Struct("<I")
_CREDENTIALS = struct.Struct("iII")
# A reply within this many seconds is worth staying awake for.
_SPIN = 300e-6


class LocalSocket:
    def __init__(self, address: str, timeout: float) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        # The kernel's timeouts, as Python's would poll before every call. Zero would mean none.
        limit = struct.pack("ll", *divmod(max(round(timeout * 1e6), 1), 10**6))
        for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
            self._socket.setsockopt(socket.SOL_SOCKET, option, limit)
        self._socket.setblocking(True)
        try:
            self._socket.connect("\0" + address[1:] if address.startswith("@") else address)
        except OSError as error:
            self.close()
            message = f"shared memory needs a server on this machine: {error}"
            raise Error(StatusCode.UNAVAILABLE, message) from None

    @property
    def closed(self) -> bool:
        return self._socket.fileno() < 0

    def peer_user(self) -> int:
        peer = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        return int(_CREDENTIALS.unpack(peer)[1])

    def exchange(self, request: bytes, files: list[int] | None = None) -> bytes:
        """The response. A descriptor that comes with it is added to `files`, if that is given."""
        try:
            self._send(_LENGTH.pack(len(request)) + request)
            if files is None:
                start = self._spin_for(_LENGTH.size)
            else:
                start, received, _, _ = socket.recv_fds(self._socket, _LENGTH.size, 1)
                files += received
            (size,) = _LENGTH.unpack(start + self._receive(_LENGTH.size - len(start)))
            return self._receive(size)
        except BaseException as error:
            # Even after Ctrl-C: a late response would pass for that of the next request.
            self.close()
            if isinstance(error, BlockingIOError):
                raise Error(StatusCode.DEADLINE_EXCEEDED, "no reply within the timeout") from None
            if isinstance(error, OSError):
                message = "the shared-memory connection has ended, and its leases with it"
                raise Error(StatusCode.UNAVAILABLE, message) from error
            raise

    def close(self) -> None:
        self._socket.close()

    def _send(self, data: bytes) -> None:
        try:
            self._socket.sendall(data, socket.MSG_NOSIGNAL)
        except ConnectionError:
            pass  # A server that hangs up may have said why, which is still there to be read.

    def _spin_for(self, size: int) -> bytes:
        """Up to `size` bytes, if they come soon.

        Polling would be one more call, and each waits for the GIL while another thread is busy.
        """
        deadline = time.perf_counter() + _SPIN
        while True:
            try:
                return self._socket.recv(size, socket.MSG_DONTWAIT)
            except BlockingIOError:
                if time.perf_counter() > deadline:
                    return b""

    def _receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            part = self._socket.recv(size - len(data), socket.MSG_WAITALL)
            if not part:
                raise ConnectionResetError
            data += part
        return data
