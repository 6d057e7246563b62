"""Finds the hunks as `git merge` marks them, each with the ancestor's text, which git leaves out.

In its default style git moves lines that both sides share out of a hunk, and joins hunks that lie close together.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.hunks import Pieces, Versions, merge_texts, take_side
from merge_gate.model.facts import LineRange, RawConflict, RawHunk

_MOST_FILES = 50  # more than a directive shows
_JOINED_WITHIN = 3  # lines; git's own number


def with_marked_hunks(scratch: Scratch, conflicts: Sequence[RawConflict]) -> list[RawConflict]:
    """For conflicts that have their `hunks` already."""
    shown = [conflict for conflict in conflicts if conflict.hunks][:_MOST_FILES]
    marked = {conflict.path: conflict.hunks for conflict in shown}
    reshaped = [conflict for conflict in shown if _git_may_reshape(conflict)]
    files = [conflict.stages for conflict in reshaped]
    merges = zip(reshaped, merge_texts(scratch, files), merge_texts(scratch, files, "merge"), strict=True)
    for conflict, with_ancestor, by_default in merges:
        marked[conflict.path] = _paired(conflict, with_ancestor, by_default)
    return [replace(conflict, marked=marked.get(conflict.path, ())) for conflict in conflicts]


def _git_may_reshape(conflict: RawConflict) -> bool:
    for hunk in conflict.hunks:
        if set(hunk.branch.splitlines()) & set(hunk.remote.splitlines()):
            return True
    gaps = (later.in_branch.start - earlier.in_branch.stop for earlier, later in pairwise(conflict.hunks))
    return any(gap <= _JOINED_WITHIN for gap in gaps)


def _hunks_of(pieces: Pieces) -> list[tuple[Versions, LineRange]]:
    """With the branch's side taken, both styles give one text, so its line numbers can pair their hunks."""
    texts = [piece for piece in pieces if isinstance(piece, Versions)]
    located = zip(texts, take_side(pieces, "branch").hunk_lines, strict=True)
    return [(text, lines) for text, lines in located if text.branch != text.remote]


def _paired(conflict: RawConflict, with_ancestor: Pieces, by_default: Pieces) -> tuple[RawHunk, ...]:
    whole = [lines for _, lines in _hunks_of(with_ancestor)]
    merged_lines = take_side(with_ancestor, "branch").text.split(b"\n")
    marked = []
    first = 0
    for text, lines in _hunks_of(by_default):
        while first + 1 < len(whole) and whole[first].stop < lines.start:
            first += 1
        ancestor = conflict.hunks[first].ancestor
        last = first
        while last + 1 < len(whole) and whole[last + 1].start <= lines.stop:
            ancestor += b"".join(line + b"\n" for line in merged_lines[whole[last].stop : whole[last + 1].start])
            last += 1
            ancestor += conflict.hunks[last].ancestor
        shift = conflict.hunks[first].in_branch.start - whole[first].start
        in_branch = LineRange(lines.start + shift, lines.stop + shift)
        in_remote = LineRange(conflict.hunks[first].in_remote.start, conflict.hunks[last].in_remote.stop)
        marked.append(RawHunk(text.branch, ancestor, text.remote, in_branch, in_remote))
    return tuple(marked)
