"""Keeps a pull request from landing in the branch of a parent that has itself landed."""

from dataclasses import replace

from merge_gate.landing.batches.landed import landed_commit
from merge_gate.model.config import is_long_lived
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.repository.bases import branch_spellings, present_tip
from merge_gate.repository.workspace import Workspace


def follow_parent(workspace: Workspace, pull: Pull, *, is_dry_run: bool) -> Pull:
    """The pull request, retargeted to where its parent landed. A dry run only judges it there."""
    if not pull.is_open or pull.is_in_native_stack:
        return pull
    base = _living_base(workspace, pull)
    if base == pull.base:
        return pull
    named = workspace.inputs.base
    if named and base not in branch_spellings(named, workspace.inputs.remote):
        return replace(pull, base_landed_on=base)
    if not is_dry_run:
        workspace.context.stop_if_cancelled()
        workspace.github.retarget(pull.number, base)
    verb = "would be" if is_dry_run else "was"
    workspace.context.warn(f"PR #{pull.number} {verb} retargeted to {base}, where its base {pull.base} has landed.")
    return replace(pull, base=base, is_just_retargeted=True)


def _living_base(workspace: Workspace, pull: Pull) -> str:
    """The parent may have landed in its own parent's branch, which has landed since."""
    passed = [pull.head_ref]
    branch = pull.base
    while branch != pull.default_branch and not is_long_lived(branch):
        passed.append(branch)
        parent = _landed_pull_of(workspace, branch)
        if not parent or parent.base in passed:
            break
        branch = parent.base
    return branch


def _landed_pull_of(workspace: Workspace, branch: str) -> Pull | None:
    """None if the branch is still in use."""
    from merge_gate.adapters.github.landing import pulls_from

    pulls = pulls_from(workspace.github, branch)
    if any(pull.is_open for pull in pulls):
        return None
    latest_first = sorted(pulls, key=lambda pull: -pull.number)
    parent = next((pull for pull in latest_first if landed_commit(workspace, pull)), None)
    if not parent:
        return None
    if present_tip(workspace, branch) not in (None, parent.head_sha):
        workspace.context.warn(
            f"{branch} has moved on since PR #{parent.number} landed it, so work that lands in it "
            f"does not reach {parent.base} without another pull request."
        )
        return None
    return None if is_from_a_base(workspace, parent) else parent


def is_from_a_base(workspace: Workspace, pull: Pull) -> bool:
    """A pull request from `develop` does not make a stack of all that target `develop`."""
    if pull.head_ref == pull.default_branch or is_long_lived(pull.head_ref):
        return True
    tip = present_tip(workspace, pull.base)
    return bool(tip and is_long_lived(pull.head_ref, workspace.config(Base(pull.base, tip))))
