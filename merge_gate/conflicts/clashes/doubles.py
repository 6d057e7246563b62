"""Finds a key twice in a data file, and a definition twice in one scope."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.clashes.edits import added_lines, below_decorators, keys_in_data, names_in_code, new_names
from merge_gate.conflicts.clashes.sides import (
    ANYTHING,
    Finder,
    MergedSides,
    MergedText,
    SharedFile,
    read_lines,
    read_text,
    remembered,
    without_markers,
)
from merge_gate.model.conflict import ClashKind
from merge_gate.model.facts import Clash, Entry, Place
from merge_gate.syntax.languages import family_of, read_code

_CHECKS = {"key": "doubled keys", "definition": "doubled definitions"}
_TOO_LARGE = "it is too large, or git takes it for binary"
_UNREADABLE = "its syntax could not be read"


def _kind_of(path: str) -> ClashKind | None:
    if family_of(path):
        return "definition"
    from merge_gate.syntax.data import is_data  # only a file that both sides changed gets this far

    return "key" if is_data(path) else None


def _claims(scratch: Scratch, path: str, change: FileChange) -> Collection[str]:
    kind = _kind_of(path)
    if not kind:
        return ()
    # A file that is gone may have been renamed.
    lines = read_lines(scratch, change) if change.new else None
    if not lines:
        return [ANYTHING]
    if kind == "definition":
        return new_names(*lines, names_in_code)
    from merge_gate.syntax.data import is_package_list

    return new_names(*lines, _package_claims if is_package_list(path) else keys_in_data)


def _package_claims(line: str) -> set[str]:
    """Every package has the same keys, so whole lines stand for them."""
    return {line} if line.startswith(("version", "[package.", "dependencies")) else set()


def _find_in_file(sides: MergedSides, path: str) -> Iterator[Clash]:
    file = sides.shared_file(path)
    kind = _kind_of(file.path) if file else None
    if not (file and kind):
        return
    text = read_text(sides.scratch, file.merged)
    if text is None:
        sides.warn_of_skipped(_CHECKS[kind], file.path, _TOO_LARGE)
        return
    merged = without_markers(text)
    doubles = _doubles(file.path, merged.text)
    if doubles is None and not merged.marked_lines:
        sides.warn_of_skipped(_CHECKS[kind], file.path, _UNREADABLE)
    if doubles:
        yield from _new_doubles(sides, file, kind, merged, doubles)


def _doubles(path: str, text: str) -> dict[str, list[int]] | None:
    if family_of(path):
        code = read_code(path, text)
        return code.doubles() if code else None
    from merge_gate.syntax.data import doubled_keys

    return doubled_keys(path, text)


def _new_doubles(
    sides: MergedSides, file: SharedFile, kind: ClashKind, merged: MergedText, doubles: dict[str, list[int]]
) -> Iterator[Clash]:
    on_branch = read_text(sides.scratch, file.versions.branch) or ""
    on_base = read_text(sides.scratch, file.versions.remote) or ""
    in_branch, in_base = _doubles(file.path, on_branch), _doubles(file.path, on_base)
    if in_branch is None or in_base is None:
        sides.warn_of_skipped(_CHECKS[kind], file.path, _UNREADABLE)
        return
    new = {name: lines for name, lines in doubles.items() if name not in in_branch and name not in in_base}
    merged_lines = merged.text.split("\n")
    of_the_branch = {place + 1 for place in added_lines(on_base.split("\n"), merged_lines)}
    for name, lines in new.items():
        decided = [line for line in sorted(lines) if line not in merged.marked_lines]
        if len(decided) < 2:
            continue
        decided.sort(key=lambda line: line in of_the_branch)
        branch, base = (_place(file.path, merged_lines, line) for line in (decided[-1], decided[0]))
        yield Clash(kind, name, branch, base, sides.commits, file.versions)


def _place(path: str, lines: Sequence[str], line: int) -> Place:
    if family_of(path):
        line = below_decorators(lines, line - 1) + 1
    return Place(path, line, lines[line - 1].strip())


def _package_of(path: str) -> list[str]:
    """Go is the one language whose files share a scope."""
    return [f"{posixpath.dirname(path)}/"] if family_of(path) == "go" else []


def _claims_in_package(scratch: Scratch, folder: str, change: FileChange) -> Collection[str]:
    lines = read_lines(scratch, change) if change.new else None
    if not lines:
        return ()
    return new_names(*lines, _declared_in_go)


def _declared_in_go(line: str) -> set[str]:
    """At the top level, or in a group such as `const (...)`."""
    return names_in_code(line) if re.match(r"func|type|var|const|\t\w+(,| [^:]|$)", line) else set()


def _find_in_package(sides: MergedSides, folder: str) -> Iterator[Clash]:
    commits = sides.commits
    before = sides.folder(commits.ancestor, folder)
    after = sides.folder(sides.merged, folder)
    changed = sorted(name for name in after if family_of(name) == "go" and after[name] != before.get(name))
    merged = _definers(sides, sides.merged, folder, changed)
    doubled = {name: places for name, places in merged.items() if len(places) > 1}
    if not doubled:
        return
    on_branch = _definers(sides, commits.branch, folder, changed)
    on_base = _definers(sides, commits.base, folder, changed)
    for name, places in doubled.items():
        if len(on_branch.get(name, ())) != 1 or len(on_base.get(name, ())) != 1:
            continue
        places.sort(key=lambda place: place.path != on_base[name][0].path)
        yield Clash("definition", name, places[-1], places[0], commits)


def _definers(sides: MergedSides, tree: str, folder: str, file_names: Sequence[str]) -> dict[str, list[Place]]:
    """For each name of a package, its places in these files."""
    definers: dict[str, list[Place]] = {}
    entries = sides.folder(tree, folder)
    for file_name in file_names:
        if file_name not in entries:
            continue
        path = f"{folder}{file_name}".removeprefix("/")
        for name, place in _shared_names(sides, path, entries[file_name]).items():
            definers.setdefault(name, []).append(place)
    return definers


def _shared_names(sides: MergedSides, path: str, entry: Entry) -> dict[str, Place]:
    def read() -> dict[str, Place]:
        text = read_text(sides.scratch, entry)
        merged = without_markers(text or "")
        code = read_code(path, merged.text) if text is not None else None
        if not code:
            if not merged.marked_lines:
                sides.warn_of_skipped(_CHECKS["definition"], path, _TOO_LARGE if text is None else _UNREADABLE)
            return {}
        lines = merged.text.split("\n")
        names = code.shared_names(path).items()
        return {name: _place(path, lines, line) for name, line in names if line not in merged.marked_lines}

    return remembered(sides.scratch, ("shared names", path, entry), read)


DOUBLES_IN_A_FILE = Finder(lambda path: [path], _claims, _find_in_file, lambda path: bool(_kind_of(path)))
DOUBLES_IN_A_PACKAGE = Finder(_package_of, _claims_in_package, _find_in_package)
