"""Masks, as painting programs save them."""

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize("mode", ["L", "1", "P", "LA", "RGB", "RGBA"])
def test_a_mask_hides_what_is_black(pointserve, mode):
    dots = np.zeros((40, 60), np.uint8)
    dots[20, [10, 50]] = 200
    Image.fromarray(dots).save("dots.png")
    mask = np.zeros_like(dots)
    mask[:, 30:] = 255
    Image.fromarray(mask).convert(mode).save("mask.png")
    pointserve("features dots.png --detector fast --mask mask.png -o corners.csv")
    assert np.loadtxt("corners.csv", delimiter=",", skiprows=1, ndmin=2)[:, :2].tolist() == [
        [50, 20]
    ]
