"""What a person sees on a real terminal while a run goes on."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress

from tests.support.cli import MERGE_GATE
from tests.support.situations import copy_of_the_shop


def test_a_terminal_says_which_changes_and_which_run_and_stdout_stays_json(tmp_path):
    arguments = ["land", "--all", "--refs", "discounts", "search", "--dry-run", "--test", "! test -e shop/search.py"]
    ours, theirs = pty.openpty()
    with (tmp_path / "report.json").open("w") as report:
        running = subprocess.Popen(
            [*MERGE_GATE, *arguments, "-C", str(copy_of_the_shop(tmp_path))],
            stdout=report,
            stderr=theirs,
            env={**os.environ, "TERM": "xterm", "COLUMNS": "80"},
        )
    os.close(theirs)
    drawn = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 4096):
            drawn += chunk
    os.close(ours)
    assert running.wait() == 1
    shown = re.sub(r"\x1b\[[\d;?]*\w", "", drawn.decode())
    assert re.search(r"Test run 1: (discounts, search|search, discounts) 0:00:\d\d", shown)
    assert re.search(r"Test run 3: \w+ \(part of a batch of 2 that failed\)", shown)
    assert json.loads((tmp_path / "report.json").read_text())["status"] == "blocked"
