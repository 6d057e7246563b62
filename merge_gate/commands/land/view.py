from merge_gate.commands.land.spec import LandReport
from merge_gate.core.document import Block, Heading, Paragraph
from merge_gate.core.reports import directive_view
from merge_gate.core.validation import checks_view


def view(report: LandReport) -> list[Block]:
    return [
        Heading(report.message, "bad" if report.reasons else "good"),
        *map(Paragraph, [*report.reasons, *report.actions]),
        *checks_view(report.validation),
        *directive_view(report.task_directive),
    ]
