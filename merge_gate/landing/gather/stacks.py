"""Keeps a pull request from landing in the branch of a parent that has itself landed, or was closed."""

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
    base, closed = _living_base(workspace, pull)
    named = workspace.inputs.base
    is_named = bool(named and base in branch_spellings(named, workspace.inputs.remote))
    if closed and not is_named:
        why = f"It would land in {base}, whose PR #{closed.number} was closed and has not landed."
        return replace(pull, why_base_has_ended=f"{why} Reopen that, or give this one another base.")
    if base == pull.base:
        return pull
    if named and not is_named:
        why = f"Its base {pull.base} has landed on {base}."
        return replace(pull, why_base_has_ended=f"{why} Leave out --base, and it is retargeted.")
    if not is_dry_run:
        workspace.context.stop_if_cancelled()
        workspace.github.retarget(pull.number, base)
    verb = "would be" if is_dry_run else "was"
    workspace.context.warn(f"PR #{pull.number} {verb} retargeted to {base}, where its base {pull.base} has landed.")
    return replace(pull, base=base, is_just_retargeted=True)


def _living_base(workspace: Workspace, pull: Pull) -> tuple[str, Pull | None]:
    """With its own pull request, if that was closed. A parent may have landed in a branch that has landed since."""
    passed = [pull.head_ref]
    branch = pull.base
    while branch != pull.default_branch and not is_long_lived(branch):
        passed.append(branch)
        latest_first = sorted(workspace.github.pulls_from(branch), key=lambda each: -each.number)
        if not latest_first or any(each.is_open for each in latest_first):
            break
        parent = next((each for each in latest_first if landed_commit(workspace, each)), None)
        if not parent:
            closed = latest_first[0]
            is_in_use = _has_moved_on(workspace, closed) or is_from_a_base(workspace, closed)
            return branch, None if is_in_use else closed
        if _has_moved_on(workspace, parent):
            workspace.context.warn(
                f"{branch} has moved on since PR #{parent.number} landed it, so work that lands in it "
                f"does not reach {parent.base} without another pull request."
            )
            break
        if parent.base in passed or is_from_a_base(workspace, parent):
            break
        branch = parent.base
    return branch, None


def _has_moved_on(workspace: Workspace, closed: Pull) -> bool:
    return present_tip(workspace, closed.head_ref) not in (None, closed.head_sha)


def is_from_a_base(workspace: Workspace, pull: Pull) -> bool:
    """A pull request from `develop` does not make a stack of all that target `develop`."""
    if pull.head_ref == pull.default_branch or is_long_lived(pull.head_ref):
        return True
    tip = present_tip(workspace, pull.base)
    return bool(tip and is_long_lived(pull.head_ref, workspace.config(Base(pull.base, tip))))
