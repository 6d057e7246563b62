"""Everything that the Action tells the runner: step outputs, the job summary, annotations and the log."""

import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from merge_gate.core.document import Block, CodeBlock, Heading, Paragraph
from merge_gate.core.fitting import fit_json
from merge_gate.core.markdown import json_block, to_markdown
from merge_gate.core.result import Failure
from merge_gate.core.spec import Note, Report
from merge_gate.core.text import inert_in_log, shorten, to_json_in_markdown, to_json_text
from merge_gate.transports.terminal import to_text

# A later step gets an output through one environment variable, which Linux caps at 128 KiB.
OUTPUT_LIMIT = 99_000
# Past 1 MiB, a runner drops the whole summary.
_SUMMARY_VIEW_LIMIT, _SUMMARY_JSON_LIMIT = 500_000, 400_000
_MOST_ANNOTATIONS = 10  # a runner shows no more of one level


def publish_report(report: Report, blocks: Sequence[Block], output_file: str | None) -> None:
    data = report.to_json()
    rest = f"The whole report is in {output_file}." if output_file else "Set `output-file` to get the whole report."
    conflicts = report.all_conflicts()
    _set_outputs(
        status=data.get("status", "passed"),
        directive=fit_json(data, OUTPUT_LIMIT, rest),
        task_directive=shorten(data.get("taskDirective") or data.get("prompt") or "", OUTPUT_LIMIT // 3),
        priority="critical" if conflicts or data.get("taskDirective") else "standard",
        conflict_count=len(conflicts),
        matrix=to_json_text({"include": report.jobs()}),
        conflict_files=_leading_items(list(dict.fromkeys(conflict.file_path for conflict in conflicts))),
    )
    encoded = fit_json(data, _SUMMARY_JSON_LIMIT, rest, to_json_in_markdown)
    shown = to_markdown([*blocks, *_warning_blocks(report.warnings)], _SUMMARY_VIEW_LIMIT, rest)
    _append("GITHUB_STEP_SUMMARY", f"{shown}\n{json_block('Report (JSON)', encoded)}\n\n")
    _log(inert_in_log(to_text(blocks, on_terminal=False)))
    for note in report.notes()[:_MOST_ANNOTATIONS]:
        _annotate_note(note)
    _annotate_warnings(report.warnings)


def publish_failure(failure: Failure) -> None:
    error = failure.error
    _annotate("error", f"{error.message} {error.suggestion}", {"title": f"merge-gate: {error.code}"})
    _annotate_warnings(failure.warnings)
    _set_outputs(status="error", directive=fit_json(failure.to_json(), OUTPUT_LIMIT, "The log has the rest."))
    blocks: list[Block] = [Heading(f"merge-gate could not judge: {error.code}", "warning"), CodeBlock(error.message)]
    blocks += [Paragraph(error.suggestion), *_warning_blocks(failure.warnings)]
    _append("GITHUB_STEP_SUMMARY", to_markdown(blocks, _SUMMARY_VIEW_LIMIT))


def publish_skip(reason: str) -> None:
    _set_outputs(status="skipped", directive=to_json_text({"status": "skipped", "message": reason}))
    _append("GITHUB_STEP_SUMMARY", to_markdown([Heading("merge-gate skipped this run"), Paragraph(reason)]))
    _annotate("notice", f"merge-gate skipped this run. {reason}", {})


def _warning_blocks(warnings: Sequence[str]) -> list[Block]:
    return [Heading("Warnings", "warning"), CodeBlock("\n".join(warnings))] if warnings else []


def _leading_items(items: list[str]) -> str:
    while len((text := to_json_text(items)).encode()) > OUTPUT_LIMIT:
        items = items[: len(items) * 9 // 10]
    return text


def _set_outputs(**values: Any) -> None:
    """Every output is always set, so that a later step's `fromJSON` never meets an empty string."""
    always = {"task_directive": "", "priority": "standard", "conflict_count": 0, "conflict_files": "[]"}
    always["matrix"] = '{"include":[]}'
    entries = []
    for key, value in (always | values).items():
        name, text, end = key.replace("_", "-"), str(value), f"end-{secrets.token_hex(16)}"
        entries.append(f"{name}<<{end}\n{text}\n{end}\n" if "\n" in text else f"{name}={text}\n")
    _append("GITHUB_OUTPUT", "".join(entries))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "ab") as file:
            file.write(text.encode())


def _annotate_note(note: Note) -> None:
    lines = {"line": str(note.lines[0]), "endLine": str(note.lines[1])} if note.lines else {}
    _annotate(note.level, note.message, {"file": note.path, **lines, "title": note.title})


def _annotate_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        _annotate("warning", warning, {"title": "merge-gate"})


def _annotate(level: str, message: str, properties: Mapping[str, str]) -> None:
    escaped = {name: _escape(value).replace(":", "%3A").replace(",", "%2C") for name, value in properties.items()}
    listed = ",".join(f"{name}={value}" for name, value in escaped.items())
    _log(f"::{level}{' ' if listed else ''}{listed}::{_escape(shorten(message, 4000))}\n")


def _escape(text: str) -> str:
    return inert_in_log(text).replace("%", "%25").replace("\n", "%0A")


def _log(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
