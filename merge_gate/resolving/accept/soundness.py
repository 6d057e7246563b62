"""Finds the conflicts that an answer leaves undecided, and the files that it breaks."""

import re
from collections.abc import Iterator, Sequence
from posixpath import splitext

from merge_gate.conflicts.hunks import hunks_of, take_side
from merge_gate.directives.agent_task import CHOICES_FILE
from merge_gate.model.line_counts import shows_trace
from merge_gate.model.text import is_binary, shorten
from merge_gate.model.validation import Finding
from merge_gate.resolving.accept.dropped import MARKER
from merge_gate.resolving.accept.edits import AgentAnswer, EditedFile, finding_in
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import BRANCH, Merge
from merge_gate.syntax.data import doubled_keys
from merge_gate.syntax.languages import family_of, read_code
from merge_gate.syntax.lines import as_text, is_code, without_inert_text
from merge_gate.syntax.parsing import why_unparsable

_UNREADABLE = "\N{REPLACEMENT CHARACTER}".encode()
_STANDS_FOR_THE_REST = re.compile(
    rb"(?im)^\W{0,40}\.\.\.\W{0,9}(the )?(rest|remaining|existing|unchanged|other|previous)\b"
    rb"|^\W{0,40}(the )?rest of (the )?(file|code) (is |remains )?(unchanged|the same)"
)
_BLOCKS = ((rb"\{", rb"\}"),)
_BLOCKS_OF_A_SCRIPT = ((rb"(?m)^\s*if\s", rb"(?m)(^|;)\s*fi\b"), (rb"(?m)(^|;)\s*do\b", rb"(?m)(^|;)\s*done\b"))


def find_undecided(merge: Merge, draft: Draft, answer: AgentAnswer) -> Iterator[Finding]:
    """The conflicts whose files are untouched, or still have a temporary name."""
    changes = merge.workspace.scratch.changes(draft.tree, answer.tree)
    changed = {change.path for change in changes}
    gone = {change.path for change in changes if not change.new}
    for decision in draft.decisions:
        conflict = decision.conflict
        is_untouched = changed.isdisjoint(decision.paths) and not any(map(decision.covers, changed))
        if is_untouched and conflict.path not in answer.chosen:
            message = "This file was not edited, and still has its conflict markers."
            if decision.needs_choice:
                message = (
                    f"This conflict ({conflict.kind}) is not decided. Change its files, or answer in {CHOICES_FILE}."
                )
            yield finding_in(conflict.path, message)
        elif left := [path for path in decision.set_aside if path not in gone]:
            message = f"{left[0]} is only a temporary name. Move or delete it, or choose a side in {CHOICES_FILE}."
            yield finding_in(conflict.path, message)


def find_spoiled(files: Sequence[EditedFile]) -> dict[str, str]:
    """For each file that has lost text which the agent can no longer see, a sentence."""
    spoiled = {}
    for file in files:
        given = b"".join(file.given_texts)
        if not given:
            continue
        if is_binary(file.text) or file.text.count(_UNREADABLE) > given.count(_UNREADABLE):
            spoiled[file.path] = "This file was saved in another encoding, which spoiled its text."
        elif len(_STANDS_FOR_THE_REST.findall(file.text)) > len(_STANDS_FOR_THE_REST.findall(given)):
            spoiled[file.path] = "This file has a comment in place of its unchanged text. Leave that text where it is."
    return spoiled


def find_broken(files: Sequence[EditedFile]) -> Iterator[Finding]:
    for file in files:
        if not (file.has_lines and file.result):
            continue
        if line := _line_of_a_marker(file):
            yield file.finding("This file still has a conflict marker.", line=line)
        elif why := _why_it_no_longer_parses(file):
            yield file.finding(f"This file parsed on both sides, and no longer does: {shorten(why, 200)}")


def _line_of_a_marker(file: EditedFile) -> int | None:
    """If it has more of our marker lines than the text itself holds, whatever the base lets a file have."""
    markers = list(MARKER.finditer(file.text))
    if not (markers and hunks_of(file.pieces)):
        return None
    if len(markers) <= sum(len(MARKER.findall(text)) for text in file.given_texts):
        return None
    return file.text.count(b"\n", 0, markers[0].start()) + 1


def _why_it_no_longer_parses(file: EditedFile) -> str | None:
    """Each reader is asked by itself, since one may know a dialect, such as JSON with comments, and another not."""
    sides = [side.after for side in file.sides if side.entry]
    for read in (_why_not_strictly, _why_no_code, _why_no_keys, _why_unbalanced):
        why = read(file.path, file.text) if sides else None
        if why and not any(read(file.path, side) for side in sides):
            return why
    return None


def _why_not_strictly(path: str, content: bytes) -> str | None:
    return why_unparsable(splitext(path)[1], content)


def _why_no_code(path: str, content: bytes) -> str | None:
    """A file of no known language fails on both sides too."""
    return None if read_code(path, as_text(content)) else "look for a bracket or a quote that is not closed."


def _why_no_keys(path: str, content: bytes) -> str | None:
    return "its keys cannot be read." if doubled_keys(path, as_text(content)) is None else None


def _why_unbalanced(path: str, content: bytes) -> str | None:
    """For code that we have no grammar for."""
    if family_of(path) or not is_code(path):
        return None
    blocks = _BLOCKS + _BLOCKS_OF_A_SCRIPT if path.endswith(".sh") else _BLOCKS
    code = without_inert_text(as_text(content)).encode()
    if all(len(re.findall(start, code)) == len(re.findall(end, code)) for start, end in blocks):
        return None
    return "a block is not closed, or is closed twice."


def find_ignored_hunks(files: Sequence[EditedFile], base: str) -> Iterator[Finding]:
    """Where one side only removed what the other edited, the edit alone drops no line. That is worth a warning."""
    for file in files:
        if not (file.decision and file.decision.pieces and file.has_lines):
            continue
        hunks = hunks_of(file.pieces)
        if file.text == take_side(file.pieces, "branch").text:
            ignored = [base for branch, ancestor, remote in hunks if not shows_trace(ancestor, remote, branch)]
        elif file.text == take_side(file.pieces, "remote").text:
            ignored = [BRANCH for branch, ancestor, remote in hunks if not shows_trace(ancestor, branch, remote)]
        else:
            continue
        if ignored:
            yield file.finding(f"A hunk shows no trace of the change on {ignored[0]}.", "warning")
