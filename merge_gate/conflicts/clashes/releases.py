"""Finds the branch's changelog entry inside a release that the base made without it."""

import re
from collections.abc import Collection, Iterator, Sequence

from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.clashes.sides import ANYTHING, Finder, MergedSides, read_lines, read_text, without_markers
from merge_gate.model.facts import Clash, Place

_FILE_NAME = re.compile(r"(?i)\.(md\w*|mk?d|markdown|re?st)$|(change|history|news|release|whats|readme)[^/]*$")
# A version or a date on a line that is no entry.
_MAY_HEAD_A_RELEASE = re.compile(r"(?!\s*[-*+] |  ).*(\d\.\d|(19|20)\d\d)|(?i:.*un-?released)")


def _files(path: str) -> list[str]:
    return [path] if _FILE_NAME.search(path) else []


def _claims(scratch: Scratch, path: str, change: FileChange) -> Collection[str]:
    lines = read_lines(scratch, change)
    if not lines:
        return ()
    old, new = lines
    if any(map(_MAY_HEAD_A_RELEASE.match, set(old) ^ set(new))):
        return [ANYTHING]
    return ()


def _find(sides: MergedSides, path: str) -> Iterator[Clash]:
    from merge_gate.syntax.prose.releases import late_entries  # few merges get this far

    file = sides.shared_file(path)
    if not file:
        return
    ancestor, branch, base, merged = (read_text(sides.scratch, entry) or "" for entry in (*file.versions, file.merged))
    if without_markers(merged).marked_lines:  # the entries have no place yet
        return
    lines = merged.split("\n")
    for entry in late_entries(file.path, branch, ancestor, base, merged):
        # A release that the branch makes is not out yet, and ships what lands before it.
        if entry.released_by == "base":
            on_branch = Place(file.path, entry.line, entry.text)
            on_base = _heading(file.path, lines[: entry.line], entry.release)
            yield Clash("release", entry.release, on_branch, on_base, sides.commits, file.versions)


def _heading(path: str, lines_above: Sequence[str], release: str) -> Place:
    """`release` is the heading without its marks and links."""
    words = release.split()
    for place, line in reversed(list(enumerate(lines_above[:-1]))):
        if all(word in line for word in words):
            return Place(path, place + 1, line.strip())
    return Place(path)


RELEASES = Finder(_files, _claims, _find)
