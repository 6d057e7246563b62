"""Tells the added files that a stale tree erases from those that a branch deletes on purpose.

A stale tree lacks all that landed after some point, so the base's latest changes are gone whole, without a word.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import Commit
from merge_gate.adapters.git.output import Change
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone.lines import LandedChange, MergedResult, delta_of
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
    own: Mapping[str, Commit],
    commits: Mapping[str, Commit],
    landed: Sequence[LandedChange],
    result: MergedResult,
    title: str,
) -> set[tuple[str, str]]:
    """Each erased file, as the commit that added it and its path. `own` are the branch's commits."""
    said = "\n".join([title, *(f"{commit.subject}\n{commit.body}" for commit in own.values())])
    gone = [each for each in landed if _is_silently_gone(each, result, said)]
    if not gone:
        return set()
    erased = _erased_changes(scratch, _line_below(own, commits), result)
    paths = {change.path for changes in erased for change in changes if not change.old}
    gone = [each for each in gone if each.path in paths]
    if _is_on_purpose(gone, len(erased), result, said):
        return set()
    return {(each.sha, each.path) for each in gone}


def _is_silently_gone(landed: LandedChange, result: MergedResult, said: str) -> bool:
    if landed.change.old or not result.deletes(landed.path) or _FRAGMENT.search(landed.path):
        return False
    if result.has_moved(delta_of(landed.hunks).added):
        return False
    path = PurePosixPath(landed.path)
    if path.name in said.split():
        return False
    return not (_REMOVES.search(said) and words_of(str(path.with_suffix(""))) & words_of(said))


def _line_below(own: Mapping[str, Commit], commits: Mapping[str, Commit]) -> list[Commit]:
    """The base's commits by first parents, from the newest one that the branch has."""
    joints = {parent for commit in own.values() for parent in commit.parents}
    sha = next((sha for sha in commits if sha in joints), None)
    if sha is None:
        return []
    line = []
    while sha in commits and commits[sha].parents:
        line.append(commits[sha])
        sha = commits[sha].parents[0]
    return line


def _erased_changes(scratch: Scratch, line: Sequence[Commit], result: MergedResult) -> list[list[Change]]:
    """The files of the line's newest commits, down to the first commit of which something stands."""
    erased = []
    for changes in diff_all(scratch, [(commit.parents[0], commit.sha) for commit in line]):
        if not all(_is_erased(change, result) for change in changes):
            break
        if changes:
            erased.append(changes)
    return erased


def _is_erased(change: Change, result: MergedResult) -> bool:
    if not change.old:
        return result.deletes(change.path)
    return change.path in result.changes


def _is_on_purpose(gone: Sequence[LandedChange], erased_commits: int, result: MergedResult, said: str) -> bool:
    """The fewer commits are erased, the less it takes to explain them."""
    only_deletes = not any(delta.added for delta in result.deltas.values())
    says_so = bool(_REMOVES.search(said))
    if _RELEASES.search(said) and all(each.path.endswith((".md", ".rst", ".txt")) for each in gone):
        return True
    if erased_commits == 1:
        return only_deletes or says_so
    return only_deletes and says_so
