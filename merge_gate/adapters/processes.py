"""Where this machine's processes are at work, and which of them a program of ours started."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    user_id: int
    # Its working folder, its program and its open files. None where the system does not show them to us.
    paths: tuple[Path, ...] | None

    def is_in(self, folder: Path) -> bool:
        return self.paths is not None and any(path.is_relative_to(folder) for path in self.paths)


def end_processes_with(variable: str, value: str) -> None:
    """Those that have inherited this variable."""
    import psutil

    with suppress(OSError):  # the system has no list of them
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(variable) == value:
                    process.kill()


def list_processes() -> list[Process]:
    """Raises OSError where the system has no list of them."""
    import psutil

    processes = []
    for pid in psutil.pids():
        try:
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            name = process.name()
            user_id = process.uids().real
        except psutil.Error:  # it has just ended, or is wholly hidden as another user's
            continue
        try:
            names = [process.cwd(), process.exe(), *(file.path for file in process.open_files())]
        except psutil.NoSuchProcess:
            continue
        except (psutil.AccessDenied, OSError):
            processes.append(Process(pid, name, user_id, None))
        else:
            processes.append(Process(pid, name, user_id, tuple(map(Path, names))))
    return processes
