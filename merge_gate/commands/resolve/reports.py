"""The report for each way in which `resolve` can end."""

from pathlib import Path
from typing import Any

from merge_gate.commands.resolve.spec import ResolveReport
from merge_gate.directives.agent_task import TASK_FILE
from merge_gate.model.text import count
from merge_gate.resolving.engine import Blocked, Resolved
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.prepared import Prepared


def clean_report(merge: Merge) -> ResolveReport:
    message = f"{merge.target.work.capital_title} merges cleanly into {merge.target.base.name}. Nothing was written."
    return _report(merge, "clean", message)


def prepared_report(merge: Merge, prepared: Prepared, folder: Path | None) -> ResolveReport:
    left = f"{count(len(prepared.left), 'file')} left to edit"
    message = f"A folder would be prepared, with {left}. Nothing was written."
    task_file = None
    if folder:
        task_file = str(folder / TASK_FILE)
        message = f"Prepared {folder}, with {left}. Do what its {TASK_FILE} says, then run this with --continue."
    return _report(merge, "prepared", message, files=prepared.files, task_directive=prepared.task, task_file=task_file)


def blocked_report(merge: Merge, blocked: Blocked) -> ResolveReport:
    return _report(
        merge,
        "blocked",
        f"{merge.target.work.capital_title} was not resolved. Nothing was written.",
        reasons=blocked.reasons,
        files=blocked.files,
        findings=blocked.findings,
        agent_runs=blocked.agent_runs,
        validation=blocked.validation,
        task_directive=blocked.directive(),
    )


def resolved_report(merge: Merge, resolved: Resolved, written: str | None) -> ResolveReport:
    """`written` says where the result went. None in a dry run."""
    message = f"Resolved {count(len(resolved.files), 'file')}. {written or 'Nothing was written.'}"
    if not resolved.validation.tested:
        message += " No test ran."
    commit = resolved.commit if written else None
    return _report(merge, "resolved", message, commit_sha=commit, tree_sha=resolved.tree, **_details(resolved))


def unwritten_report(merge: Merge, resolved: Resolved, reason: str) -> ResolveReport:
    message = f"The conflict of {merge.target.work.title} can be resolved, but the result could not be written."
    return _report(merge, "blocked", message, reasons=[reason], **_details(resolved))


def _details(resolved: Resolved) -> dict[str, Any]:
    return {
        "files": resolved.files,
        "other_edits": resolved.other_edits,
        "findings": resolved.findings,
        "agent_runs": resolved.agent_runs,
        "validation": resolved.validation,
    }


def _report(merge: Merge, status: str, message: str, **fields: Any) -> ResolveReport:
    commits = {"base_sha": merge.target.base.sha, "head_sha": merge.target.work.head_sha}
    return ResolveReport.model_validate({"status": status, "message": message, **commits, **fields})
