"""Copies that several threads share."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointserve import Client, steps
from pointserve._copy import copy_bytes


@pytest.fixture(autouse=True)
def helpers_on_any_machine(monkeypatch):
    monkeypatch.setattr("pointserve._copy._HELPERS", 3)


def test_every_byte_is_copied_and_no_other_whoever_else_copies():
    def check(seed):
        random = np.random.default_rng(seed)
        size = seed if seed < 2 else random.integers(5 << 20, 14 << 20)
        source = np.frombuffer(random.bytes(size), np.uint8)
        target = np.full(size + 2, 7, np.uint8)
        copy_bytes(target[1:-1], source)
        return target.tobytes() == b"\7" + source.tobytes() + b"\7"

    with ThreadPoolExecutor(4) as callers:
        assert all(callers.map(check, range(16)))


def test_a_large_cloud_comes_back_whole_through_shared_memory(server):
    points = np.random.default_rng(0).normal(size=(600_001, 4)).astype(np.float32)
    with Client(server.address, shared_memory=True) as client:
        kept = client.filter(points, steps.pass_through("z", min=-1)).cloud
    assert_array_equal(np.asarray(kept), points[points[:, 2] >= -1])
