"""A small file for each name that an example reads. A new example uses these, or adds its own."""

import shutil
import subprocess
from pathlib import Path

import laspy
import numpy as np
from PIL import Image
from pointserve import Cloud
from pointserve.recordings import BagWriter, Scan

SCANS = "scan source target a b left right now before map poles maps/depot scans/0 scans/1"
KITTI_SCANS = "scan 000000 000001 velodyne/000000 velodyne/000001"
MATRICES = (
    "motion left right T_base_left T_base_right T_base_lidar T_start_end T_map_scan T_map_first "
    "T_now_before"
)
MODELS = {
    "second": "second-kitti",
    "centerpoint": "centerpoint-nuscenes",
    "voxelnext": "voxelnext-nuscenes",
}


def make_sample_files(folder: Path) -> None:
    def pointserve(words: str) -> None:
        subprocess.run(["pointserve", *words.split()], cwd=folder, check=True)

    for name in ("maps", "scans", "velodyne", "depth"):
        (folder / name).mkdir()
    for name, preset in MODELS.items():
        pointserve(f"model new {preset} models/{name} --random-weights")
    for name in MATRICES.split():
        np.savetxt(folder / f"{name}.txt", np.eye(4))

    pointserve("simulate -o scan.pcd --scene room --beams 16 --columns 128 --encoding ascii")
    for name in SCANS.split()[1:]:
        shutil.copy(folder / "scan.pcd", folder / f"{name}.pcd")
    text = (folder / "scan.pcd").read_text().partition("DATA ascii\n")[2]
    scan = np.loadtxt(text.splitlines(), np.float32, usecols=range(4))
    for name in KITTI_SCANS.split():
        scan.tofile(folder / f"{name}.bin")
    np.save(folder / "c.npy", np.array([[0, 8, 8, 8], [0, 8, 8, 9]], np.int32))
    np.save(folder / "f.npy", np.ones((2, 4), np.float32))

    with BagWriter(folder / "drive.bag", "/points") as bag:
        for index in range(2):
            bag.write(Scan(10**9 + index * 10**8, Cloud(scan)))
    survey = laspy.create()
    survey.x, survey.y, survey.z = scan.T[:3]
    survey.write(folder / "survey.laz")
    survey.write(folder / "survey.las")
    make_images(folder)


def make_images(folder: Path) -> None:
    blocks = np.random.default_rng(0).integers(256, size=(40, 60), dtype=np.uint8)
    grey = blocks.repeat(6, axis=0).repeat(6, axis=1)
    for name, pixels in {"frame": grey, "left": grey[:, 24:], "right": grey[:, :-24]}.items():
        Image.fromarray(pixels).save(folder / f"{name}.png")

    # The inside of a box's corner, which fixes every motion.
    down, across = (np.indices((480, 640)) - [[[240]], [[320]]]) / 585
    millimetres = 2000 / (1 + np.maximum(1.5 * down, np.abs(across) - 0.5 * down))
    for index in range(2):
        Image.fromarray(millimetres.astype(np.uint16)).save(folder / f"depth/{index}.png")
