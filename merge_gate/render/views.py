"""How a person sees the parts that reports share."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from merge_gate.model.conflict import ClashReport, Conflict
from merge_gate.model.reports import FleetChange, MergeReport
from merge_gate.model.text import count, shell_word, shorten, some_of
from merge_gate.model.validation import Finding, Validation
from merge_gate.render.document import Block, Bullets, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table, spans
from merge_gate.render.names import Names

_CLASHES_SHOWN = 20
_FILES_PREVIEWED = 10
_INSTRUCTIONS_SHOWN = 20
_LOG_LINES_SHOWN = 40
_ACTORS = {"nobody": "", "agent": "an agent", "author": "its author", "maintainer": "a maintainer"}


def merge_view(report: MergeReport) -> list[Block]:
    conflicts = report.all_conflicts()
    if not conflicts:
        return [Heading(report.message.removesuffix("."), "good")]
    title = "Conflicts with "
    first_try = ("On that branch, first try ", Mono(f"merge-gate resolve --base {shell_word(report.base)}"))
    if report.pull_request_number:
        title = f"PR #{report.pull_request_number} conflicts with "
        first_try = ("First try ", Mono(f"merge-gate resolve --pr {report.pull_request_number} --push"))
    rows = [(Mono(conflict.file_path), _kind_and_lines(conflict), _caused_by(conflict)) for conflict in conflicts]
    return [
        Heading((title, Mono(report.base), f" in {count(len(conflicts), 'file')}"), "bad"),
        Table(("File", "Conflict", "Caused by"), rows),
        *_conflicting_lines(conflicts),
        Heading("What to do"),
        Paragraph((*first_try, ", which settles what has one right answer. By hand:")),
        CodeBlock("\n".join(report.next_commands), "sh"),
        _instructions(conflicts),
        Paragraph(("Then commit and push, or give an agent the ", Mono("taskDirective"), " from the JSON report.")),
    ]


def _conflicting_lines(conflicts: Sequence[Conflict]) -> list[Block]:
    previews = [conflict for conflict in conflicts if conflict.git_conflict_markers][:_FILES_PREVIEWED]
    if not previews:
        return []
    blocks: list[Block] = []
    for conflict in previews:
        blocks += [Paragraph(Mono(conflict.file_path)), CodeBlock(shorten(conflict.git_conflict_markers, 1500))]
    return [Details("The conflicting lines", blocks, is_open=len(previews) == 1)]


def _instructions(conflicts: Sequence[Conflict]) -> Bullets:
    """Files that need the same thing done share a line."""
    paths_by_step: dict[Line, list[str]] = {}
    for conflict in conflicts:
        paths_by_step.setdefault(_what_to_do(conflict), []).append(conflict.file_path)
    lines = [(Mono(some_of(paths)), ": ", *spans(step)) for step, paths in paths_by_step.items()]
    return Bullets(lines[:_INSTRUCTIONS_SHOWN])


def _what_to_do(conflict: Conflict) -> Line:
    if command := conflict.regenerate_command:
        return (conflict.instruction.removesuffix(command), Mono(command))
    return conflict.instruction


def directive_view(directive: str | None) -> list[Block]:
    if not directive:
        return []
    return [Details("Task directive", [CodeBlock(directive)])]


def _kind_and_lines(conflict: Conflict) -> str:
    if conflict.regenerate_command:
        return f"{conflict.kind}, generated file"
    if not conflict.hunks:
        return conflict.kind
    lines = some_of(_line_range(*hunk.visible_lines) for hunk in conflict.hunks)
    noun = "line" if lines.isdigit() else "lines"
    return f"{conflict.kind}, {noun} {lines}"


def _line_range(start: int, end: int) -> str:
    if start == end:
        return str(start)
    return f"{start}-{end}"


def _caused_by(conflict: Conflict) -> Line:
    if not conflict.caused_by:
        return ""
    newest, *older = conflict.caused_by
    by = f" by {shorten(newest.author, 40)}"
    if older:
        by += f" and {count(len(older), 'more commit')}"
    return (f"{newest.short_name} ", Mono(shorten(newest.title, 72)), by)


def clashes_view(clashes: Sequence[ClashReport], names: Names) -> list[Block]:
    if not clashes:
        return []
    rows = [(clash.kind, Mono(names.within(clash.message))) for clash in clashes[:_CLASHES_SHOWN]]
    blocks: list[Block] = [Table(("Clash", "What git does not see"), rows)]
    if len(clashes) > len(rows):
        blocks.append(Paragraph(f"And {len(clashes) - len(rows):,} more."))
    return blocks


def findings_view(findings: Sequence[Finding]) -> list[Block]:
    if not findings:
        return []
    places_by_finding: dict[tuple[str, str], list[str]] = {}
    for finding in findings:
        places = places_by_finding.setdefault((finding.level, finding.message), [])
        if finding.file_path:
            places.append(f"{finding.file_path}:{finding.line}" if finding.line else finding.file_path)
    rows = [(Mono(", ".join(places)), level, message) for (level, message), places in places_by_finding.items()]
    return [Table(("Where", "Level", "Finding"), rows)]


def checks_view(validation: Validation | None, *, said: Sequence[str] = ()) -> list[Block]:
    """`said` are the reasons that the reader has just seen, so a check's message among them is not repeated."""
    if not validation:
        return []
    checks = validation.checks
    rows = []
    for check in checks:
        is_said = any(check.message in reason for reason in said)
        only_counts_findings = check.message == f"{count(len(check.findings), 'finding')}."
        rows.append((check.name, check.status, "" if is_said or only_counts_findings else check.message))
    blocks: list[Block] = [Table(("Check", "Result", "Note"), rows, reasons="Note")]
    blocks += findings_view([finding for check in checks if not check.command for finding in check.findings])
    for check in validation.failures:
        if check.command:
            last_lines = "\n".join(check.log.rstrip().split("\n")[-_LOG_LINES_SHOWN:])
            blocks += [Heading(f"The {check.name} log"), CodeBlock(f"$ {check.command}\n{last_lines}")]
    return blocks


class FleetRow(NamedTuple):
    change: FleetChange
    name: Line
    state: str
    reason: str


def fleet_table(rows: Iterable[FleetRow], reasons: str) -> Table:
    """Those that someone must act on come first, since a long summary is cut. `reasons` titles that column."""
    ordered = sorted(rows, key=lambda row: row.change.must_act == "nobody")
    columns = ("Change", "Author", "State", reasons, "Attempts", "Must act")
    return Table(columns, list(map(_cells, ordered)), reasons)


def _cells(row: FleetRow) -> tuple[Line, ...]:
    change = row.change
    author = Mono(shorten(change.author or "", 40))
    return row.name, author, row.state, row.reason, str(change.attempts or ""), _ACTORS[change.must_act]


def change_name(name: str) -> str:
    """A pull request's number stays prose, which GitHub links."""
    return name if re.fullmatch(r"#\d+", name) else Mono(name)
