"""The ``wavefold`` command. It is the native one, and can also use formats that are written in Python."""

import sys

from . import _core


def main() -> int:
    """Run the command, and give its exit status."""
    return _core.run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
