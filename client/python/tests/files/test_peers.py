"""Other programs read what the command line writes, and write what it reads."""

import shutil
import subprocess
from pathlib import Path

import laspy
import numpy as np
import pytest
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.testing import assert_array_equal
from rosbags.typesys import Stores, get_typestore

ENCODINGS = [
    ("pcd", "binary"),
    ("pcd", "ascii"),
    ("pcd", "compressed"),
    ("ply", "binary"),
    ("ply", "ascii"),
]


def columns(points, *names):
    return structured_to_unstructured(points[list(names)])


def read_with_pcl(path):
    """PCL saves the file again as a binary PCD, which is little more than an array."""
    if not shutil.which("pcl_ply2pcd"):
        pytest.skip("skipped: PCL's tools, the package pcl-tools, are not installed")
    if path.endswith(".ply"):
        subprocess.run(["pcl_ply2pcd", "-format", "1", path, "pcl.pcd"], check=True)
    else:
        subprocess.run(["pcl_convert_pcd_ascii_binary", path, "pcl.pcd", "1"], check=True)
    head, body = Path("pcl.pcd").read_bytes().split(b"DATA binary\n", 1)
    header = {key: rest for key, *rest in map(str.split, head.decode().splitlines())}
    fields = zip(header["FIELDS"], header["TYPE"], header["SIZE"], strict=True)
    dtype = [(name, kind.lower() + size) for name, kind, size in fields]
    return np.frombuffer(body, dtype, int(header["POINTS"][0]))


@pytest.mark.parametrize(("ending", "encoding"), ENCODINGS)
def test_pcl_reads_back_every_field(convert, points, ending, encoding):
    np.save("in.npy", points)
    convert("in.npy", f"out.{ending}", "--encoding", encoding)
    found = read_with_pcl(f"out.{ending}")
    assert found.dtype.names == points.dtype.names
    for name in points.dtype.names:
        assert_array_equal(found[name].view(points.dtype[name]), points[name], name)


@pytest.mark.parametrize(("ending", "encoding"), ENCODINGS)
def test_open3d_reads_back_points_normals_and_colours(convert, points, ending, encoding):
    open3d = pytest.importorskip("open3d", reason="skipped: Open3D is not installed")
    np.save("in.npy", points)
    convert("in.npy", f"out.{ending}", "--encoding", encoding)
    found = open3d.io.read_point_cloud(f"out.{ending}")
    assert_array_equal(np.float32(found.points), columns(points, "x", "y", "z"))
    assert_array_equal(np.float32(found.normals), columns(points, *points.dtype.names[4:7]))
    channels = points["rgb"][:, None] >> np.array([16, 8, 0]) & 255
    assert_array_equal(np.rint(np.asarray(found.colors) * 255), channels)


@pytest.mark.parametrize(("ending", "encoding"), [*ENCODINGS, ("xyz", "ascii")])
def test_open3d_reads_back_utm_coordinates(convert, rng, ending, encoding):
    open3d = pytest.importorskip("open3d", reason="skipped: Open3D is not installed")
    points = rng.random((100, 3)) + np.array([493994, 4877429, 123])
    np.save("in.npy", points)
    convert("in.npy", f"out.{ending}", "--encoding", encoding)
    if ending == "pcd":  # Only the newer of its two readers takes float64 there.
        found = open3d.t.io.read_point_cloud("out.pcd").point.positions.numpy()
    else:
        found = open3d.io.read_point_cloud(f"out.{ending}").points
    assert_array_equal(found, points)


def test_float64_is_rounded_for_pcls_point_types_on_request(convert, rng):
    points = rng.normal(0, 10, (100, 3))
    np.save("in.npy", points)
    assert "give --float32" in convert("in.npy", "out.pcd")
    assert "off by up to" in convert("in.npy", "out.pcd", "--float32")
    assert_array_equal(columns(read_with_pcl("out.pcd"), *"xyz"), np.float32(points), strict=True)
    np.save("utm.npy", points + 4e6)
    assert convert("utm.npy", "out.pcd") == ""


def test_numpy_reads_back_csv_npy_and_bin(convert, points):
    np.save("in.npy", points)
    for ending in ("csv", "npy"):
        assert convert("in.npy", f"out.{ending}") == ""
    assert_array_equal(np.load("out.npy"), points, strict=True)
    assert_array_equal(np.loadtxt("out.csv", points.dtype, delimiter=",", skiprows=1), points)

    plain = columns(points, "x", "y", "z", "intensity")
    for ending in ("bin", "npy"):
        convert("out.csv", f"plain.{ending}", "--fields", "x,y,z,intensity")
    assert_array_equal(np.fromfile("plain.bin", "f4").reshape(-1, 4), plain)
    assert_array_equal(np.load("plain.npy"), plain, strict=True)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", "<f2", "<i2", ">i8"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(7, 3), (5, 2, 4), (0, 3)])
def test_numpys_plain_arrays_are_read(convert, rng, dtype, order, shape):
    array = rng.normal(0, 100, shape).astype(dtype, order)
    np.save("in.npy", array)
    convert("in.npy", "out.npy")
    found = np.load("out.npy")
    assert_array_equal(structured_to_unstructured(found) if found.dtype.names else found, array)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_numpys_structured_arrays_are_read(convert, rng):
    fields = [("seen", "?"), *((axis, ">f8") for axis in "xyz"), ("it's 高", "<i2", (3,))]
    array = np.zeros((4, 3), np.dtype(fields, align=True), order="F")
    for name in array.dtype.names:
        array[name] = rng.integers(-9, 9, array[name].shape)
    np.save("in.npy", array)
    convert("in.npy", "out.npy")
    for name in array.dtype.names:
        assert_array_equal(np.load("out.npy")[name], array[name])


@pytest.mark.parametrize(
    ("version", "point_format"),
    [("1.1", 1), ("1.2", 2), ("1.2", 3), ("1.3", 4), ("1.3", 5)]
    + [("1.4", point_format) for point_format in (0, 6, 7, 8, 9, 10)],
)
@pytest.mark.filterwarnings("ignore:invalid value")  # random bytes make NaNs
def test_las_is_read_as_laspy_reads_it(convert, rng, version, point_format):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = [0.001, 0.01, 0.25], [493000, 4877000, -7]
    scaled = laspy.ExtraBytesParams("echo", "i2", scales=np.array([0.5]), offsets=np.array([3]))
    header.add_extra_dims([scaled, laspy.ExtraBytesParams("tilt", "3f4")])
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(50, header=header))
    las.points.array.view("u1")[:] = rng.integers(256, size=las.points.array.nbytes)
    las.write("in.las")

    convert("in.las", "out.npy")
    found, expected = np.load("out.npy"), laspy.read("in.las")
    assert found.dtype.names[3:] == tuple(expected.point_format.dimension_names)[3:]
    for axis in "xyz":
        np.testing.assert_allclose(found[axis], expected[axis], rtol=0, atol=1e-6)
    for name in found.dtype.names[3:]:
        assert_array_equal(found[name], np.asarray(expected[name]), name)


@pytest.mark.parametrize("ending", ["cdr", "ros1"])
def test_a_point_cloud2_is_read_as_rosbags_writes_it(convert, points, ending):
    store = get_typestore(Stores.ROS2_HUMBLE if ending == "cdr" else Stores.ROS1_NOETIC)
    types = {name.split("/")[-1]: make for name, make in store.types.items()}
    codes = {"uint16": 4, "uint32": 6, "float32": 7, "float64": 8}
    fields = [
        types["PointField"](name, offset, codes[dtype.name], 1)
        for name, (dtype, offset) in points.dtype.fields.items()
    ]
    sequence = [] if ending == "cdr" else [256]
    header = types["Header"](*sequence, store.types["builtin_interfaces/msg/Time"](17, 5), "lidar")
    message = types["PointCloud2"](
        header,
        1,
        len(points),
        fields,
        False,
        points.itemsize,
        points.nbytes,
        points.view("u1"),
        True,
    )
    serialize = store.serialize_cdr if ending == "cdr" else store.serialize_ros1
    Path(f"in.{ending}").write_bytes(serialize(message, message.__msgtype__))

    assert "the stamp" in convert(f"in.{ending}", "out.npy")
    assert_array_equal(np.load("out.npy"), points, strict=True)
