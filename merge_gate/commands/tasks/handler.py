from pathlib import Path
from typing import Any

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.tasks.claiming import branch_for, claim, hand_over, mark_taken, prompt_for, reject
from merge_gate.commands.tasks.spec import Task, TasksInput, TasksReport
from merge_gate.commands.tasks.triage import Triage
from merge_gate.core.context import Context
from merge_gate.core.errors import invalid_input
from merge_gate.core.text import count, valid_unicode
from merge_gate.exchange.store import Exchange, Record, locate_exchange
from merge_gate.merging.workspace import open_workspace

DEFAULT_EXCHANGE = ".jules/exchange"


def handle(inputs: TasksInput, context: Context) -> TasksReport:
    if inputs.action != "list" and not context.allows_effects:
        raise invalid_input(f"tasks {inputs.action} writes files.", "That needs `mcp --allow-writes`.")
    directory = Path(inputs.directory).absolute()
    checkout = Checkout.find(directory, trusts_any_owner=context.trusts_any_owner)
    root = checkout.root if checkout and checkout.root else directory
    exchange = Exchange(locate_exchange(root, inputs.exchange or DEFAULT_EXCHANGE), context)
    if inputs.exchange and not exchange.folder.is_dir():
        context.warn(f"There is no folder {exchange.folder}.")
    if inputs.action == "triage":
        outcome = _triage(inputs, exchange)
    else:
        outcome = _take_or_reject(inputs, exchange, directory) if inputs.id else {"status": "listed", "message": ""}
    tasks = [_task(issue, directory) for issue in exchange.issues()]
    outcome["message"] = f"{outcome['message']} {count(len(tasks), 'open issue')}.".strip()
    return TasksReport.model_validate(outcome | {"tasks": tasks})


def _triage(inputs: TasksInput, exchange: Exchange) -> dict[str, Any]:
    if not exchange.folder.is_dir():
        return {"status": "triaged", "message": "There are no events."}
    with open_workspace(inputs, exchange.context) as workspace, exchange.lock():
        triage = Triage(workspace, exchange, inputs, inputs.dry_run)
        triage.run()
    done = {"created": triage.created, "updated": triage.updated, "closed": triage.closed}
    said = ", ".join(f"{len(ids)} {verb}" for verb, ids in done.items())
    return {"status": "triaged", "message": f"{said}{', were this not a dry run' * inputs.dry_run}.", **done}


def _take_or_reject(inputs: TasksInput, exchange: Exchange, directory: Path) -> dict[str, Any]:
    with claim(exchange, inputs.id or "", directory) as issue:
        status = "rejected" if inputs.reason else "taken"
        said = f"{issue.id} {'would be' if inputs.dry_run else 'was'} {status}."
        outcome: dict[str, Any] = {"status": status, "message": said, "task": _task(issue, directory)}
        if not inputs.reason:
            outcome |= {"branch": branch_for(issue), "prompt": prompt_for(exchange, issue)}
        if inputs.dry_run:
            return outcome
        if inputs.reason:
            return outcome | {"feedback_path": _shown(reject(exchange, issue, inputs.reason), directory)}
        if inputs.run:
            outcome["log"] = hand_over(exchange, issue, inputs.run, outcome["prompt"], directory)
        mark_taken(exchange, issue)
        return outcome


def _shown(path: Path, directory: Path) -> str:
    """Relative where it can be, since a container's absolute paths mean nothing to a later step."""
    start = directory.resolve()
    return valid_unicode(str(path.relative_to(start) if path.is_relative_to(start) else path))


def _task(issue: Record, directory: Path) -> Task:
    is_deep = issue.text("requires_deep_analysis").lower() in ("true", "yes", "1")
    fields = {"id": issue.id, "priority": issue.priority, "title": issue.title, "path": _shown(issue.path, directory)}
    return Task.model_validate(fields | {"requires_deep_analysis": is_deep})
