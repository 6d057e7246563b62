"""Reads objects, and tells a file that does not exist from one that cannot be read."""

import os
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import IO, Any, NamedTuple

from merge_gate.adapters.git.process import Finished, Git, terminated
from merge_gate.model.debug_log import logged
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Entry
from merge_gate.model.text import some_of

_READ_FAILURE = re.compile(
    r"(?mi)^error: (could not (read|parse)|unable to (read|unpack|parse)|failed to (read|unpack)|inflate:"
    r"|object file .* is empty|(corrupt|garbage at end of) loose object|hash mismatch|bad tree object)"
)
# With --buffer, git answers nothing until it has read the whole request, so neither pipe can fill and block both sides.
_CAT_FILE = ("cat-file", "--batch-command", "--buffer", "-z")
_HEADER = re.compile(rb"([0-9a-f]{40,64}) (\w+) (\d+)\n")
FOLDER_MODE = "040000"
_MODES = {b"40000": FOLDER_MODE, b"100664": "100644"}  # as git shows them; its first versions stored the second


class StrictGit(Git):
    """Git may report an object that it cannot read, carry on as if it were empty, and exit as usual."""

    def run(self, *arguments: str, **options: Any) -> Finished:
        finished = super().run(*arguments, **options)
        caller_handles_failure = "ok" in options and options["ok"] is None
        if not caller_handles_failure and _READ_FAILURE.search(finished.stderr):
            raise finished.error()
        return finished


class Stored(NamedTuple):
    sha: str
    size: int
    content: bytes  # empty unless it was asked for


class ObjectReader:
    """One `git cat-file` for a whole run. Threads may share it.

    It never fetches. What it cannot deliver is asked of a second, short-lived git, which fetches what a partial
    clone lacks, or else says what is wrong.
    """

    def __init__(self, git: Git) -> None:
        self._git = git
        # Without our settings, git knows no remote, and calls an object missing as soon as it is not here.
        self._offline = git.offline().with_environment(GIT_CONFIG_COUNT="0")
        self._lock = threading.RLock()
        self._running: Any = None
        self._recent_folders = lru_cache(256)(self._read_folder)

    def close(self) -> None:
        with self._lock:
            running, self._running = self._running, None
            if running:
                with suppress(BrokenPipeError), running.proc:  # which closes the pipes, and waits
                    running.proc.kill()

    def find(self, names: Sequence[str]) -> dict[str, str]:
        """The id that each name stands for, if that object is here. Nothing is fetched."""
        found = self._ask("info", names)
        if found is None:
            output = self._offline.run(*_CAT_FILE, stdin=_request("info", names), ok=None).stdout
            found = _read_answers(BytesIO(output), "info", names) or {}
        return {name: each.sha for name, each in found.items()}

    def list_folder(self, tree: str) -> Mapping[str, Entry]:
        """What is directly in a tree, or at the root of a commit. Name it by id, since the answer is kept."""
        return self._recent_folders(tree)

    def _read_folder(self, tree: str) -> dict[str, Entry]:
        (folder,) = self.read([f"{tree}^{{tree}}"]).values()
        return parse_tree(folder)

    def read(self, names: Iterable[str], command: str = "contents") -> dict[str, Stored]:
        """Each must exist. The command `info` leaves the content out."""
        wanted = list(dict.fromkeys(names))
        if not wanted:
            return {}
        found = self._ask(command, wanted) or {}
        if lacking := [name for name in wanted if name not in found]:
            output = self._git.run(*_CAT_FILE, stdin=_request(command, lacking)).stdout
            found |= _read_answers(BytesIO(output), command, lacking) or {}
        for name in wanted:
            if name not in found:
                raise GateError(
                    Code.GIT_FAILED,
                    f"The repository lacks the object {name}, or it cannot be read.",
                    "Run `git fsck`, or clone again. In a partial clone, allow fetching.",
                )
        return {name: found[name] for name in wanted}

    def _ask(self, command: str, names: Sequence[str]) -> dict[str, Stored] | None:
        """None if git ended before it had answered."""
        with self._lock, logged(f"git cat-file: {command} of {some_of(names)}") as call:
            found = None
            try:
                process = self._process()
                process.stdin.write(_request(command, names))
                process.stdin.flush()
                found = _read_answers(process.stdout, command, names)
            except BrokenPipeError:
                pass
            finally:
                if found is None:
                    self.close()  # else the next caller would get the rest of these answers
                else:
                    call.outcome = f"{len(found)} found"
            return found

    def _process(self) -> Any:
        if not self._running:
            self._running = self._offline.start(["git", *_CAT_FILE])
            # So git ends at its first complaint, and no answer that it had doubts about is used.
            self._running.proc.stderr.close()
        return self._running.proc


def _request(command: str, names: Iterable[str]) -> bytes:
    return terminated([*(f"{command} {name}" for name in names), "flush"], "\0")


def _read_answers(output: IO[bytes], command: str, names: Iterable[str]) -> dict[str, Stored] | None:
    """What git calls missing is left out. None if the output breaks off."""
    found = {}
    for name in names:
        line = output.readline()
        if not line:
            return None
        header = _HEADER.fullmatch(line)
        if not header:  # git echoes a missing name, line breaks and all
            for _ in range(name.count("\n")):
                output.readline()
            continue
        size = int(header[3])
        content = b""
        if command == "contents":
            content = output.read(size)
            if output.read(1) != b"\n":
                return None
        found[name] = Stored(header[1].decode(), size, content)
    return found


def parse_tree(tree: Stored) -> dict[str, Entry]:
    records = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree.sha) // 2), tree.content)
    return {os.fsdecode(name): Entry(_MODES.get(mode) or mode.decode(), sha.hex()) for mode, name, sha in records}
