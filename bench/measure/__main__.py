"""Times pointserve beside the peers that are installed, and prints Markdown tables."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from . import convergence, drift, growth, load, networks, python_client, reference, survey
from .programs import Setup
from .report import Table, update_pages

SECTIONS: dict[str, Callable[[Setup], Iterator[Table]]] = {
    "survey": survey.measure,
    "growth": growth.measure,
    "networks": networks.measure,
    "drift": drift.measure,
    "reference": reference.measure,
    "load": load.measure,
    "python": python_client.measure,
    "convergence": convergence.measure,
}
NEED_DATA = {"reference", "load", "python", "convergence"}
DOCS = Path(__file__).resolve().parents[2] / "docs"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./run bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; all by default")
    add("--only", default="", metavar="REGEX", help="only the jobs whose names match")
    add("--scan", type=Path, action="append", default=[], help="a cloud of yours, to survey too")
    add("--data", type=Path, help="the public samples that docs/performance.md lists")
    add("--device", default="auto", help="as the server's")
    add("--no-cpu", action="store_true", help="do not time the CPU executor and the CPU peers")
    add("--bin", type=Path, default=Path("build/bin"), help="where the programs are")
    add("-o", "--output", type=Path, default=Path("build/measured"), help="for tables and plots")
    add("--docs", action="store_true", help="also put them into docs/")
    given = parser.parse_args()
    for name in given.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section '{name}'; there are {', '.join(SECTIONS)}")
        if name in NEED_DATA and not given.data:
            parser.error(f"{name} needs --data")
    if given.docs and (given.only or given.no_cpu):
        parser.error("--docs needs whole tables; leave out --only and --no-cpu")
    return given


def main() -> None:
    given = parse_arguments()
    os.environ["PATH"] = f"{given.bin.resolve()}{os.pathsep}{os.environ['PATH']}"
    given.output.mkdir(parents=True, exist_ok=True)
    for name in given.sections or SECTIONS:
        if name in NEED_DATA and not given.data:
            print(f"{name}: skipped, as it needs --data", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory(prefix="pointserve-bench-") as scratch:
            setup = Setup(
                folder=Path(scratch),
                output=given.output,
                device=given.device,
                data=given.data and given.data.resolve(),
                scans=[scan.resolve() for scan in given.scan],
                only=given.only,
                with_cpu=not given.no_cpu,
            )
            for table in SECTIONS[name](setup):
                print(f"## {table.name}\n\n{table.markdown()}", flush=True)
                (given.output / f"{table.name}.md").write_text(table.markdown())
                if given.docs:
                    update_pages(DOCS, table.name, table.markdown())
                    if table.plot:
                        shutil.copy(table.plot, DOCS)


if __name__ == "__main__":
    main()
