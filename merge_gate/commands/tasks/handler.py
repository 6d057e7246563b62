from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.tasks.spec import Task, TasksInput, TasksReport
from merge_gate.model.context import Context
from merge_gate.model.errors import invalid_input
from merge_gate.model.text import count
from merge_gate.repository.workspace import open_workspace
from merge_gate.task_queue.store import Exchange, Record, locate_exchange
from merge_gate.task_queue.taking import branch_for, claim, reject, take
from merge_gate.task_queue.triage import Triage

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
        report = _triage(inputs, exchange)
    elif not inputs.id:
        report = TasksReport(status="listed", message="")
    elif inputs.reason:
        with claim(exchange, inputs.id, directory) as (issue, _):
            report = _reject(inputs, inputs.reason, exchange, issue, directory)
    else:
        issue, prompt, log = take(exchange, inputs.id, directory, inputs.run, is_dry_run=inputs.dry_run)
        message = f"{issue.id} would be taken." if inputs.dry_run else f"{issue.id} was taken."
        task, branch = _task(issue, directory), branch_for(issue)
        report = TasksReport(status="taken", message=message, task=task, branch=branch, prompt=prompt, log=log)
    tasks = [_task(issue, directory) for issue in exchange.issues()]
    if report.task and not inputs.dry_run:  # a taken issue may leave the queue only after the report is written
        tasks = [task for task in tasks if task.path != report.task.path]
    message = f"{report.message} {count(len(tasks), 'open issue')}.".strip()
    return report.model_copy(update={"message": message, "tasks": tasks})


def _triage(inputs: TasksInput, exchange: Exchange) -> TasksReport:
    if not exchange.folder.is_dir():
        return TasksReport(status="triaged", message="There are no events.")
    with open_workspace(inputs, exchange.context) as workspace, exchange.lock():
        triage = Triage(workspace, exchange, inputs, inputs.dry_run)
        triage.run()
    said = f"{len(triage.created)} created, {len(triage.updated)} updated, {len(triage.closed)} closed"
    if inputs.dry_run:
        said += ", were this not a dry run"
    return TasksReport(
        status="triaged", message=f"{said}.", created=triage.created, updated=triage.updated, closed=triage.closed
    )


def _reject(inputs: TasksInput, reason: str, exchange: Exchange, issue: Record, directory: Path) -> TasksReport:
    task = _task(issue, directory)
    if inputs.dry_run:
        return TasksReport(status="rejected", message=f"{issue.id} would be rejected.", task=task)
    feedback_path = _shown(reject(exchange, issue, reason), directory)
    return TasksReport(status="rejected", message=f"{issue.id} was rejected.", task=task, feedback_path=feedback_path)


def _shown(path: Path, directory: Path) -> str:
    """Relative where it can be, since a container's absolute paths mean nothing to a later step."""
    start = directory.resolve()
    if path.is_relative_to(start):
        path = path.relative_to(start)
    return str(path)


def _task(issue: Record, directory: Path) -> Task:
    is_deep = issue.text("requires_deep_analysis").lower() in ("true", "yes", "1")
    fields = {"id": issue.id, "priority": issue.priority, "title": issue.title, "path": _shown(issue.path, directory)}
    return Task.model_validate(fields | {"requires_deep_analysis": is_deep})
