"""Pictures of clouds whose look is known, read back with Pillow."""

import os

import numpy as np
import pytest
from PIL import Image

HEADER, FOOTER = 44, 58
BACKGROUND, BRIGHT = (0x11, 0x15, 0x1C), (0xF2, 0xF5, 0xF9)
ORANGE, BLUE = (0xFF, 0xA0, 0x3C), (0x3F, 0xA9, 0xF5)


def write(name, rows, fields="x y z"):
    count = len(fields.split())
    header = (
        f"FIELDS {fields}\nSIZE {'8 ' * count}\nTYPE {'F ' * count}\nPOINTS {len(rows)}\nDATA ascii"
    )
    np.savetxt(name, rows, fmt="%.17g", header=header, comments="")


def read(name="out.png"):
    return np.asarray(Image.open(name))


def where(pixels, colour):
    """The x and y of each pixel that has the colour."""
    return np.argwhere((pixels == colour).all(axis=2))[:, ::-1]


def drawn(pixels):
    return (pixels[HEADER:-FOOTER] != BACKGROUND).any(axis=2)


def plot_markers(pointserve, positions, options=""):
    """Where a red, a green and a blue point appear, and the picture."""
    colours = 255 * np.eye(3, dtype=int)
    write("in.pcd", np.c_[positions, colours], "x y z red green blue")
    pointserve(f"plot in.pcd -o out.png {options}")
    return [where(read(), colour).mean(axis=0) for colour in colours], read()


@pytest.mark.parametrize("seed", range(8))
def test_the_scale_bar_is_a_round_length_at_any_size_and_place(pointserve, seed):
    rng = np.random.default_rng(seed)
    width, height = 10 ** rng.uniform(-3, 4) * rng.uniform(1, 3, 2)
    corner = [5e5, 5e6, 100] if seed % 2 else [0, 0, 0]
    positions = np.array([[0, 0, 0], [width, 0, 0], [0, height, 0]]) + corner
    (origin, right, up), pixels = plot_markers(pointserve, positions)

    pixels_per_metre = (right[0] - origin[0]) / width
    assert origin[1] - up[1] == pytest.approx(height * pixels_per_metre, abs=4)
    bar = (pixels[-FOOTER + 22] == BRIGHT).all(axis=1)
    metres = (np.argmin(bar[np.argmax(bar) :]) - 1) / pixels_per_metre
    leading = metres / 10 ** np.floor(np.log10(metres * 1.05))
    assert min(abs(leading / round_number - 1) for round_number in (1, 2, 5)) < 0.03


@pytest.mark.parametrize(
    ("view", "right", "up"),
    [
        ("top", [1, 0, 0], [0, 1, 0]),
        ("front", [1, 0, 0], [0, 0, 1]),
        ("side", [0, 1, 0], [0, 0, 1]),
        ("camera", [1, 0, 0], [0, -1, 0]),
    ],
)
def test_the_views_are_not_mirrored(pointserve, view, right, up):
    (origin, a, b), _ = plot_markers(pointserve, [[0, 0, 0], right, up], f"--view {view}")
    assert np.sign(np.round((a - origin) / 50)).tolist() == [1, 0]
    assert np.sign(np.round((b - origin) / 50)).tolist() == [0, -1]


def test_the_nearer_point_hides_the_further(pointserve):
    rows = [[0, 0, 1, 255, 0, 0], [0, 0, 0, 0, 0, 255], [9, 9, 0, 0, 0, 255], [9, 9, 1, 255, 0, 0]]
    write("in.pcd", rows, "x y z red green blue")
    pointserve("plot in.pcd -o out.png")
    assert len(where(read(), (255, 0, 0))) > 0
    assert len(where(read(), (0, 0, 255))) == 0


@pytest.mark.parametrize("stray", [3e3, 1e30, 1e308, np.nan])
def test_stray_points_change_nothing(pointserve, stray):
    points = np.random.default_rng(0).uniform(-10, 10, (2000, 3))
    write("in.pcd", points)
    write("strays.pcd", np.r_[points, [[stray, -stray, 0]] * 40])
    pointserve("plot in.pcd -o out.png")
    pointserve("plot strays.pcd -o strays.png")
    assert drawn(read()).mean() > 0.01
    assert np.array_equal(read()[HEADER:-FOOTER], read("strays.png")[HEADER:-FOOTER])


@pytest.mark.parametrize("count", [0, 1, 5])
def test_no_points_and_points_in_one_place(pointserve, count):
    write("in.pcd", np.tile([4.0, 5, -6], (count, 1)))
    pointserve("plot in.pcd -o out.png")
    shown = drawn(read())
    assert shown[shown.shape[0] // 2, shown.shape[1] // 2] == shown.any() == (count > 0)
    pointserve("filter in.pcd -o out.pcd --plot out.png clusters --tolerance 1")
    pointserve("register in.pcd in.pcd --plot out.png")
    pointserve("odometry in.pcd in.pcd -o poses.txt --plot out.png")


def test_a_name_that_is_not_text(pointserve):
    name = os.fsdecode(b"caf\xe9\n%s.pcd")
    os.rename("scan.pcd", name)
    pointserve(["plot", name, "-o", "out.png"])
    assert len(where(read()[:HEADER], BRIGHT)) > 0


def test_a_filters_picture_shows_what_went_and_the_clusters(pointserve):
    corners = np.array([[0, 0, 0], [10, 0, 0], [0, 10, 0], [10, 10, 0]])
    write("in.pcd", corners)
    pointserve("filter in.pcd -o out.pcd --plot out.png range --min 1 clusters --tolerance 1")
    area = read()[HEADER:-FOOTER]

    def vivid_colours(panel):
        colours, counts = np.unique(panel[panel.max(axis=2) > 150], axis=0, return_counts=True)
        return len(colours[counts > 30]), np.count_nonzero(panel.max(axis=2) > 150)

    (colours_before, before), (colours_after, after) = map(vivid_colours, np.hsplit(area, 2))
    assert (colours_before, colours_after) == (1, 3)
    assert after / before == pytest.approx(3 / 4, abs=0.1)


def test_a_registrations_picture_shows_the_clouds_apart_and_then_together(pointserve):
    points = np.random.default_rng(0).uniform(0, 30, (100, 3))
    write("source.pcd", points + [0.8, 0, 0])
    write("target.pcd", points)
    pointserve("register source.pcd target.pcd --method icp --leaf 0 --plot out.png")
    before, after = np.hsplit(read()[HEADER:-FOOTER], 2)
    assert where(before, ORANGE)[:, 0].mean() > where(before, BLUE)[:, 0].mean() + 10
    area = [len(where(panel, ORANGE)) + len(where(panel, BLUE)) for panel in (before, after)]
    assert area[1] / area[0] == pytest.approx(0.5, abs=0.1)


def test_the_lines_between_shifted_images_are_level(pointserve):
    pointserve("match left.png right.png -o out.csv --ratio 0.5 --plot out.png")
    pixels = read()[HEADER:].astype(int)
    coloured = np.ptp(pixels, axis=2) > 60
    middle = pixels.shape[1] // 2
    left, right = coloured[:, middle - 30], coloured[:, middle + 30]
    assert left.sum() > 20
    assert (left & right).sum() > 0.8 * left.sum()


def test_a_trajectory_runs_from_its_start_to_its_end(pointserve):
    for index in range(3):
        place = f"--position {index / 4},{index / 4},1.73"
        pointserve(f"simulate -o {index}.pcd --scene room --beams 32 --columns 256 {place}")
    pointserve("odometry 0.pcd 1.pcd 2.pcd --leaf 0.2 --no-deskew -o poses.txt --plot out.png")
    area = read()[HEADER:-FOOTER]
    right, down = where(area, ORANGE).mean(axis=0) - where(area, (0x46, 0xD1, 0x7A)).mean(axis=0)
    assert right > 20
    assert -down == pytest.approx(right, rel=0.2)


def test_a_depth_image(pointserve):
    camera = "--intrinsics 585,585,320,240"
    assert "307200" in pointserve(f"plot depth/0.png -o out.png {camera}")
    assert drawn(read()).mean() > 0.4
    pointserve(f"track depth -o poses.txt --plot track.png {camera}")
    assert drawn(read("track.png")).any()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("plot scan.pcd -o out.jpg", "must end in .png"),
        ("plot scan.pcd -o out.png --color height", "intensity"),
        ("filter scan.pcd -o out.pcd --plot nowhere/out.png", "nowhere/out.png"),
        ("filter scan.pcd -o nowhere/out.pcd --plot out.png", "nowhere/out.pcd"),
        ("odometry scans -o poses.txt --plot nowhere/out.png", "nowhere/out.png"),
        ("match left.png right.png -o out.csv --plot ./left.png", "would replace the input"),
    ],
)
def test_a_failure_writes_nothing(pointserve, folder, words, cause):
    def files():
        return {path: path.stat().st_mtime_ns for path in folder.iterdir()}

    before = files()
    assert cause in pointserve(words, status=1)
    assert files() == before
