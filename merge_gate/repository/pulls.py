"""Looks up a pull request and its head."""

from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Work
from merge_gate.model.github import Pull, pull_ref
from merge_gate.repository.work import branches_at
from merge_gate.repository.workspace import Workspace


def find_pull(workspace: Workspace, number: int | None, *, is_needed: bool) -> Pull | None:
    """None without a token. Unless the verdict needs it, a failed lookup only warns."""
    if not number or not workspace.context.github_token:
        return None
    try:
        return workspace.github.pull(number)
    except GateError as error:
        if is_needed:
            raise
        workspace.context.warn(f"{error.message} {error.suggestion}")
        return None


def pull_head(workspace: Workspace, number: int, pull: Pull | None) -> Work | None:
    """The head as git has it, since the API's copy can lag."""
    sha = _pull_tip(workspace, number, pull)
    if not sha:
        return None
    # Without the API, a lone branch at that commit is the best word on where a fix is to be pushed.
    names = [] if pull else branches_at(workspace, sha)
    return Work(sha, sha, names[0] if len(names) == 1 else None, number)


def _pull_tip(workspace: Workspace, number: int, pull: Pull | None) -> str | None:
    ref = pull_ref(number)
    if workspace.remote and (sha := workspace.remote.fetch([ref]).get(ref)):
        return sha
    if pull and workspace.scratch.has_commit(pull.head_sha):
        return pull.head_sha
    return None


def missing_pull(number: int) -> GateError:
    return GateError(
        Code.UNKNOWN_REF,
        f"The head of PR #{number} ({pull_ref(number)}) could not be fetched.",
        "Check the number, and that the remote is the repository that has the pull request.",
    )
