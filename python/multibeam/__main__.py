"""The `multibeam` command."""

import signal
import sys

from ._native import command


def main() -> None:
    # Python's handler would hold Ctrl-C back until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(command(["multibeam", *sys.argv[1:]], sys.executable))


if __name__ == "__main__":
    main()
