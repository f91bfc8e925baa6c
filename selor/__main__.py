"""Runs the command line as `python -m selor`."""

import sys

from selor.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
