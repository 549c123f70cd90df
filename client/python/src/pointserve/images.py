"""Camera images and depth images."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Image:
    """Height x width x 3 uint8 pixels. A grey image needs no wrapping: pass its array."""

    pixels: NDArray[Any]
    encoding: Literal["rgb8", "bgr8"]


@dataclass(frozen=True, eq=False)
class DepthImage:
    """Height x width depths from a pinhole camera. It goes wherever a cloud does.

    `scale` is a pixel's value at a depth of 1: by default 1000 for uint16, and 1 for floats.
    """

    pixels: NDArray[Any]
    fx: float
    fy: float
    cx: float
    cy: float
    _: KW_ONLY
    scale: float | None = None
    stamp_ns: int | None = None


ImageLike: TypeAlias = Image | NDArray[Any]
