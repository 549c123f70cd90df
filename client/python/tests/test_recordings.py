"""python -m pointserve, on bags that rosbags wrote and files that laspy wrote."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import laspy
import mcap.writer
import numpy as np
import pytest
from numpy.lib.recfunctions import append_fields
from numpy.testing import assert_allclose, assert_array_equal
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from pointserve import Cloud, steps
from pointserve._cli.commands import main
from pointserve.recordings import Bag, BagWriter, Scan, bags, paced, read_las, write_pcd

TYPE = "sensor_msgs/msg/PointCloud2"
START = 1_700_000_000


def record(path, topics):
    """Writes N x 4 arrays at 10 Hz. A folder's name ends in its storage."""
    is_ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    serialise, types = store.serialize_ros1 if is_ros1 else store.serialize_cdr, store.types
    storage = rosbag2.StoragePlugin["MCAP" if path.name.endswith("mcap") else "SQLITE3"]
    names = ["x", "y", "z", "intensity"]
    fields = [types["sensor_msgs/msg/PointField"](n, 4 * i, 7, 1) for i, n in enumerate(names)]
    with (
        rosbag1.Writer(path)
        if is_ros1
        else rosbag2.Writer(path, version=8, storage_plugin=storage) as bag
    ):
        for topic, scans in topics.items():
            connection = bag.add_connection(topic, TYPE, typestore=store)
            for index, scan in enumerate(scans):
                stamp = types["builtin_interfaces/msg/Time"](START, index * 10**8)
                header = types["std_msgs/msg/Header"](*[index] * is_ros1, stamp, "lidar")
                data = scan.ravel().view(np.uint8)
                message = types[TYPE](
                    header, 1, len(scan), fields, False, 16, data.size, data, True
                )
                bag.write(connection, START * 10**9 + index * 10**8 + 5, serialise(message, TYPE))
    return path


def execute(database, statement):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(statement)


def rewrite_as_mcap(bag, path, other_schema=("ros2msg", b""), **options):
    """With MCAP's own writer, and a second topic."""
    with rosbag2.Reader(bag) as reader, path.open("wb") as file:
        writer = mcap.writer.Writer(file, **options)
        writer.start("ros2")
        points = writer.register_channel("/points", "cdr", writer.register_schema(TYPE, "", b""))
        writer.register_channel("/other", "cdr", writer.register_schema("a/srv/B", *other_schema))
        for _, time_ns, data in reader.messages():
            writer.add_message(points, time_ns, data, time_ns)
        writer.finish()


@pytest.fixture
def scans(room):
    return [room - np.float32([0.1 * index, 0, 0, 0]) for index in range(3)]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in the test's folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        try:
            actual = main(line.split())
        except SystemExit as error:
            actual = error.code
        out, err = capsys.readouterr()
        assert actual == status, err
        assert err.count("\n") == bool(status)
        return err if status else out

    return run


@pytest.fixture
def served(server, monkeypatch):
    monkeypatch.setenv("POINTSERVE_SERVER", server.address)


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("in.bag", "out.mcap"),
        ("in_mcap", "out.db3"),
        ("in_mcap/in_mcap.mcap", "out.bag"),
        ("in_db3", "out.bag"),
    ],
)
def test_filter_from_bag_to_bag(run, served, tmp_path, scans, source, output):
    record(tmp_path / source.split("/")[0], {"/points": scans, "/other": scans[:1]})
    run(f"filter {source} --topic /points -o {output} pass-through --field x --min -1.5")
    with AnyReader([tmp_path / output]) as bag:
        written = [(c.topic, t, bag.deserialize(data, TYPE)) for c, t, data in bag.messages()]
    for index, (scan, (topic, time_ns, message)) in enumerate(zip(scans, written, strict=True)):
        assert (topic, time_ns) == ("/points", START * 10**9 + index * 10**8 + 5)
        assert (message.header.frame_id, message.header.stamp.nanosec) == ("lidar", index * 10**8)
        assert [(f.name, f.offset, f.datatype) for f in message.fields][3] == ("intensity", 12, 7)
        assert_array_equal(message.data.view("f4").reshape(-1, 4), scan[scan[:, 0] >= -1.5])


def test_filter_into_a_folder_with_a_private_server(run, cli, tmp_path, scans):
    record(tmp_path / "in.bag", {"/points": scans})
    run(
        "filter in.bag -o out --rate 100 --local --server-flags=--lanes=1 pass-through --field z --min 0"
    )
    info = json.loads(cli("--json", "info", tmp_path / "out/000002.pcd"))
    assert info["points"] == (scans[2][:, 2] >= 0).sum()
    assert (tmp_path / "out/times.txt").read_text().split()[2] == f"{START}.200000000"


def test_infer(run, served, client, tmp_path, room):
    record(tmp_path / "in.bag", {"/points": [room[:300]]})
    run("infer second in.bag -o out pass-through --field z --min 0")
    expected = client.infer("second", room[:300][room[:300, 2] >= 0]).outputs[0].tensor
    assert_array_equal(np.load(tmp_path / "out/000000/out.features.npy"), expected.features)


def test_a_scan_as_one_sweep_has_no_time_lag(run, cli, tmp_path, room):
    cli("model", "new", "centerpoint-nuscenes", tmp_path / "models/cp", "--random-weights")
    lagless = Cloud(np.c_[room[:50], np.zeros(50, "f4")], ["x", "y", "z", "intensity", "time_lag"])
    for name, cloud, flag in [("a", Cloud(room[:50]), "--as-sweep"), ("b", lagless, "")]:
        with BagWriter(tmp_path / f"{name}.bag", "/points") as bag:
            bag.write(Scan(1, cloud))
        run(f"infer cp {name}.bag -o {name} --local --server-flags=--models=models {flag}")
    a, b = (np.load(tmp_path / name / "000000/out.features.npy") for name in "ab")
    assert a.any()
    assert_array_equal(a, b)


def test_odometry(run, served, tmp_path, scans):
    record(tmp_path / "in.bag", {"/points": scans})
    assert "2 tracking; 0 deskewed" in run(
        "odometry in.bag --leaf 0.25 -o poses.txt range --min 0.1"
    )
    assert_allclose(np.loadtxt(tmp_path / "poses.txt")[:, 3], [0, 0.1, 0.2], atol=0.02)


def timed(scan, field, times, **options):
    points = append_fields(Cloud(scan).points, field, times, usemask=False)
    return Cloud(points, **options)


def test_odometry_says_how_many_scans_it_deskewed(run, served, tmp_path, room):
    times = np.linspace(0, 0.1, len(room), dtype="f4")
    with BagWriter(tmp_path / "in.bag", "/points") as bag:
        for index in range(3):
            bag.write(Scan(START * 10**9 + index * 10**8, timed(room, "time", times)))
    assert "; 3 deskewed" in run("odometry in.bag -o poses.txt")
    assert "; 0 deskewed" in run("odometry in.bag -o poses.txt --no-deskew")


def test_declared_times_deskew_scans_whose_stamps_are_zero(run, served, tmp_path, room):
    cloud = timed(room, "offset", np.linspace(0, 100, len(room), dtype="f4"), stamp_ns=0)
    with BagWriter(tmp_path / "in.mcap", "/points") as bag:
        for time_ns in np.array([5, 6]) * 10**9:
            bag.write(Scan(time_ns, cloud))
    np.savetxt(tmp_path / "still.txt", np.eye(4))
    declared = "--time-field offset --time-unit milliseconds --time-base stamp"
    run(f"filter in.mcap -o out {declared} deskew --motion still.txt")
    assert_allclose(np.loadtxt(tmp_path / "out/times.txt"), [5.1, 6.1], atol=1e-6)
    assert "; 2 deskewed" in run(f"odometry in.mcap -o poses.txt {declared}")


@pytest.mark.parametrize(
    ("first", "last", "unit", "base", "of_stamp"),
    [
        (0.0, 0.125, "seconds", "stamp", lambda _: 0),
        (START + 0.0, START + 0.125, "seconds", "absolute", lambda ns: ns / 10**9),
        (START * 10**9, START * 10**9 + 125 * 10**6, "nanoseconds", "absolute", lambda ns: ns),
    ],
)
def test_a_deskewed_scans_points_are_written_with_its_stamp(
    client, tmp_path, room, first, last, unit, base, of_stamp
):
    time = {"field": "at", "unit": unit, "base": base}
    raw = timed(room[:2], "at", np.array([first, last]), stamp_ns=START * 10**9, time=time)
    deskew = steps.deskew(motion=np.eye(4))
    with BagWriter(tmp_path / "out.mcap", "/points") as bag:
        bag.write(Scan(0, raw))
        bag.write(Scan(1, client.filter(raw, deskew).cloud))
        bag.write(Scan(2, client.filter(raw, deskew, fields=["x", "y", "z"]).cloud))
    with Bag(tmp_path / "out.mcap") as bag:
        before, after, _ = (scan.cloud for scan in bag.scans())
    assert before["at"].tolist() == [first, last]
    assert after.stamp_ns - before.stamp_ns == pytest.approx(125e6, abs=1000)
    assert after["at"].tolist() == [of_stamp(after.stamp_ns)] * 2


def test_deskewed_scans_without_stamps_are_tracked(client, room):
    scan = timed(room, "time", np.linspace(0, 0.1, len(room), dtype="f4"))
    done = client.filter(scan, steps.deskew(motion=np.eye(4))).cloud
    assert done.stamp_ns is None
    with client.odometry() as tracker:
        assert [tracker.update(done).state for _ in range(2)] == ["started", "tracking"]


def test_a_deskewed_scan_is_not_deskewed_again(client, room):
    times = np.linspace(0, 0.1, len(room), dtype="f4")
    with client.odometry() as raw, client.odometry() as deskewed:
        for index in range(3):
            scan = timed(room, "time", times, stamp_ns=START * 10**9 + index * 10**8)
            done = client.filter(scan, steps.deskew(motion=np.eye(4))).cloud
            replies = raw.update(scan), deskewed.update(done)
    assert [each.was_deskewed for each in replies] == [True, False]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("filter in.bag -o old.mcap", 1, "choose a topic of in.bag: /a, /b"),
        ("filter in.bag --topic /a -o old.mcap voxel-grid --leaf 0", 1, "leaf"),
        ("filter in.bag --topic /a -o new voxel-grid --leaf 0", 1, "leaf"),
        ("filter in.bag --topic /a -o new --rate 0", 1, "rate"),
        ("filter in.bag -o new voxelgrid --leaf 1", 2, "did you mean voxel-grid?"),
        ("filter in.bag -o new voxel-grid --min-points 2", 2, "it needs --leaf"),
        ("filter in.bag -o new transform --matrix old.mcap", 2, "old.mcap"),
        ("convert in.bag in.bag --topic /a", 1, "would replace the input"),
        ("convert in.bag . --topic /a", 1, "not empty"),
        ("convert in.bag new.pcd --topic /a", 1, "one scan, not 3"),
        ("convert in.bag new.ply --topic /a", 1, "cannot write .ply"),
        ("convert in.bag old --topic /a", 1, "old is a file"),
        ("infer nonesuch in.bag --topic /a -o old", 1, "old is a file"),
        ("odometry in.bag --topic /a -o .", 1, "must be a file"),
        ("odometry in.bag --topic /a -o old.mcap", 1, "output is text"),
        ("odometry in.bag --topic /a -o old --max-gap 0.05", 1, f"to {START}.200000000; stamps"),
        ("info old.mcap", 1, "cannot read old.mcap"),
        ("info old.mcap", 1, "mcap recover"),
        ("info nonesuch.bag", 1, "nonesuch.bag"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(
    run, served, tmp_path, scans, line, status, message
):
    record(tmp_path / "in.bag", {"/a": scans, "/b": scans})
    (tmp_path / "old.mcap").write_text("old")
    (tmp_path / "old").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run(line, status)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_empty_scan_passes_and_a_bad_one_is_named(run, served, tmp_path, room):
    good, bad = Cloud(room, ["x", "y", "z", "ring"]), Cloud(room)
    with BagWriter(tmp_path / "in.bag", "/points") as bag:
        for index, cloud in enumerate([good, Cloud(room[:0]), good, bad]):
            bag.write(Scan(index, cloud))
    assert "scan 3: " in run("filter in.bag -o out pass-through --field ring --min 0", 1)
    assert "scan 3: " in run("odometry in.bag -o poses.txt pass-through --field ring --min 0", 1)


def test_the_working_directory_is_filled_and_not_replaced(run, tmp_path, scans):
    record(tmp_path / "in.bag", {"/points": scans[:1]})
    os.mkdir("empty")
    os.chdir("empty")
    run("convert ../in.bag .")
    assert sorted(os.listdir()) == ["000000.pcd", "times.txt"]


def test_a_database_is_written_in_a_folder_of_any_name(run, tmp_path, scans):
    record(tmp_path / "in.bag", {"/points": scans})
    run("convert in.bag a#b?%41/out.db3")
    assert {path.name for path in tmp_path.rglob("*")} == {"in.bag", "a#b?%41", "out.db3"}
    assert "3 scans" in run("info a#b?%41/out.db3")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft(served, tmp_path, scans, number):
    record(tmp_path / "in.bag", {"/points": scans})
    words = ["filter", "in.bag", "-o", "out", "--rate", "0.001"]
    command = ["env", "--default-signal", sys.executable, "-m", "pointserve", *words]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while process.poll() is None and not any(tmp_path.glob(".*/out/000000.pcd")):
            time.sleep(0.01)
        process.send_signal(number)
    assert (process.returncode, os.listdir(tmp_path)) == (130, ["in.bag"])


def test_no_file_of_a_ros2_bag_is_replaced(run, tmp_path, scans):
    (storage,) = record(tmp_path / "in", {"/points": scans}).glob("*.db3")
    assert "would replace the input" in run(f"convert in in/{storage.name}", 1)


@pytest.mark.parametrize("name", ["in.bag", "run#1", "what?", "100%25"])
def test_a_ros2_folder_may_have_any_name(run, tmp_path, scans, name):
    folder = record(tmp_path / "in", {"/points": scans}).rename(tmp_path / name)
    assert "3 scans" in run(f"convert {name} out")
    (folder / "in.db3").rename(folder / f"{name}.db3")
    assert "3 scans" in run(f"info {name}/{name}.db3")


def test_a_split_bag_is_read_whole_though_its_qos_changes(tmp_path, scans):
    folder = record(tmp_path / "in", {"/points": scans})
    shutil.copy(folder / "in.db3", folder / "next.db3")
    metadata = (folder / "metadata.yaml").read_text()
    (folder / "metadata.yaml").write_text(metadata.replace("- in.db3", "- in.db3\n  - next.db3"))
    never = {"sec": 0, "nsec": 0}
    qos = dict.fromkeys(["history", "depth", "reliability", "durability", "liveliness"], 1)
    qos |= dict.fromkeys(["deadline", "lifespan", "liveliness_lease_duration"], never)
    profiles = json.dumps([{**qos, "avoid_ros_namespace_conventions": False}])
    execute(folder / "next.db3", f"UPDATE topics SET offered_qos_profiles = '{profiles}'")
    with Bag(folder) as bag:
        assert len(list(bag.scans())) == 6


def test_a_ros2_bag_that_would_lose_scans_is_refused(run, tmp_path, scans):
    folder = record(tmp_path / "in", {"/points": scans})
    with closing(sqlite3.connect(folder / "in.db3")) as recorder:
        recorder.executescript("PRAGMA journal_mode = WAL; DELETE FROM messages WHERE id = 3")
        assert "wal_checkpoint" in run("convert in out", 1)
        assert "wal_checkpoint" in run("convert in/in.db3 out", 1)
    assert "ends after 2 of its 3 scans" in run("convert in out", 1)
    (folder / "metadata.yaml").unlink()
    assert "ros2 bag reindex" in run("convert in out", 1)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ({"other_schema": ("ros2msg", b"int32 a\n---\nint32 b")}, 0, "3 scans"),
        ({"index_types": mcap.writer.IndexType.NONE}, 0, "3 scans"),
        ({"other_schema": ("jsonschema", b"{}")}, 1, "type is defined as 'jsonschema'"),
        ({"index_types": mcap.writer.IndexType.CHUNK}, 1, "no message indexes"),
        ({"index_types": mcap.writer.IndexType.CHUNK, "use_statistics": False}, 1, "mcap recover"),
    ],
)
def test_an_mcap_is_read_whole_or_refused(run, tmp_path, scans, options, status, message):
    rewrite_as_mcap(record(tmp_path / "in", {"/points": scans}), tmp_path / "in.mcap", **options)
    assert message in run("convert in.mcap out", status)


def test_a_matrix_is_read_as_numpy_prints_it(run, served, tmp_path, scans):
    record(tmp_path / "in.bag", {"/points": scans[:1]})
    (tmp_path / "T.txt").write_text(f"# doubles x\n{np.diag([2.0, 1, 1, 1])!r}")
    run("filter in.bag -o out.bag transform --matrix T.txt")
    with Bag(tmp_path / "out.bag") as bag:
        ((_, cloud),) = bag.scans()
    assert_array_equal(cloud["x"], 2 * scans[0][:, 0])


def test_a_real_sensors_message(data, tmp_path):
    store = get_typestore(Stores.ROS2_HUMBLE)
    with rosbag2.Writer(tmp_path / "bag", version=8) as writer:
        connection = writer.add_connection("/points", TYPE, typestore=store)
        writer.write(connection, 1, (data / "formats/pointcloud2_ros2.cdr").read_bytes())
    with Bag(tmp_path / "bag") as bag:
        ((_, cloud),) = bag.scans()
    assert (len(cloud), cloud.points.itemsize) == (64000, 26)
    assert_allclose(cloud.xyz.max(0), [9.913, 97.826, 4.448], atol=1e-3)
    command = [sys.executable, "-m", "pointserve", "info", tmp_path / "bag"]
    assert "64000 points: x y z intensity ring" in subprocess.check_output(command, text=True)


def test_pacing_follows_the_recording_and_catches_up(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(bags, "time", clock)
    times = []
    for scan in paced([Scan(second * 10**9, None) for second in (0, 1, 2, 6, START)], rate=2):
        times.append(clock.now)
        clock.now += 1.5 * (scan.time_ns == 10**9)
    assert times == [100, 100.5, 102, 103, 105.5]


def test_laz(run, cli, data, tmp_path):
    laspy.read(data / "formats/simple_1_2.las").write(tmp_path / "survey.laz")
    run("convert survey.laz survey.pcd")
    info = json.loads(cli("--json", "info", tmp_path / "survey.pcd"))
    assert info["points"] == 1065
    assert_allclose(info["min"], [635619.85, 848899.7, 406.59], rtol=0, atol=1e-3)
    assert_allclose(info["max"], [638982.55, 853535.43, 586.38], rtol=0, atol=1e-3)


@pytest.mark.parametrize("ending", [".las", ".laz"])
@pytest.mark.parametrize("count", [0, 5000])
def test_las_keeps_extra_dimensions_and_refuses_a_cut_file(tmp_path, rng, ending, count):
    las = laspy.create(point_format=6)
    las.add_extra_dim(laspy.ExtraBytesParams("pulse width", "f4"))
    las.x, las.y, las.z = rng.uniform(0, 1e6, (3, count))
    las["pulse width"] = rng.random(count)
    path = tmp_path / f"survey{ending}"
    las.write(path)
    cloud = read_las(path)
    assert_array_equal(cloud.xyz, las.xyz)
    assert_array_equal(cloud["pulse width"], las["pulse width"])
    if count:
        path.write_bytes(path.read_bytes()[: -100 * las.point_format.size])
        with pytest.raises(ValueError, match="survey"):
            read_las(path)


@pytest.mark.parametrize("name", ["survey.las", "survey.laz"])
def test_las_points_that_the_header_does_not_count_are_not_lost(tmp_path, rng, name):
    las, path = laspy.create(point_format=3, file_version="1.2"), tmp_path / name
    las.x, las.y, las.z = rng.random((3, 10))
    las.write(path)
    whole = path.read_bytes()
    path.write_bytes(whole[:107] + bytes(4) + whole[111:])
    with pytest.raises(ValueError, match="counts no points, yet some follow"):
        read_las(path)


def test_a_pcd_gets_the_origin_in_float64(cli, tmp_path):
    write_pcd(tmp_path / "a.pcd", Cloud(np.float32([[0.125, 0, 0]]), origin=[5e6, 0, 0]))
    assert json.loads(cli("--json", "info", tmp_path / "a.pcd"))["min"] == [5000000.125, 0, 0]
