"""Runs a program other than git, in a process group that can be stopped as a whole."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

KEPT_BYTES = 256 << 10


class Ran(NamedTuple):
    status: int | None  # None after a timeout
    output: str  # the end of stdout and stderr together


def run_program(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    timeout: float | None,
    stdin: bytes = b"",
    *,
    may_leave_children: bool = False,
) -> Ran:
    tail = bytearray()
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def keep_the_end() -> None:
        assert process.stdout
        with process.stdout as pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                tail.extend(chunk)
                del tail[:-KEPT_BYTES]

    reader = threading.Thread(target=keep_the_end, daemon=True)
    reader.start()
    try:
        status: int | None = process.wait(timeout)
    except subprocess.TimeoutExpired:
        status = None
    finally:
        if process.returncode is None or not may_leave_children:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    reader.join(2)  # a daemon that left the group may hold the pipe open for ever
    return Ran(status, bytes(tail).decode(errors="replace"))
