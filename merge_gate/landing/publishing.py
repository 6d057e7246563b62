"""Puts a commit that has passed on the base."""

from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import WORKFLOW_BOT
from merge_gate.repository.local_branches import move_branch
from merge_gate.repository.pushing import Push, push_commit
from merge_gate.repository.workspace import Workspace


def publish_to_base(workspace: Workspace, commit: str, base: Base, *, runs_hook: bool, lock: int | None = None) -> None:
    """Only while the base is still at `base.sha`. With no remote, the local branch moves. Raises Moved or Refused."""
    if workspace.has_no_remote:
        move_branch(workspace, base.name, commit, base.sha)
    else:
        push_commit(workspace, Push(commit, base.name, base.sha, base.sha, runs_hook), lock)


def warn_if_no_workflow_follows(workspace: Workspace) -> None:
    context = workspace.context
    if workspace.has_no_remote:
        return
    try:
        is_workflows_own = bool(context.github_token and workspace.repo) and workspace.github.login == WORKFLOW_BOT
    except GateError:
        return  # only a hint is lost
    if is_workflows_own:
        context.warn(
            "This was published with the workflow's own token, which starts no workflow: no scan, guard or deploy "
            "follows. Give `github-token` an App's token."
        )
