"""What these tests share. They run the real programs, from $POINTSERVE_BIN or build/bin."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
BUILD = ROOT / "build"
PROGRAMS = os.environ.get("POINTSERVE_BIN", BUILD / "bin")
PATIENCE = 120  # Seconds, for anything, on a loaded machine.
SMALL_SERVER = ["--device=cpu", "--lanes=2", "--local-socket=off"]


def tool(name):
    """The program's path. Skips the test if it is absent, except in CI, which installs them all."""
    path = shutil.which(name, path=f"{PROGRAMS}:{os.environ['PATH']}:/usr/sbin")
    if path is None and "POINTSERVE_REQUIRE_TOOLS" not in os.environ:
        pytest.skip(f"skipped: {name} is not installed")
    assert path, f"{name} is not installed"
    return path


def run(name, *arguments, **options):
    """Runs a program to its end, and returns what it printed."""
    command = [tool(str(name)), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def start(name, *arguments, **options):
    """Starts a program that ends with this process at the latest."""
    command = ["setpriv", "--pdeathsig", "KILL", tool(str(name)), *map(str, arguments)]
    return subprocess.Popen(command, text=True, **options)


@contextmanager
def running(name, *arguments, **options):
    with start(name, *arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(*flags, program="pointserve-server"):
    """Gives a server's process, and its line of addresses, once it is ready."""
    with running(program, *flags, stdout=subprocess.PIPE) as process:
        line = process.stdout.readline()
        assert line, "the server did not start"
        yield process, json.loads(line)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value
