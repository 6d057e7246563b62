"""Decides whether the lines of a merged result take back those of one landed commit."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from merge_gate.adapters.git.output import Change, HunkText
from merge_gate.model.line_counts import line_counts, share_in, token_counts

MOST = 0.5


def telling_lines(text: bytes) -> Counter[bytes]:
    """A lone bracket says nothing about where it came from."""
    return Counter({line: total for line, total in line_counts(text).items() if re.search(rb"[\w\x80-\xff]", line)})


@dataclass(frozen=True)
class Delta:
    """Lines that are gone and lines that are new, not counting those that only moved."""

    removed: Counter[bytes]
    added: Counter[bytes]


def delta_of(hunks: Sequence[HunkText]) -> Delta:
    removed = telling_lines(b"".join(hunk.removed for hunk in hunks))
    added = telling_lines(b"".join(hunk.added for hunk in hunks))
    return Delta(removed - added, added - removed)


@dataclass(frozen=True)
class LandedChange:
    """What one commit of the base did to one file."""

    sha: str
    change: Change
    hunks: Sequence[HunkText]
    is_taken_in: bool

    @property
    def path(self) -> str:
        return self.change.path


@dataclass(frozen=True)
class MergedResult:
    """How the merged result differs from the base, by the base's paths."""

    changes: Mapping[str, Change]
    hunks: Mapping[str, list[HunkText]]
    deltas: Mapping[str, Delta]
    moved: Counter[bytes]  # lines that left one file for another

    @classmethod
    def of(cls, changes: Mapping[str, Change], hunks: Mapping[str, list[HunkText]]) -> "MergedResult":
        deltas = {path: delta_of(each) for path, each in hunks.items()}
        removed: Counter[bytes] = Counter()
        added: Counter[bytes] = Counter()
        for delta in deltas.values():
            removed.update(delta.removed)
            added.update(delta.added)
        return cls(changes, hunks, deltas, removed & added)

    def deletes(self, path: str) -> bool:
        return path in self.changes and not self.changes[path].new

    def has_moved(self, lines: Counter[bytes]) -> bool:
        return bool(lines) and share_in(lines, self.moved) > MOST


def is_restored(landed: LandedChange, result: MergedResult) -> bool:
    """Whether what stood before the commit is back: in any one hunk if the branch took it in, else in most of them."""
    whole = delta_of(landed.hunks)
    if result.has_moved(whole.added):
        return False
    done = landed.change
    now = result.changes[landed.path]
    is_exactly_back = now.old == done.new and now.new == done.old
    if is_exactly_back and (landed.is_taken_in or (done.old and done.new)):
        return True
    if not landed.is_taken_in:
        return bool(whole.added) and _is_taken_back(whole, landed.path, result)
    parts = (delta_of([hunk]) for hunk in landed.hunks)
    net_parts = (Delta(part.removed & whole.removed, part.added & whole.added) for part in parts)
    return any(_is_taken_back(part, landed.path, result) for part in net_parts)


def _is_taken_back(done: Delta, path: str, result: MergedResult) -> bool:
    """Whether the lines that were removed are back, and those that were added are gone."""
    now = result.deltas[path]
    if not done.removed or share_in(done.removed, now.added) <= MOST:
        return False
    if not done.added:
        return not result.has_moved(done.removed)
    return share_in(done.added, now.removed) > MOST and not result.has_moved(done.added)


def is_overwritten(landed: LandedChange, older: Sequence[HunkText], result: MergedResult) -> bool:
    """Whether the branch's older text stands in place of the commit's lines, without the words that they brought."""
    added = delta_of(landed.hunks).added
    replacements = [(telling_lines(hunk.removed).keys(), hunk) for hunk in older]
    for hunk in landed.hunks:
        lines = telling_lines(hunk.added) & added
        gone = (lines & result.deltas[landed.path].removed) - result.moved
        in_their_place = [each for replaced, each in replacements if not replaced.isdisjoint(gone)]
        if not in_their_place:
            continue
        # Cutting a few lines out of many is ordinary work.
        if share_in(lines, gone) <= MOST and not any(telling_lines(each.added) for each in in_their_place):
            continue
        if _loses_words(hunk, gone, in_their_place):
            return True
    return False


def _loses_words(landed: HunkText, gone: Counter[bytes], in_their_place: Sequence[HunkText]) -> bool:
    """Only the text in the lines' place counts, since a common word is somewhere in any large change."""
    old = token_counts(b"".join(hunk.removed for hunk in in_their_place))
    new = token_counts(b"".join(hunk.added for hunk in in_their_place))
    before = token_counts(landed.removed)
    after = token_counts(landed.added)
    brought = (after - before) & token_counts(b" ".join(gone.elements()))
    if brought:
        return bool(brought & (old - new))
    return bool((before - after) & (new - old))


def hunks_from(file: bytes, hunks: Sequence[HunkText]) -> list[HunkText]:
    """The hunks whose new text was mostly in that file already. With no file to go by, all of them."""
    had = telling_lines(file)
    return [hunk for hunk in hunks if not had or share_in(telling_lines(hunk.added), had) > MOST]
