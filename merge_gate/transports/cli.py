"""The `merge-gate` command. It loads nothing heavy until it knows that a command is to run."""

import os
import sys
from collections.abc import Sequence

from merge_gate.model.errors import COULD_NOT_JUDGE, PASSED
from merge_gate.model.version import __version__
from merge_gate.transports.streams import replace_closed_streams, write_stderr, write_stdout


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        arguments = sys.argv[1:]
    if "stdout" in replace_closed_streams():
        write_stderr(f"error: stdout is closed, so nothing was done. To drop the report, send it to {os.devnull}.\n")
        return COULD_NOT_JUDGE
    try:
        if arguments and arguments[0] == "--version":
            write_stdout(f"merge-gate {__version__}\n")
            return PASSED
        from merge_gate.transports.command_line import run

        return run(list(arguments))
    except (OSError, UnicodeError) as error:
        write_stderr(f"error: The report could not be written: {error}\n")
        return COULD_NOT_JUDGE
