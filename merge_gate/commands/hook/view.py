from merge_gate.commands.hook.spec import HookInput, HookReport
from merge_gate.render.document import Block, Mono, Paragraph
from merge_gate.render.views import findings_view, merge_view


def view(report: HookReport) -> list[Block]:
    blocks: list[Block] = []
    for branch in report.branches:
        blocks.append(Paragraph(f"merge-gate: {branch.message}"))
        if branch.affected_files:
            command = Mono("merge-gate pre-push --head HEAD --format task")
            blocks += [
                *merge_view(branch),
                Paragraph(("The push was stopped. On that branch, ", command, " prints the task for an agent.")),
            ]
    if report.findings:
        stopped = "The push was stopped, since it brings in conflict markers. Remove them and commit."
        blocks += [*findings_view(report.findings), Paragraph(stopped)]
    return blocks or [Paragraph("merge-gate: this push holds no branch to judge.")]


def next_command(inputs: HookInput, report: HookReport) -> None:
    """Git runs the hook, and a push that passes needs nothing more. The view says what a stopped one needs."""
