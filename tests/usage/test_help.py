"""What the command line tells someone who is lost."""

import json
import re
import subprocess

import pytest

# These need the reader's own weights, or take a model or map away from the other tests.
NOT_RUN = ("--weights", " unload ")


def helps(pointserve, command=""):
    """The help of the command, and of all those below it."""
    text = pointserve(f"{command} --help")
    yield command, text
    listed = re.search(
        r"^(?:Subcommands|Steps):\n((?:  .*\n)+)", text, re.MULTILINE | re.IGNORECASE
    )
    if listed and command not in (" bench", " infer"):  # Theirs are listed elsewhere too.
        for name in re.findall(r"^  (\S+)", listed[1], re.MULTILINE):
            yield from helps(pointserve, f"{command} {name}")


def test_every_help_fits_the_screen_and_has_examples_that_run(pointserve, samples, folder):
    found = dict(helps(pointserve))
    assert {" plot", " filter voxel-grid", " model new"} <= set(found)
    examples = {}
    for command, text in found.items():
        assert max(map(len, text.splitlines())) <= 100, command
        own = re.findall(r"^  (pointserve (?:.*\\\n)*.*)", text, re.MULTILINE)
        assert own, f"pointserve{command} --help has no example"
        examples.update(dict.fromkeys(own))
    # The one that makes a model comes first, as another runs it.
    for example in sorted(examples, key=lambda each: "model new" not in each):
        if not any(mark in example for mark in NOT_RUN):
            example = example.replace(" bench ", " bench --requests 32 ")
            example = example.replace(" simulate ", " simulate --beams 8 --columns 256 ")
            subprocess.run(["bash", "-exc", example], check=True)


def test_help_is_a_command_too(pointserve):
    assert pointserve("help filter plane") == pointserve("filter plane --help")


FILTER = "filter scan.pcd -o out.pcd"


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("", "give a command, one of filter, search"),
        ("model", "one of new, list, load, unload; see `pointserve model --help`"),
        ("fliter scan.pcd", "no command 'fliter'; did you mean filter?"),
        ("registration a.pcd b.pcd", "did you mean register?"),
        ("model lsit", "did you mean list?"),
        ("bench filtr scan.pcd", "did you mean filter?"),
        ("frobnicate", "the commands are filter, search"),
        (f"{FILTER} VoxelGrid --leaf 1", "no step 'VoxelGrid'; did you mean voxel-grid?"),
        (f"{FILTER} voxel --leaf 1", "did you mean voxel-grid?"),
        (f"{FILTER} range --max 9 normal --neighbors 5", "did you mean normals?"),
        (f"{FILTER} rnage", "did you mean range?"),
        (f"{FILTER} smooth", "the steps are pass-through, voxel-grid"),
        ("infer second scan.pcd -o out passthrough --field z", "did you mean pass-through?"),
        (f"{FILTER} voxel-grid --laef 1", "no option --laef; did you mean --leaf?"),
        (f"{FILTER} normals --neighbours=5", "did you mean --neighbors?"),
        (f"{FILTER} --leaf 1", "name the step first, as in `voxel-grid --leaf`"),
        ("register a.pcd b.pcd --max_iterations 3", "did you mean --max-iterations?"),
        ("info scan.pcd --jsno", "did you mean --json?"),
        ("info scan.pcd --verbose", "no option --verbose here; see `pointserve info --help`"),
        ("info a.pcd b.pcd", "'b.pcd' is one argument too many"),
        ("plot scan.pcd", "plot needs --output"),
        (
            f"{FILTER} voxel-grid",
            "voxel-grid needs --leaf; see `pointserve filter voxel-grid --help`",
        ),
        (f"{FILTER} voxel-grid --leaf 1 voxel-grid", "voxel-grid needs --leaf"),
        (f"{FILTER} pass-through --min 0", "pass-through needs --field"),
        (f"{FILTER} crop-box --min 0,0,0", "crop-box needs --max"),
        (f"{FILTER} deskew", "deskew needs --motion"),
        (f"{FILTER} plane clusters --tolerance 1", "plane needs --threshold"),
        (f"{FILTER} voxel-grid --leaf 0,2", '--leaf: "0,2" is not a number'),
        (f"{FILTER} normals --neighbors 2.5", '"2.5" is not a whole number'),
    ],
)
def test_a_slip_gets_one_line_of_advice(pointserve, folder, words, advice):
    (line,) = pointserve(words, status=2).splitlines()
    assert advice in line
    assert not (folder / "out.pcd").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"{FILTER} range --max 9 voxel-grid --leaf -1", "pointserve: voxel-grid: --leaf is -1"),
        ("register a.pcd b.pcd --max-iterations 0", "pointserve: --max-iterations is 0"),
        ("search a.pcd b.pcd -o out.csv", "--neighbors N, --radius NUMBER or both"),
    ],
)
def test_a_refusal_names_the_option(pointserve, words, message):
    assert message in pointserve(words, status=1)


def test_a_folder_of_scans_is_taken_in_the_order_of_their_numbers(pointserve, folder):
    (folder / "walk").mkdir()
    (folder / "walk/times.txt").touch()
    for number in (9, 10, 11):
        place = f"--position {(number - 9) / 5},0,1.73"
        pointserve(f"simulate -o walk/{number}.pcd --scene room --beams 32 --columns 256 {place}")
    report = json.loads(pointserve("odometry walk --leaf 0.2 --no-deskew -o poses.txt --json"))
    assert report["frames"] == 3
    assert report["T_world_sensor"][0][3] == pytest.approx(0.4, abs=0.05)
