"""Each file that an answer changes or must decide: what the two sides did to it, what was given, and what came back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations
from typing import Literal, NamedTuple

from merge_gate.conflicts.clashes.edits import block_at
from merge_gate.conflicts.hunks import Pieces, Versions, hunks_of
from merge_gate.conflicts.reporting import read_within_limits
from merge_gate.model.facts import Entry, Stages
from merge_gate.model.text import is_binary, valid_unicode
from merge_gate.model.validation import Finding
from merge_gate.resolving.draft import Draft, ToDecide
from merge_gate.resolving.merge import BRANCH, Merge
from merge_gate.syntax.lines import as_text


@dataclass(frozen=True)
class AgentAnswer:
    """All that an agent made of a draft."""

    tree: str
    # By path, why lines of a side were dropped.
    reasons: Mapping[str, str] = field(default_factory=dict)
    # The conflicts without markers that were decided by naming a side, each with that word.
    chosen: Mapping[str, str] = field(default_factory=dict)
    # True where the answer is the branch's own work, made again on the base's files, as in `rebaseline`.
    is_a_rewrite: bool = False


class SideEdit(NamedTuple):
    """What one side did to a file."""

    name: str
    before: bytes
    after: bytes
    # None if it deleted the file.
    entry: Entry | None


class Double(NamedTuple):
    """A definition that one side gave this file, and the other side another file of its package."""

    # This file's definition, as it was given. If the answer deletes the file, the whole file.
    half: bytes
    # The other file's text in the answer.
    other_file: bytes


@dataclass(frozen=True)
class EditedFile:
    # Its name in the draft, and in the answer.
    old_path: str
    path: str
    given: Entry | None
    result: Entry | None
    decision: ToDecide | None
    # Only the sides that changed it.
    sides: Sequence[SideEdit] = ()
    # The draft's text, and the answer's. Both are empty for what has no lines.
    pieces: Pieces = field(default_factory=list)
    text: bytes = b""
    is_too_large: bool = False
    # Its real name, if the draft has set it aside under a temporary one.
    own_name: str | None = None
    doubles: Sequence[Double] = ()

    @property
    def names(self) -> list[str]:
        """Every path by which a reason or a finding may name it."""
        others = self.decision.paths if self.decision else []
        return list(dict.fromkeys([self.path, self.old_path, *self.recorded_names, *others]))

    @property
    def recorded_names(self) -> list[str]:
        """The paths under which the commit's record lists it."""
        if self.own_name and self.path == self.old_path:
            return [self.own_name]
        others = self.decision.paths if self.decision and self.decision.conflict.kind == "rename/rename" else []
        return list(dict.fromkeys([self.own_name or self.old_path, self.path, *others]))

    @property
    def has_lines(self) -> bool:
        return bool(self.pieces) and not is_binary(self.text)

    @property
    def given_texts(self) -> list[bytes]:
        """What the draft has outside its hunks, and each version of each hunk."""
        return [text for piece in self.pieces for text in (piece if isinstance(piece, Versions) else [piece])]

    @cached_property
    def is_outside_hunks(self) -> bool:
        """Whether more was done than to decide its conflict."""
        if not self.decision or self.path not in self.decision.paths:
            return True
        if self.decision.needs_choice and self.result in (self.given, *self.decision.versions):
            return False
        return not (self.has_lines and hunks_of(self.decision.pieces) and keeps_the_text_around(self.pieces, self.text))

    def finding(self, message: str, level: Literal["error", "warning"] = "error", line: int | None = None) -> Finding:
        return finding_in(self.path, message, level, line)


def finding_in(
    path: str, message: str, level: Literal["error", "warning"] = "error", line: int | None = None
) -> Finding:
    return Finding(file_path=valid_unicode(path), line=line, message=valid_unicode(message), level=level)


def keeps_the_text_around(pieces: Pieces, result: bytes) -> bool:
    """Whether the result is these pieces, with whole lines of any kind in place of each hunk."""
    first, *others = (piece for piece in pieces if isinstance(piece, bytes))
    if not others:
        return result == first
    *middle, last = (b"\n" + piece for piece in others)
    text = b"\n" + result
    if not result.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece) - 1
    return last == b"\n" or text[position:].endswith(last)


def read_edits(merge: Merge, draft: Draft, answer: AgentAnswer) -> list[EditedFile]:
    files = list(_files(merge, draft, answer))
    sides = [_sides_of(merge, draft, file) for file in files]
    if answer.is_a_rewrite:
        sides = [[side for side in each if side[0] != BRANCH] for each in sides]
    versions = {
        place: [file.given, file.result, *(entry for _, *entries in sides[place] for entry in entries)]
        for place, file in enumerate(files)
    }
    contents = read_within_limits(merge.workspace.scratch, versions)
    own_names = {path: decision.conflict.path for decision in draft.decisions for path in decision.set_aside}
    edited = []
    for place, file in enumerate(files):
        given, result, *texts = contents.get(place) or [b""] * len(versions[place])
        edits = [
            SideEdit(name, before, after, entry)
            for (name, _, entry), before, after in zip(sides[place], texts[::2], texts[1::2], strict=True)
        ]
        is_text = all(entry.is_file for entry in versions[place] if entry) and not any(map(is_binary, [given, *texts]))
        file = replace(file, sides=edits, is_too_large=place not in contents, own_name=own_names.get(file.old_path))
        if is_text and not file.is_too_large:
            doubles = list(_doubles(merge, draft, answer, file, given))
            file = replace(file, pieces=_pieces(file, given), text=result, doubles=doubles)
        edited.append(file)
    return edited


def _doubles(merge: Merge, draft: Draft, answer: AgentAnswer, file: EditedFile, given: bytes) -> Iterator[Double]:
    for clash in draft.clashes:
        for own, other in permutations((clash.on_branch, clash.on_base)):
            if clash.is_a_double and own.line and own.path == file.old_path != other.path:
                lines = given.split(b"\n")
                block = block_at(list(map(as_text, lines)), own.line - 1)
                half = b"\n".join(lines[block.start : block.stop]) if file.result else given
                other_file = merge.workspace.scratch.read_optional([f"{answer.tree}:{other.path}"])
                yield Double(half, b"".join(other_file.values()))


def _files(merge: Merge, draft: Draft, answer: AgentAnswer) -> Iterator[EditedFile]:
    """With no content read yet."""
    scratch = merge.workspace.scratch
    changes = {change.old_path: change for change in scratch.changes(draft.tree, answer.tree, renames=True)}
    for decision in draft.decisions:
        if decision.conflict.kind in ("file/directory", "directory-rename"):
            continue  # both sides' files are in the draft, and are judged like any other
        paths = [path for path in decision.paths if path not in decision.set_aside]
        given = scratch.find_entries(f"{draft.tree}:{path}" for path in paths)
        files = []
        for path in paths:
            entry = given.get(f"{draft.tree}:{path}")
            if change := changes.pop(path, None):
                files.append(EditedFile(path, change.path, change.old, change.new, decision))
            elif entry:
                files.append(EditedFile(path, path, entry, entry, decision))
        for path in decision.set_aside:
            if (change := changes.pop(path, None)) and change.new:
                files.append(EditedFile(path, change.path, change.old, change.new, None))
        # Of the two names in a rename, one may go.
        yield from [file for file in files if file.result] or files[:1]
    for change in changes.values():
        yield EditedFile(change.old_path, change.path, change.old, change.new, None)


def _sides_of(merge: Merge, draft: Draft, file: EditedFile) -> list[tuple[str, Entry | None, Entry | None]]:
    """The name of each side that changed the file, with its version before and after."""
    names = (BRANCH, merge.target.base.name)
    if file.decision:
        ancestor, *versions = _disputed_versions(merge, file.decision)
        return [(name, ancestor, version) for name, version in zip(names, versions, strict=True)]
    path = file.old_path
    for decision in draft.decisions:
        if path in decision.set_aside:
            path = decision.conflict.path
        elif path == decision.conflict.path and decision.conflict.kind == "directory-rename":
            path = decision.conflict.branch_path or decision.conflict.base_path or path
    sides = []
    for name, side in merge.sides:
        if change := side.touched.get(path) or side.touched.get(merge.trial.path_in_ancestor(path)):
            sides.append((name, change.old, change.new))
    return sides


def _disputed_versions(merge: Merge, decision: ToDecide) -> Stages:
    """Git gives no ancestor for a file that has become a link on one side."""
    change = merge.trial.branch.touched.get(decision.conflict.path)
    if decision.conflict.kind == "type" and change:
        return decision.versions._replace(ancestor=change.old)
    return decision.versions


def _pieces(file: EditedFile, given: bytes) -> Pieces:
    if not file.decision:
        return [given]
    branch, base = file.sides
    # A file that one side deleted is one hunk.
    return file.decision.pieces or [b"", Versions(branch.after, branch.before, base.after), b""]
