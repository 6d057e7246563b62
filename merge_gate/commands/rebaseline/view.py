from dataclasses import replace

from merge_gate.commands.rebaseline.spec import RebaselineInput, RebaselineReport
from merge_gate.model.next_command import FOR_REAL, TRY_AGAIN, VALIDATE, NextCommand
from merge_gate.render.document import Block, Heading, Paragraph
from merge_gate.render.views import findings_view


def view(report: RebaselineReport) -> list[Block]:
    heading = Heading("Rebaselined", "good") if report.status == "rebaselined" else Heading("Blocked", "bad")
    return [heading, Paragraph(report.message), *findings_view(report.findings)]


def next_command(inputs: RebaselineInput, report: RebaselineReport) -> NextCommand:
    source = ["head", "patch", "patch_base", "session"]
    if report.status == "blocked":
        return TRY_AGAIN
    if inputs.dry_run:
        has_destination = inputs.branch or inputs.output_patch
        return replace(FOR_REAL, arguments=[] if has_destination else ["--branch", "rebaselined"])
    if inputs.branch:
        return replace(VALIDATE, arguments=["--head", inputs.branch], without=source)
    arguments = ["--patch", str(inputs.output_patch), "--patch-base", report.base_sha]
    return NextCommand("check the new patch", "pre-push", arguments, without=source)
