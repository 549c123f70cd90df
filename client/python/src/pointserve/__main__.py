"""python -m pointserve: the commands for ROS bags, MCAP and LAZ."""

import sys

try:
    from ._cli.commands import main
except ModuleNotFoundError as error:
    sys.exit(f"pointserve: {error}; install the package with its extra, as pointserve[recordings]")

sys.exit(main(sys.argv[1:]))
