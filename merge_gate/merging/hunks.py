"""Finds the conflicting lines of every clash with one more merge, of just those files."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from merge_gate.adapters.git.output import Edit, unreadable
from merge_gate.adapters.git.scratch import Scratch, spread_name
from merge_gate.adapters.git.trees import list_files
from merge_gate.core.facts import Clash, Entry, LineRange, RawHunk

# So long that lines which merely look like markers, as in a manual on merging, are never taken for ours.
MARKER_SIZE = 199
_MARKER = re.compile(rb"(?m)^(?:([<|>])\1{%d} [^\n]*|={%d}\r?)\n" % (MARKER_SIZE - 1, MARKER_SIZE))


class Versions(NamedTuple):
    branch: bytes
    ancestor: bytes
    remote: bytes


# A merged file: text that merged, and between it the three versions of what did not.
Pieces = list[bytes | Versions]


def split_markers(merged: bytes) -> Pieces:
    pieces: Pieces = []
    sections: list[bytes] = []
    position = 0
    for found in _MARKER.finditer(merged):
        if found[0][0] != b"<|=>"[len(sections)]:
            continue
        sections.append(merged[position : found.start()])
        position = found.end()
        if len(sections) == 4:
            pieces += [sections[0], Versions(*sections[1:])]
            sections = []
    if sections:
        raise unreadable("conflict markers")
    return [*pieces, merged[position:]]


def merge_texts(scratch: Scratch, files: Sequence[Sequence[Entry | bytes | None]]) -> list[Pieces]:
    """Merges each (ancestor, branch, remote)."""
    if not files:
        return []
    trees = [{spread_name(index): file[side] or b"" for index, file in enumerate(files)} for side in range(3)]
    _, branch, remote = scratch.flat_commits(*trees)
    attributes = scratch.new_path("long-markers")
    attributes.write_text(f"* conflict-marker-size={MARKER_SIZE}\n")
    # diff3 can mark lines that git's default style accepts, which is why this merge never gives the verdict.
    merged = scratch.merge(
        *(branch, remote, "-c", "merge.conflictStyle=diff3", "-c", f"core.attributesFile={attributes}"),
        *("-c", "core.looseCompression=0"),
    )
    # By id, since git would open the folders again for each `TREE:PATH`.
    entries = list_files(scratch, merged.tree)
    texts = scratch.read_blobs(entry.sha for entry in entries.values())
    return [split_markers(texts[entries[name].sha]) for name in trees[0]]


def has_lines(clash: Clash) -> bool:
    sides = clash.stages[1:]
    return (
        clash.kind in ("content", "add/add")
        and not clash.regenerate
        and all(entry and entry.is_file for entry in sides)
    )


def with_hunks(scratch: Scratch, clashes: Sequence[Clash], unread: Collection[str]) -> list[Clash]:
    """The paths in `unread` get none."""
    textual = [clash for clash in clashes if has_lines(clash) and clash.path not in unread]
    merged = merge_texts(scratch, [clash.stages for clash in textual])
    sides = [entry for clash in textual for entry in clash.stages[1:] if entry]
    ends_in_a_hunk = [not pieces[-1] for pieces in merged]
    blobs = scratch.read_blobs(entry.sha for index, entry in enumerate(sides) if ends_in_a_hunk[index // 2])
    # Lines that merged cleanly shift a hunk, so each side's position comes from comparing its own file with the
    # merge as that side would resolve it.
    resolved = [take_side(pieces, side) for pieces in merged for side in (0, 2)]
    pairs = [(text, entry) for (text, _), entry in zip(resolved, sides, strict=True)]
    located = [_locate(ranges, edits) for (_, ranges), edits in zip(resolved, scratch.line_edits(pairs), strict=True)]
    found = {}
    for index, (clash, pieces) in enumerate(zip(textual, merged, strict=True)):
        both = slice(2 * index, 2 * index + 2)
        versions = [piece for piece in pieces if isinstance(piece, Versions)]
        hunks = [RawHunk(*each, *places) for each, *places in zip(versions, *located[both], strict=True)]
        disputed = [hunk for hunk in hunks if hunk.branch != hunk.remote]
        if disputed and ends_in_a_hunk[index]:
            disputed[-1] = _exact_ending(disputed[-1], *(blobs[entry.sha] for entry in sides[both]))
        found[clash.path] = tuple(disputed)
    return [replace(clash, hunks=found.get(clash.path, ())) for clash in clashes]


def take_side(pieces: Pieces, side: int) -> tuple[bytes, list[LineRange]]:
    """The file with one side taken in every hunk, and where those hunks are in it."""
    parts, ranges, line = [], [], 0
    for piece in pieces:
        parts.append(piece[side] if isinstance(piece, Versions) else piece)
        start, line = line, line + parts[-1].count(b"\n")
        if isinstance(piece, Versions):
            ranges.append(LineRange(start, line))
    return b"".join(parts), ranges


def _locate(ranges: Sequence[LineRange], edits: Sequence[Edit]) -> list[LineRange]:
    located, shift, passed = [], 0, 0
    for start, stop in ranges:
        while passed < len(edits) and edits[passed].old.stop <= start:
            shift = edits[passed].new.stop - edits[passed].old.stop
            passed += 1
        located.append(LineRange(start + shift, stop + shift))
    return located


def _exact_ending(hunk: RawHunk, branch_file: bytes, remote_file: bytes) -> RawHunk:
    """Git ends every marked line with a line break, also a file's last line that had none."""

    def exact(text: bytes, lines: LineRange, file: bytes) -> bytes:
        if file.endswith(b"\n") or lines.stop <= file.count(b"\n"):
            return text
        return text[:-1] if file.endswith(text[:-1]) else text.removesuffix(b"\r\n")

    return hunk._replace(
        branch=exact(hunk.branch, hunk.in_branch, branch_file), remote=exact(hunk.remote, hunk.in_remote, remote_file)
    )
