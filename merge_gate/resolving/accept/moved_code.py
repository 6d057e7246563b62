"""Finds a line that one side removed from code which the other side moved to another file, where it still stands."""

from collections.abc import Iterator
from itertools import pairwise
from posixpath import splitext

from merge_gate.conflicts.hunks import hunks_of
from merge_gate.conflicts.reporting import read_within_limits
from merge_gate.resolving.accept.dropped import Drop
from merge_gate.resolving.accept.edits import AgentAnswer, EditedFile
from merge_gate.resolving.accept.rewording import meaning_of
from merge_gate.resolving.merge import BRANCH, Merge

_Neighbours = tuple[bytes, bytes]


def find_removals_not_carried(merge: Merge, answer: AgentAnswer, file: EditedFile) -> Iterator[Drop]:
    branch, base = merge.sides_before_updates
    hunks = hunks_of(file.pieces)
    by_branch = [(hunk.ancestor, hunk.branch, hunk.remote) for hunk in hunks]
    by_base = [(hunk.ancestor, hunk.remote, hunk.branch) for hunk in hunks]
    scratch = merge.workspace.scratch
    for name, own, other, texts in ((BRANCH, branch, base, by_branch), (merge.target.base.name, base, branch, by_base)):
        removed = {pair: line for each in texts for pair, line in _removed_from_moved_code(*each)}
        if not removed:
            continue
        paths = {change.path for change in other.touched.values() if change.path not in file.names}
        paths = {path for path in paths if splitext(path)[1] == splitext(file.path)[1]}
        trees = (own.commit, answer.tree)
        entries = scratch.find_entries(f"{tree}:{path}" for tree in trees for path in paths)
        versions = {path: [entries.get(f"{tree}:{path}") for tree in trees] for path in sorted(paths)}
        for path, (on_its_side, in_the_answer) in read_within_limits(scratch, versions).items():
            gained = set(pairwise(_worded_lines(in_the_answer))) - set(pairwise(_worded_lines(on_its_side)))
            if lines := [line for pair, line in removed.items() if pair in gained]:
                what = f"had code that has moved to {path}, where it still has what {name} removed"
                yield Drop(what, sorted(set(lines)))


def _removed_from_moved_code(ancestor: bytes, own: bytes, other: bytes) -> Iterator[tuple[_Neighbours, bytes]]:
    """Each line that a side removed, with a neighbour that it kept. The other side's hunk has neither."""
    kept, unmoved = set(_worded_lines(own)), set(_worded_lines(other))
    for pair in pairwise(_worded_lines(ancestor)):
        removed = set(pair) - kept
        if len(removed) == 1 and unmoved.isdisjoint(pair):
            yield pair, removed.pop()


def _worded_lines(text: bytes) -> list[bytes]:
    """Without their indents, which a move may change."""
    return [line.strip() for line in text.split(b"\n") if meaning_of(line)]
