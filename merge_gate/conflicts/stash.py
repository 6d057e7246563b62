"""Finds the stash behind a conflict. Unlike a merge, `git stash pop` leaves no note of what it was applying."""

from collections.abc import Mapping

from merge_gate.model.facts import Stages
from merge_gate.repository.workspace import Workspace

_MOST_STASHES = 50


def find_applied_stash(workspace: Workspace, unmerged: Mapping[str, Stages]) -> str | None:
    """The newest one whose changes are the incoming side of every unmerged file."""
    checkout = workspace.require_checkout()
    if checkout.commit_of("REVERT_HEAD") or not checkout.commit_of("refs/stash"):
        return None
    options = ("--walk-reflogs", f"--max-count={_MOST_STASHES}")
    scratch = workspace.scratch
    for stash in checkout.git.run("rev-list", *options, "refs/stash", "--").lines:
        changes = scratch.changes(scratch.first_parent(stash), stash)
        stashed = {change.new for change in changes}  # None stands for a deletion
        if all(stages.remote in stashed for stages in unmerged.values()):
            return stash
    return None
