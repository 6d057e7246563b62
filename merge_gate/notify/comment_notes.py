"""The parts of our comment that outlast the verdict around them. Each is about one commit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.reports import Actor
from merge_gate.model.text import some_of
from merge_gate.render.document import Block, Bullets, Heading, Paragraph, with_code
from merge_gate.render.markdown import to_markdown

# What `resolve` or `land` pushed; why it pushed nothing; why no agent is woken; what it waits for.
RECORD, UNPUSHED, NO_AGENT, WAITING = "record", "unpushed", "no-agent", "waiting"
# That a landing's own agent has had its attempts.
TRIED = "tried"
REPORT_TITLE = "Report for agents (JSON)"
# In bytes: one record, any other note, and all of them.
_RECORD_LIMIT = 12_000
_NOTE_LIMIT = 5_000
_NOTES_LIMIT = 30_000
_END = "<!-- merge-gate-note end -->"
_NOTE = re.compile(rf"(?ms)^<!-- merge-gate-note ([\w-]+) (\w+) -->\r?\n(.*?)^{_END}[\r\n]*")
_WHO: dict[Actor, str] = {
    "nobody": "Nobody needs to act.",
    "agent": "An agent, or its author, must act.",
    "author": "Its author must act.",
    "maintainer": "A maintainer must act.",
}
# A commit's id, a time of day, a number of minutes.
_MOVING_NUMBER = re.compile(r"\w*\d\w+|\w+\d\w*")


class CommentNote(NamedTuple):
    kind: str
    commit: str
    markdown: str


def new_note(kind: str, commit: str, blocks: Sequence[Block], rest: str = "") -> CommentNote:
    return CommentNote(kind, commit, inert_markdown(blocks, _RECORD_LIMIT if kind == RECORD else _NOTE_LIMIT, rest))


def inert_markdown(blocks: Sequence[Block], limit: int, rest: str) -> str:
    """Breaks up mentions and our own markers, which a bot, or a later run, would find even in quoted code."""
    return re.sub(r"(?<![\w/])@(?=\w)|<!(?=-- merge-gate)", "\\g<0>\u200b", to_markdown(blocks, limit, rest))


def read_notes(body: str) -> list[CommentNote]:
    return [CommentNote(*found) for found in _NOTE.findall(body)]


def with_notes(body: str, notes: Iterable[CommentNote]) -> str:
    """In place of those that it had. They are newest first, and one that no longer fits is left out."""
    text = ""
    for note in notes:
        written = f"<!-- merge-gate-note {note.kind} {note.commit} -->\n{note.markdown}{_END}\n\n"
        if len((text + written).encode()) <= _NOTES_LIMIT:
            text += written
    rest = _NOTE.sub("", body)
    place = rest.rfind(f"<details><summary>{REPORT_TITLE}")
    if place < 0:
        return rest + text
    return rest[:place] + text + rest[place:]


@dataclass(frozen=True)
class Wait:
    head_sha: str
    must_act: Actor
    # It ends the sentence "It waits for".
    waits_for: str
    # Why someone must act.
    details: Sequence[str] = ()
    # The checks that have not finished. It is no news that one of them has.
    checks: Sequence[str] = ()
    # For what only a person can clear, and nothing else would tell one of: that is said once for each such key.
    stall_key: str | None = None
    # Stands for the opt-in of the landing that says this, since two landings may share a repository. None in a scan.
    opt_in: str | None = None

    def for_a_fix(self, must_act: Actor, waits_for: str) -> "Wait":
        """For a broken pull request. Only whose turn it is can tell who must act."""
        if must_act == "nobody":
            return replace(self, must_act=must_act, waits_for=waits_for, details=(), checks=())
        return replace(self, must_act=must_act, waits_for="a fix", checks=())

    def as_note(self, present: CommentNote | None) -> CommentNote:
        """The present one, unless there is news."""
        head = self.head_sha if self.details else None
        details = [_MOVING_NUMBER.sub("", text) for text in self.details]
        marker = f"{marker_start(self.opt_in)}{fingerprint(self.must_act, self.waits_for, head, details)} -->\n"
        if present and present.markdown.endswith(marker):
            return present
        checks = f" ({some_of(self.checks, 6)})" if self.checks else ""
        blocks: list[Block] = [
            Heading("Not landed yet", "plain" if self.must_act == "nobody" else "warning"),
            Paragraph(f"It waits for {self.waits_for}{checks}. {_WHO[self.must_act]}"),
        ]
        if self.details:
            blocks.append(Bullets(list(map(with_code, self.details))))
        note = new_note(WAITING, self.head_sha or "unknown", blocks)
        return note._replace(markdown=f"{note.markdown}\n{marker}")


def marker_start(opt_in: str | None) -> str:
    return f"<!-- merge-gate-wait {opt_in or 'scan'} "


def is_by_a_landing(note: CommentNote) -> bool:
    return note.kind == WAITING and marker_start(None) not in note.markdown
