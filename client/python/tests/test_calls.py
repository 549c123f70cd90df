"""Each call on each transport, against NumPy or a known answer."""

import numpy as np
import pytest
from grpc import StatusCode
from numpy.testing import assert_allclose, assert_array_equal

from pointserve import (
    Client,
    Cloud,
    DepthImage,
    Error,
    Frame,
    Image,
    LocalServer,
    operations,
    steps,
    v1,
)

ABOVE = steps.pass_through("z", min=0)
OUSTER = np.dtype(
    {
        "names": ["x", "y", "z", "t", "ring", "pair"],
        "formats": ["<f4", "<f4", "<f4", "<u4", "<u2", ("<f8", (2,))],
        "offsets": [0, 4, 8, 20, 26, 29],
        "itemsize": 48,
    }
)


def translation(*xyz):
    pose = np.eye(4)
    pose[:3, 3] = xyz
    return pose


def seen_from(position, points):
    return points[:, :3] - np.float32(position)


def test_every_rpc_step_and_operation_is_there():
    service = v1.RunRequest.DESCRIPTOR.file.services_by_name["PointService"]
    assert {m.name.lower() for m in service.methods} <= {n.replace("_", "") for n in dir(Client)}
    assert set(v1.Step.DESCRIPTOR.fields_by_name) <= set(dir(steps))
    assert set(v1.Operation.DESCRIPTOR.fields_by_name) - {"name"} <= set(dir(operations))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda a: a, id="as it is"),
        pytest.param(lambda a: a[::2, :3], id="strided"),
        pytest.param(np.asfortranarray, id="by column"),
        pytest.param(lambda a: a.astype(">f4"), id="big-endian"),
        pytest.param(lambda a: a.reshape(100, -1, 4), id="organised"),
        pytest.param(lambda a: np.tile(a, (40, 1)), id="large"),
        pytest.param(lambda a: a[:0], id="empty"),
    ],
)
def test_filter_plain_arrays(client, room, change):
    points = change(room)
    rows = points.reshape(-1, points.shape[-1])
    reply = client.filter(points, ABOVE)
    assert_array_equal(np.asarray(reply.cloud), rows[rows[:, 2] >= 0])
    assert reply.cloud.points.flags.writeable
    assert reply.steps[0].points_in == len(rows)
    assert reply.execution.device


@pytest.mark.parametrize("order", "<>")
def test_filter_keeps_a_drivers_fields_and_header(client, rng, order):
    points = np.zeros(1000, OUSTER.newbyteorder(order))
    for name in OUSTER.names:
        points[name] = rng.uniform(-50 if name == "z" else 0, 50, points[name].shape)
    cloud = client.filter(Cloud(points, frame_id="os", stamp_ns=2**60 + 1), ABOVE).cloud
    assert (cloud.frame_id, cloud.stamp_ns, cloud.points.dtype) == ("os", 2**60 + 1, OUSTER)
    for name in OUSTER.names:
        assert_array_equal(cloud[name], points[name][points["z"] >= 0])


def test_map_coordinates_keep_their_millimetres(client, room):
    offset = [500_000, 5_000_000, 0]
    expected = (room[:, :3] + offset)[room[:, 2] >= 0]
    for cloud in (room[:, :3] + offset, Cloud(room, origin=offset)):
        assert_allclose(client.filter(cloud, ABOVE).cloud.xyz, expected, rtol=0, atol=1e-4)


def test_cupcls_published_answers(client, data):
    scan = np.loadtxt(data / "scans/cupcl_sample.pcd", np.float32, skiprows=11)
    assert len(client.filter(scan, steps.pass_through("x", -0.5, 0.5)).cloud) == 5110
    assert len(client.filter(scan, steps.voxel_grid(1)).cloud) == 3440


def test_merging_with_indices(client, room):
    raised = {"cloud": room, "pose": translation(0, 0, 10)}
    reply = client.filter([room, raised], ABOVE, indices="inline")
    kept = np.r_[room[:, 2] >= 0, np.ones(len(room), bool)]
    assert_array_equal(reply.indices, np.flatnonzero(kept))
    assert_array_equal(reply.cloud["sensor_id"], reply.indices >= len(room))


def test_search(client, room, rng):
    queries = rng.uniform(-3, 3, (20, 3)).astype(np.float32)
    distances = np.linalg.norm(queries[:, None] - room[:, :3], axis=2)
    reply = client.search(room, queries, neighbors=5)
    assert_array_equal(reply.indices.reshape(-1, 5), distances.argsort()[:, :5])
    assert_allclose(reply.distances.reshape(-1, 5), np.sort(distances)[:, :5], rtol=1e-5)


def test_register(client, room):
    reply = client.register(seen_from([0.2, 0.1, 0], room), room, leaf=0, aligned="inline")
    assert (reply.accepted, reply.stop_reason, reply.fitness) == (True, "converged", None)
    assert_allclose(reply.t_target_source, translation(0.2, 0.1, 0), atol=2e-3)
    assert_allclose(reply.aligned.xyz, room[:, :3], atol=5e-3)
    for part in (room[:3000], np.tile(room, (40, 1))):  # in the room that this left, and beyond it
        reply = client.register(seen_from([0.2, 0.1, 0], part), room, aligned="inline")
        assert_allclose(reply.aligned.xyz, part[:, :3], atol=0.05)


def test_infer_equals_the_command_line(client, server, cli, room, tmp_path):
    room[:300].tofile(tmp_path / "scan.bin")
    cli(
        "--server", server.address, "infer", "second", tmp_path / "scan.bin", "-o", tmp_path / "out"
    )
    (output,) = client.infer("second", room[:300]).outputs
    assert len(output.tensor.coords) > 0
    assert_array_equal(output.tensor.coords, np.load(tmp_path / "out/out.coords.npy"))
    assert_array_equal(output.tensor.features, np.load(tmp_path / "out/out.features.npy"))


def test_infer_on_voxels(client):
    voxels = {"coords": np.int32([[0, 8, 8, 8], [0, 8, 8, 9]]), "features": np.ones((2, 4), "f2")}
    reply = client.infer("second", voxels=voxels, precision="fp32")
    assert (reply.voxels, reply.precision) == (2, "fp32")
    assert reply.outputs[0].tensor.features.shape[1] == 128

    wide = {"coords": [[0, 8, 8, 8], [0, 8, 8, 9]], "features": np.ones((2, 4))}
    again = client.infer("second", voxels=wide, precision="fp32")
    assert_array_equal(again.outputs[0].tensor.features, reply.outputs[0].tensor.features)
    with pytest.raises(ValueError, match="32 bits"):
        client.infer("second", voxels={**wide, "coords": [[0, 8, 8, 8], [0, 8, 8, 1 << 32]]})
    with pytest.raises(ValueError, match="cloud or voxels, not both"):
        client.infer("second", np.ones((1, 4)), voxels=voxels)


def test_odometry(client, room):
    with client.odometry(leaf=0.25) as tracker:
        replies = [tracker.update(seen_from([0.1 * i, 0, 0], room)) for i in range(3)]
    assert [reply.state for reply in replies] == ["started", "tracking", "tracking"]
    assert_allclose(replies[-1].t_world_sensor, translation(0.2, 0, 0), atol=0.02)
    with pytest.raises(Error) as ended:
        tracker.update(room)
    assert ended.value.code == StatusCode.NOT_FOUND


def test_a_depth_image_is_a_cloud(client):
    pixels = np.uint16([[0, 2000], [1000, 0]])
    cloud = client.filter(DepthImage(pixels, fx=2, fy=4, cx=0, cy=0), ABOVE).cloud
    assert_allclose(cloud.xyz, [[1, 0, 2], [0, 0.25, 1]], atol=1e-6)


def test_track_a_depth_camera(client):
    # A room's corner, seen along its diagonal: each pixel's depth is that of the nearest wall.
    rays = np.stack(
        [*np.meshgrid(np.arange(160) - 80, np.arange(120) - 60), np.full((120, 160), 100)], -1
    )
    walls = np.array([[0.8, 0.3, 0.5], [-0.8, 0.3, 0.5], [0, -0.8, 0.6]])
    with client.track() as tracker:
        for forward in (0, 0.02):
            depth = 100 / ((rays @ walls.T) / (1 - forward * walls[:, 2])).max(-1)
            reply = tracker.update(DepthImage(depth, 100, 100, 80, 60))
    assert_allclose(reply.t_world_sensor, translation(0, 0, 0.02), atol=2e-3)


def test_features_of_lone_bright_pixels(client):
    grey = np.zeros((60, 81), np.uint8)
    grey[[10, 40], [70, 20]] = 200
    for image in (grey, Image(np.dstack([grey] * 3), "bgr8")):
        reply = client.detect_features(image, detector="fast")
        assert reply.keypoints[:, :2].tolist() == [[70, 10], [20, 40]]
    upper = np.indices(grey.shape)[0] < 30
    reply = client.detect_features(grey, detector="fast", mask=upper)
    assert reply.keypoints[:, :2].tolist() == [[70, 10]]
    with pytest.raises(ValueError, match="bgr8"):
        client.detect_features(np.dstack([grey] * 3))


def test_match_features(client, rng):
    train = rng.integers(256, size=(50, 32), dtype=np.uint8)
    order = rng.permutation(50)
    matches = client.match_features(train[order] ^ 1, train).matches
    assert_array_equal(matches, np.c_[np.arange(50), order, np.full(50, 32)])


def test_errors_carry_the_servers_message(client, room):
    with pytest.raises(Error, match="colour.*intensity") as error:
        client.filter(room, steps.pass_through("colour", min=0))
    assert error.value.code == StatusCode.INVALID_ARGUMENT
    with pytest.raises(Error, match="nonesuch") as error:
        client.infer("nonesuch", room)
    assert error.value.code == StatusCode.NOT_FOUND


def test_a_frames_operations_fail_alone(client, room):
    results = client.run(
        Frame(
            operations.filter("scan", ABOVE, name="above"),
            operations.filter("above", steps.voxel_grid(-1)),
            operations.filter("above", steps.pass_through("x", max=0), "inline", name="behind"),
            inputs={"scan": room},
        )
    )
    assert_array_equal(results["behind"].cloud, room[(room[:, 2] >= 0) & (room[:, 0] <= 0)])
    with pytest.raises(Error, match="leaf"):
        results[1]
    with pytest.raises(ValueError, match='cloud: .*"inline"'):
        _ = results["above"].cloud


def test_a_frame_reads_its_array_each_time(client, room):
    frame = Frame(operations.filter(room, ABOVE, "inline"))
    assert len(client.run(frame)[0].cloud) == (room[:, 2] >= 0).sum()
    room[:, 2] = 1
    assert len(client.run(frame)[0].cloud) == len(room)


def test_resident_clouds_end_with_their_block(client, room):
    with client.upload(room) as whole, client.filter(whole, ABOVE, "resident").resident() as above:
        assert_array_equal(client.filter(above, ABOVE).cloud, room[room[:, 2] >= 0])
        (holder,) = [each for each in client.status().clients if each.resident_clouds]
        assert holder.resident_clouds == 2
        assert "process" in holder.client
    for cloud in (whole, above):
        with pytest.raises(Error) as error:
            client.filter(cloud, ABOVE)
        assert error.value.code == StatusCode.NOT_FOUND


def test_a_reply_with_two_resident_clouds(client, room):
    with client.odometry(leaf=1) as tracker:
        tracker.update(room)
        reply = tracker.update(room, deskewed="resident", local_map="resident")
    with reply.resident("deskewed") as scan, reply.resident("local_map") as local_map:
        assert_array_equal(client.filter(scan).cloud, room)
        assert 0 < len(client.filter(local_map).cloud) < len(room) / 10
    with pytest.raises(ValueError, match="no resident cloud"):
        reply.resident("nonesuch")


def test_slow_requests_name_the_call_that_was_made(cli, room):
    with LocalServer("--lanes=1") as server, Client(server.address) as client:
        reply = client.filter(room, steps.normals(neighbors=20))
        listed = {each.request_id: each for each in client.list_slow_requests().requests}
    assert listed[reply.execution.request_id].operation == "filter"
    assert listed[reply.execution.request_id].arrived.seconds > 0


def test_a_tracker_takes_a_single_step(client, room):
    with client.odometry() as tracker:
        assert tracker.update(room, ABOVE).state == "started"


@pytest.mark.parametrize("shared_memory", [False, True])
def test_an_infinite_timeout(server, room, shared_memory):
    with Client(server.address, timeout=np.inf, shared_memory=shared_memory) as client:
        assert len(client.filter(room, ABOVE).cloud) == (room[:, 2] >= 0).sum()
