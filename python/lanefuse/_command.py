"""Starts the `lanefuse` command that a wheel holds beside the module."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    program = Path(_core.__file__).with_name("lanefuse")
    if not program.is_file():
        sys.exit("lanefuse: this package was built without the command, which needs CLI11")
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, ["lanefuse", *sys.argv[1:]])
