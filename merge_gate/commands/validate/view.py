from merge_gate.commands.validate.spec import ValidateInput, ValidateReport
from merge_gate.model.next_command import TRY_AGAIN, NextCommand, resolve_it, try_landing
from merge_gate.render.document import Block, Heading, Mono, Tone
from merge_gate.render.views import checks_view, directive_view


def verdict_view(report: ValidateReport) -> list[Block]:
    title = [f"Validation {report.status}"]
    if report.base:
        title += [" against ", Mono(report.base)]
    if not report.failures and not report.tested:
        title.append(", but no test ran")
    return [Heading(tuple(title), _tone(report)), *checks_view(report)]


def _tone(report: ValidateReport) -> Tone:
    if report.failures:
        return "bad"
    has_warning = any(check.status == "warning" for check in report.checks)
    return "warning" if has_warning or not report.tested else "good"


def view(report: ValidateReport) -> list[Block]:
    return verdict_view(report) + directive_view(report.task_directive)


def next_command(inputs: ValidateInput, report: ValidateReport) -> NextCommand:
    if report.conflicted_paths:
        return resolve_it(inputs.pr, inputs.head, inputs.remote)
    if report.failures:
        return TRY_AGAIN
    return try_landing(inputs.pr, inputs.head)
