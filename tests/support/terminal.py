"""Runs merge-gate with one of its streams on a terminal of 80 columns."""

import os
import pty
import subprocess
from contextlib import suppress

from tests.support.cli import MERGE_GATE


def run_on_terminal(stream, *arguments, other=subprocess.DEVNULL):
    """The exit status, and all that was drawn. `stream` is "stdout" or "stderr", and the other goes to `other`."""
    environment = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    environment |= {"TERM": "xterm", "COLUMNS": "80"}
    ours, theirs = pty.openpty()
    streams = {"stdout": other, "stderr": other, stream: theirs}
    running = subprocess.Popen([*MERGE_GATE, *map(str, arguments)], env=environment, **streams)
    os.close(theirs)
    drawn = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 4096):
            drawn += chunk
    os.close(ours)
    return running.wait(), drawn.decode().replace("\r\n", "\n")
