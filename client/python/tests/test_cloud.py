"""Arrays and PointCloud2 messages, without a server."""

import array
import struct
from types import SimpleNamespace

import numpy as np
import pytest

from pointserve import Cloud, DepthImage, Frame, steps


def point_cloud2(data, fields, **members):
    fields = [SimpleNamespace(name=n, offset=o, datatype=t, count=1) for n, o, t in fields]
    return SimpleNamespace(data=data, fields=fields, **members)


XYZ = [("x", 0, 7), ("y", 4, 7), ("z", 8, 7)]


def test_a_plain_array_is_shared_and_comes_back(room):
    cloud = Cloud(room)
    assert cloud.fields == ("x", "y", "z", "intensity")
    assert np.shares_memory(cloud.points, room)
    np.testing.assert_array_equal(np.asarray(cloud), room)
    assert np.asarray(cloud).dtype == np.float32
    np.testing.assert_array_equal(cloud["Intensity"], room[:, 3])


@pytest.mark.parametrize("shape", [(3,), (10, 2), (10, 5), (3, 1000), (2, 2, 2, 3)])
def test_columns_are_never_guessed(shape):
    with pytest.raises(ValueError, match="shape"):
        Cloud(np.zeros(shape, np.float32))


def test_the_origin_is_added_in_float64():
    cloud = Cloud(np.float32([[0.125, 0, 0]]), origin=[5e6, 1, 2])
    assert cloud.xyz.tolist() == [[5000000.125, 1, 2]]


@pytest.mark.parametrize("container", [bytes, list, lambda data: array.array("B", data)])
@pytest.mark.parametrize("order", "<>")
def test_point_cloud2_with_padded_points_and_rows(container, order):
    rows = [[(1, 2, 3, 4), (5, 6, 7, 8)], [(9, 10, 11, 12), (13, 14, 15, 16)]]
    data = b"".join(
        b"".join(struct.pack(f"{order}fffxH", *point) for point in row) + b"pad" for row in rows
    )
    message = point_cloud2(
        container(data),
        [*XYZ, ("_", 12, 2), ("ring", 13, 4)],
        point_step=15,
        row_step=33,
        width=2,
        height=2,
        is_bigendian=order == ">",
    )
    cloud = Cloud.from_ros(message)
    assert cloud.points.tolist() == rows


@pytest.mark.parametrize("names", [("secs", "nsecs"), ("sec", "nanosec")])
def test_the_stamps_of_ros_1_and_2(names):
    stamp = SimpleNamespace(**dict(zip(names, (1_700_000_000, 1), strict=True)))
    header = SimpleNamespace(stamp=stamp, frame_id="lidar")
    cloud = Cloud.from_ros(point_cloud2(b"", XYZ, point_step=12, width=0, height=0, header=header))
    assert (cloud.stamp_ns, cloud.frame_id, len(cloud)) == (1_700_000_000_000_000_001, "lidar", 0)


@pytest.mark.parametrize("size", [23, 36])
def test_sizes_that_disagree_with_the_bytes(size):
    with pytest.raises(ValueError, match=f"{size} bytes"):
        Cloud.from_ros(point_cloud2(bytes(size), XYZ, point_step=12, width=2, height=1))


def test_steps_take_arrays_and_short_names():
    box = steps.crop_box(
        np.float32([1, 2, 3]), (4, 5, 6), pose=np.arange(16).reshape(4, 4)
    ).crop_box
    assert (box.min.z, box.max.x, box.pose.matrix[1]) == (3, 4, 1)
    assert steps.pass_through("z", min=0).pass_through.HasField("min")
    with pytest.raises(ValueError, match="keep: 'both' is not one of inliers, outliers"):
        steps.plane(0.1, keep="both")
    with pytest.raises(ValueError, match="matrix: expected a 4 x 4"):
        steps.transform(np.eye(3))


def test_a_blank_message_is_an_empty_cloud():
    cloud = Cloud.from_ros(point_cloud2(b"", [], point_step=0, width=0, height=0))
    assert cloud.xyz.shape == (0, 3)


def test_a_field_that_occurs_twice_is_named():
    with pytest.raises(ValueError, match="two fields named y"):
        Cloud.from_ros(point_cloud2(b"", [*XYZ, ("y", 4, 7)], point_step=12, width=0, height=1))


def test_fields_that_differ_in_case_keep_their_own_values():
    cloud = Cloud([[1, 2, 3, 4, 5, 6]], ["x", "y", "z", "Range", "range", "X"], origin=[10, 0, 0])
    assert np.asarray(cloud).tolist() == [[11, 2, 3, 4, 5, 6]]
    assert cloud["RANGE"] == 4


def test_selected_points_keep_all_that_the_cloud_says():
    cloud = Cloud(np.eye(4), ["x", "y", "z", "label"], origin=[5e5, 0, 0], stamp_ns=7)
    cloud.time = {"field": "label", "deskewed": True}
    with pytest.raises(TypeError, match=r"cloud\.select"):
        cloud[cloud["x"] > 0]
    for which in (cloud["x"] > 5e5, [0], slice(1)):
        chosen = Cloud(cloud.select(which), frame_id="map")
        assert chosen.xyz.tolist() == [[500001, 0, 0]]
        assert (chosen.fields[3], chosen.stamp_ns, chosen.frame_id) == ("label", 7, "map")
        assert chosen.time == cloud.time


def test_selecting_from_a_grid():
    grid = Cloud(np.arange(18.0).reshape(2, 3, 3), origin=[100, 0, 0])
    mask = grid.points["x"] > 8
    for which in (mask, np.where(mask), np.where(mask.ravel()), [3, 4, 5]):
        assert grid.select(which)["x"].tolist() == [109, 112, 115]
    assert len(grid.select([])) == 0
    assert Cloud(grid, origin=[1, 0, 0])["x"][0] == 101


def test_a_single_padded_row_with_a_bool():
    data = struct.pack("<3f?3x", 1, 2, 3, True)
    fields = [*XYZ, ("valid", 12, 11)]
    message = point_cloud2(data, fields, point_step=13, row_step=16, width=1, height=1)
    assert np.asarray(Cloud.from_ros(message)).tolist() == [[1, 2, 3, 1]]


def test_masked_values_are_never_sent(room):
    plain, structured = np.ma.array(room), np.ma.array(Cloud(room).points)
    assert len(Cloud(plain)) == len(Cloud(structured)) == len(room)
    plain[5] = structured[5] = np.ma.masked
    for value in (plain, structured, DepthImage(plain, 1, 1, 0, 0)):
        with pytest.raises(ValueError, match="filled"):
            Frame(inputs={"scan": value})
