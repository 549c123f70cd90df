"""Wrong paths and options get one plain line, and cost nothing."""

import pytest

FILTER = "filter scan.pcd -o out.pcd"


def files_in(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("info loop/a.pcd", 1, "cannot read loop/a.pcd: Too many levels"),
        ("convert loop/a.pcd out/", 1, "cannot use loop/a.pcd: Too many levels"),
        ("convert scan.pcd plain/", 1, "cannot make the folder plain/"),
        ("convert scan.pcd nowhere/a.ply", 1, "cannot write nowhere/a.ply"),
        ("convert scans out/", 1, "pointserve: scans is a folder"),
        ("infer second scan.pcd -o plain", 1, "cannot make the folder plain"),
        ("model new second-kitti net --weights scans", 1, "scans: Is a directory"),
        ("simulate -o scans --drive 90", 1, "scans already exists"),
        (f"{FILTER} --indices a.pcd", 1, "must end in .npy"),
        (f"{FILTER} --indices folder.npy", 1, "that is a folder"),
        ("search a.pcd points.csv --neighbors 1 -o points.csv", 1, "would replace the input"),
        ("odometry scans -o poses.txt --save-map scans/0.pcd", 1, "would replace the input"),
        ("odometry a.pcd b.pcd --guess points.csv -o ./points.csv", 1, "the file of --guess"),
        ("filter scan.pcd -o o.npy --indices o.npy", 1, "the file of --output"),
        ("filter -o scans/0.pcd scans/1.pcd", 1, "looks like one of the inputs"),
        ("register a.pcd b.pcd -o b.pcd", 1, "would replace the target"),
        ("search a.pcd b.pcd --neighbors 1 -o new/", 1, "that is a folder"),
        ("odometry -o a.xyz b.xyz c.xyz", 1, "name a .csv or .txt file"),
        ("odometry absent.pcd -o poses.txt --save-map nowhere/map.pcd", 1, "nowhere/map.pcd"),
        ("odometry a.pcd b.pcd -o poses.txt --leaf -1", 1, "a.pcd: --leaf is -1"),
        ("filter a.pcd -o out/ voxel-grid --leaf -1", 1, "a.pcd: voxel-grid: --leaf is -1"),
        ("filter scan.pcd -o ''", 2, "the name is empty"),
        ("filter scan.pcd -o -", 2, "name a file"),
        ("simulate -o out.pcd --noise nan", 2, "not a finite number"),
        ("bench --rate nan filter scan.pcd", 2, "not a finite number"),
        ("--local --device gpu status", 1, "(exit status 1): --device"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(pointserve, folder, words, status, message):
    (folder / "loop").symlink_to("loop")
    (folder / "plain").touch()
    (folder / "folder.npy").mkdir()
    (folder / "points.csv").write_text("1,2,3\n")
    before = files_in(folder)
    (line,) = pointserve(words, status).splitlines()
    assert message in line
    assert files_in(folder) == before


def test_the_advice_for_a_missing_server_is_given_once(pointserve, folder):
    (line,) = pointserve(
        f"--server unix:{folder}/nobody filter a.pcd b.pcd -o out/", 1
    ).splitlines()
    assert line.count("pointserve-server") == line.count("--local") == 1


def test_columns_apply_to_the_files_that_need_them(pointserve, folder):
    (folder / "bare.xyz").write_text("2 1 3\n")
    (folder / "named.pcd").write_text("FIELDS x y z\nPOINTS 1\nDATA ascii\n4 5 6\n")
    printed = pointserve("convert bare.xyz named.pcd out/ --format csv --columns y,x,z")
    assert "named.pcd: --columns is ignored" in printed and "bare.xyz" not in printed
    assert (folder / "out/bare.csv").read_text() == "y,x,z\n2,1,3\n"
    assert (folder / "out/named.csv").read_text() == "x,y,z\n4,5,6\n"


def test_a_whole_number_is_decimal_however_it_is_spelt(pointserve, folder):
    for number in ("10", "010", "1e1"):
        pointserve(f"search a.pcd b.pcd --neighbors {number} -o out.csv")
        assert (folder / "out.csv").read_text().count("\n0,") == 10


def test_a_missing_temporary_folder_is_named(pointserve, folder, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder / "absent"))
    assert "TMPDIR" in pointserve("--local status", 1)
