from merge_gate.commands.tasks.spec import TasksReport
from merge_gate.core.document import Block, CodeBlock, Heading, Mono, Table


def view(report: TasksReport) -> list[Block]:
    if report.prompt:
        return [Heading(report.message, "good"), CodeBlock(report.log or report.prompt)]
    rows = [(each.priority, Mono(each.id), each.title, "yes" * each.requires_deep_analysis) for each in report.tasks]
    return [Heading(report.message), *([Table(("Priority", "Id", "Title", "Needs a planner"), rows)] if rows else [])]
