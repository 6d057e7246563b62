"""What a rule is given and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from merge_gate.conflicts.hunks import Versions

if TYPE_CHECKING:
    from merge_gate.syntax.prose.outline import Block
    from merge_gate.syntax.prose.reading import Reader

T = TypeVar("T")


class Undecided(Exception):
    """There is no one right answer, or the text is not in a form that a rule can read."""


class Unreadable(Undecided):
    """A parser cannot read a side's file. Its text is a sentence that says so, for the report."""


# A file in order: text that is settled, and hunks that are not.
Merged = Sequence[str | Versions[str]]


class TextConflict(NamedTuple):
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

    @property
    def prose(self) -> "Reader":
        from merge_gate.syntax.prose.reading import reader_for  # code and data do without it

        return reader_for(self.path, *self.versions)

    @property
    def outlines(self) -> list["Block"]:
        """Of a document's versions."""
        return list(map(self.prose.outline, self.versions))


# It is pure, and returns the whole file with the hunks that it leaves, or None. Earlier rules' work is in `merged`.
Rule = Callable[[TextConflict], Merged | None]


class FileKind(NamedTuple):
    """What the rules know of code, of data or of prose."""

    # By name.
    rules: Mapping[str, Rule]
    # A sentence, if each side's change is sound alone and the two are wrong together. It compares the whole sides, so
    # it also sees what git merged.
    why_rivals: Callable[[TextConflict], str | None]
    # What any rule's result must pass, beside the checks for every file.
    is_sound: Callable[[TextConflict, Merged], bool] = lambda conflict, merged: True
    # The lines that a result may have more often than the sides gave them.
    may_repeat: Callable[[TextConflict], set[str]] | None = None


def with_side(merged: Merged, side: str) -> str:
    """The whole file, with `branch`, `ancestor` or `remote` taken in every hunk."""
    return "".join(getattr(piece, side) if isinstance(piece, Versions) else piece for piece in merged)


def sides_of(merged: Merged) -> Versions[str]:
    return Versions(*(with_side(merged, side) for side in Versions._fields))


def text_between(above: str, below: str, text: str) -> str:
    """What a hunk has become in `text`, a merge of it and its surroundings. Those must have stayed as they were."""
    if not (text.startswith(above) and text[len(above) :].endswith(below)):
        raise Undecided
    return text[len(above) : len(text) - len(below)]


def changed_value(branch: T, ancestor: T | None, remote: T) -> T:
    if branch in (ancestor, remote):
        return remote
    if remote == ancestor:
        return branch
    raise Undecided
