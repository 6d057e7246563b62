"""Sets aside the undone work that a branch declares as a revert."""

from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import Commit
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.revert_wording import described_in, is_surely_of_history, names, reverted_in, words_of
from merge_gate.checks.undone_lines import LandedChange
from merge_gate.model.conflict import Cause
from merge_gate.repository.lineage import walk_from


def without_declared(
    scratch: Scratch,
    undone: Sequence[LandedChange],
    own: Mapping[str, Commit],
    commits: Mapping[str, Commit],
    causes: Mapping[str, Cause],
    title: str,
) -> list[LandedChange]:
    """`own` are the branch's commits and `commits` the base's, which `causes` describe."""
    if not undone:
        return []
    said = "\n".join([title, *(f"{commit.subject}\n{commit.body}" for commit in own.values())])
    named = _named_commits(said, commits, causes)
    excused = [each for each in undone if each.sha in named]
    if described := described_in(title):
        excused += _matching(described, undone, causes)
    descriptions = {sha: described_in(commit.subject) for sha, commit in own.items() if len(commit.parents) == 1}
    reverts = [(own[sha], described) for sha, described in descriptions.items() if described is not None]
    diffs = diff_all(scratch, [(commit.parents[0], commit.sha) for commit, _ in reverts])
    for (commit, described), changes in zip(reverts, diffs, strict=True):
        paths = {change.path for change in changes}
        touched = [each for each in undone if each.path in paths]
        if matching := _matching(described, touched, causes):
            excused += matching
        elif is_surely_of_history(commit.subject, described) and not any(each.sha in named for each in touched):
            excused += touched
    places = {(each.sha, each.path) for each in excused}
    return [each for each in undone if (each.sha, each.path) not in places]


def _named_commits(said: str, commits: Mapping[str, Commit], causes: Mapping[str, Cause]) -> set[str]:
    """A merge stands for the commits that it brought."""
    named = {sha for what in reverted_in(said) for sha, cause in causes.items() if names(what, cause)}
    for sha in list(named):
        if len(commits[sha].parents) > 1:
            after, _ = walk_from(commits, sha)
            before, _ = walk_from(commits, commits[sha].parents[0])
            named |= after.keys() - before.keys()
    return named


def _matching(described: str, undone: Sequence[LandedChange], causes: Mapping[str, Cause]) -> list[LandedChange]:
    """The commits, with their whole pull requests, whose subject, path or lines have a word of the description."""
    wanted = words_of(described)
    shas = set()
    for each in undone:
        lines = b"".join(hunk.removed + hunk.added for hunk in each.hunks).decode(errors="replace")
        if wanted & words_of(f"{causes[each.sha].subject} {each.path} {lines}"):
            shas.add(each.sha)
    pulls = {causes[sha].pull_request_number for sha in shas} - {None}
    return [each for each in undone if each.sha in shas or causes[each.sha].pull_request_number in pulls]
