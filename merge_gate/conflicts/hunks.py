"""Finds the conflicting lines of every conflict with one more merge, of just those files."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import AnyStr, Generic, Literal, NamedTuple

from merge_gate.adapters.git.output import Edit, unreadable
from merge_gate.adapters.git.scratch import Scratch, spread_name
from merge_gate.adapters.git.trees import list_files
from merge_gate.model.facts import Entry, LineRange, RawConflict, RawHunk, Stages

# So long that lines which merely look like markers, as in a manual on merging, are never taken for ours.
MARKER_SIZE = 199
_MARKER = re.compile(rb"(?m)^(?:([<|>])\1{%d} [^\n]*|={%d}\r?)\n" % (MARKER_SIZE - 1, MARKER_SIZE))
# Git's default style leaves the ancestor out.
Style = Literal["diff3", "merge"]
_MARKER_ORDER = {"diff3": (b"<", b"|", b"=", b">"), "merge": (b"<", b"=", b">")}
_MOST_FILES = 50  # more than a directive shows
_JOINED_WITHIN = 3  # lines; git's own number


class Versions(NamedTuple, Generic[AnyStr]):
    """Whole lines, as git's diff3 style marks them: lines that both sides share at a hunk's ends are still in it."""

    branch: AnyStr
    ancestor: AnyStr
    remote: AnyStr


# A merged file: text that merged, and between it the three versions of what did not.
Pieces = list[bytes | Versions[bytes]]


def hunks_of(pieces: Sequence[AnyStr | Versions[AnyStr]]) -> list[Versions[AnyStr]]:
    return [piece for piece in pieces if isinstance(piece, Versions)]


class OneSide(NamedTuple):
    """A merged file with the same side taken in every hunk."""

    text: bytes
    hunk_lines: list[LineRange]


def split_markers(merged: bytes, style: Style = "diff3") -> Pieces:
    order = _MARKER_ORDER[style]
    pieces: Pieces = []
    sections: list[bytes] = []
    position = 0
    for marker in _MARKER.finditer(merged):
        if not marker[0].startswith(order[len(sections)]):
            continue
        sections.append(merged[position : marker.start()])
        position = marker.end()
        if len(sections) == len(order):
            if style == "merge":
                sections.insert(2, b"")
            before, branch, ancestor, remote = sections
            pieces += [before, Versions(branch, ancestor, remote)]
            sections = []
    if sections:
        raise unreadable("conflict markers")
    return [*pieces, merged[position:]]


def merge_texts(
    scratch: Scratch, files: Sequence[Sequence[Entry | bytes | None]], style: Style = "diff3"
) -> list[Pieces]:
    """Merges each (ancestor, branch, remote)."""
    versions = [tuple(file) for file in files]
    return scratch.answers.to_each(("merged text", style), versions, partial(_merge_texts, scratch, style))


def _merge_texts(scratch: Scratch, style: Style, files: Sequence[Sequence[Entry | bytes | None]]) -> list[Pieces]:
    trees = [{spread_name(index): file[side] or b"" for index, file in enumerate(files)} for side in range(3)]
    _, branch, remote = scratch.flat_commits(*trees)
    attributes = scratch.new_path("long-markers")
    attributes.write_text(f"* conflict-marker-size={MARKER_SIZE}\n")
    # diff3 can mark lines that git's default style accepts, which is why this merge never gives the verdict.
    options = ["-c", f"merge.conflictStyle={style}"]
    options += ["-c", f"core.attributesFile={attributes}"]
    options += ["-c", "core.looseCompression=0"]
    merged = scratch.merge(branch, remote, *options)
    # By id, since git would open the folders again for each `TREE:PATH`.
    entries = list_files(scratch, merged.tree)
    texts = scratch.read_blobs(entry.sha for entry in entries.values())
    return [split_markers(texts[entries[name].sha], style) for name in trees[0]]


def has_two_files(versions: Stages) -> bool:
    return all(entry and entry.is_file for entry in (versions.branch, versions.remote))


def has_lines(conflict: RawConflict) -> bool:
    return conflict.kind in ("content", "add/add") and not conflict.regenerate and has_two_files(conflict.stages)


def with_hunks(scratch: Scratch, conflicts: Sequence[RawConflict], unread: Collection[str]) -> list[RawConflict]:
    """The paths in `unread` get none."""
    files = [each for each in conflicts if has_lines(each) and each.path not in unread]
    merges = merge_texts(scratch, [file.stages for file in files])
    hunks = {}
    for file, pieces, every_hunk in zip(files, merges, _located_hunks(scratch, files, merges), strict=True):
        disputed = [hunk for hunk in every_hunk if hunk.branch != hunk.remote]
        ends_in_a_hunk = not pieces[-1]
        if disputed and ends_in_a_hunk:
            disputed[-1] = _exact_ending(scratch, disputed[-1], file.stages)
        hunks[file.path] = tuple(disputed)
    conflicts = [replace(conflict, hunks=hunks.get(conflict.path, ())) for conflict in conflicts]
    return _with_marked_hunks(scratch, conflicts, dict(zip(hunks, merges, strict=True)))


def _located_hunks(scratch: Scratch, files: Sequence[RawConflict], merges: Sequence[Pieces]) -> list[list[RawHunk]]:
    # Lines that merged cleanly shift a hunk, so each side's position comes from comparing its own file with the
    # merge as that side would resolve it.
    resolved = [take_side(pieces, "branch") for pieces in merges] + [take_side(pieces, "remote") for pieces in merges]
    own_files = [file.stages.branch for file in files] + [file.stages.remote for file in files]
    edits = scratch.line_edits([(side.text, own or b"") for side, own in zip(resolved, own_files, strict=True)])
    located = [_locate(side.hunk_lines, each) for side, each in zip(resolved, edits, strict=True)]
    hunks = []
    for index, pieces in enumerate(merges):
        rows = zip(hunks_of(pieces), located[index], located[len(files) + index], strict=True)
        hunks.append([RawHunk(*text, in_branch, in_remote) for text, in_branch, in_remote in rows])
    return hunks


def take_side(pieces: Pieces, side: Literal["branch", "remote"]) -> OneSide:
    parts = []
    hunk_lines = []
    line = 0
    for piece in pieces:
        if isinstance(piece, Versions):
            text = piece.branch if side == "branch" else piece.remote
            hunk_lines.append(LineRange(line, line + text.count(b"\n")))
        else:
            text = piece
        parts.append(text)
        line += text.count(b"\n")
    return OneSide(b"".join(parts), hunk_lines)


def _locate(ranges: Sequence[LineRange], edits: Sequence[Edit]) -> list[LineRange]:
    """Where lines of the old text are after the edits."""
    located = []
    shift = 0
    passed = 0
    for start, stop in ranges:
        while passed < len(edits) and edits[passed].old.stop <= start:
            shift = edits[passed].new.stop - edits[passed].old.stop
            passed += 1
        located.append(LineRange(start + shift, stop + shift))
    return located


def _exact_ending(scratch: Scratch, hunk: RawHunk, stages: Stages) -> RawHunk:
    """Git ends every marked line with a line break, also a file's last line that had none."""

    def exact(text: bytes, lines: LineRange, entry: Entry | None) -> bytes:
        file = scratch.read_file(entry)
        if file.endswith(b"\n") or lines.stop <= file.count(b"\n"):
            return text
        return text[:-1] if file.endswith(text[:-1]) else text.removesuffix(b"\r\n")

    branch = exact(hunk.branch, hunk.in_branch, stages.branch)
    return hunk._replace(branch=branch, remote=exact(hunk.remote, hunk.in_remote, stages.remote))


def _with_marked_hunks(
    scratch: Scratch, conflicts: Sequence[RawConflict], with_ancestor: Mapping[str, Pieces]
) -> list[RawConflict]:
    """Adds to `hunks` the same as `git merge` marks them, each with the ancestor's text, which git leaves out.

    In its default style git moves lines that both sides share out of a hunk, and joins hunks that lie close together.
    """
    shown = [conflict for conflict in conflicts if conflict.hunks][:_MOST_FILES]
    marked = {conflict.path: conflict.hunks for conflict in shown}
    reshaped = [conflict for conflict in shown if _git_may_reshape(conflict)]
    merges = merge_texts(scratch, [conflict.stages for conflict in reshaped], "merge")
    for conflict, by_default in zip(reshaped, merges, strict=True):
        marked[conflict.path] = _paired(conflict, with_ancestor[conflict.path], by_default)
    return [replace(conflict, marked=marked.get(conflict.path, ())) for conflict in conflicts]


def _git_may_reshape(conflict: RawConflict) -> bool:
    for hunk in conflict.hunks:
        if set(hunk.branch.splitlines()) & set(hunk.remote.splitlines()):
            return True
    gaps = (later.in_branch.start - earlier.in_branch.stop for earlier, later in pairwise(conflict.hunks))
    return any(gap <= _JOINED_WITHIN for gap in gaps)


def _disputed(pieces: Pieces) -> list[tuple[Versions[bytes], LineRange]]:
    """With the branch's side taken, both styles give one text, so its line numbers can pair their hunks."""
    located = zip(hunks_of(pieces), take_side(pieces, "branch").hunk_lines, strict=True)
    return [(text, lines) for text, lines in located if text.branch != text.remote]


def _paired(conflict: RawConflict, with_ancestor: Pieces, by_default: Pieces) -> tuple[RawHunk, ...]:
    whole = [lines for _, lines in _disputed(with_ancestor)]
    merged_lines = take_side(with_ancestor, "branch").text.split(b"\n")
    marked = []
    first = 0
    for text, lines in _disputed(by_default):
        while first + 1 < len(whole) and whole[first].stop < lines.start:
            first += 1
        ancestor = conflict.hunks[first].ancestor
        last = first
        while last + 1 < len(whole) and whole[last + 1].start <= lines.stop:
            ancestor += b"".join(line + b"\n" for line in merged_lines[whole[last].stop : whole[last + 1].start])
            last += 1
            ancestor += conflict.hunks[last].ancestor
        shift = conflict.hunks[first].in_branch.start - whole[first].start
        in_branch = LineRange(lines.start + shift, lines.stop + shift)
        in_remote = LineRange(conflict.hunks[first].in_remote.start, conflict.hunks[last].in_remote.stop)
        marked.append(RawHunk(text.branch, ancestor, text.remote, in_branch, in_remote))
    return tuple(marked)
