from dataclasses import replace

from merge_gate.commands.format_ci.spec import FormatCiInput
from merge_gate.model.next_command import PRINT_THE_TASK, VALIDATE, NextCommand
from merge_gate.model.reports import TaskReport
from merge_gate.render.document import Block
from merge_gate.render.views import directive_view, merge_view


def view(report: TaskReport) -> list[Block]:
    return merge_view(report) + directive_view(report.task_directive)


def next_command(inputs: FormatCiInput, report: TaskReport) -> NextCommand:
    if report.status == "conflict":
        return PRINT_THE_TASK
    if inputs.sha and not inputs.pr:
        return replace(VALIDATE, arguments=["--head", report.head_sha])
    return VALIDATE
