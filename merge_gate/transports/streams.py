"""The standard streams, any of which may be closed, full, or a pipe that nobody reads any more."""

import os
import sys
from contextlib import suppress
from typing import TextIO

from merge_gate.model.errors import invalid_input
from merge_gate.render.quoting import inert_in_log


def replace_closed_streams() -> set[str]:
    """Names the closed ones. Each gets the null device, or the next file that is opened would take its descriptor."""
    closed = set()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            null = open(os.devnull, mode, encoding="utf-8")  # noqa: SIM115 - it stays open until the process ends
            os.set_inheritable(null.fileno(), True)
            setattr(sys, name, null)
            closed.add(name)
    return closed


def read_stdin() -> bytes:
    if sys.stdin.name == os.devnull:  # put there by `replace_closed_streams`; reading it would pass for "no work"
        raise invalid_input("stdin is closed, so there is nothing to read.", "Pipe the input in.")
    return sys.stdin.buffer.read()


def write_stdout(text: str) -> None:
    """A reader that has gone, such as `head`, has what it wanted. Any other fault is raised."""
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise


def write_stderr(text: str) -> None:
    """A remark that cannot be shown does not change the verdict."""
    try:
        sys.stderr.write(inert_on_runner(text, sys.stderr))
        sys.stderr.flush()
    except OSError:
        _discard(sys.stderr)


def inert_on_runner(text: str, stream: TextIO) -> str:
    if os.environ.get("GITHUB_ACTIONS") and not stream.isatty():
        return inert_in_log(text)
    return text


def _discard(stream: TextIO) -> None:
    """Else Python tries the write again as it exits, and changes the exit status."""
    with suppress(OSError), open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), stream.fileno())
