"""Reads objects, and tells a file that does not exist from one that cannot be read."""

import os
import re
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any, NamedTuple

from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.process import Finished, Git, terminated
from merge_gate.model.errors import Code, GateError

_READ_FAILURE = re.compile(
    r"(?mi)^error: (could not (read|parse)|unable to (read|unpack|parse)|failed to (read|unpack)|inflate:"
    r"|object file .* is empty|(corrupt|garbage at end of) loose object|hash mismatch|bad tree object)"
)
_SUBMODULE_MODE = b"160000"


class StrictGit(Git):
    """Git may report an object that it cannot read, carry on as if it were empty, and exit as usual."""

    def run(self, *arguments: str, **options: Any) -> Finished:
        finished = super().run(*arguments, **options)
        caller_handles_failure = "ok" in options and options["ok"] is None
        if not caller_handles_failure and _READ_FAILURE.search(finished.stderr):
            raise finished.error()
        return finished


class _Object(NamedTuple):
    sha: str
    type: bytes
    content: bytes


def unreadable_object(name: str) -> GateError:
    return GateError(
        Code.GIT_FAILED,
        f"The repository lacks the object {name}, or it cannot be read.",
        "Run `git fsck`, or clone again. In a partial clone, allow fetching.",
    )


def read_by_id(git: Git, ids: Iterable[str]) -> dict[str, bytes]:
    wanted = list(ids)
    objects = _read_objects(git, wanted)
    for sha in wanted:
        if sha not in objects:
            raise unreadable_object(sha)
    return {sha: each.content for sha, each in objects.items()}


def read_by_path(git: Git, names: Iterable[str]) -> dict[str, bytes]:
    """The files among `names`, each a `TREE:PATH`."""
    # Git answers "missing" for both cases, so the folders on the way are read too: they list what exists.
    routes = {name: _route_to(name) for name in names}
    objects = _read_objects(git, (step for route in routes.values() for step in route))
    files = {}
    for name, route in routes.items():
        if name not in objects:
            _require_absent(route, objects)
        elif objects[name].type == b"blob":
            files[name] = objects[name].content
    return files


def _route_to(name: str) -> list[str]:
    """For `T:a/b`, that is `T:`, `T:a` and `T:a/b`."""
    tree, _, path = name.partition(":")
    parts = path.split("/")
    return [f"{tree}:{'/'.join(parts[:depth])}" for depth in range(len(parts) + 1)]


def _require_absent(route: list[str], objects: Mapping[str, _Object]) -> None:
    depth = next(depth for depth, step in enumerate(route) if step not in objects)
    if depth == 0:
        raise unreadable_object(route[0])
    path = route[depth].partition(":")[2]
    if _lists(objects[route[depth - 1]], path.rpartition("/")[2]):
        raise unreadable_object(route[depth])


def _lists(folder: _Object, name: str) -> bool:
    """A submodule does not count, since its commit belongs to another repository."""
    wanted = os.fsencode(name)
    if folder.type != b"tree" or b" %s\0" % wanted not in folder.content:
        return False
    entries = re.findall(rb"(?s)(\d+) ([^\0]+)\0.{%d}" % (len(folder.sha) // 2), folder.content)
    return any(listed == wanted and mode != _SUBMODULE_MODE for mode, listed in entries)


def _read_objects(git: Git, names: Iterable[str]) -> dict[str, _Object]:
    """With one process. What git calls missing is left out."""
    wanted = list(dict.fromkeys(names))
    if not wanted:
        return {}
    output = BytesIO(git.run("cat-file", "--buffer", "--batch", "-z", stdin=terminated(wanted, "\0")).stdout)
    objects = {}
    for name in wanted:
        header = output.readline().split()
        sha = os.fsdecode(header[0])
        if header[-1].isdigit() and OBJECT_ID.fullmatch(sha):
            objects[name] = _Object(sha, header[1], output.read(int(header[-1])))
            output.read(1)
        else:  # git echoes a missing name, line breaks and all
            for _ in range(name.count("\n")):
                output.readline()
    return objects
