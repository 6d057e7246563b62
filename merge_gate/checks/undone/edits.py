"""Tells a deliberate edit of landed lines from a copy that never knew of them."""

from collections import Counter
from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import Commit, read_changes, read_patch
from merge_gate.adapters.git.output import parse_hunk_texts
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone.lines import MOST, LandedChange, MergedResult, delta_of, telling_lines
from merge_gate.model.line_counts import line_counts, share_in

_SMALL_FILE_LINES = 5
_SMALL_FILE_BYTES = 400
_WIDE_COMMIT_FILES = 5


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


def is_ordinary_edit(
    scratch: Scratch, undone: Sequence[LandedChange], commits: Mapping[str, Commit], result: MergedResult
) -> bool:
    """`undone` is all that the branch takes back. Losing what it merged in is never ordinary."""
    if not undone or any(each.is_taken_in for each in undone):
        return False
    if _are_edits_of_small_files(scratch, undone):
        return True
    return _is_one_line(result) and _is_wide(scratch, commits[undone[0].sha])


def _are_edits_of_small_files(scratch: Scratch, undone: Sequence[LandedChange]) -> bool:
    """A version or a flag has few values, so an earlier one is no sign of a stale copy unless more is taken back."""
    versions = [entry for each in undone for entry in (each.change.old, each.change.new)]
    if not all(entry and entry.is_file for entry in versions):
        return False
    sizes = scratch.sizes(entry.sha for entry in versions if entry)
    if any(size > _SMALL_FILE_BYTES for size in sizes.values()):
        return False
    return all(line_counts(text).total() <= _SMALL_FILE_LINES for text in scratch.read_blobs(sizes).values())


def _is_one_line(result: MergedResult) -> bool:
    if len(result.deltas) != 1:
        return False
    (delta,) = result.deltas.values()
    return delta.removed.total() == 1 and delta.added.total() == 1


def _is_wide(scratch: Scratch, commit: Commit) -> bool:
    """A change across many files, such as a search and replace, often needs one of its lines put right."""
    (changes,) = diff_all(scratch, [(commit.parents[0], commit.sha)])
    return len(changes) >= _WIDE_COMMIT_FILES
