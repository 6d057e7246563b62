"""What a rule is given and what it returns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import TypeVar

from merge_gate.conflicts.hunks import Versions
from merge_gate.syntax.lines import split_lines
from merge_gate.syntax.prose.reading import Reader, reader_for

T = TypeVar("T")


class Undecided(Exception):
    """There is no one right answer, or the text is not in a form that a rule can read."""


class Unreadable(Undecided):
    """A parser cannot read a side's file. Its text is a sentence that says so, for the report."""


# A file in order: text that is settled, and hunks that are not.
Merged = Sequence[str | Versions[str]]


@dataclass(frozen=True)
class TextConflict:
    """A conflicted file with no BOM, and with `\\n` after every line. Only a file of mixed line ends keeps its `\\r`.

    Bytes that are not UTF-8 stand as lone surrogates. `ancestor` is empty where both sides added the file.
    """

    path: str
    branch: str
    ancestor: str
    remote: str
    merged: Merged
    declares_union: bool = False
    # The words of the lines that either side added, in any file. It reads both diffs, so call it last.
    words_added: Callable[[], set[str]] = set
    # By path, the base's settings and its files of this kind that are nearest. They show the project's style.
    files_nearby: Callable[[], dict[str, str]] = dict

    @property
    def versions(self) -> Versions[str]:
        return Versions(self.branch, self.ancestor, self.remote)

    @cached_property
    def prose(self) -> Reader:
        return reader_for(self.path, *self.versions)

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()


def has_only(line: re.Pattern[str], hunk: Versions[str]) -> bool:
    return all(line.fullmatch(each) for side in hunk for each in split_lines(side))


def settle_each_hunk(merged: Merged, settle_hunk: Callable[[Versions[str]], str | None]) -> Merged:
    """A hunk for which `settle_hunk` gives None stays."""
    pieces: list[str | Versions[str]] = []
    for piece in merged:
        settled = settle_hunk(piece) if isinstance(piece, Versions) else None
        pieces.append(piece if settled is None else settled)
    return pieces


def with_side(merged: Merged, side: str) -> str:
    """The whole file, with `branch`, `ancestor` or `remote` taken in every hunk."""
    return "".join(getattr(piece, side) if isinstance(piece, Versions) else piece for piece in merged)


def changed_value(branch: T, ancestor: T | None, remote: T) -> T:
    if branch in (ancestor, remote):
        return remote
    if remote == ancestor:
        return branch
    raise Undecided
