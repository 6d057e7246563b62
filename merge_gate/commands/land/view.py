from collections import Counter
from collections.abc import Sequence

from merge_gate.commands.land.spec import LandAllReport, LandedChange, LandInput, LandReport
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.next_command import CLEAN_UP, FOR_REAL, PRINT_THE_TASK, TRY_AGAIN, NextCommand
from merge_gate.model.record import how_resolved
from merge_gate.model.reports import short_name
from merge_gate.model.text import count
from merge_gate.render.document import Block, CodeBlock, Heading, Mono, Paragraph, Tone
from merge_gate.render.views import FleetRow, checks_view, directive_view, fleet_table

_TONES: dict[str, Tone] = {"blocked": "bad", "waiting": "warning"}


def view(report: LandReport) -> list[Block]:
    if isinstance(report, LandAllReport):
        return _view_of_all(report)
    return [
        Heading(report.message, "bad" if report.reasons else "good"),
        *map(_said, [*report.reasons, *report.actions]),
        *checks_view(report.validation),
        *directive_view(report.task_directive),
        *_review(report, report.files),
    ]


def _view_of_all(report: LandAllReport) -> list[Block]:
    tone = "warning" if _is_all_skipped(report) else _TONES.get(report.status, "good")
    blocks: list[Block] = [Heading(report.message, tone)]
    if report.changes:
        blocks.append(fleet_table(map(_row, report.changes)))
    for batch in report.batches:
        members = ", ".join(f"#{number}" for number in batch.members) or "the base alone"
        blocks.append(Paragraph(f"Batch #{batch.pull_request_number} ({batch.state}): {members}"))
    for change in report.changes:
        if change.status == "blocked" and not report.task_directive:
            blocks += _why_blocked(change, with_reasons=bool(report.agent_runs or report.error))
    if any(change.task_directive for change in report.changes):
        said = " in the JSON report, and a failed one has its log in "
        blocks.append(Paragraph(("Each blocked change has a ", Mono("taskDirective"), said, Mono("validation"), ".")))
    files = [file for change in report.changes for file in change.files]
    return [*blocks, *directive_view(report.task_directive), *_review(report, files)]


def _why_blocked(change: LandedChange, *, with_reasons: bool) -> list[Block]:
    """The table cuts the reasons, and an agent's words come last among them."""
    blocks = [_said(reason) for reason in change.reasons if with_reasons]
    if change.validation and change.validation.failures:
        blocks += checks_view(change.validation)
    return [Heading(("Why ", _name(change), " is blocked"), "bad"), *blocks] if blocks else []


def _said(text: str) -> Block:
    """An agent's words may have several lines, which a paragraph would show as one."""
    return CodeBlock(text) if "\n" in text else Paragraph(text)


def _review(report: LandReport, files: Sequence[ResolvedFile]) -> list[Block]:
    """What a person should look at, and how."""
    blocks: list[Block] = []
    if notable := [file for file in files if file.dropped or file.outside_hunks]:
        blocks.append(Heading("Worth a review", "warning"))
        blocks += [Paragraph((Mono(file.file_path), f": {how_resolved(file)}")) for file in notable]
    if report.agent_diff:
        blocks += [Heading("The agent's edits"), CodeBlock(report.agent_diff.rstrip("\n"), "diff")]
    if report.revert_command:
        blocks.append(Paragraph(""))
    if report.show_command:
        blocks += [Paragraph("To see the agent's edits:"), CodeBlock(report.show_command, "sh")]
    if report.revert_command:
        blocks += [Paragraph("To revert the landing:"), CodeBlock(report.revert_command, "sh")]
    return blocks


def _is_all_skipped(report: LandAllReport) -> bool:
    return report.status == "landed" and {change.status for change in report.changes} == {"skipped"}


def _row(change: LandedChange) -> FleetRow:
    state: str = change.status
    if change.merged_sha:
        state += f" as {change.merged_sha[:7]}"
    if resolution := _resolution(change):
        state += f" ({resolution})"
    why = " ".join(change.reasons)
    if change.waits_for and change.waits_for not in why and (change.attempts is not None or not why):
        why = f"{change.waits_for}. {why}"
    return FleetRow(change.model_copy(update={"waits_for": why}), _name(change), state)


def _name(change: LandedChange) -> str | Mono:
    if change.pull_request_number:
        return change.id
    return Mono(short_name(change.id))


def _resolution(change: LandedChange) -> str:
    words = {"rule": "by rule", "regenerate": "regenerated", "agent": "by the agent", None: "left"}
    numbers: Counter[str | None] = Counter(file.resolved_by for file in change.files)
    return ", ".join(f"{count(numbers[way], 'file')} {said}" for way, said in words.items() if numbers[way])


def next_command(inputs: LandInput, report: LandReport) -> NextCommand | None:
    if report.show_command:  # which comes next, and ends the report already
        return None
    if isinstance(report, LandAllReport) and _is_all_skipped(report):
        return NextCommand("run it again when a change is ready")
    if report.status == "landed":
        return CLEAN_UP
    if report.status == "ready":
        return FOR_REAL
    if report.status == "waiting":
        return NextCommand("run it again when the wait is over")
    if report.conflict_files() and not inputs.all:
        return PRINT_THE_TASK
    return TRY_AGAIN
