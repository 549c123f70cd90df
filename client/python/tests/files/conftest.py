import subprocess

import numpy as np
import pytest


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs the command line in an empty folder, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: subprocess.run(
        ["pointserve", *map(str, words)], capture_output=True, text=True, check=False
    )


@pytest.fixture
def convert(run):
    def convert(*words):
        result = run("convert", *words)
        assert result.returncode == 0, result.stderr
        return result.stderr

    return convert


@pytest.fixture
def points(rng):
    """A structured cloud with a field of each common kind."""
    floats = ("x", "y", "z", "intensity", "normal_x", "normal_y", "normal_z")
    dtype = [*((name, "f4") for name in floats), ("rgb", "u4"), ("ring", "u2"), ("stamp", "f8")]
    points = np.zeros(500, dtype)
    for name in floats:
        points[name] = rng.normal(0, 30, len(points))
    points["rgb"] = rng.integers(1 << 24, size=len(points))
    points["ring"] = rng.integers(128, size=len(points))
    points["stamp"] = 1.7e9 + rng.random(len(points))
    return points
