"""What `odometry` makes of files that are not as a driver wrote them."""

import json

import numpy as np
from numpy.testing import assert_allclose


def test_times_in_text_are_declared_or_else_named(pointserve, folder):
    pointserve("simulate --drive 3 -o street")
    scans = sorted(f"street/{each.name}" for each in (folder / "street").glob("*.pcd"))
    pointserve(["convert", *scans, "text/", "--format", "csv"])
    for table in (folder / "text").iterdir():
        table.write_text(table.read_text().replace(",time", ",scan_time", 1))

    assert '"scan_time" holds the points\' times' in pointserve("odometry text -o skewed.txt")
    declared = "--time-field scan_time --time-unit seconds --time-base stamp"
    report = json.loads(pointserve(f"--json odometry text -o poses.txt {declared}"))
    assert report["deskewed"] == len(scans)
    assert_allclose(np.loadtxt("poses.txt"), np.loadtxt("street/poses.txt"), atol=0.05)


def test_a_shells_order_of_numbered_files_is_questioned(pointserve, folder):
    for number in (2, 10):
        (folder / f"scan_{number}.pcd").symlink_to("a.pcd")
    assert "warning" not in pointserve("odometry scan_2.pcd scan_10.pcd -o poses.txt")
    assert "before scan_2.pcd" in pointserve("odometry scan_10.pcd scan_2.pcd -o poses.txt")
