"""Runs the examples of docs/python.md, in order, as one session."""

import re
import shlex
from pathlib import Path

import laspy
import numpy as np

from pointserve import Cloud
from pointserve._cli.commands import main
from pointserve.recordings import BagWriter, Scan

PAGE = (Path(__file__).resolve().parents[3] / "docs/python.md").read_text()


def test_the_examples(server, room, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POINTSERVE_SERVER", server.address)
    scan = room[np.hypot(room[:, 0] - 8, room[:, 1] - 4) < 2.5]  # a corner keeps the network quick
    scan.tofile("scan.bin")
    with BagWriter("drive.bag", "/points") as bag:
        for index in range(2):
            bag.write(Scan(10**9 + index * 10**8, Cloud(scan)))
    las = laspy.create()
    las.x, las.y, las.z = scan.T[:3]
    las.write("survey.laz")

    session = {}
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    for example in examples:
        exec(example, session)  # noqa: S102
    session["client"].close()
    commands = re.findall(r"^python -m pointserve (.*)", PAGE, re.MULTILINE)
    assert examples and commands
    assert [main(shlex.split(command)) for command in commands] == [0] * len(commands)
