"""Runs a program other than git, in a process group that can be stopped as a whole."""

import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from merge_gate.adapters.processes import end_processes_with
from merge_gate.adapters.signals import signals_deferred

KEPT_BYTES = 256 << 10
_REAPER = Path(__file__).with_name("reaper.py")
_MARK = "MERGE_GATE_RUN"


class Ran(NamedTuple):
    status: int | None  # None after a timeout
    output: str  # the end of stdout and stderr together

    def ending(self, timeout: float) -> str:
        if self.status is None:
            return f"was stopped at the timeout of {timeout:g} seconds"
        return f"exited with {self.status}"


def run_program(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    timeout: float | None,
    stdin: bytes = b"",
    *,
    may_leave_children: bool = False,
    seconds_to_stop: float = 0,
) -> Ran:
    tail = bytearray()
    process = _start(command, folder, environment, stdin, subprocess.PIPE)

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
        if process.returncode is None and seconds_to_stop:
            with signals_deferred(), suppress(subprocess.TimeoutExpired):
                process.terminate()
                process.wait(seconds_to_stop)
        if process.returncode is None or not may_leave_children:
            _kill_group(process.pid)
        process.wait()
    reader.join(2)  # a daemon that left the group may hold the pipe open for ever
    return Ran(status, _decoded(bytes(tail)))


def run_leaving_nothing(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], timeout: float, stdin: bytes
) -> Ran:
    """Also ends what left the program's process group, and nothing that it did not start."""
    mark = secrets.token_hex(16)
    reaped = [sys.executable, "-I", "-S", str(_REAPER), *command]
    try:
        return run_program(reaped, folder, {**environment, _MARK: mark}, timeout, stdin, seconds_to_stop=5)
    finally:
        with signals_deferred():
            end_processes_with(_MARK, mark)  # the reaper adopts them only on Linux, and only while it lives


def run_outliving_us(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], stdin: bytes, lock: int
) -> Ran:
    """If we are killed outright, the program goes on and still holds `lock`. Ctrl-C and SIGTERM stop it."""
    # Its output goes to a file, since writing to a pipe would kill it once we are gone.
    with tempfile.TemporaryFile() as output:
        process = _start(command, folder, environment, stdin, output.fileno(), inherited=[lock])
        try:
            status = process.wait()
        finally:
            if process.returncode is None:
                _kill_group(process.pid)
                process.wait()
        start = max(0, os.fstat(output.fileno()).st_size - KEPT_BYTES)
        return Ran(status, _decoded(os.pread(output.fileno(), KEPT_BYTES, start)))


def _decoded(tail: bytes) -> str:
    """Where the output was cut, its first word may be the end of a secret, which redacting would not know."""
    if len(tail) >= KEPT_BYTES:
        tail = re.sub(rb"^\S{,4096}", b"", tail)
    return tail.decode(errors="replace")


def _start(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    stdin: bytes,
    output: int,
    inherited: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        return subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=source,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            pass_fds=inherited,
        )


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
