"""Finds the examples of the README and docs/.

A block fenced as sh or python is run, and one fenced as cpp is compiled. `manual` after the language
exempts a block that needs what a test cannot have: root, a network, a cluster, a GPU, a fixed port,
or the reader's own data.
"""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"^ *```(.*?)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    page: Path
    line: int
    fence: str
    code: str


def blocks(page: Path, *fences: str) -> list[Block]:
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start(2)) + 1, found[1], textwrap.dedent(found[2]))
        for found in _BLOCK.finditer(text)
        if found[1] in fences
    ]
