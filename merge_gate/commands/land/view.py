from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from merge_gate.commands.land.spec import LandAllReport, LandedChange, LandInput, LandReport
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.next_command import CLEAN_UP, FOR_REAL, PRINT_THE_TASK, TRY_AGAIN, NextCommand
from merge_gate.model.record import how_resolved
from merge_gate.model.text import count
from merge_gate.render.document import Block, CodeBlock, Heading, Mono, Paragraph, Tone, plain
from merge_gate.render.names import Names
from merge_gate.render.tables import as_a_sentence
from merge_gate.render.views import FleetRow, change_name, checks_view, directive_view, fleet_table

_TONES: dict[str, Tone] = {"blocked": "bad", "waiting": "warning"}


def view(report: LandReport) -> list[Block]:
    if isinstance(report, LandAllReport):
        return _view_of_all(report)
    return [
        Heading(report.message, "bad" if report.reasons else "good"),
        *map(_said, [*report.reasons, *report.actions]),
        *checks_view(report.validation, said=report.reasons),
        *directive_view(report.task_directive),
        *_review(report, report.files),
    ]


def _view_of_all(report: LandAllReport) -> list[Block]:
    tone = "warning" if _is_all_skipped(report) else _TONES.get(report.status, "good")
    names = Names({change.id: change.branch for change in report.changes})
    blocks: list[Block] = [Heading(names.within(report.message), tone)]
    if report.changes:
        blocks.append(fleet_table([_row(change, report, names) for change in report.changes], "Why"))
    for batch in report.batches:
        members = ", ".join(f"#{number}" for number in batch.members) or "the base alone"
        blocks.append(Paragraph(f"Batch #{batch.pull_request_number} ({batch.state}): {members}"))
    blocks += _failed_checks(report, names)
    if any(change.task_directive and change.must_act != "maintainer" for change in report.changes):
        where = ("The JSON report has each task for an agent, as ", Mono("changes[].taskDirective"), ".")
        blocks.append(Paragraph(where, stands_apart=True))
    files = [file for change in report.changes for file in change.files]
    return [*blocks, *directive_view(report.task_directive), *_review(report, files)]


def _failed_checks(report: LandAllReport, names: Names) -> list[Block]:
    """A failure that the base shares is shown once, as the base's."""
    blocks: list[Block] = []
    base_fails = bool(report.validation and report.validation.failures)
    if base_fails:
        reasons = [reason for change in report.changes for reason in change.reasons]
        blocks += [Heading("How the base fails", "bad"), *checks_view(report.validation, said=reasons)]
    for change in report.changes:
        failures = change.validation.failures if change.validation and change.status == "blocked" else []
        if any(not (base_fails and check.base_fails) for check in failures):
            blocks.append(Heading(("Why ", change_name(names.of(change.id)), " is blocked"), "bad"))
            blocks += checks_view(change.validation, said=change.reasons)
    return blocks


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
    if report.show_command:
        blocks += [Paragraph("To see the agent's edits:", stands_apart=True), CodeBlock(report.show_command, "sh")]
    if report.revert_command:
        blocks += [Paragraph("To revert the landing:", stands_apart=True), CodeBlock(report.revert_command, "sh")]
    return blocks


def _is_all_skipped(report: LandAllReport) -> bool:
    return report.status == "landed" and {change.status for change in report.changes} == {"skipped"}


def _row(change: LandedChange, report: LandAllReport, names: Names) -> FleetRow:
    state: str = change.status
    if change.merged_sha:
        state += f" as {change.merged_sha[:7]}"
    if resolution := _resolution(change):
        state += f" ({resolution})"
    # The heading has the run's own reasons.
    why = [reason for reason in change.reasons if reason not in report.reasons]
    # Our comment on a pull request may know more, such as whose fix comes first.
    knows_more = change.attempts is not None or not why
    if change.waits_for and change.waits_for not in " ".join(change.reasons) and knows_more:
        why.append(plain(as_a_sentence(change.waits_for, "It waits for")))
    separator = "\n" if any("\n" in reason for reason in why) else " "
    return FleetRow(change, change_name(names.of(change.id)), state, names.within(separator.join(why)))


def _resolution(change: LandedChange) -> str:
    words = {"rule": "by rule", "regenerate": "regenerated", "agent": "by the agent", None: "left"}
    numbers: Counter[str | None] = Counter(file.resolved_by for file in change.files)
    return ", ".join(f"{count(numbers[way], 'file')} {said}" for way, said in words.items() if numbers[way])


def next_command(inputs: LandInput, report: LandReport) -> NextCommand:
    if report.status == "ready":
        return FOR_REAL
    if isinstance(report, LandAllReport):
        if _is_all_skipped(report):
            return NextCommand("run it again when a change is ready")
        if any(change.status == "ready" for change in report.changes):
            return replace(FOR_REAL, purpose="land what is ready")
    if report.status == "landed":
        return CLEAN_UP
    if report.status == "waiting":
        return NextCommand("run it again when the wait is over")
    if report.conflict_files() and not inputs.all:
        return PRINT_THE_TASK
    return TRY_AGAIN
