from merge_gate.commands.validate.spec import ValidateReport
from merge_gate.core.document import Block, Heading, Mono
from merge_gate.core.reports import directive_view
from merge_gate.core.validation import checks_view


def verdict_view(report: ValidateReport) -> list[Block]:
    against = (" against ", Mono(report.base)) if report.base else ()
    has_warning = any(check.status == "warning" for check in report.checks)
    heading = Heading(
        (f"Validation {report.status}", *against), "bad" if report.failures else "warning" if has_warning else "good"
    )
    return [heading, *checks_view(report)]


def view(report: ValidateReport) -> list[Block]:
    return verdict_view(report) + directive_view(report.task_directive)
