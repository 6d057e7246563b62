from merge_gate.core.document import Block
from merge_gate.core.reports import TaskReport, directive_view, merge_view


def view(report: TaskReport) -> list[Block]:
    return merge_view(report) + directive_view(report.task_directive)
