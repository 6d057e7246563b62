"""The parts of our comment that outlast the verdict around them. Each is about one commit."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from merge_gate.render.document import Block
from merge_gate.render.markdown import to_markdown

# What `resolve` or `land` pushed; why it pushed nothing; why no agent is woken; what it waits for.
RECORD, UNPUSHED, NO_AGENT, WAITING = "record", "unpushed", "no-agent", "waiting"
# That a landing's own agent has had its attempts.
TRIED = "tried"
# An earlier release had a note of its own for one kind of wait.
_EARLIER_KINDS = {"approval": WAITING}
REPORT_TITLE = "Report for agents (JSON)"
# In bytes: one record, any other note, and all of them.
_RECORD_LIMIT = 12_000
_NOTE_LIMIT = 5_000
_NOTES_LIMIT = 30_000
_END = "<!-- merge-gate-note end -->"
_NOTE = re.compile(rf"(?ms)^<!-- merge-gate-note ([\w-]+) (\w+) -->\r?\n(.*?)^{_END}[\r\n]*")


class CommentNote(NamedTuple):
    kind: str
    commit: str
    markdown: str


def new_note(kind: str, commit: str, blocks: Sequence[Block], rest: str = "") -> CommentNote:
    return CommentNote(kind, commit, inert_markdown(blocks, _RECORD_LIMIT if kind == RECORD else _NOTE_LIMIT, rest))


def inert_markdown(blocks: Sequence[Block], limit: int, rest: str) -> str:
    """A bot that searches comments for its name finds it in quoted code too, and so would we our own markers."""
    return re.sub(r"(?<![\w/])@(?=\w)|<!(?=-- merge-gate)", "\\g<0>\u200b", to_markdown(blocks, limit, rest))


def read_notes(body: str) -> list[CommentNote]:
    return [CommentNote(_EARLIER_KINDS.get(kind, kind), *rest) for kind, *rest in _NOTE.findall(body)]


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
