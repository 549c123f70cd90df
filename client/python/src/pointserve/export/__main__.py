"""Write a model folder for pointserve-server, and check it against the original."""

import argparse
import runpy
import sys
from pathlib import Path

from . import ExportError, export, export_openpcdet


def export_factory(factory: str, folder: Path, program: str) -> dict[str, float]:
    file, _, name = factory.rpartition(":")
    sys.path.insert(0, str(Path(file).parent))  # As if it were run as a script.
    defined = runpy.run_path(file) if file else {}
    if name not in defined:
        raise ExportError(f"{factory} does not name a function; write FILE.py:FUNCTION")
    module, example, *voxelization = defined[name]()
    return export(module, example, folder, *voxelization, program=program)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m pointserve.export", description=__doc__)
    parser.add_argument(
        "--pointserve", default="pointserve", metavar="PROGRAM", help="runs the check"
    )
    sources = parser.add_subparsers(dest="source", required=True)
    module = sources.add_parser("module", help="any spconv module")
    module.add_argument(
        "factory",
        metavar="FILE.py:FUNCTION",
        help="returns the module, an example SparseConvTensor and optionally a voxelization",
    )
    openpcdet = sources.add_parser("openpcdet", help="the 3D backbone of an OpenPCDet checkpoint")
    openpcdet.add_argument("checkpoint", type=Path, metavar="CHECKPOINT.pth")
    openpcdet.add_argument("config", type=Path, metavar="CONFIG.yaml", help="that of its training")
    for source in (module, openpcdet):
        source.add_argument("folder", type=Path, metavar="DIR", help="a new folder")
    given = parser.parse_args()

    try:
        if given.source == "module":
            errors = export_factory(given.factory, given.folder, given.pointserve)
        else:
            errors = export_openpcdet(
                given.checkpoint, given.config, given.folder, given.pointserve
            )
    except (ExportError, OSError) as error:
        sys.exit(f"pointserve.export: {error}")
    for name, difference in errors.items():
        print(f"{given.folder}: '{name}' matches the original, to {difference:.1e} (relative L2)")


if __name__ == "__main__":
    main()
