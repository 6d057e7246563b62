from merge_gate.commands.rebaseline.spec import RebaselineReport
from merge_gate.core.document import Block, Heading, Paragraph
from merge_gate.core.reports import findings_view


def view(report: RebaselineReport) -> list[Block]:
    heading = Heading("Rebaselined", "good") if report.status == "rebaselined" else Heading("Blocked", "bad")
    return [heading, Paragraph(report.message), *findings_view(report.findings)]
