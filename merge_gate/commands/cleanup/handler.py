from dataclasses import dataclass

from merge_gate.adapters.files import return_to_owner
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import Worktree, delete_branch, list_refs, list_worktrees, remove_worktree
from merge_gate.commands.cleanup.evidence import Evidence, Item, gather_evidence
from merge_gate.commands.cleanup.spec import CleanupEntry, CleanupInput, CleanupReport
from merge_gate.commands.cleanup.worktree_state import branches_in_operations, why_keep_worktree
from merge_gate.core.context import Context
from merge_gate.core.errors import Code, GateError, invalid_input
from merge_gate.core.facts import Base
from merge_gate.core.policy import is_long_lived
from merge_gate.core.text import valid_unicode
from merge_gate.merging.bases import branch_spellings, local_base, resolve_base
from merge_gate.merging.work import branch_of
from merge_gate.merging.workspace import Workspace, open_workspace


def handle(inputs: CleanupInput, context: Context) -> CleanupReport:
    with open_workspace(inputs, context) as workspace:
        checkout = workspace.require_checkout()
        base, protected = _base_and_protected(workspace, checkout)
        removes = inputs.apply and not inputs.dry_run
        if removes and base.is_a_commit:
            raise invalid_input("--apply needs a branch as its base: nothing says that a bare commit will be kept.")
        # A config that cannot be read may be the one that names a long-lived branch.
        config = workspace.sound_config(base) if removes else workspace.config(base)
        worktrees = list_worktrees(checkout)
        items = _items(checkout, worktrees)
        kept = {item: why for item in items if (why := protected.get(item.branch or ""))}
        kept |= {
            item: "It is a long-lived branch."
            for item in items
            if item not in kept and item.branch and is_long_lived(item.branch, config)
        }
        evidence = gather_evidence(workspace, base, [item for item in items if item not in kept])
        sweep = Sweep(checkout, inputs, context)
        entries = []
        for item in items:
            has_landed, reason, _ = evidence.get(item) or Evidence(False, kept[item])
            if (
                item not in kept
                and (has_landed or (item.worktree and not item.worktree.path.is_dir()))
                and (held := sweep.why_keep(item, worktrees))
            ):
                has_landed, reason = False, f"{held} {reason}"
            entries.append(_entry(item, has_landed, reason))
        if removes:
            entries = [
                sweep.remove(item, entry) if entry.verdict == "merged" else entry
                for item, entry in zip(items, entries, strict=True)
            ]
            return_to_owner(checkout.common_dir)
        merged, removed = sum(entry.verdict == "merged" for entry in entries), sum(entry.removed for entry in entries)
        outcome = f"{removed} removed" if removes else "--apply removes the merged" if merged else "nothing to remove"
        message = f"{merged} merged, {len(entries) - merged} to keep; {outcome}."
        return CleanupReport(message=message, base=base.name, base_sha=base.sha, entries=entries)


def _base_and_protected(workspace: Workspace, checkout: Checkout) -> tuple[Base, dict[str, str]]:
    """The base, and the branches that are kept for their role."""
    remote, name = workspace.inputs.remote, workspace.inputs.base
    defaults = [branch_of(checkout.full_name(f"refs/remotes/{remote}/HEAD"), workspace)]
    try:
        base = resolve_base(workspace, name)
        if name and workspace.remote and (default := workspace.remote.default_branch()):
            defaults.append(default[0])
    except GateError as error:
        if error.code is not Code.REMOTE_UNREACHABLE:
            raise
        # An old copy of the base can only make us keep more.
        workspace.context.warn(f"Judged by the last fetched copy of the base. {error.message}")
        workspace.remote = None
        base = local_base(workspace, name and f"{remote}/{branch_spellings(name, remote)[0]}")
    if not checkout.root:
        defaults.append(branch_of(checkout.full_name("HEAD"), workspace))
    protected = dict.fromkeys(filter(None, defaults), "It is the default branch.")
    return base, protected | dict.fromkeys(branch_spellings(base.name, remote), "It is the base.")


def _items(checkout: Checkout, worktrees: list[Worktree]) -> list[Item]:
    branches = {ref.removeprefix("refs/heads/"): sha for ref, sha in list_refs(checkout, "refs/heads/").items()}
    checked_out = {worktree.branch for worktree in worktrees}
    in_worktrees = [Item(each.head, each.branch, each) for each in worktrees if each.head.strip("0")]
    return in_worktrees + [Item(sha, name, None) for name, sha in branches.items() if name not in checked_out]


def _entry(item: Item, has_landed: bool, reason: str) -> CleanupEntry:
    return CleanupEntry(
        branch=valid_unicode(item.branch) if item.branch else None,
        worktree=valid_unicode(str(item.worktree.path)) if item.worktree else None,
        head_sha=item.head,
        verdict="merged" if has_landed else "keep",
        reason=valid_unicode(reason),
    )


@dataclass
class Sweep:
    checkout: Checkout
    inputs: CleanupInput
    context: Context

    def why_keep(self, item: Item, worktrees: list[Worktree]) -> str | None:
        if item.worktree and (
            why := why_keep_worktree(
                self.checkout, item.worktree, worktrees, discard_ignored=self.inputs.discard_ignored
            )
        ):
            return why
        if item.branch and item.branch in branches_in_operations(self.checkout):
            return "A worktree is in the middle of a rebase or a bisect of it."
        if item.branch and any(each.branch == item.branch and each != item.worktree for each in worktrees):
            return "Another worktree has it checked out."
        return None

    def remove(self, item: Item, entry: CleanupEntry) -> CleanupEntry:
        """Time has passed since the judging, so everything is looked at again."""
        ref = f"refs/heads/{item.branch}"
        try:
            worktrees = list_worktrees(self.checkout)
            has_moved = item.worktree not in worktrees if item.worktree else self.checkout.commit_of(ref) != item.head
            if why := "It has changed since it was judged." if has_moved else self.why_keep(item, worktrees):
                return _entry(item, False, why)
            if item.worktree:
                remove_worktree(self.checkout, item.worktree)
            if item.branch:
                delete_branch(self.checkout, item.branch, item.head)
        except GateError as error:
            self.context.warn(f"Could not remove {entry.branch or entry.worktree}. {error.message}")
            return entry
        return entry.model_copy(update={"removed": True})
