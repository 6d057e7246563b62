"""Which changes hold another's commits, and so must not land before it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.landing.assess.survey import Survey, without_updates
from merge_gate.landing.change import Change
from merge_gate.repository.landed.progress import commits_made_on
from merge_gate.repository.lineage import walk_from
from merge_gate.repository.workspace import Workspace


def find_parents(workspace: Workspace, surveyed: Survey, others: Callable[[], Sequence[Change]]) -> None:
    """Sets each change's `parents`."""
    # One commit is a change's own, so only a longer one can hold another's.
    stacked = [change for change in surveyed.changes if len(change.own_commits) > 1]
    if not stacked:
        return
    everyone = [change for change in (*surveyed.changes, *others()) if not (change.error or change.has_nothing_to_land)]
    heads = [change.head for change in everyone]
    earlier = [sha for change in stacked for sha in change.progress.earlier]
    commits = read_commits(workspace.scratch, [*heads, *earlier, f"^{surveyed.base.sha}"]) if heads else {}
    holders = defaultdict(list)
    for change in everyone:
        for sha in walk_from(commits, change.head)[0]:
            holders[sha].append(change)
    for change in stacked:
        landed = {sha for commit in change.progress.earlier for sha in walk_from(commits, commit)[0]}
        shared = defaultdict(set)
        for sha in change.own_commits - landed:
            for other in holders[sha]:
                shared[other].add(sha)
        shared.pop(change, None)
        parents = [other.id for other in shared if _owns_some(workspace, commits, other, change, shared[other])]
        change.parents = sorted(parents)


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
    workspace: Workspace, commits: Mapping[str, Commit], other: Change, change: Change, shared: set[str]
) -> bool:
    """Whether some of the commits that both hold are the other's work."""
    mine, theirs = (without_updates(commits, each.work.head_sha) for each in (change, other))
    if mine == theirs:
        return False
    if theirs in shared or mine in shared:
        return theirs in shared
    theirs_by_line = shared & _first_parent_line(commits, theirs)
    if theirs_by_line - _first_parent_line(commits, mine):  # the change merged them in
        return True
    # Both went on from these commits, and history does not say which made them.
    made_there = theirs_by_line & commits_made_on(workspace.checkout, other.target.own_branch)
    if made_there or theirs_by_line <= commits_made_on(workspace.checkout, change.target.own_branch):
        return bool(made_there)
    if change.pull and other.pull:
        return other.pull.base != change.pull.head_ref and other.pull.number < change.pull.number
    return other.state.status == "skipped"


def _first_parent_line(commits: Mapping[str, Commit], head: str) -> set[str]:
    line = set()
    while head in commits:
        line.add(head)
        head = next(iter(commits[head].parents), "")
    return line
