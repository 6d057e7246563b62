"""What is left to do once work is on the base. Each step is safe to repeat."""

from merge_gate.landing.change import Change
from merge_gate.landing.gather.stacks import is_from_a_base
from merge_gate.landing.publish.records import LandingRecord, OpenRecord, RecordState
from merge_gate.model.config import is_long_lived
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.repository.bases import is_on_base, present_tip
from merge_gate.repository.workspace import Workspace


def planned(landing: LandingRecord) -> list[str]:
    deletes = [f"Delete the branch {landing.branch}, if that is safe."] if landing.delete_branch else []
    return deletes + ([f"Remove the label {landing.label}."] if landing.label else [])


def published_commit(workspace: Workspace, landing: LandingRecord) -> str | None:
    """Asks the remote for the commit by which this landing's work is on the base, if it is."""
    if landing.merged_sha:
        return landing.merged_sha
    if landing.pull_request_number and not landing.candidate_sha:  # GitHub was to make the commit
        pull = workspace.github.pull(landing.pull_request_number)
        return pull.merged_sha if pull.head_sha == landing.head_sha else None
    commit, base, start = landing.candidate_sha, landing.base, landing.base_sha
    if commit and base and start and is_on_base(workspace, commit, base, start):
        return commit
    return None


def finish(workspace: Workspace, record: OpenRecord, merged_sha: str) -> list[str]:
    """Does the follow-ups, records the outcome, and says what it did. The work has landed, so nothing here raises."""
    actions, faults = [], []
    landing = record.landing
    for step in (_delete_branch, _clear_label):
        try:
            actions += step(workspace, landing)
        except GateError as error:
            faults.append(error.message)
    state: RecordState = "needs_reconcile" if faults else "completed"
    try:
        record.move_to(state, merged_sha=merged_sha, reason=" ".join(faults) or None)
    except GateError as error:
        faults.append(error.message)
    advice = "Run `merge-gate reconcile`, or land again." if record.records else "Land again."
    for fault in faults:
        workspace.context.warn(f"The work has landed, but: {fault} {advice}")
    return actions


def retarget_children(workspace: Workspace, landed: Change) -> list[str]:
    """For a pull request that GitHub will not show as merged, so that nothing else would move those stacked on it."""
    branch, base = landed.target.own_branch, landed.target.base.name
    if not branch or is_from_a_base(workspace, landed.require_pull()):
        return []
    children = [pull for pull in workspace.github.open_pulls(base=branch) if not pull.is_in_native_stack]
    return _retarget(workspace, children, base)


def _retarget(workspace: Workspace, children: list[Pull], base: str) -> list[str]:
    for child in children:
        workspace.context.stop_if_cancelled()
        workspace.github.retarget(child.number, base)
    return [f"Retargeted PR #{child.number} to {base}." for child in children]


def _clear_label(workspace: Workspace, landing: LandingRecord) -> list[str]:
    number, label = landing.pull_request_number, landing.label
    if not (number and label and label.lower() in workspace.github.pull_as_last_seen(number).labels):
        return []
    workspace.github.remove_label(number, label)
    return [f"Removed the label {label}."]


def _delete_branch(workspace: Workspace, landing: LandingRecord) -> list[str]:
    if not landing.delete_branch:
        return []
    branch, remote = landing.branch, workspace.require_remote("Deleting a branch")
    if not (branch and landing.base):
        return ["Kept the branch: it is a fork's, or the head was named by its commit."]
    tip = remote.branches().get(branch)
    if not tip:
        return [f"The remote has no branch {branch} to delete."]
    if tip != landing.head_sha:
        return [f"Kept the branch {branch}: it has moved on since it landed."]
    if reason := _why_keep(workspace, landing, branch, landing.base):
        return [f"Kept the branch {branch}: {reason}."]
    pulls = _other_pulls_using(workspace, branch, landing.base)
    if reason := _why_still_needed(pulls, branch, landing.base):
        return [f"Kept the branch {branch}: {reason}."]
    actions = _retarget(workspace, pulls, landing.base)  # GitHub would close them with their base
    workspace.context.stop_if_cancelled()
    remote.delete_branch(branch, tip)
    return [*actions, f"Deleted the branch {branch} at {tip}."]


def _why_keep(workspace: Workspace, landing: LandingRecord, branch: str, base: str) -> str | None:
    base_tip = present_tip(workspace, base) or landing.base_sha
    config = workspace.config(Base(base, base_tip)) if base_tip else None
    default = workspace.require_remote("Deleting a branch").default_branch()
    if branch in (base, default and default[0]) or is_long_lived(branch, config):
        return "it is long-lived"
    if not workspace.repo:
        return None
    if not workspace.context.github_token:
        return "without a token we cannot see whether a pull request builds on it"
    return "it is protected" if workspace.github.rules.is_protected(branch) else None


def _other_pulls_using(workspace: Workspace, branch: str, base: str) -> list[Pull]:
    """GitHub may still list the one that has landed as open, and does so for good after a squash that we pushed."""
    pulls = workspace.github.open_pulls_using(branch) if workspace.repo else []
    return [pull for pull in pulls if (pull.head_ref, pull.base) != (branch, base)]


def _why_still_needed(pulls: list[Pull], branch: str, base: str) -> str | None:
    for pull in pulls:
        if pull.base != branch:
            return f"it is also the head of PR #{pull.number}"
        if pull.is_in_native_stack or (pull.head_ref == base and not pull.is_fork):
            return f"it is the base of PR #{pull.number}, which cannot be retargeted"
    return None
