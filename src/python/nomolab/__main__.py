"""The `nomolab` command."""

import signal
import sys

from nomolab import _native


def main() -> int:
    # Python's handler would wait for the command to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["nomolab", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
