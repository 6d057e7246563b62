"""Tells the added files that a stale tree erases from those that a branch deletes on purpose.

A stale tree lacks all that landed after some point, so the base's latest changes are gone whole, without a word.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import Commit
from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone.lines import FileDiff, MergedResult
from merge_gate.checks.undone.reverts import words_of

# A release deletes these, as it gathers them into the changelog.
_FRAGMENT = re.compile(
    r"(?i)(^|/)(\.?change(s|sets?|logs?|notes)|news|newsfragments|fragments|unreleased|release[-_]?notes)(\.d)?/"
)
_REMOVES = re.compile(
    r"(?i)\b(remov(e[sd]?|ing|al)|delet(e[sd]?|ing|ion)|drop(s|ped|ping)?|rm|prun(e[sd]?|ing)|retire[sd]?|purge[sd]?"
    r"|clean(s|ed)? ?up|rid of|untrack|replace[sd]?|move[sd]?|rename[sd]?|inline[sd]?|fold(s|ed)?|consolidate[sd]?)\b"
)
_RELEASES = re.compile(r"(?i)\b(release|version|changelog)\b")


def erased_additions(
    scratch: Scratch,
    built_on: Collection[str],
    commits: Mapping[str, Commit],
    landed: Sequence[FileDiff],
    result: MergedResult,
    said: str,
) -> list[FileDiff]:
    """`built_on` are the base's commits that the branch stands on, and `said` is its title and messages."""
    gone = [each for each in landed if _is_silently_gone(each, result, said)]
    if not gone:
        return []
    erased = _erased_changes(scratch, built_on, commits, result)
    paths = {change.path for changes in erased for change in changes if not change.old}
    gone = [each for each in gone if each.path in paths]
    if _RELEASES.search(said) and all(each.path.endswith((".md", ".rst", ".txt")) for each in gone):
        return []
    # A branch that only deletes, or that says it removes something, may erase one commit. With both, it may erase more.
    explanations = [not any(file.added for file in result.files.values()), _REMOVES.search(said)]
    if all(explanations) or (len(erased) == 1 and any(explanations)):
        return []
    return gone


def _is_silently_gone(landed: FileDiff, result: MergedResult, said: str) -> bool:
    if landed.change.old or not result.deletes(landed.path) or _FRAGMENT.search(landed.path):
        return False
    path = PurePosixPath(landed.path)
    if result.has_moved(landed.added) or path.name in said.split():
        return False
    return not (_REMOVES.search(said) and words_of(str(path.with_suffix(""))) & words_of(said))


def _erased_changes(
    scratch: Scratch, built_on: Collection[str], commits: Mapping[str, Commit], result: MergedResult
) -> list[list[FileChange]]:
    """The files of the newest commits that the branch has, by first parents, down to one of which something stands."""
    line = []
    sha = next((sha for sha in commits if sha in built_on), "")
    while sha in commits and commits[sha].parents:
        line.append((commits[sha].parents[0], sha))
        sha = commits[sha].parents[0]
    erased = takewhile(lambda changes: all(_is_erased(each, result) for each in changes), diff_all(scratch, line))
    return [changes for changes in erased if changes]


def _is_erased(change: FileChange, result: MergedResult) -> bool:
    if not change.old:
        return result.deletes(change.path)
    return change.path in result.files
