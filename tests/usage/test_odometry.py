"""What `odometry` makes of files that are not as a driver wrote them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pointserve import Cloud
from pointserve.recordings import write_pcd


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


@pytest.mark.parametrize("ending", ["pcd", "ply"])
def test_a_deskewed_file_is_not_deskewed_again(pointserve, folder, ending):
    pointserve("simulate --drive 3 -o street")
    scans = sorted(f"street/{each.name}" for each in (folder / "street").glob("*.pcd"))
    np.savetxt("still.txt", np.eye(4))
    deskew = ["deskew", "--motion", "still.txt"]
    pointserve(["filter", *scans, "-o", "straight/", "--format", ending, *deskew])

    for declared in ("", "--time-field time --time-unit seconds --time-base stamp"):
        report = json.loads(pointserve(f"--json odometry straight -o poses.txt {declared}"))
        assert report["deskewed"] == 0
    first = str(min((folder / "straight").iterdir()))
    assert "deskewed already" in pointserve(["filter", first, "-o", "2.pcd", *deskew], status=1)
    assert "--no-deskew" in pointserve(["convert", first, "straight.csv"])
    assert "--no-deskew" not in pointserve(["convert", first, "bare.csv", "--fields", "x,y,z"])


def test_pythons_deskew_mark_is_read_and_holds_only_with_its_field(pointserve, folder):
    time = {"field": "At", "unit": "milliseconds", "base": "stamp", "deskewed": True}
    write_pcd("marked.pcd", Cloud([[1.0, 2, 3, 40]], ["x", "y", "z", "at"], time=time))
    assert json.loads(pointserve("--json info marked.pcd"))["deskewed"]
    pointserve("convert marked.pcd marked.csv")
    assert np.loadtxt("marked.csv", delimiter=",", skiprows=1).tolist() == [1, 2, 3, 40]

    (folder / "stale.pcd").write_bytes(
        (folder / "marked.pcd").read_bytes().replace(b"z at", b"z other")
    )
    assert not json.loads(pointserve("--json info stale.pcd"))["deskewed"]
    pointserve("filter stale.pcd -o out.pcd range --min 1")


def test_a_frame_too_empty_to_start_from_is_listed(pointserve, folder):
    write_pcd("few.pcd", Cloud([[1.0, 2, 3]]))
    report = json.loads(pointserve("--json odometry few.pcd a.pcd -o poses.txt"))
    assert report["failed"] == [{"frame": 0, "file": "few.pcd", "state": "too_few_points"}]


def test_a_folder_stands_for_its_scans_alone(pointserve, folder):
    pointserve("simulate --drive 3 -o street")
    scans = sorted((folder / "street").glob("*.pcd"))
    pointserve(["convert", *map(str, scans), "text/", "--format", "txt"])
    for number in range(5 * len(scans)):
        np.savetxt(f"street/{number}.pose.txt", np.eye(4))
    for name in ("street", "text"):
        (folder / name / "map.pcd").symlink_to(scans[0])
        for number in range(2 * len(scans)):
            (folder / name / f"{number}.json").touch()
        report = pointserve(f"--json odometry {name} -o poses.txt")
        assert ("map.pcd: passed over" in report) == (name == "street")
        assert len(np.loadtxt("poses.txt")) == len(scans)


def test_a_shells_order_of_numbered_files_is_questioned(pointserve, folder):
    for number in (2, 10):
        (folder / f"scan_{number}.pcd").symlink_to("a.pcd")
    assert "warning" not in pointserve("odometry scan_2.pcd scan_10.pcd -o poses.txt")
    assert "before scan_2.pcd" in pointserve("odometry scan_10.pcd scan_2.pcd -o poses.txt")
