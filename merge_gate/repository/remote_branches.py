"""Where a branch that we write to stands now: on the remote or, with no remote, in the checkout."""

from merge_gate.repository.ancestry import settle_history
from merge_gate.repository.workspace import Workspace


def present_tip(workspace: Workspace, branch: str) -> str | None:
    ref = f"refs/heads/{branch}"
    if workspace.has_no_remote:
        return workspace.require_checkout().commit_of(ref)
    return workspace.require_remote("Looking at a branch").fetch([ref]).get(ref)


def is_on_base(workspace: Workspace, commit: str, base: str, built_on: str) -> bool:
    """`built_on` is an older commit of the base, as far back as we must be able to see."""
    tip, scratch, remote = present_tip(workspace, base), workspace.scratch, workspace.remote
    if not tip:
        return False
    if remote and scratch.shallow_commits() and (scratch.has_commit(built_on) or remote.fetch([built_on])):
        settle_history(workspace, [tip, built_on])
    return scratch.has_commit(commit) and scratch.is_ancestor(commit, tip)
