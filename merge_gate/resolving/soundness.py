"""Checks that a file which is to replace a merge's result still holds one side's work.

That side is given as `remote`, and the resolution as `branch`. To check the other side, call again with its version.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from typing import Literal, NamedTuple

from merge_gate.adapters.git.output import Edit
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.hunks import Pieces, Versions, has_two_files, hunks_of, merge_texts, take_side
from merge_gate.conflicts.reporting import read_within_limits
from merge_gate.model.facts import Stages
from merge_gate.model.line_counts import line_counts, share_in, shows_trace, token_counts
from merge_gate.model.text import is_binary, shorten, valid_unicode
from merge_gate.model.validation import Finding
from merge_gate.syntax.prose.reading import is_unreleased_heading

_MARKER = re.compile(rb"(?m)^(?:<{7} |\|{7} |={7}\r?$|>{7} )")
# Fewer lines than this can all change for a good reason.
_FEW_LINES = 5


class Resolution(NamedTuple):
    path: str
    # `branch` is the version that is taken, and `remote` the one whose work it must hold.
    versions: Stages
    is_conflicted: bool
    # Lines of the side's that it need not hold, since they are part of a clash.
    may_go: bytes = b""


class _Difference(NamedTuple):
    """One place in which the resolution differs from another text."""

    line: int
    in_resolution: bytes
    in_other: bytes


def check_resolutions(scratch: Scratch, resolutions: Sequence[Resolution], side: str) -> list[Finding]:
    """`side` is what the findings call the side whose work must be kept."""
    disputed = [
        each for each in resolutions if each.versions.remote not in (each.versions.ancestor, each.versions.branch)
    ]
    files = {each.path: each.versions for each in disputed if has_two_files(each.versions)}
    contents = read_within_limits(scratch, files)
    texts = {}
    findings = []
    for path, _, is_conflicted, _ in disputed:
        if path in files and path not in contents:
            message = f"This file is past the limits on size, so it could not be checked for the changes on {side}."
            findings.append(finding_in(path, f"{message} Merge it with git instead."))
        elif path in files and not any(map(is_binary, contents[path])):
            ancestor, branch, remote = contents[path]
            texts[path] = Versions(branch, ancestor, remote)
        else:  # with no lines to compare, the whole file is the hunk
            message = f"The result replaces what {side} did to this file."
            findings.append(finding_in(path, message, "warning" if is_conflicted else "error"))
    return findings + _check_texts(scratch, texts, {each.path: each.may_go for each in disputed}, side)


def _check_texts(
    scratch: Scratch, texts: Mapping[str, Versions[bytes]], may_go: Mapping[str, bytes], side: str
) -> list[Finding]:
    merges = merge_texts(scratch, [(each.ancestor, each.branch, each.remote) for each in texts.values()])
    # Where git's merge differs from the resolution outside the hunks, the side has a change that it lacks.
    with_merge = [
        (each.branch, take_side(pieces, "branch").text) for each, pieces in zip(texts.values(), merges, strict=True)
    ]
    with_side = [(each.branch, each.remote) for each in texts.values()]
    pairs = [*with_merge, *with_side]
    differences = [_differences(*pair, edits) for pair, edits in zip(pairs, scratch.line_edits(pairs), strict=True)]
    findings: list[Finding] = []
    for index, path in enumerate(texts):
        from_merge = [each for each in differences[index] if not _only_drops(each, may_go[path])]
        findings += _missing_changes(path, from_merge, differences[len(texts) + index], side)
        findings += _ignored_hunks(path, merges[index], side)
    return findings


def _differences(resolution: bytes, other: bytes, edits: Sequence[Edit]) -> list[_Difference]:
    resolution_lines = BytesIO(resolution).readlines()
    other_lines = BytesIO(other).readlines()
    return [
        _Difference(
            line=edit.old.start + 1,
            in_resolution=b"".join(resolution_lines[edit.old.start : edit.old.stop]),
            in_other=b"".join(other_lines[edit.new.start : edit.new.stop]),
        )
        for edit in edits
    ]


def _only_drops(difference: _Difference, may_go: bytes) -> bool:
    """Whether it only lacks lines of `may_go`, and the comma that led to them."""
    if not may_go:
        return False
    kept, other, allowed = ({line.rstrip(b",") for line in line_counts(text)} for text in (*difference[1:], may_go))
    return kept <= other and other - kept <= allowed


def _missing_changes(
    path: str, from_merge: Sequence[_Difference], from_side: Sequence[_Difference], side: str
) -> Iterator[Finding]:
    """A line counts only in its place: an equal one elsewhere may be there for a reason of its own."""
    extra: Counter[bytes] = Counter()
    lacking: Counter[bytes] = Counter()
    for difference in from_side:
        extra.update(line_counts(difference.in_resolution))
        lacking.update(line_counts(difference.in_other))
    keeps_the_order = extra.keys().isdisjoint(lacking)
    for difference in from_merge:
        if _is_only_spacing(difference):
            continue
        added = line_counts(difference.in_other)
        removed = line_counts(difference.in_resolution)
        # Among repeated lines, git's merge can make a second time a change that the resolution has already.
        if keeps_the_order and lacking.keys().isdisjoint(added) and extra.keys().isdisjoint(removed):
            continue
        if lacking.keys().isdisjoint(added) and _reopens_a_changelog(difference):
            continue
        message = f"It lacks a change outside the conflict, where {side} {_describe(difference)}"
        yield finding_in(path, message, line=difference.line)


def _reopens_a_changelog(difference: _Difference) -> bool:
    """Where one side has renamed the heading "Unreleased" to a version, the other's new entries need it back."""
    return is_unreleased_heading(difference.in_resolution.decode(errors="replace"))


def _is_only_spacing(difference: _Difference) -> bool:
    """Blank lines, or the line break at the end."""
    if difference.in_resolution.rstrip(b"\r\n") == difference.in_other.rstrip(b"\r\n"):
        return True
    return not (difference.in_resolution + difference.in_other).strip()


def _describe(difference: _Difference) -> str:
    if difference.in_other.strip():
        return f"added: {_first_line(difference.in_other)}"
    return f"removed: {_first_line(difference.in_resolution)}"


def _ignored_hunks(path: str, pieces: Pieces, side: str) -> Iterator[Finding]:
    for hunk, lines in zip(hunks_of(pieces), take_side(pieces, "branch").hunk_lines, strict=True):
        if not shows_trace(hunk.ancestor, hunk.remote, hunk.branch):
            yield finding_in(path, f"This hunk shows no trace of the change on {side}.", "warning", lines.start + 1)


def finding_in(
    path: str, message: str, level: Literal["error", "warning"] = "error", line: int | None = None
) -> Finding:
    return Finding(file_path=valid_unicode(path), line=line, message=valid_unicode(message), level=level)


def merged_text(pieces: Pieces) -> bytes:
    """Without the hunks."""
    return b"".join(piece for piece in pieces if isinstance(piece, bytes))


def has_markers(pieces: Pieces, result: bytes) -> bool:
    """Whether it has more of our marker lines than the text itself holds, whatever the base lets a file have."""
    own = [merged_text(pieces), *(side for hunk in hunks_of(pieces) for side in hunk)]
    return len(_MARKER.findall(result)) > sum(len(_MARKER.findall(text)) for text in own)


def cuts(ancestor: bytes, pieces: Pieces, result: bytes, edits: Sequence[Edit], may_go: bytes) -> Iterator[str]:
    """What is lost, as sentences. `edits` lead from `merged_text(pieces)` to `result`."""
    merged = merged_text(pieces)
    merged_lines = line_counts(merged)
    to_keep = merged_lines - line_counts(may_go)
    kept_share = share_in(token_counts(merged) - token_counts(may_go), token_counts(result))
    is_mostly_gone = to_keep.total() >= _FEW_LINES and kept_share < 0.5
    if is_mostly_gone or (to_keep and not result.strip()):
        yield "Most of this file is gone, though it was not in conflict."
        return
    new_lines = line_counts(result) - merged_lines
    new_words = set(re.findall(rb"\w+", b"\n".join(new_lines)))
    for line in to_keep - line_counts(ancestor) - line_counts(result):
        words = set(re.findall(rb"\w+", line))
        if words and words.isdisjoint(new_words):  # else it was adapted
            yield f"It lacks a line that one side added outside the conflict: {_first_line(line)}"
            return
    position = 0
    for piece in pieces:
        if isinstance(piece, bytes):
            position += piece.count(b"\n")
            continue
        is_replaced = any(
            edit.old.start <= position <= edit.old.stop and edit.new.start < edit.new.stop for edit in edits
        )
        is_moved = any(line in new_lines for line in line_counts(piece.branch + piece.remote))
        if piece.branch.strip() and piece.remote.strip() and not (is_replaced or is_moved):
            yield f"Both sides of a hunk are gone, with nothing in their place: {_first_line(piece.branch)}"


def _first_line(text: bytes) -> str:
    return shorten(text.strip().partition(b"\n")[0].decode(errors="replace"), 80)
