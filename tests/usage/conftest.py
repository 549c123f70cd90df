"""These tests do what a new user does, with the programs in $POINTSERVE_BIN or else build/bin."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pointserve import LocalServer
from sample_files import make_sample_files

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("POINTSERVE_BIN", ROOT / "build/bin")).resolve()


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The files that the examples name, and a server with their models and maps."""
    if not all((PROGRAMS / name).exists() for name in ("pointserve", "pointserve-server")):
        pytest.skip(f"skipped: the programs are not in {PROGRAMS}; ./run build makes them")
    folder = tmp_path_factory.mktemp("samples")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{PROGRAMS}:{Path(sys.executable).parent}", prepend=":")
        make_sample_files(folder)
        served = ["--models", f"{folder}/models", "--maps", f"{folder}/maps"]
        with LocalServer("--lanes", "2", *served) as server:
            patch.setenv("POINTSERVE_SERVER", server.address)
            yield folder


@pytest.fixture
def folder(samples, tmp_path, monkeypatch):
    """The current folder, with a copy of the samples."""
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("models"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def pointserve(folder):
    """Runs the command line, checks its exit status, and returns all that it printed."""

    def run(words, status=0):
        command = ["pointserve", *(shlex.split(words) if isinstance(words, str) else words)]
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run
