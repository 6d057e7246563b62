"""Decides whether the lines of a merged result take back those of one landed commit."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from merge_gate.adapters.git.output import FileChange, HunkText
from merge_gate.model.line_counts import line_counts, share_in, token_counts

# A share above this counts as "most".
HALF = 0.5
WORD = re.compile(rb"[\w\x80-\xff]+")

Lines = Counter[bytes]


def worded_lines(*texts: bytes) -> Lines:
    """The lines that hold a word. A lone bracket says nothing about where it came from."""
    return Counter({line: total for line, total in line_counts(b"".join(texts)).items() if WORD.search(line)})


def joined(hunks: Sequence[HunkText]) -> HunkText:
    return HunkText(b"".join(hunk.removed for hunk in hunks), b"".join(hunk.added for hunk in hunks))


class FileDiff:
    """What one commit, or the whole merge, does to one file. A line that only moves is neither removed nor added."""

    def __init__(self, sha: str, change: FileChange, texts: Mapping[tuple[str, str], list[HunkText]]) -> None:
        self.sha = sha
        self.change = change
        self.path = change.path
        self.hunks = texts.get(change.blob_pair, [])
        removed, added = map(worded_lines, joined(self.hunks))
        self.removed = removed - added
        self.added = added - removed

    @cached_property
    def _removals(self) -> dict[HunkText, set[bytes]]:
        return {hunk: set(line_counts(hunk.removed)) for hunk in self.hunks}

    def hunks_removing(self, lines: Lines) -> list[HunkText]:
        return [hunk for hunk in self.hunks if not self._removals[hunk].isdisjoint(lines)]

    def hunks_undoing(self, other: "FileDiff") -> list[HunkText]:
        return list(set(self.hunks) & {HunkText(hunk.added, hunk.removed) for hunk in other.hunks})

    def works_against(self, other: "FileDiff") -> bool:
        return bool(self.removed & other.added or self.added & other.removed)


@dataclass(frozen=True)
class MergedResult:
    """How the merged result differs from the base, by the base's paths."""

    files: Mapping[str, FileDiff]

    @cached_property
    def moved(self) -> Lines:
        """The lines that left one file for another."""
        removed = Counter(line for file in self.files.values() for line in file.removed.elements())
        return removed & Counter(line for file in self.files.values() for line in file.added.elements())

    def deletes(self, path: str) -> bool:
        return path in self.files and not self.files[path].change.new

    def has_moved(self, lines: Lines) -> bool:
        return bool(lines) and share_in(lines, self.moved) > HALF

    def gone(self, landed: FileDiff) -> Lines:
        return landed.added & self.files[landed.path].removed


def is_restored(landed: FileDiff, result: MergedResult, *, is_taken_in: bool) -> bool:
    """Whether what stood before the commit is back: in any one hunk if the branch took it in, else in most of them."""
    if result.has_moved(landed.added):
        return False
    done = landed.change
    now = result.files[landed.path]
    is_exactly_back = now.change.old == done.new and now.change.new == done.old
    if is_exactly_back and (is_taken_in or (done.old and done.new)):
        return True
    if not is_taken_in:
        return bool(landed.added) and _is_taken_back(landed.removed, landed.added, now, result)
    return any(
        _is_taken_back(worded_lines(removed) & landed.removed, worded_lines(added) & landed.added, now, result)
        for removed, added in landed.hunks
    )


def _is_taken_back(removed: Lines, added: Lines, now: FileDiff, result: MergedResult) -> bool:
    """Whether the lines that were removed are back, and those that were added are gone."""
    if not removed or share_in(removed, now.added) <= HALF:
        return False
    if _is_only_wrapped_again(removed, added, gone=added & now.removed):
        return False
    return share_in(added, now.removed) > HALF and not result.has_moved(added or removed)


def _is_only_wrapped_again(removed: Lines, added: Lines, gone: Lines) -> bool:
    """Whether the commit only added words, as to a long list of names, and the lines that hold those still stand."""
    before, after, lost = (Counter(WORD.findall(b" ".join(lines.elements()))) for lines in (removed, added, gone))
    return before < after and not (after - before) & lost


def is_overwritten(landed: FileDiff, before: Lines, result: MergedResult) -> bool:
    """Whether text that the branch had `before` stands in place of the commit's lines, without their words."""
    now = result.files[landed.path]
    for hunk in landed.hunks:
        lines = worded_lines(hunk.added) & landed.added
        gone = (lines & now.removed) - result.moved
        if not gone or result.has_moved(lines):
            continue
        older = joined([each for each in now.hunks_removing(gone) if share_in(worded_lines(each.added), before) > HALF])
        # Cutting a few lines out of many is ordinary work.
        if (share_in(lines, gone) > HALF or worded_lines(older.added)) and _loses_words(hunk, gone, older):
            return True
    return False


def _loses_words(landed: HunkText, gone: Lines, in_their_place: HunkText) -> bool:
    """Only the text in the lines' place counts, since a common word is somewhere in any large change."""
    old, new = map(_tokens, in_their_place)
    before, after = map(_tokens, landed)
    brought = (after - before) & _tokens(b" ".join(gone.elements()))
    if not brought:
        return bool((before - after) & (new - old))
    words = Counter(filter(WORD.match, brought.elements()))
    return share_in(words or brought, old - new) >= HALF


def _tokens(text: bytes) -> Counter[bytes]:
    return token_counts(text.replace(b"_", b" "))
