"""Finds two migrations with one parent, which leave Alembic or Django with two heads."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.clashes.sides import Finder, MergedSides, read_ahead, read_text, remembered
from merge_gate.model.facts import Clash, Entry, Place

_FOLDER = re.compile(r"(?i)migrat|alembic|versions|revisions")
_STRING = re.compile(r"""["']([^"'\n]+)["']""")
_REVISION = re.compile(r"""(?m)^revision\b[^=\n]*=\s*["']([^"'\n]+)""")
_DOWN_REVISION = re.compile(r"(?m)^down_revision\b[^=\n]*=\s*(\([^)]*\)|\[[^\]]*\]|[^#\n]*)")
_HAS_A_LABEL = re.compile(r"""(?m)^branch_labels\b[^=\n]*=\s*[(\[]?\s*["']""")
_DEPENDENCIES = re.compile(r"(?m)^ +dependencies\b[^=\n]*=\s*(\[[^\]]*\]|\((?s:.*?)\)\s*\)|\[?)")
_DEPENDENCY = re.compile(r"""\(\s*["'](\w+)["']\s*,\s*["']([^"'\n]+)["']""")
# The parent of a first migration.
_FIRST = "nothing"


class Migration(NamedTuple):
    # What other migrations call it.
    revision: str
    parents: tuple[str, ...]
    # Where its parents are named.
    line: int
    # Whether it starts a line of its own on purpose, or stands for older migrations.
    stands_apart: bool


@dataclass(frozen=True)
class Migrations:
    """Those of one folder, by file name."""

    files: Mapping[str, Migration]

    @cached_property
    def children(self) -> dict[str, list[str]]:
        """For each revision, the files that name it as a parent."""
        children: dict[str, list[str]] = {}
        for name, migration in self.files.items():
            for parent in migration.parents:
                children.setdefault(parent, []).append(name)
        return children

    def lead_to_one_head(self, one: str, other: str) -> bool:
        return bool(self._from(one) & self._from(other))

    def are_joined(self, one: str, other: str) -> bool:
        """Whether a merge migration joins the two files, neither of which follows the other."""
        shared = self._from(one) & self._from(other)
        return bool(shared) and shared.isdisjoint((one, other))

    def _from(self, name: str) -> set[str]:
        """The file, and all that follow it."""
        reached = set()
        waiting = [name] if name in self.files else []
        while waiting:
            name = waiting.pop()
            if name not in reached:
                reached.add(name)
                waiting += self.children.get(self.files[name].revision, [])
        return reached


def _read_migration(scratch: Scratch, path: str, entry: Entry) -> Migration | None:
    text = read_text(scratch, entry) or ""
    revision, down = _REVISION.search(text), _DOWN_REVISION.search(text)
    if revision and down:
        parents = tuple(_STRING.findall(down[1])) or (_FIRST,)
        return Migration(revision[1], parents, _line_of(down), bool(_HAS_A_LABEL.search(text)))
    dependencies = _DEPENDENCIES.search(text)
    if not (dependencies and "class Migration" in text):
        return None
    listed = re.sub("#.*", "", dependencies[1])
    parents = tuple(f"{app}.{name}" for app, name in _DEPENDENCY.findall(listed))
    stem = posixpath.basename(path).removesuffix(".py")
    return Migration(stem, parents, _line_of(dependencies), bool(re.search(r"(?m)^ +replaces\b", text)))


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1


def _migration(scratch: Scratch, path: str, entry: Entry | None) -> Migration | None:
    if not (entry and path.endswith(".py")):
        return None
    return remembered(scratch, ("migration", path, entry), lambda: _read_migration(scratch, path, entry))


def _is_unread(scratch: Scratch, path: str, entry: Entry) -> bool:
    return path.endswith(".py") and ("migration", path, entry) not in scratch.known


def read_migrations(sides: MergedSides, tree: str, folder: str) -> Migrations:
    entries = sides.folder(tree, folder)
    read_ahead(
        sides.scratch, (entry for name, entry in entries.items() if _is_unread(sides.scratch, folder + name, entry))
    )
    files = {}
    for name, entry in entries.items():
        if migration := _migration(sides.scratch, folder + name, entry):
            files[name] = migration._replace(parents=_own_parents(migration, folder, entries))
    return Migrations(files)


def _own_parents(migration: Migration, folder: str, names: Collection[str]) -> tuple[str, ...]:
    """A Django migration depends on other apps' too. An app's label is mostly its folder's name, but need not be."""
    if f"{migration.revision}.py" not in names or not all("." in parent for parent in migration.parents):
        return migration.parents
    app = posixpath.basename(posixpath.dirname(folder.rstrip("/")))
    in_this_folder = []
    of_this_app = []
    for parent in migration.parents:
        label, _, name = parent.partition(".")
        if f"{name}.py" in names and name != migration.revision:
            in_this_folder.append(name)
            if label == app:
                of_this_app.append(name)
    return tuple(of_this_app or in_this_folder or [_FIRST])


def _folders(path: str) -> list[str]:
    folder = posixpath.dirname(path)
    return [f"{folder}/"] if path.endswith(".py") and _FOLDER.search(folder) else []


def _claims(scratch: Scratch, folder: str, change: FileChange) -> Collection[str]:
    old, new = (_migration(scratch, change.path, entry) for entry in (change.old, change.new))
    if not new or (old and old.parents == new.parents):
        return ()
    return new.parents or [_FIRST]


def _find(sides: MergedSides, folder: str) -> Iterator[Clash]:
    commits = sides.commits
    trees = (sides.merged, commits.branch, commits.base)
    merged, on_branch, on_base = (read_migrations(sides, tree, folder) for tree in trees)
    for parent, names in merged.children.items():
        of_the_base = on_base.children.get(parent, [])
        if len(names) != 2 or len(of_the_base) > 1 or len(on_branch.children.get(parent, [])) > 1:
            continue
        if merged.lead_to_one_head(*names) or any(merged.files[name].stands_apart for name in names):
            continue
        names = sorted(names, key=of_the_base.__contains__)
        branch, base = (Place(folder + name, merged.files[name].line) for name in names)
        yield Clash("parent", parent, branch, base, commits)


PARENTS = Finder(_folders, _claims, _find)
