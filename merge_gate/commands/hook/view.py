from merge_gate.commands.hook.spec import HookReport
from merge_gate.core.document import Block, Mono, Paragraph
from merge_gate.core.reports import merge_view


def view(report: HookReport) -> list[Block]:
    blocks: list[Block] = []
    for branch in report.branches:
        blocks.append(Paragraph(f"merge-gate: {branch.message}"))
        if branch.affected_files:
            command = Mono("merge-gate pre-push --head HEAD --format json")
            blocks += [
                *merge_view(branch),
                Paragraph(("The push was stopped. On that branch, ", command, " prints that report.")),
            ]
    return blocks or [Paragraph("merge-gate: this push holds no branch to judge.")]
