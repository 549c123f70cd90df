"""Each filter step's time and memory from a thousand to ten million points, in process."""

from collections.abc import Callable, Iterator

import numpy as np

from .inputs import Camera, save_cloud, side_by_side, simulated_scan
from .jobs import STEPS, step_of
from .peers import filter_bench
from .programs import Server, Setup, machine
from .report import Table, show

SIZES = (1_000, 100_000, 1_000_000, 10_000_000)


def scenes(setup: Setup) -> list[Callable[[int], np.ndarray]]:
    """Street scans side by side, and one view that is seen ever more finely."""
    street = simulated_scan(setup.folder / "street.pcd", 64, 1920).xyz.astype(np.float32)

    def view(size: int) -> np.ndarray:
        camera = Camera(round((size * 1.6) ** 0.5), round((size / 1.6) ** 0.5))
        return (camera.rays() * camera.depth(0)[..., None] / 100).reshape(-1, 3)

    return [lambda size: side_by_side(street, size, 60), view]


def measure(setup: Setup) -> Iterator[Table]:
    with Server(setup.device, "--lanes", 1) as server:
        runner = "cpu" if server.device == "cpu" else "cuda"
    names = [name for name in STEPS if name != "deskew" and setup.wants(f"growth: {name}")]
    steps = [step_of(name, STEPS[name]) for name in names]
    all_scenes = scenes(setup)
    reports = {
        size: [
            filter_bench(runner, save_cloud(setup.folder / "scene.npy", scene(size)), *steps)
            for scene in all_scenes
        ]
        for size in SIZES
    }
    header = ["Step", *map(show, SIZES), "Bytes a point"]
    table = Table("growth", machine(server.device), header)
    for i, name in enumerate(names):
        times = ["; ".join(show(scene[i]["ms"]) for scene in reports[size]) for size in SIZES]
        memory = max(scene[i]["scratch_bytes_per_point"] for scene in reports[1_000_000])
        table.rows.append([name, *times, round(memory)])
    yield table
