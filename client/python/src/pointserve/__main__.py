"""python -m pointserve: the commands for ROS bags, MCAP and LAZ."""

import signal
import sys

try:
    from ._cli.commands import main
except ModuleNotFoundError as error:
    sys.exit(f"pointserve: {error}; install the package with its extra, as pointserve[recordings]")

# These end it as Ctrl-C does, so that drafts are removed, unless they are ignored, as by nohup.
for number in signal.Signals:
    if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler)
sys.exit(main(sys.argv[1:]))
