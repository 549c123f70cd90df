"""The command line's grammar."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from .. import Access, v1
from .options import STEPS, Parser, add_message_options, split_steps

_EXAMPLES = f"""examples:
  python -m pointserve info drive.bag
  python -m pointserve convert survey.laz survey.pcd
  python -m pointserve filter drive.bag --topic /points -o thin.mcap voxel-grid --leaf 0.2
  python -m pointserve infer second drive.mcap --rate 1 -o tensors range --max 70
  python -m pointserve odometry ros2_bag_folder --local -o poses.txt

steps, each with its own --help:
  {" ".join(STEPS)}
"""
_CLOUDS = "a .bag, .mcap or .db3; a .pcd for one scan; or else a new folder of .pcd files"


def _add_access_options(parser: Parser) -> None:
    title = "access (also as POINTSERVE_CA, POINTSERVE_TOKEN_FILE and so on)"
    add = parser.add_argument_group(title).add_argument
    add("--ca", metavar="FILE", help="use TLS, and trust these authorities")
    add("--tls", action="store_true", help="use TLS, and trust the system's authorities")
    add("--server-name", metavar="NAME", help="in the server's certificate, if not the address's")
    add("--cert", metavar="FILE", help="this client's certificate")
    add("--key", metavar="FILE", help="its private key")
    add("--token-file", metavar="FILE", help="this client's token")
    add("--insecure", action="store_true", help="send the token beyond loopback even without TLS")
    parser.set_defaults(**asdict(Access.from_environment()))


def parse(words: Sequence[str]) -> argparse.Namespace:
    about = "Runs pointserve on a PointCloud2 topic of a ROS bag or MCAP, or on a LAS or LAZ file."
    parser = Parser(prog="python -m pointserve", description=about, epilog=_EXAMPLES)
    parser.set_defaults(output=None, topic=None, rate=None)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, about: str, *before_input: str) -> Parser:
        each = commands.add_parser(name, help=about, description=about, epilog=_EXAMPLES)
        for positional in before_input:
            each.add_argument(positional)
        each.add_argument(
            "input", type=Path, help="a .bag, .mcap, .db3, ROS 2 folder, .las or .laz"
        )
        each.add_argument("--topic", help="needed if there are several")
        return each

    def replay(name: str, about: str, output: str, *before_input: str) -> Parser:
        each = command(name, f"{about} Steps come last, and run first.", *before_input)
        each.add_argument("-o", "--output", type=Path, required=True, help=output)
        each.add_argument("--rate", type=float, help="1 is the recorded rate; flat out by default")
        server = each.add_mutually_exclusive_group()
        server.add_argument("--server", metavar="ADDRESS", help="HOST:PORT or unix:PATH")
        server.add_argument("--local", action="store_true", help="start a private server")
        each.add_argument(
            "--server-flags", type=shlex.split, default=[], metavar="FLAGS", help="for --local"
        )
        add_message_options(each, v1.PointTime.DESCRIPTOR, "--time-", but=("offset", "deskewed"))
        _add_access_options(each)
        return each

    command("info", "List the PointCloud2 topics and their fields.")
    command("convert", "Write the scans in another format.").add_argument(
        "output", type=Path, help=_CLOUDS
    )
    replay("filter", "Filter each scan.", _CLOUDS)
    infer = replay("infer", "Run a network on each scan.", "a new folder", "model")
    infer.add_argument("--precision", choices=["fp16", "fp32"])
    infer.add_argument(
        "--as-sweep",
        action="store_true",
        help="give a model that needs time lags each scan as one sweep",
    )
    odometry = replay("odometry", "Follow the lidar.", "a file of poses, in KITTI's format")
    add_message_options(odometry, v1.OdometryStart.DESCRIPTOR)

    own, steps = split_steps(words)
    arguments = parser.parse_args(own, argparse.Namespace(steps=steps))
    if steps and arguments.command in ("info", "convert"):
        parser.error(f"{arguments.command} takes no steps; filter does")
    return arguments
