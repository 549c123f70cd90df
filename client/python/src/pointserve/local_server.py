"""A private server, for scripts and tests."""

import json
import os
import shutil
import subprocess
import tempfile
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from grpc import StatusCode

from ._closing import Closing
from .errors import Error

_SECONDS_TO_EXIT = 20
_ENDS_WITH_US = ["setpriv", "--pdeathsig", "TERM"]


class LocalServer(Closing):
    """Runs pointserve-server on a temporary Unix socket until it is closed or Python ends.

    Args:
        arguments: The server's flags, such as "--device", "cpu".
        listen: Another address, such as "127.0.0.1:0" for a free port.
        program: Its path, if it is not in PATH.
    """

    def __init__(
        self,
        *arguments: str,
        listen: str | None = None,
        program: str | os.PathLike[str] = "pointserve-server",
    ) -> None:
        path = shutil.which(program)
        if path is None:
            raise FileNotFoundError(f"cannot find {program}; add build/bin to PATH")
        folder = Path(tempfile.mkdtemp(prefix="pointserve-"))
        listen = listen or f"unix:{folder}/socket"
        command = [path, "--listen", listen, "--metrics", "off", *arguments]
        # The death signal comes when the thread that forked ends, so the child gets one of its own.
        self._parent = ThreadPoolExecutor(1)
        with (folder / "log").open("wb") as log:
            self._process = self._parent.submit(
                lambda: subprocess.Popen(
                    [*_ENDS_WITH_US, *command], stdout=subprocess.PIPE, stderr=log
                )
            ).result()
        self._stop = weakref.finalize(self, _stop, self._process, folder)
        assert self._process.stdout
        ready = self._process.stdout.readline()
        if not ready:
            reason = (folder / "log").read_text(errors="replace").strip()
            self.close()
            raise Error(StatusCode.UNAVAILABLE, f"the server did not start: {reason}")
        self.pid = self._process.pid
        self.address: str = json.loads(ready)["listen"][0]

    def close(self) -> None:
        self._stop()
        self._parent.shutdown()


def _stop(process: subprocess.Popen[bytes], folder: Path) -> None:
    with process:
        process.terminate()
        try:
            process.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            process.kill()
    shutil.rmtree(folder)
