"""A stream that is closed or full gives no traceback, and no verdict that was not reached."""

import subprocess

import pytest

from tests.support.cli import MERGE_GATE


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("pre-push >&-", 2, "stdout is closed"),
        ("--version >&-", 2, "stdout is closed"),
        ("schema <&- >&- 2>&-", 2, ""),
        ("--help >/dev/full", 2, "could not be written"),
        ("scan --help >/dev/full 2>/dev/full", 2, ""),
        ("pre-push --debug <&- 2>&-", 0, '"clean"'),
        ("pre-push --debug 2>/dev/full", 0, '"clean"'),
        ("pre-push --patch - <&-", 2, "stdin is closed"),
        ("mcp --debug <&-", 0, ""),
    ],
)
def test_a_closed_or_full_stream(project, line, code, said):
    project.start({"f": "x"})
    command = ["sh", "-c", f'exec "$@" {line}', "sh", *MERGE_GATE]
    done = subprocess.run(command, cwd=project.author, capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done.stderr
    assert said in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
