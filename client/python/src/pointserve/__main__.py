"""python -m pointserve: the commands for ROS bags, MCAP and LAZ."""

import signal
import sys

try:
    from ._cli.commands import main
except ModuleNotFoundError as error:
    sys.exit(f"pointserve: {error}; install the package with its extra, as pointserve[recordings]")

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
sys.exit(main(sys.argv[1:]))
