"""Puts a commit that has passed on the base."""

import re

from merge_gate.adapters.github.errors import HubError
from merge_gate.core.errors import Code, GateError
from merge_gate.core.facts import WORKFLOW_BOT, Base
from merge_gate.core.landings import Landing
from merge_gate.landing.remote_truth import is_on_base, present_tip, published_commit
from merge_gate.merging.workspace import Workspace


class Moved(Exception):
    """The base or the head is no longer what passed. Nothing was published."""


class Refused(Exception):
    """The remote's rules said no. Nothing was published."""


def push_to_base(workspace: Workspace, commit: str, base: Base, lock: int | None = None) -> None:
    """Never by force, so git itself refuses if the base has moved."""
    pushed = workspace.require_remote("Pushing").push(commit, base.name, lock)
    # A connection can break after the remote has taken the push.
    if pushed.status == 0 or is_on_base(workspace, commit, base.name, base.sha):
        return
    if present_tip(workspace, base.name) != base.sha or "cannot lock ref" in pushed.stderr:
        raise Moved
    if "[remote rejected]" in pushed.text:
        said = " ".join(
            re.findall(r"(?m)^remote: *(.*\S)", pushed.stderr) + re.findall(r"rejected\] (.*)", pushed.text)
        )
        raise Refused(workspace.context.redact(f"The remote refused the push to {base.name}: {said[-2000:]}"))
    suggestion = "Check that the credentials may push (in a workflow, `contents: write`)."
    raise GateError(
        Code.GIT_FAILED, f"Could not push to {base.name}. {pushed.describe()}", suggestion, recoverable=True
    )


def merge_by_api(workspace: Workspace, landing: Landing, method: str) -> str:
    """With the head pinned, so that branch protection holds and no later push slips in. Returns what landed."""
    from merge_gate.adapters.github.landing import merge_pull

    number, failure = landing.pull_request_number or 0, None
    try:
        if merged := merge_pull(workspace.hub, number, landing.head_sha or "", method):
            return merged
    except HubError as error:
        failure = error
    # The answer may have been lost after the merge was made.
    if merged := published_commit(workspace, landing):
        return merged
    if failure and (failure.status == 409 or "was modified" in failure.message):
        raise Moved
    if failure and failure.status in (405, 422):
        raise Refused(failure.message)
    raise failure or HubError(0, f"GitHub took the merge of PR #{number}, but does not show it.", "Run it again.")


def warn_if_no_workflow_follows(workspace: Workspace) -> None:
    context = workspace.context
    try:
        is_workflows_own = bool(context.github_token and workspace.repo) and workspace.hub.login == WORKFLOW_BOT
    except GateError:
        return  # only a hint is lost
    if is_workflows_own:
        context.warn(
            "This was published with the workflow's own token, which starts no workflow: no scan, guard or deploy "
            "follows. Give `github-token` an App's token."
        )
