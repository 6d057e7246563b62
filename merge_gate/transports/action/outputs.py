"""Everything that the Action tells the runner: step outputs, the job summary, annotations and the log."""

import os
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from merge_gate.model.errors import BLOCKED
from merge_gate.model.result import Failure
from merge_gate.model.spec import Report
from merge_gate.model.text import shorten
from merge_gate.render.document import Block, CodeBlock, Heading, Paragraph
from merge_gate.render.fitting import brief_json, fit_json
from merge_gate.render.markdown import json_block, to_markdown
from merge_gate.render.quoting import inert_in_log, to_json_in_markdown, to_json_text
from merge_gate.render.terminal import to_text
from merge_gate.transports.streams import write_stdout

# A later step gets an output through one environment variable, which Linux caps at 128 KiB.
OUTPUT_LIMIT = 99_000
# Past 1 MiB, a runner drops the whole summary.
_SUMMARY_VIEW_LIMIT = 500_000
_SUMMARY_JSON_LIMIT = 400_000
_MOST_ANNOTATIONS = 10  # a runner shows no more of one level
# Every output is always set, so that a later step's `fromJSON` never meets an empty string.
_EMPTY_OUTPUTS = {
    "task_directive": "",
    "priority": "standard",
    "conflict_count": 0,
    "conflict_files": "[]",
    "matrix": '{"include":[]}',
}


def publish_report(report: Report, blocks: Sequence[Block], output_file: str | None, *, is_brief: bool = False) -> None:
    data = report.to_json()
    rest = f"The whole report is in {output_file}." if output_file else "Set `output-file` to get the whole report."
    files = report.conflict_files()
    needs_a_fix = files or data.get("taskDirective") or report.exit_code == BLOCKED
    task = data.get("taskDirective") or data.get("prompt") or ""
    given = brief_json(data, rest).data if is_brief else data
    _set_outputs(
        status=data["status"],
        directive=fit_json(given, OUTPUT_LIMIT, rest),
        task_directive=shorten(task, OUTPUT_LIMIT // 3),
        priority="critical" if needs_a_fix else "standard",
        conflict_count=len(files),
        matrix=to_json_text({"include": report.jobs()}),
        conflict_files=_leading_items(list(dict.fromkeys(files))),
    )
    encoded = fit_json(data, _SUMMARY_JSON_LIMIT, rest, to_json_in_markdown)
    shown = to_markdown([*blocks, *_warning_blocks(report.warnings)], _SUMMARY_VIEW_LIMIT, rest)
    _append("GITHUB_STEP_SUMMARY", f"{shown}\n{json_block('Report (JSON)', encoded)}\n\n")
    write_stdout(inert_in_log(to_text(blocks, on_terminal=False)))
    for note in report.notes()[:_MOST_ANNOTATIONS]:
        lines = {"line": str(note.lines[0]), "endLine": str(note.lines[1])} if note.lines else {}
        _annotate(note.level, note.message, {"file": note.path, **lines, "title": note.title})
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
    while len(to_json_text(items).encode()) > OUTPUT_LIMIT:
        items = items[: len(items) * 9 // 10]
    return to_json_text(items)


def _set_outputs(**values: Any) -> None:
    outputs = _EMPTY_OUTPUTS | values
    _append("GITHUB_OUTPUT", "".join(_entry(key.replace("_", "-"), str(value)) for key, value in outputs.items()))


def _entry(name: str, text: str) -> str:
    if "\n" not in text:
        return f"{name}={text}\n"
    end = f"end-{secrets.token_hex(16)}"
    return f"{name}<<{end}\n{text}\n{end}\n"


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "ab") as file:
            file.write(text.encode())


def _annotate_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        _annotate("warning", warning, {"title": "merge-gate"})


def _annotate(level: str, message: str, properties: Mapping[str, str]) -> None:
    escaped = {name: _escape(value).replace(":", "%3A").replace(",", "%2C") for name, value in properties.items()}
    listed = ",".join(f"{name}={value}" for name, value in escaped.items())
    command = f"{level} {listed}".rstrip()
    write_stdout(f"::{command}::{_escape(shorten(message, 4000))}\n")


def _escape(text: str) -> str:
    return inert_in_log(text).replace("%", "%25").replace("\n", "%0A")
