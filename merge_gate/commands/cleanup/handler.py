from merge_gate.cleaning.removal import Removal
from merge_gate.cleaning.verdicts import Verdict, judge_items
from merge_gate.commands.cleanup.spec import CleanupEntry, CleanupInput, CleanupReport
from merge_gate.model.context import Context
from merge_gate.model.text import valid_unicode
from merge_gate.repository.workspace import open_workspace


def handle(inputs: CleanupInput, context: Context) -> CleanupReport:
    removes = inputs.apply and not inputs.dry_run
    with open_workspace(inputs, context) as workspace:
        checkout = workspace.require_checkout()
        base, verdicts = judge_items(workspace, inputs.names, removes=removes, discard_ignored=inputs.discard_ignored)
    removal = Removal(checkout, context, verdicts, inputs.discard_ignored)
    if removes:
        removal.run()
    entries = [_entry(verdict) for verdict in removal.verdicts]
    return CleanupReport(
        message=_message(removal, removes=removes),
        base=base.name,
        base_sha=base.sha,
        entries=entries,
        interrupted=removal.was_interrupted,
    )


def _entry(verdict: Verdict) -> CleanupEntry:
    item = verdict.item
    return CleanupEntry(
        branch=valid_unicode(item.branch) if item.branch else None,
        worktree=valid_unicode(str(item.worktree.path)) if item.worktree else None,
        head_sha=item.head,
        verdict="merged" if verdict.may_go else "keep",
        reason=valid_unicode(verdict.reason),
        removed=verdict.is_removed,
    )


def _message(removal: Removal, *, removes: bool) -> str:
    merged = sum(verdict.may_go for verdict in removal.verdicts)
    removed = sum(verdict.is_removed for verdict in removal.verdicts)
    counts = f"{merged} merged, {len(removal.verdicts) - merged} to keep"
    if removal.was_interrupted:
        return f"{counts}; {removed} removed before it was stopped. Run it again for the rest."
    if removes:
        return f"{counts}; {removed} removed."
    if merged:
        return f"{counts}; --apply removes the merged."
    return f"{counts}; nothing to remove."
