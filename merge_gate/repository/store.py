"""Remembers costly work for a day, under the common git folder, by all that went into it.

Losing an entry costs only time, so no fault here ends a run. A key is kept only as a hash, since it holds secrets.
"""

import hashlib
import hmac
import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from merge_gate.adapters.files import write_atomically
from merge_gate.model import clock
from merge_gate.model.errors import GateError
from merge_gate.model.version import __version__

LIFETIME = timedelta(days=1)
# A file's time comes from its file system, whose clock may be a little ahead.
_CLOCK_SKEW = timedelta(minutes=1)
# These say only which shell, folder or window a run was started from. Any other variable may change a verdict.
_OF_THE_SESSION = re.compile(
    r"""_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|PS\d|COLORTERM|GPG_TTY|WINDOWID|STY|SECURITYSESSIONID|INVOCATION_ID
    |JOURNAL_STREAM|SYSTEMD_EXEC_PID|TERM(_.*)?|TMUX.*|(SSH|XDG_SESSION|ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE
    |GNOME_TERMINAL|VSCODE|WT|ZELLIJ|DIRENV|STARSHIP|ATUIN)_.*""",
    re.VERBOSE,
)
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_LARGEST_SCRIPT = 100_000


class Remembered(NamedTuple):
    value: Any
    time: datetime


class Store:
    def __init__(self, folder: Path | None, *, is_read: bool) -> None:
        """With no folder, nothing is kept."""
        self._folder = folder
        self._is_read = is_read

    def recall(self, key: str, lifetime: timedelta = LIFETIME) -> Remembered | None:
        if not (self._folder and self._is_read):
            return None
        path = self._folder / _name_of(key)
        try:
            time = _time_of(path)
            checksum, _, content = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(key, content) or not -_CLOCK_SKEW < clock.now() - time < lifetime:
            return None
        return Remembered(json.loads(content), time)

    def remember(self, key: str, value: Any) -> None:
        """`value` is JSON, and holds no secret."""
        content = json.dumps(value).encode()
        self.forget(key)  # so that an older entry does not stand where the disk is full
        if self._pruned_folder:
            with suppress(GateError):
                write_atomically(self._pruned_folder / _name_of(key), _checksum(key, content) + b"\n" + content, 0o600)

    def forget(self, key: str) -> None:
        if self._folder:
            with suppress(OSError):
                (self._folder / _name_of(key)).unlink()

    @cached_property
    def _pruned_folder(self) -> Path | None:
        for path in self._folder.glob("*") if self._folder else ():
            with suppress(OSError):  # another run may be pruning too
                if clock.now() - _time_of(path) > LIFETIME:
                    path.unlink()
        return self._folder


def key_of(*inputs: object) -> str:
    """Each input has a `repr` that shows all of it, and is the same in every run."""
    return hashlib.sha256(ascii((__version__, inputs)).encode()).hexdigest()


def surroundings(commands: Iterable[str], environment: Mapping[str, str], passed: Iterable[str]) -> str:
    """For a key: the variables that these commands get, and the programs and scripts that they name."""
    kept = set(passed)
    variables = [each for each in environment.items() if each[0] in kept or not _OF_THE_SESSION.fullmatch(each[0])]
    words = {word for command in commands for word in re.findall(r"[^\s'\";&|()<>=]+", command)}
    return key_of(sorted(variables), [_program_named(word) for word in sorted(words)])


def _program_named(word: str) -> object:
    """Outside the tree. Any other file that a command names may be a log, which each run changes."""
    path = os.path.expanduser(os.path.expandvars(word))
    if "/" in path and not os.path.isabs(path):
        return None
    program = path if os.path.isabs(path) and path.endswith(_SCRIPT_SUFFIXES) else shutil.which(path)
    if not program:
        return None
    try:
        status = os.stat(program)
        return Path(program).read_bytes() if status.st_size < _LARGEST_SCRIPT else (status.st_size, status.st_mtime)
    except OSError:
        return None


def _name_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _checksum(key: str, content: bytes) -> bytes:
    return hmac.new(key.encode(), content, "sha256").hexdigest().encode()


def _time_of(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
