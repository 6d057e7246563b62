"""Decides which branches and worktrees may go and why the others stay, and removes them one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from merge_gate.adapters.files import return_to_owner
from merge_gate.adapters.git.worktrees import delete_branch, list_worktrees, remove_worktree
from merge_gate.adapters.signals import signals_deferred
from merge_gate.cleaning.evidence import Evidence, gather_evidence
from merge_gate.cleaning.items import Item, list_items, named_items
from merge_gate.cleaning.safety import Safety
from merge_gate.model.config import Config, is_long_lived
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Base
from merge_gate.repository.bases import branch_spellings, local_base, resolve_base
from merge_gate.repository.work import branch_of
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Decision:
    item: Item
    may_go: bool
    reason: str
    is_removed: bool = False


def judge_items(workspace: Workspace, names: Sequence[str], *, removes: bool, discard_ignored: bool) -> "Cleaner":
    checkout = workspace.require_checkout()
    worktrees = list_worktrees(checkout)
    items = named_items(list_items(checkout, worktrees), names, Path(workspace.inputs.directory))
    base, served_default = _find_base(workspace)
    config = _read_config(workspace, base, removes=removes)
    roles = _roles(workspace, base, served_default)
    decisions = {}
    for item in items:
        if item.branch in roles:
            decisions[item] = Decision(item, False, roles[item.branch])
        elif item.branch and is_long_lived(item.branch, config):
            decisions[item] = Decision(item, False, "It is a long-lived branch.")
    safety = Safety(checkout, workspace.context, worktrees, discard_ignored, config.validation.copied)
    others = [item for item in items if item not in decisions]
    for item, evidence in gather_evidence(workspace, base, others).items():
        decisions[item] = _decision(item, evidence, safety)
    return Cleaner(base, safety, [decisions[item] for item in items])


def _decision(item: Item, evidence: Evidence, safety: Safety) -> Decision:
    is_missing = item.worktree is not None and not item.worktree.path.is_dir()
    if evidence.has_landed or is_missing:
        why = safety.why_keep(item)
        if why:
            return Decision(item, False, f"{why} {evidence.reason}")
    return Decision(item, evidence.has_landed, evidence.reason)


def _find_base(workspace: Workspace) -> tuple[Base, str | None]:
    """The base and, where another was named, the remote's default branch."""
    name = workspace.inputs.base
    try:
        base = resolve_base(workspace, name)
        if name and workspace.remote and (default := workspace.remote.default_branch()):
            return base, default[0]
        return base, None
    except GateError as error:
        if error.code is not Code.REMOTE_UNREACHABLE:
            raise
        # An old copy of the base can only make us keep more.
        workspace.context.warn(f"Judged by the last fetched copy of the base. {error.message}")
    workspace.remote = None
    if name:
        remote = workspace.inputs.remote
        name = f"{remote}/{branch_spellings(name, remote)[0]}"
    return local_base(workspace, name), None


def _read_config(workspace: Workspace, base: Base, *, removes: bool) -> Config:
    if not removes:
        return workspace.config(base)
    if base.is_a_commit:
        raise invalid_input("--apply needs a branch as its base: nothing says that a bare commit will be kept.")
    # A config that cannot be read may be the one that names a long-lived branch.
    return workspace.sound_config(base)


def _roles(workspace: Workspace, base: Base, served_default: str | None) -> dict[str, str]:
    """Why the base and the default branch are kept, by their names."""
    checkout = workspace.require_checkout()
    remote = workspace.inputs.remote
    defaults = [served_default, branch_of(checkout.full_name(f"refs/remotes/{remote}/HEAD"), workspace)]
    if not checkout.root:
        defaults.append(branch_of(checkout.full_name("HEAD"), workspace))
    roles = {name: "It is the default branch." for name in defaults if name}
    return roles | dict.fromkeys(branch_spellings(base.name, remote), "It is the base.")


@dataclass
class Cleaner:
    base: Base
    safety: Safety
    # Kept up to date, so that they are true whenever the run stops.
    decisions: list[Decision]
    was_interrupted: bool = False

    def run(self) -> None:
        try:
            try:
                self._remove_all()
            finally:
                return_to_owner(self.safety.checkout.common_dir)
        except KeyboardInterrupt:
            self.was_interrupted = True

    def _remove_all(self) -> None:
        for position, decision in enumerate(self.decisions):
            if not decision.may_go:
                continue
            if self.safety.context.is_cancelled():
                self.was_interrupted = True
                return
            # Git that is stopped halfway leaves half a worktree, which then looks edited.
            with signals_deferred():
                self.decisions[position] = self.remove(decision)

    def remove(self, decision: Decision) -> Decision:
        item = decision.item
        try:
            why = self.why_keep(item)
            if why:
                return Decision(item, False, why)
            if item.worktree:
                remove_worktree(self.safety.checkout, item.worktree)
            if item.branch:
                delete_branch(self.safety.checkout, item.branch, item.head)
        except (GateError, OSError) as error:
            self.safety.context.warn(f"Could not remove {item.name}. {error}")
            if item.worktree and not item.worktree.path.exists():
                return replace(decision, reason=f"Its worktree was removed, but not the branch. {decision.reason}")
            return decision
        return replace(decision, is_removed=True)

    def why_keep(self, item: Item) -> str | None:
        """Time has passed since the judging, so everything is looked at again."""
        worktrees = list_worktrees(self.safety.checkout)
        if item.worktree:
            has_changed = item.worktree not in worktrees
        else:
            has_changed = self.safety.checkout.commit_of(f"refs/heads/{item.branch}") != item.head
        if has_changed:
            return "It has changed since it was judged."
        return replace(self.safety, worktrees=worktrees).why_keep(item)
