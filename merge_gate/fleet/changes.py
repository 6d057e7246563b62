"""Gathers the changes to scan: open pull requests or worktrees."""

from dataclasses import dataclass

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import Worktree, list_worktrees
from merge_gate.core.errors import Code, GateError, invalid_input
from merge_gate.core.facts import Base, Pull, Work
from merge_gate.merging.bases import branch_spellings, resolve_base
from merge_gate.merging.work import as_pull, missing_pull, working_tree
from merge_gate.merging.workspace import Workspace


@dataclass(frozen=True)
class OpenChange:
    id: str
    base_name: str
    # Both are set unless `error` is.
    base: Base | None = None
    work: Work | None = None
    error: GateError | None = None
    pull: Pull | None = None


def open_pulls(workspace: Workspace, only_label: str | None) -> list[OpenChange]:
    inputs = workspace.inputs
    pulls = workspace.hub.open_pulls(base=branch_spellings(inputs.base, inputs.remote)[0] if inputs.base else None)
    remote = workspace.require_remote("A scan of pull requests")
    # A mistyped base has no pull requests either, and must not pass for one whose pull requests all merge.
    if inputs.base and not pulls and resolve_base(workspace, inputs.base).is_a_commit:
        raise invalid_input(f"{inputs.base} is a commit, but a pull request's base is a branch.", "Or give --refs.")
    pulls = [pull for pull in pulls if not only_label or only_label.lower() in pull.labels]
    bases = {f"refs/heads/{pull.base}" for pull in pulls}
    tips = remote.fetch([*sorted(bases), *(pull.git_ref for pull in pulls)])
    changes = []
    for pull in pulls:
        name, head, base_tip = f"#{pull.number}", tips.get(pull.git_ref), tips.get(f"refs/heads/{pull.base}")
        if head and base_tip:
            work = as_pull(Work(head, head), pull, workspace)
            changes.append(OpenChange(name, pull.base, Base(pull.base, base_tip, remote.name), work, pull=pull))
        else:
            gone = GateError(Code.UNKNOWN_REF, f"Its base {pull.base} could not be fetched.", "Change the PR's base.")
            changes.append(OpenChange(name, pull.base, error=gone if head else missing_pull(pull.number), pull=pull))
    return changes


def worktrees(workspace: Workspace, base: Base) -> list[OpenChange]:
    changes = []
    for worktree in list_worktrees(workspace.require_checkout()):
        try:
            changes.append(OpenChange(str(worktree.path), base.name, base, _worktree_work(workspace, worktree)))
        except GateError as error:
            changes.append(OpenChange(str(worktree.path), base.name, error=error))
    return changes


def _worktree_work(workspace: Workspace, worktree: Worktree) -> Work:
    checkout = Checkout.find(worktree.path, trusts_any_owner=workspace.context.trusts_any_owner)
    if not checkout or checkout.root != worktree.path.resolve():
        raise GateError(Code.NOT_A_REPOSITORY, "This folder is no longer a worktree.", "Run `git worktree repair`.")
    return working_tree(workspace, checkout)
