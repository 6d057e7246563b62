from merge_gate.commands.tasks.spec import Task, TasksInput, TasksReport
from merge_gate.model.next_command import FOR_REAL, NextCommand
from merge_gate.render.document import Block, CodeBlock, Heading, Mono, Table


def view(report: TasksReport) -> list[Block]:
    if report.prompt:
        return [Heading(report.message, "good"), CodeBlock(report.log or report.prompt)]
    if not report.tasks:
        return [Heading(report.message)]
    rows = [_row(task) for task in report.tasks]
    return [Heading(report.message), Table(("Priority", "Id", "Title", "Needs a planner"), rows)]


def _row(task: Task) -> tuple[str, ...]:
    needs_a_planner = "yes" if task.requires_deep_analysis else ""
    return task.priority, Mono(task.id), task.title, needs_a_planner


def next_command(inputs: TasksInput, report: TasksReport) -> NextCommand:
    this_action = ["action", "id", "run", "reason", "dry_run"]
    if inputs.dry_run and inputs.action != "list":
        return FOR_REAL
    if report.tasks:
        return NextCommand("take the first task", arguments=["take", report.tasks[0].id], without=this_action)
    return NextCommand("turn new events into tasks", arguments=["triage"], without=this_action)
