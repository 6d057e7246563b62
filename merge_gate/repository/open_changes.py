"""Gathers many changes at once: open pull requests or worktrees."""

from collections.abc import Sequence
from dataclasses import dataclass

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import Worktree, list_worktrees
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Base, Work
from merge_gate.model.github import Pull
from merge_gate.repository.bases import branch_spellings, resolve_base
from merge_gate.repository.pulls import missing_pull
from merge_gate.repository.target import Target
from merge_gate.repository.work import as_pull, working_tree
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class OpenChange:
    # #N, the full ref name, or the worktree's path.
    id: str
    target: Target


@dataclass(frozen=True)
class UnknownChange:
    """One whose head or base could not be had."""

    id: str
    base_name: str
    error: GateError
    pull: Pull | None = None


def require_token_for_pulls(workspace: Workspace) -> None:
    if not workspace.context.github_token:
        raise invalid_input(
            "With no --worktrees or --refs, this is about the open pull requests, which needs a token.",
            "For local work, give --worktrees or --refs. Otherwise set GITHUB_TOKEN.",
        )


def open_pulls(workspace: Workspace, only_label: str | None) -> list[OpenChange | UnknownChange]:
    inputs = workspace.inputs
    if not workspace.repo:
        require_token_for_pulls(workspace)
    base_name = branch_spellings(inputs.base, inputs.remote)[0] if inputs.base else None
    pulls = workspace.github.open_pulls(base=base_name)
    workspace.require_remote("A scan of pull requests")
    # A mistyped base has no pull requests either, and must not pass for one whose pull requests all merge.
    if inputs.base and not pulls and resolve_base(workspace, inputs.base).is_a_commit:
        raise invalid_input(f"{inputs.base} is a commit, but a pull request's base is a branch.", "Or give --refs.")
    if only_label:
        pulls = [pull for pull in pulls if only_label.lower() in pull.labels]
    return pull_changes(workspace, pulls)


def pull_changes(workspace: Workspace, pulls: Sequence[Pull]) -> list[OpenChange | UnknownChange]:
    """Their heads and bases, in one fetch."""
    remote = workspace.require_remote("Reading pull requests")
    base_refs = sorted({f"refs/heads/{pull.base}" for pull in pulls})
    tips = remote.fetch([*base_refs, *(pull.git_ref for pull in pulls)])
    return [_pull_change(workspace, pull, tips, remote.name) for pull in pulls]


def _pull_change(workspace: Workspace, pull: Pull, tips: dict[str, str], remote: str) -> OpenChange | UnknownChange:
    change_id = f"#{pull.number}"
    head = tips.get(pull.git_ref)
    if not head:
        return UnknownChange(change_id, pull.base, missing_pull(pull.number), pull)
    base_tip = tips.get(f"refs/heads/{pull.base}")
    if not base_tip:
        error = GateError(Code.UNKNOWN_REF, f"Its base {pull.base} could not be fetched.", "Change the PR's base.")
        return UnknownChange(change_id, pull.base, error, pull)
    work = as_pull(Work(head, head), pull, workspace)
    return OpenChange(change_id, Target(work, Base(pull.base, base_tip, remote), pull))


def worktrees(workspace: Workspace, base: Base) -> list[OpenChange | UnknownChange]:
    changes: list[OpenChange | UnknownChange] = []
    for worktree in list_worktrees(workspace.require_checkout()):
        try:
            changes.append(OpenChange(str(worktree.path), Target(_worktree_work(workspace, worktree), base)))
        except GateError as error:
            changes.append(UnknownChange(str(worktree.path), base.name, error))
    return changes


def _worktree_work(workspace: Workspace, worktree: Worktree) -> Work:
    checkout = Checkout.find(worktree.path, trusts_any_owner=workspace.context.trusts_any_owner)
    if not checkout or checkout.root != worktree.path.resolve():
        raise GateError(Code.NOT_A_REPOSITORY, "This folder is no longer a worktree.", "Run `git worktree repair`.")
    return working_tree(workspace, checkout)
