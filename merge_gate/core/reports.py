"""The report on one merge, and how a person sees it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from merge_gate.core.document import Block, Bullets, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table, spans
from merge_gate.core.models import Conflict, Finding
from merge_gate.core.spec import Report
from merge_gate.core.text import count, shorten, some_of

HUNKS_PREVIEWED = 10


class MergeReport(Report):
    status: Literal["clean", "conflict"]
    message: str
    base: str = Field(description="The base's name.")
    base_sha: str = Field(description="The base's tip.")
    head_sha: str = Field(description="The branch's newest commit. Uncommitted work is judged on top of it.")
    pull_request_number: int | None
    task_directive: str | None = Field(description="The task for an agent; null when clean.")
    directive_id: str | None = Field(description="A fingerprint of the conflict; null when clean.")
    next_commands: list[str] = Field(description="The commands that start the fix, for a person.")


class TaskReport(MergeReport):
    """A merge as a task."""

    priority: Literal["critical", "standard"]
    affected_files: list[Conflict]

    def all_conflicts(self) -> list[Conflict]:
        return self.affected_files


def merge_view(report: MergeReport) -> list[Block]:
    conflicts = report.all_conflicts()
    if not conflicts:
        return [Heading(report.message.removesuffix("."), "good")]
    subject = f"PR #{report.pull_request_number} " if report.pull_request_number else ""
    blocks: list[Block] = [
        Heading(
            (
                f"{subject}conflicts with " if subject else "Conflicts with ",
                Mono(report.base),
                f" in {count(len(conflicts), 'file')}",
            ),
            "bad",
        ),
        Table(
            ("File", "Conflict", "Caused by"),
            [(Mono(conflict.file_path), _kind_and_lines(conflict), _caused_by(conflict)) for conflict in conflicts],
        ),
    ]
    if previews := [conflict for conflict in conflicts if conflict.git_conflict_markers][:HUNKS_PREVIEWED]:
        lines: list[Block] = []
        for conflict in previews:
            lines += [Paragraph(Mono(conflict.file_path)), CodeBlock(shorten(conflict.git_conflict_markers, 1500))]
        blocks.append(Details("The conflicting lines", lines, is_open=len(previews) == 1))
    blocks += [Heading("What to do"), CodeBlock("\n".join(report.next_commands), "sh")]
    paths_by_step: dict[Line, list[str]] = {}
    for conflict in conflicts:
        paths_by_step.setdefault(_what_to_do(conflict), []).append(conflict.file_path)
    steps = [(Mono(some_of(paths)), ": ", *spans(step)) for step, paths in list(paths_by_step.items())[:20]]
    closing = ("Then commit and push, or give an agent the ", Mono("taskDirective"), " from the JSON report.")
    return [*blocks, Bullets(steps), Paragraph(closing)]


def _what_to_do(conflict: Conflict) -> Line:
    if command := conflict.regenerate_command:
        return (conflict.instruction.removesuffix(command), Mono(command))
    return conflict.instruction


def directive_view(directive: str | None) -> list[Block]:
    return [Details("Task directive", [CodeBlock(directive)])] if directive else []


def _kind_and_lines(conflict: Conflict) -> str:
    ranges = [hunk.visible_lines for hunk in conflict.hunks]
    lines = some_of(str(start) if start == end else f"{start}-{end}" for start, end in ranges)
    if conflict.regenerate_command:
        return f"{conflict.kind}, generated file"
    return f"{conflict.kind}, {'line' if lines.isdigit() else 'lines'} {lines}" if lines else conflict.kind


def _caused_by(conflict: Conflict) -> Line:
    if not conflict.caused_by:
        return ""
    newest, *older = conflict.caused_by
    more = f" and {count(len(older), 'more commit')}" if older else ""
    return (f"{newest.short_name} ", Mono(shorten(newest.title, 72)), f" by {shorten(newest.author, 40)}{more}")


def findings_view(findings: Sequence[Finding]) -> list[Block]:
    rows = [
        (Mono(f"{each.file_path}:{each.line}" if each.line else each.file_path or ""), each.level, each.message)
        for each in findings
    ]
    return [Table(("Where", "Level", "Finding"), rows)] if rows else []
