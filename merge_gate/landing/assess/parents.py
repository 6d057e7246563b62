"""Which changes hold another's commits, and so must not land before it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.repository.landed.progress import commits_made_on
from merge_gate.repository.lineage import walk_from, without_updates
from merge_gate.repository.workspace import Workspace


def find_parents(
    workspace: Workspace, surveyed: Survey, others: Callable[[], Sequence[Change]], *, of_others_too: bool
) -> dict[str, Change]:
    """Sets each change's `parents`. Gives every change that may be one, by id."""
    base = surveyed.base
    # A change with only one commit holds no other's.
    stacked = [change for change in surveyed.changes if len(change.own_commits) > 1]
    if not stacked:
        return {}
    everyone = [
        change
        for change in (*surveyed.changes, *others())
        if not (change.error or change.has_nothing_to_land or change.resolves_to_nothing)
        and change.target.own_branch != base.name
    ]
    tips = {sha for change in everyone for sha in (change.head, change.target.base.sha, *change.progress.earlier)}
    commits = read_commits(workspace.scratch, [*sorted(tips), f"^{base.sha}"]) if tips else {}
    made_on = cache(partial(commits_made_on, workspace.checkout))

    def unlanded(change: Change) -> set[str]:
        landed = [walk_from(commits, sha)[0] for sha in (change.target.base.sha, *change.progress.earlier)]
        return set(walk_from(commits, change.head)[0]).difference(*landed)

    holders = defaultdict(list)
    for change in everyone:
        # One that is held back may have been rewritten since another started from it.
        earlier_versions = made_on(change.target.own_branch) if change.state.status == "skipped" else ()
        for sha in unlanded(change).union(earlier_versions):
            holders[sha].append(change)
    for change in everyone if of_others_too else stacked:
        shared = defaultdict(set)
        for sha in unlanded(change):
            for other in holders[sha]:
                shared[other].add(sha)
        shared.pop(change, None)
        parents = [other.id for other in shared if _owns_some(commits, made_on, other, change, shared[other])]
        change.parents = sorted(parents)
    return {change.id: change for change in everyone}


def all_parents(change: Change, changes: Mapping[str, Change]) -> set[str]:
    """With theirs in turn. That includes the change itself, where branches have merged each other."""
    found: set[str] = set()
    waiting = list(change.parents)
    while waiting:
        parent = waiting.pop()
        if parent not in found and parent in changes:
            waiting += changes[parent].parents
        found.add(parent)
    return found


def _owns_some(
    commits: Mapping[str, Commit],
    made_on: Callable[[str | None], set[str]],
    other: Change,
    change: Change,
    shared: set[str],
) -> bool:
    """Whether some of the commits that both hold are the other's work."""
    mine, theirs = (without_updates(commits, each.work.head_sha) for each in (change, other))
    if mine == theirs or mine in shared:
        return mine != theirs and theirs in shared
    if shared <= made_on(change.target.own_branch):
        return False
    if theirs in shared or shared & made_on(other.target.own_branch):
        return True
    theirs_by_line = shared & _first_parent_line(commits, theirs)
    if not theirs_by_line or theirs_by_line - _first_parent_line(commits, mine):
        return bool(theirs_by_line)  # the change merged them in
    # Both went on from these commits, and nothing says which made them. What a person holds back is never risked.
    if change.pull and other.pull:
        return other.pull.number < change.pull.number or has_cause(other.state.reasons, Cause.HOLD)
    return other.state.status == "skipped"


def _first_parent_line(commits: Mapping[str, Commit], head: str) -> set[str]:
    line = set()
    while head in commits:
        line.add(head)
        head = next(iter(commits[head].parents), "")
    return line
