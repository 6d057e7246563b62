"""Tells the ordinary edits that bring back an earlier line from a stale copy."""

from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import Commit
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone_lines import LandedChange, MergedResult
from merge_gate.model.line_counts import line_counts

_SMALL_FILE_LINES = 5
_SMALL_FILE_BYTES = 400
_WIDE_COMMIT_FILES = 5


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
