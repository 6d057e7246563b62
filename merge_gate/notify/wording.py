"""The text of our comments and of the dispatch."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.text import count, shorten
from merge_gate.notify.comment_notes import (
    NO_AGENT,
    REPORT_TITLE,
    UNPUSHED,
    CommentNote,
    Wait,
    inert_markdown,
    with_notes,
)
from merge_gate.notify.comment_state import MOST_ATTEMPTS, CommentState, Pause
from merge_gate.notify.verdict import Verdict, name_failures
from merge_gate.render.document import Block, Heading, Mono, Paragraph, with_code
from merge_gate.render.fitting import BRIEF_LIMIT, brief_json, fit_json
from merge_gate.render.markdown import inline, json_block
from merge_gate.render.quoting import to_json_in_markdown, to_json_text

COMMENT_LIMIT = 65_000  # bytes, which are never fewer than the 65,536 characters that GitHub counts
LANDED_MARKER_START = "<!-- merge-gate-landed "
_VIEW_LIMIT = 16_000
_ROOM_AROUND_JSON = 200  # for the fence and the tags that collapse it
_DISPATCH_LIMIT = 60_000
_PROBLEMS = {"conflict": "conflicts with", "validation": "fails validation against", "ci": "fails its checks for"}


def _report_command(verdict: Verdict, pull: Pull) -> str:
    if verdict.topic == "ci":
        return "`merge-gate scan --wake next`"
    command = "format-ci" if verdict.topic == "conflict" else "validate"
    return f"`merge-gate {command} --pr {pull.number}`"


def comment_body(
    previous: CommentState | None, state: CommentState, verdict: Verdict, pull: Pull, notes: Sequence[CommentNote]
) -> str:
    rest = f"{_report_command(verdict, pull)} prints the whole report."
    blocks = _failure_blocks(state, verdict) if verdict.directive else _pass_blocks(previous, state, verdict)
    start = with_notes(f"{state.as_line()}\n{inert_markdown(blocks, _VIEW_LIMIT, rest)}\n", notes)
    room = COMMENT_LIMIT - len(start.encode()) - _ROOM_AROUND_JSON
    report = fit_json(_report_to_show(verdict.report, rest, room), room, rest, to_json_in_markdown)
    return start + json_block(REPORT_TITLE, report)


def _report_to_show(report: dict[str, Any], rest: str, room: int) -> dict[str, Any]:
    """A small report is whole. A generated file's text helps nobody, however short."""
    conflicts = report.get("conflicts") or report.get("affectedFiles") or []
    has_generated_file = any(conflict.get("regenerateCommand") for conflict in conflicts)
    if has_generated_file or len(to_json_text(report).encode()) > BRIEF_LIMIT:
        brief = brief_json(report, rest, room // 2).data  # indented, it takes up to twice the room
        return brief | {"taskDirective": report.get("taskDirective")}
    return report


def landed_heading(base: str) -> Block:
    return Heading(("Landed on ", Mono(base)), "good")


def _pass_blocks(previous: CommentState | None, state: CommentState, verdict: Verdict) -> list[Block]:
    head = Mono(verdict.head_sha[:7])
    title = verdict.summary
    if verdict.topic == "conflict" and not verdict.is_settled:
        title = "Conflict resolved" if previous and previous.topic == "conflict" else "Checks have passed"
    if verdict.topic == "conflict" and verdict.has_landed:
        return [landed_heading(verdict.base.name)]
    blocks: list[Block] = [Heading(title, "good")]
    if verdict.is_settled:
        blocks.append(Paragraph((head, " needs no merge by hand.")))
    elif verdict.has_tried_the_merge:
        blocks.append(Paragraph((head, " now merges cleanly into ", Mono(verdict.base.name), ".")))
    else:
        blocks.append(Paragraph((head, " was judged as it stands.")))
    if state.failed:
        blocks.append(Heading(f"{name_failures(state.failed)}, on this same commit", "bad"))
    return blocks


def _failure_blocks(state: CommentState, verdict: Verdict) -> list[Block]:
    title_block, *details = verdict.view
    if state.needs_a_person:
        said = f"A person is needed. {count(state.attempts, 'attempt')} in a row have failed, so no agent is woken."
        return [title_block, Heading(said, "warning"), *details]
    notes = []
    attempt = f"failed attempt {state.attempts} of {MOST_ATTEMPTS}"
    if state.has_timed_out:
        notes.append(Paragraph(f"The agent that was woken did not push in time: {attempt}."))
    elif state.attempts:
        notes.append(Paragraph(("The push of ", Mono(verdict.head_sha[:7]), f" did not fix this: {attempt}.")))
    if state.waits_for:
        notes.append(Paragraph(f"No agent is woken yet: #{state.waits_for} comes first, and would outdate a fix."))
    if state.waits_for or (verdict.wait and verdict.wait.must_act == "nobody"):
        details = details[:1]  # what is wrong, without the steps
    return [title_block, *notes, *details]


def wake_marker(state: CommentState) -> str:
    return f"<!-- merge-gate-wake {state.wake_key} -->"


def mention_body(mention: str, state: CommentState, verdict: Verdict, pull: Pull, comment_url: str | None) -> str:
    problem = _PROBLEMS[verdict.topic]
    again = ""
    if state.has_timed_out:
        again = f" No push came in time (failed attempt {state.attempts})."
    elif state.attempts:
        again = f" The last push did not fix it (failed attempt {state.attempts})."
    where = f"the report of {_report_command(verdict, pull)}"
    if comment_url:
        where = f"the JSON block of {comment_url}"
    return (
        f"{mention} this pull request {problem} {inline(Mono(verdict.base.name))}.{again} "
        f"Please follow the `taskDirective` in {where}\n\n{wake_marker(state)}"
    )


class Call(NamedTuple):
    """What a person is told, once for each `key`."""

    key: str
    text: str
    # The kind of the note in our comment that says why.
    note: str | None = UNPUSHED
    # True where it is the base that needs the person, and not this pull request.
    is_about_the_base: bool = False

    @property
    def marker(self) -> str:
        return f"<!-- merge-gate-escalation {self.key} -->"


def giving_up_call(state: CommentState, verdict: Verdict) -> Call:
    text = (
        f"It still {_PROBLEMS[verdict.topic]} {inline(Mono(verdict.base.name))} after "
        f"{count(state.attempts, 'attempt')}, and no agent is woken for it any more."
    )
    return Call(str(state.episode), text)


def no_agent_call(state: CommentState, verdict: Verdict) -> Call:
    text = f"It {_PROBLEMS[verdict.topic]} {inline(Mono(verdict.base.name))}."
    return Call(f"{state.episode}-{NO_AGENT}", text, NO_AGENT)


def pause_call(pause: Pause) -> Call:
    text = "The agent failed before it changed anything. That counts as no attempt, and it is tried again in an hour."
    if pause.kind == "refused":
        text = "The agent's job could not repair it, and is not started again before this branch or its base changes."
    return Call(f"{pause.head_sha}-{pause.kind}", text)


def stall_call(wait: Wait | None) -> Call | None:
    if not (wait and wait.stall_key):
        return None
    return Call(wait.stall_key, inline(with_code(" ".join(wait.details))), None)


def stalled_batch_call(batch: int, text: str) -> Call:
    return Call(f"batch-{batch}", inline(with_code(text)), None)


def failing_base_call(base: Base, failure: str) -> Call:
    text = f"{inline(Mono(base.name))} fails its checks at {base.sha}, so nothing lands. It needs a repair."
    if failure:
        text += f" {inline(Mono(shorten(failure, 300)))}"
    return Call(base.sha, text, is_about_the_base=True)


def broken_base_call(base: Base, what_happened: str, revert: str | None) -> Call:
    advice = "It needs a repair, or a revert of this pull request."
    if revert:
        advice = "This work is no longer on it, and needs a new pull request."
    text = inline(("A batch left ", Mono(base.name), " failing. ", Mono(what_happened), f" {advice}"))
    return Call(f"{base.sha}-left", text, is_about_the_base=True)


def call_body(names: str, call: Call, notes: Sequence[CommentNote], comment_url: str | None) -> str:
    if call.is_about_the_base:
        return f"{names} {call.text}\n\n{call.marker}".strip()
    opening = f"{names} this" if names else "This"
    link = f" See {comment_url}" if comment_url else ""
    why = "".join(f"{note.markdown}\n" for note in notes if note.kind == call.note)
    return f"{opening} pull request needs a person. {call.text}{link}\n\n{why}{call.marker}"


def dispatch_payload(verdict: Verdict, pull: Pull) -> dict[str, Any]:
    payload = {
        "pullRequestNumber": pull.number,
        "headRef": pull.head_ref,
        "headSha": verdict.head_sha,
        "base": verdict.base.name,
        "directiveId": verdict.directive_id,
        "taskDirective": verdict.directive,
    }
    # Measured as PyGithub sends it, with every non-ASCII character escaped.
    return dict(json.loads(fit_json(payload, _DISPATCH_LIMIT, "The pull request's comment has more.", json.dumps)))
