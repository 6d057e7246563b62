"""Which branches and worktrees may go, and why the others stay."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.git.worktrees import list_worktrees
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
class Verdict:
    item: Item
    may_go: bool
    reason: str
    is_removed: bool = False


def judge_items(
    workspace: Workspace, names: Sequence[str], *, removes: bool, discard_ignored: bool
) -> tuple[Base, list[Verdict]]:
    checkout = workspace.require_checkout()
    worktrees = list_worktrees(checkout)
    items = named_items(list_items(checkout, worktrees), names, Path(workspace.inputs.directory))
    base, served_default = _find_base(workspace)
    config = _read_config(workspace, base, removes=removes)
    roles = _roles(workspace, base, served_default)
    verdicts = {}
    for item in items:
        if item.branch in roles:
            verdicts[item] = Verdict(item, False, roles[item.branch])
        elif item.branch and is_long_lived(item.branch, config):
            verdicts[item] = Verdict(item, False, "It is a long-lived branch.")
    safety = Safety(checkout, workspace.context, worktrees, discard_ignored)
    others = [item for item in items if item not in verdicts]
    for item, evidence in gather_evidence(workspace, base, others).items():
        verdicts[item] = _verdict(item, evidence, safety)
    return base, [verdicts[item] for item in items]


def _verdict(item: Item, evidence: Evidence, safety: Safety) -> Verdict:
    is_missing = item.worktree is not None and not item.worktree.path.is_dir()
    if evidence.has_landed or is_missing:
        why = safety.why_keep(item)
        if why:
            return Verdict(item, False, f"{why} {evidence.reason}")
    return Verdict(item, evidence.has_landed, evidence.reason)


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
