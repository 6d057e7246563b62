"""What is left to do once work is on the base. Each step is safe to repeat."""

from merge_gate.core.errors import GateError
from merge_gate.core.facts import Base
from merge_gate.core.landings import Landing, State
from merge_gate.core.policy import is_long_lived
from merge_gate.landing.records import Journal
from merge_gate.landing.remote_truth import present_tip
from merge_gate.merging.workspace import Workspace


def planned(landing: Landing) -> list[str]:
    deletes = [f"Delete the branch {landing.branch}, if that is safe."] if landing.delete_branch else []
    return deletes + ([f"Remove the label {landing.label}."] if landing.label else [])


def finish(workspace: Workspace, journal: Journal, merged_sha: str) -> list[str]:
    """Does the follow-ups, records the outcome, and says what it did. The work has landed, so nothing here raises."""
    actions, faults = [], []
    landing = journal.landing
    for step in [_delete_branch] * landing.delete_branch + [_clear_label] * bool(landing.label):
        try:
            actions += step(workspace, landing)
        except GateError as error:
            faults.append(workspace.context.redact(error.message))
    state: State = "needs_reconcile" if faults else "completed"
    try:
        journal.move_to(state, merged_sha=merged_sha, reason=" ".join(faults) or None)
    except GateError as error:
        faults.append(error.message)
    for fault in faults:
        workspace.context.warn(f"The work has landed, but: {fault} Run `merge-gate reconcile`, or land again.")
    return actions


def _clear_label(workspace: Workspace, landing: Landing) -> list[str]:
    number, label = landing.pull_request_number, landing.label
    if not (number and label and label.lower() in workspace.hub.pull(number).labels):
        return []
    workspace.hub.remove_label(number, label)
    return [f"Removed the label {label}."]


def _delete_branch(workspace: Workspace, landing: Landing) -> list[str]:
    branch, remote = landing.branch, workspace.require_remote("Deleting a branch")
    if not branch:
        return ["Kept the branch: it is a fork's, or the head was named by its commit."]
    if not (tip := remote.branches().get(branch)):
        return [f"The remote has no branch {branch} to delete."]
    if (
        reason := "it has moved on since it landed"
        if tip != landing.head_sha
        else _why_keep(workspace, landing, branch)
    ):
        return [f"Kept the branch {branch}: {reason}."]
    remote.delete_branch(branch, tip)
    return [f"Deleted the branch {branch} at {tip}."]


def _why_keep(workspace: Workspace, landing: Landing, branch: str) -> str | None:
    base = landing.base or ""
    config = workspace.config(Base(base, present_tip(workspace, base) or landing.base_sha or ""))
    default = workspace.require_remote("Deleting a branch").default_branch()
    if branch in (base, default and default[0]) or is_long_lived(branch, config):
        return "it is long-lived"
    if not workspace.repo:
        return None
    if not workspace.context.github_token:
        return "without a token we cannot see whether a pull request builds on it"
    stacked = workspace.hub.open_pulls(base=branch)
    return f"it is the base of PR #{stacked[0].number}" if stacked else None
