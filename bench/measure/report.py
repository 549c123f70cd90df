"""Tables and plots, and their places in the docs."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

Cell = str | int | float | None


@dataclass
class Table:
    name: str
    machine: str
    header: Sequence[str]
    rows: list[Sequence[Cell]] = field(default_factory=list)
    plot: Path | None = None

    def markdown(self) -> str:
        lines = [f"| {' | '.join(map(show, row))} |" for row in (self.header, *self.rows)]
        lines.insert(1, "|---" * len(self.header) + "|")
        return "\n".join(lines) + f"\n\n*{self.machine}*\n"


def show(cell: Cell) -> str:
    """A time gets three digits, and none below a microsecond."""
    if cell is None:
        return ""
    if isinstance(cell, str):
        return cell.replace("|", r"\|")
    if isinstance(cell, int):
        return f"{cell:,}"
    decimals = 2 - math.floor(math.log10(cell)) if cell > 0 else 0
    return f"{cell:,.{min(max(decimals, 0), 3)}f}"


def update_pages(docs: Path, name: str, text: str) -> None:
    """Replaces what stands between `<!-- measured: NAME -->` and `<!-- end -->`."""
    place = re.compile(rf"(<!-- measured: {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in docs.glob("*.md"):
        updated, count = place.subn(lambda found: found[1] + text + found[2], page.read_text())
        if count:
            page.write_text(updated)


def save(figure: Figure, file: Path) -> Path:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "pointserve"}):
        figure.savefig(file, metadata={"Date": None, "Creator": None})
    return file
