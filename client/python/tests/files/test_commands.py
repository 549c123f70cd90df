"""`convert`, and `filter` into a folder."""

import json
import os
import pty
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

ABOVE_GROUND = ("pass-through", "--field", "z", "--min", "0")
PCD = "FIELDS x y z\nVIEWPOINT 1 2 3 0 1 0 0\nWIDTH 1\nHEIGHT 2\nDATA ascii\n1 2 3\n4 5 6\n"


@pytest.fixture
def scans(run, rng):
    scans = rng.normal(0, 9, (3, 50, 4)).astype("f4")
    for index, scan in enumerate(scans):
        scan.tofile(f"{index}.bin")
    return scans


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(run, cause, *words):
    before = files()
    result = run(*words)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr
    assert files() == before


def test_each_input_is_filtered_into_the_folder(run, scans, server):
    words = ("--server", server.address, "--json", "filter", "0.bin", "1.bin", "2.bin")
    report = json.loads(run(*words, "-o", "out/", "--format", "npy", *ABOVE_GROUND).stdout)
    assert (report["files"], report["points"]) == (3, np.sum(scans[..., 2] >= 0))
    for index, scan in enumerate(scans):
        assert_array_equal(np.load(f"out/{index}.npy"), scan[scan[:, 2] >= 0])

    merged = json.loads(run(*words, "-o", "all.npy", *ABOVE_GROUND).stdout)
    assert merged["points"] == len(np.load("all.npy")) == report["points"]


def test_a_damaged_file_does_not_stop_the_others(run, scans, server):
    Path("1.bin").write_bytes(b"cut")
    result = run(
        "--server", server.address, "filter", "0.bin", "1.bin", "2.bin", "-o", "out", *ABOVE_GROUND
    )
    assert result.returncode == 1
    assert "1.bin: 3 bytes" in result.stderr
    assert "2 of 3 files were written" in result.stderr
    assert sorted(os.listdir("out")) == ["0.pcd", "2.pcd"]


@pytest.mark.parametrize("command", ["convert", "filter"])
def test_a_folder_of_outputs_replaces_no_input_and_no_other_output(run, scans, command):
    Path("0.pcd").write_text(PCD)
    Path("link").symlink_to(".")
    assert_refused(run, "would both become out/0.pcd", command, "0.bin", "0.pcd", "-o", "out/")
    assert_refused(run, "is an input", command, "1.bin", "0.pcd", "-o", "link")
    assert_refused(run, "no file 3.bin", command, "0.bin", "3.bin", "-o", "out/")
    assert_refused(run, "must end in", command, "0.bin", "-o", "out/", "--format", "las")


def test_every_file_that_failed_is_named(run):
    names = [f"{index}.csv" for index in range(6)]
    for name in names:
        Path(name).touch()
    lines = run("convert", *names, "out/").stderr.splitlines()
    assert [line.split(": ")[1] for line in lines] == names


def test_text_replaces_no_cloud_or_picture(run, scans):
    for words in (
        ("odometry", "-o", "0.bin", "1.bin", "2.bin"),
        ("search", "0.bin", "1.bin", "--neighbors", "1", "-o", "2.bin"),
        ("features", "a.png", "-o", "a.png"),
        ("match", "a.png", "b.png", "-o", "c.PNG"),
    ):
        assert_refused(run, "output is text", "--local", *words)


def test_a_folder_of_scans_may_mix_the_case_of_their_endings(run, room, server):
    Path("scans").mkdir()
    for name in ("0.bin", "1.BIN", "2.bin"):
        room.tofile(f"scans/{name}")
    run("--server", server.address, "odometry", "scans", "-o", "poses.txt")
    assert np.loadtxt("poses.txt").shape == (3, 12)


def test_cloudcompare_colours_get_their_usual_names(convert):
    Path("in.txt").write_text("//X Y Z R G B\n1 2 3 10 20 30\n")
    convert("in.txt", "out.ply")
    assert b"uchar red\nproperty uchar green\nproperty uchar blue\n" in Path("out.ply").read_bytes()
    convert("in.txt", "out.pcd")
    assert Path("out.pcd").read_bytes().endswith(bytes([30, 20, 10, 0]))


def test_a_terminal_gets_a_progress_bar(scans):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as errors:
        subprocess.run(
            ["pointserve", "convert", "0.bin", "1.bin", "out/"], stderr=errors, check=True
        )
        text = b""
        while b"1 of 2 files" not in text and select.select([shown], [], [], 60)[0]:
            text += shown.read(4096)
    assert b"[###############               ] 1 of 2 files" in text


def test_what_the_output_cannot_hold_is_named(run, convert):
    Path("in.pcd").write_text(PCD)
    assert convert("in.pcd", "out.pcd") == ""
    assert b"VIEWPOINT 1 2 3 0 1 0 0\n" in Path("out.pcd").read_bytes()
    warnings = convert("in.pcd", "out.csv")
    assert "grid of 1x2" in warnings
    assert "VIEWPOINT is left out" in warnings

    Path("named.csv").write_text("x,y,z,name,ring\n1,2,3,oak,4\n")
    assert 'left out: the text of "name"' in convert("named.csv", "out.ply")
    assert_refused(run, "would lose", "convert", "named.csv", "named.csv")
    assert_refused(run, "would lose", "filter", "named.csv", "-o", "named.csv", *ABOVE_GROUND)
    assert_refused(run, "ring would be lost", "convert", "out.ply", "out.bin")
    assert_refused(
        run, "no such encoding", "convert", "in.pcd", "a.ply", "--encoding", "compressed"
    )
    assert_refused(run, "the output is a folder", "convert", "in.pcd", "out.ply", "out.csv")


def test_rows_that_a_ply_header_does_not_count_are_named(convert):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    whole = f"ply\nformat ascii 1.0\nelement vertex 1\n{axes}end_header\n1 2 3\n\n"
    Path("in.ply").write_text(whole)
    assert convert("in.ply", "out.pcd") == ""
    Path("in.ply").write_text(whole + "4 5 6\n")
    assert "left out: the rows after the header's 1" in convert("in.ply", "out.pcd")


def test_the_viewpoint_stays_unless_the_points_move(run, server):
    Path("in.pcd").write_text(PCD)
    Path("T.txt").write_text("1 0 0 5  0 1 0 0  0 0 1 0")
    words = ("--server", server.address, "filter", "in.pcd", "-o", "out.pcd")
    assert run(*words, *ABOVE_GROUND).stderr == ""
    assert b"VIEWPOINT 1 2 3 0 1 0 0\n" in Path("out.pcd").read_bytes()
    assert "left out: the VIEWPOINT" in run(*words, "transform", "--matrix", "T.txt").stderr


def test_columns_reach_every_command(run, scans, server):
    assert json.loads(run("info", "0.bin", "--columns", "5", "--json").stdout)["points"] == 40
    words = ("--server", server.address, "filter", "0.bin", "--columns", "_,y,x,z")
    run(*words, "-o", "out.npy", *ABOVE_GROUND)
    assert_array_equal(np.load("out.npy")["x"], scans[0][scans[0][:, 3] >= 0, 2])


def test_utm_text_passes_through_a_filter_to_the_millimetre(run, server, rng):
    points = np.round(rng.random((99, 3)) * 500 + np.array([665171, 5648298, 228]), 3)
    np.savetxt("in.xyz", points, "%.3f")
    run("--server", server.address, "filter", "in.xyz", "-o", "out.csv", *ABOVE_GROUND)
    found = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(found, points, rtol=0, atol=1e-4)
