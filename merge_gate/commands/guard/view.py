from merge_gate.commands.guard.spec import GuardInput, GuardReport
from merge_gate.model.next_command import TRY_AGAIN, NextCommand
from merge_gate.render.document import Block, Heading
from merge_gate.render.views import checks_view, directive_view


def verdict_view(report: GuardReport) -> list[Block]:
    return [Heading(report.message, "good" if report.status == "passed" else "bad"), *checks_view(report.validation)]


def view(report: GuardReport) -> list[Block]:
    return verdict_view(report) + directive_view(report.task_directive)


def next_command(inputs: GuardInput, report: GuardReport) -> NextCommand:
    if report.status != "failed":
        return NextCommand("see what can land on it", "scan", ["--worktrees"])
    if report.culprit_sha and not inputs.revert:
        return NextCommand("fix it, or take the commit back", arguments=["--revert"])
    return TRY_AGAIN
