"""The tests run the real programs, from $POINTSERVE_BIN or else build/bin."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pointserve

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = Path(os.environ.get("POINTSERVE_BIN", ROOT / "build/bin"))
DATA = Path(os.environ.get("POINTSERVE_TEST_DATA", ROOT.parent / "shared/data"))

os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def cli():
    """Runs the C++ command line, and returns what it printed."""
    if not all((PROGRAMS / name).exists() for name in ("pointserve", "pointserve-server")):
        pytest.skip(f"skipped: the programs are not in {PROGRAMS}; ./run build makes them")
    return lambda *words: subprocess.check_output(["pointserve", *map(str, words)], text=True)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"skipped: no sample data in {DATA}")
    return DATA


@pytest.fixture(scope="session")
def models(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    cli("model", "new", "second-kitti", folder / "second", "--random-weights")
    return folder


@pytest.fixture(scope="session")
def server(models):
    with pointserve.LocalServer("--lanes", "2", "--models", str(models)) as server:
        yield server


@pytest.fixture(params=[False, True], ids=["grpc", "shared memory"])
def client(request, server):
    with pointserve.Client(server.address, shared_memory=request.param) as client:
        yield client


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def room(rng):
    """N x 4 points on the walls, floor and ceiling of a room that lies ahead of the sensor."""
    points = rng.uniform(-1, 1, (12_000, 4))
    points[np.arange(len(points)), rng.integers(3, size=len(points))] = rng.choice([-1, 1], 12_000)
    return (points * [5, 4, 1.5, 1] + [3, 0.3, -0.6, 0]).astype(np.float32)
