from dataclasses import replace

from merge_gate.commands.resolve.spec import ResolveInput, ResolveReport
from merge_gate.model.next_command import FOR_REAL, TRY_AGAIN, TRY_LANDING, NextCommand, try_landing
from merge_gate.model.record import how_resolved
from merge_gate.render.document import Block, CodeBlock, Heading, Mono, Paragraph, Table
from merge_gate.render.views import checks_view, directive_view, findings_view


def view(report: ResolveReport) -> list[Block]:
    blocks: list[Block] = [Heading(report.message, "bad" if report.status == "blocked" else "good")]
    blocks += map(Paragraph, report.reasons)
    rows = [(Mono(file.file_path), how_resolved(file)) for file in report.files]
    if rows:
        blocks.append(Table(("File", "Resolved"), rows))
    warnings = [finding for finding in report.findings if finding.level == "warning"]
    blocks += findings_view(warnings) + checks_view(report.validation, said=report.reasons)
    blocks += directive_view(report.task_directive)
    if report.show_command:
        blocks += [Paragraph("To see the agent's edits:", stands_apart=True), CodeBlock(report.show_command, "sh")]
    return blocks


def next_command(inputs: ResolveInput, report: ResolveReport) -> NextCommand:
    if report.status == "blocked":
        return _after_a_block(inputs, report)
    if report.status == "clean":
        return try_landing(inputs.pr, inputs.head)
    lacks_a_destination = inputs.pr and not (inputs.push or inputs.branch)
    destination = ["--push"] if lacks_a_destination else []
    if inputs.dry_run:
        return replace(FOR_REAL, arguments=destination)
    if inputs.prepare:
        purpose = f"do what {report.task_file} says, and then finish"
        return NextCommand(purpose, arguments=["--continue", inputs.prepare, *destination], without=["prepare"])
    if inputs.branch or (inputs.push and not inputs.pr):  # the work's own local branch does not have the result
        head = inputs.branch or str(report.commit_sha)
        return replace(TRY_LANDING, arguments=["--head", head, "--dry-run"], without=["pr", "head"])
    return try_landing(inputs.pr, inputs.head)


def _after_a_block(inputs: ResolveInput, report: ResolveReport) -> NextCommand:
    if inputs.continue_ or inputs.prepare or not report.conflict_files():
        return TRY_AGAIN
    purpose = "get a folder in which you or an agent can edit what is left"
    return NextCommand(purpose, arguments=["--prepare", "../resolving"], without=["agent", "dry_run"])
