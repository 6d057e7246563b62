"""Weighs whether the lines of a merged result take back those of one landed commit."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from merge_gate.adapters.git.output import Change, HunkText
from merge_gate.core.traces import line_counts, share_in, token_counts

_MOST = 0.5


def _lines(text: bytes) -> Counter[bytes]:
    """A lone bracket says nothing about where it came from."""
    return Counter({line: total for line, total in line_counts(text).items() if re.search(rb"[\w\x80-\xff]", line)})


@dataclass(frozen=True)
class Delta:
    """Lines that are gone and lines that are new, not counting those that only moved."""

    removed: Counter[bytes]
    added: Counter[bytes]


def delta_of(hunks: Sequence[HunkText]) -> Delta:
    removed, added = (_lines(b"".join(side)) for side in zip(HunkText(b"", b""), *hunks, strict=True))
    return Delta(removed - added, added - removed)


def moved_lines(deltas: Iterable[Delta]) -> Counter[bytes]:
    removed: Counter[bytes] = Counter()
    added: Counter[bytes] = Counter()
    for delta in deltas:
        removed.update(delta.removed)
        added.update(delta.added)
    return removed & added


def is_restored(
    done: Change, hunks: Sequence[HunkText], now: Change, result: Delta, moved: Counter[bytes], *, is_taken_in: bool
) -> bool:
    """Whether what stood before the commit is back: in any one hunk if the branch took it in, else in most of them."""
    whole = delta_of(hunks)
    if whole.added and share_in(whole.added, moved) > _MOST:
        return False
    is_exactly_back = (now.old, now.new) == (done.new, done.old)
    if is_exactly_back and (is_taken_in or (done.old and done.new)):
        return True
    if not is_taken_in:
        return bool(whole.removed and whole.added) and _is_back(whole, result) and _is_gone(whole, result, moved)
    for hunk in hunks:
        part = delta_of([hunk])
        part = Delta(part.removed & whole.removed, part.added & whole.added)
        if not part.added:
            if part.removed and _is_back(part, result) and share_in(part.removed, moved) <= _MOST:
                return True
        elif part.removed and _is_gone(part, result, moved) and _is_back(part, result):
            return True
    return False


def _is_gone(done: Delta, result: Delta, moved: Counter[bytes]) -> bool:
    return share_in(done.added, result.removed) > _MOST and share_in(done.added, moved) <= _MOST


def _is_back(done: Delta, result: Delta) -> bool:
    return share_in(done.removed, result.added) > _MOST


def is_overwritten(hunks: Sequence[HunkText], kept: Sequence[HunkText], result: Delta, moved: Counter[bytes]) -> bool:
    """Whether the branch's older text stands in place of the commit's lines, without the words that they brought."""
    added, replaces = delta_of(hunks).added, [(_lines(hunk.removed).keys(), hunk) for hunk in kept]
    for hunk in hunks:
        landed = _lines(hunk.added) & added
        gone = (landed & result.removed) - moved
        there = [each for lines, each in replaces if not lines.isdisjoint(gone)]
        # Cutting a few lines out of many is ordinary work.
        if not there or (share_in(landed, gone) <= _MOST and not any(_lines(each.added) for each in there)):
            continue
        # Only the text in their place counts, since a common word is somewhere in any large change.
        old, new = (token_counts(b"".join(each[side] for each in there)) for side in (0, 1))
        before, after = map(token_counts, hunk)
        brought = (after - before) & token_counts(b" ".join(gone.elements()))
        if brought & (old - new) if brought else (before - after) & (new - old):
            return True
    return False


def hunks_from(file: bytes, hunks: Sequence[HunkText]) -> list[HunkText]:
    """The hunks whose new text was mostly in that file already. With no file to go by, all of them."""
    had = _lines(file)
    return [hunk for hunk in hunks if not had or share_in(_lines(hunk.added), had) > _MOST]
