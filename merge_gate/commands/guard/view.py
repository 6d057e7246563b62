from merge_gate.commands.guard.spec import GuardReport
from merge_gate.core.document import Block, Heading
from merge_gate.core.reports import directive_view
from merge_gate.core.validation import checks_view


def verdict_view(report: GuardReport) -> list[Block]:
    return [Heading(report.message, "good" if report.status == "passed" else "bad"), *checks_view(report.validation)]


def view(report: GuardReport) -> list[Block]:
    return verdict_view(report) + directive_view(report.task_directive)
