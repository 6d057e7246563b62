from merge_gate.cleaning.decisions import Cleaner, Decision, judge_items
from merge_gate.commands.cleanup.spec import CleanupEntry, CleanupInput, CleanupReport
from merge_gate.model.context import Context
from merge_gate.repository.workspace import open_workspace


def handle(inputs: CleanupInput, context: Context) -> CleanupReport:
    removes = inputs.apply and not inputs.dry_run
    with open_workspace(inputs, context) as workspace:
        cleaner = judge_items(workspace, inputs.names, removes=removes, discard_ignored=inputs.discard_ignored)
    if removes:
        cleaner.run()
    return CleanupReport(
        message=_message(cleaner, removes=removes),
        base=cleaner.base.name,
        base_sha=cleaner.base.sha,
        entries=[_entry(decision) for decision in cleaner.decisions],
        interrupted=cleaner.was_interrupted,
    )


def _entry(decision: Decision) -> CleanupEntry:
    item = decision.item
    return CleanupEntry(
        branch=item.branch,
        worktree=str(item.worktree.path) if item.worktree else None,
        head_sha=item.head,
        verdict="merged" if decision.may_go else "keep",
        reason=decision.reason,
        removed=decision.is_removed,
    )


def _message(cleaner: Cleaner, *, removes: bool) -> str:
    merged = sum(decision.may_go for decision in cleaner.decisions)
    removed = sum(decision.is_removed for decision in cleaner.decisions)
    counts = f"{merged} merged, {len(cleaner.decisions) - merged} to keep"
    if cleaner.was_interrupted:
        return f"{counts}; {removed} removed before it was stopped. Run it again for the rest."
    if removes:
        return f"{counts}; {removed} removed."
    if merged:
        return f"{counts}; --apply removes the merged."
    return f"{counts}; nothing to remove."
