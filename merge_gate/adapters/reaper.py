"""A script that runs its arguments as a command, and then ends every process that the command left behind.

On Linux, a process whose parent ends becomes this one's child, even after `setsid` or a double fork. It is a process of
its own so that it adopts nothing else. It imports only the standard library.
"""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_SIGNALS = {signal.SIGTERM, signal.SIGCHLD}


def main(command: list[str]) -> int:
    signal.signal(signal.SIGCHLD, lambda number, frame: None)  # some systems drop a signal that has no handler
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)  # for when merge-gate is killed outright
    process = subprocess.Popen(command, start_new_session=True, preexec_fn=_unblock_signals)
    while process.poll() is None and signal.sigwait(_SIGNALS) != signal.SIGTERM:
        pass
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    status = process.wait()
    while sys.platform == "linux" and _end_children():  # their own children are ours now
        pass
    return status if status >= 0 else 128 - status


def _unblock_signals() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)


def _end_children() -> bool:
    """Whether there was any."""
    has_ended_one = False
    for pid in [int(name) for name in os.listdir("/proc") if name.isdigit()]:
        with suppress(OSError, IndexError):  # it has just ended
            after_the_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
            parent = after_the_name.split()[1]
            if int(parent) == os.getpid():
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
                has_ended_one = True
    return has_ended_one


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
