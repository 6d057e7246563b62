"""Tells a deliberate rewrite of landed lines from a copy that never knew of them."""

from collections import Counter
from collections.abc import Sequence

from merge_gate.adapters.git.log import read_changes, read_patch
from merge_gate.adapters.git.output import parse_hunk_texts
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone_lines import MOST, LandedChange, MergedResult, delta_of, telling_lines
from merge_gate.model.line_counts import share_in


def lines_written(scratch: Scratch, revisions: Sequence[str], paths: set[str]) -> dict[str, Counter[bytes]]:
    """By path, the lines that the branch's own commits added, whether or not they are still there."""
    texts = parse_hunk_texts(read_patch(scratch, revisions, paths, "--no-merges", "--full-history"))
    written: dict[str, Counter[bytes]] = {path: Counter() for path in paths}
    for _, changes in read_changes(scratch, revisions, paths, "--no-merges", "--full-history"):
        for change in changes:
            if change.path in paths:
                written[change.path] += delta_of(texts.get(change.blob_pair, [])).added
    return written


def rewrites_its_own_lines(landed: LandedChange, written: Counter[bytes], result: MergedResult) -> bool:
    """A branch that goes on after its squash meets its own lines on the base, and may change them."""
    gone = _gone(landed, result)
    return bool(gone) and share_in(gone, written) > MOST


def edited_after_the_merge(
    path: str, taken_in: Sequence[LandedChange], at_the_merge: bytes, result: MergedResult
) -> set[str]:
    """Of the commits to one file, those whose lines the merge kept, and of which a later commit changed some."""
    kept_by_the_merge = telling_lines(at_the_merge)
    edited = set()
    brought: Counter[bytes] = Counter()
    for each in taken_in:
        brought |= delta_of(each.hunks).added & kept_by_the_merge
        gone = _gone(each, result)
        if gone and share_in(gone, kept_by_the_merge) > MOST:
            edited.add(each.sha)
    if edited and share_in(brought, result.deltas[path].removed) > MOST:
        return set()  # only an old copy of the file loses nearly all
    return edited


def _gone(landed: LandedChange, result: MergedResult) -> Counter[bytes]:
    return delta_of(landed.hunks).added & result.deltas[landed.path].removed
