"""Checks that a file which is to replace a merge's result still holds the base's work."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import NamedTuple

from merge_gate.adapters.git.output import Edit
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.facts import Stages
from merge_gate.core.markers import is_binary
from merge_gate.core.models import Finding
from merge_gate.core.text import shorten, valid_unicode
from merge_gate.core.traces import line_counts, share_in, shows_trace
from merge_gate.merging.hunks import Pieces, Versions, merge_texts, take_side


class Resolution(NamedTuple):
    path: str
    # `branch` is the version that is taken.
    versions: Stages
    is_conflicted: bool


def check_resolutions(scratch: Scratch, resolutions: Sequence[Resolution], base_name: str) -> list[Finding]:
    disputed = [
        each for each in resolutions if each.versions.remote not in (each.versions.ancestor, each.versions.branch)
    ]
    blobs = scratch.read_blobs(entry.sha for each in disputed for entry in each.versions if entry and entry.is_file)
    texts: dict[str, Versions] = {}
    findings = []
    for path, versions, is_conflicted in disputed:
        ancestor, branch, remote = (blobs.get(entry.sha, b"") if entry else b"" for entry in versions)
        if all(entry and entry.is_file for entry in versions[1:]) and not any(
            map(is_binary, (ancestor, branch, remote))
        ):
            texts[path] = Versions(branch, ancestor, remote)
        else:  # with no lines to compare, the whole file is the hunk
            message = f"The branch's version replaces what {base_name} did to this file."
            findings.append(_finding(path, None, message, blocks=not is_conflicted))
    merged = merge_texts(scratch, [(each.ancestor, each.branch, each.remote) for each in texts.values()])
    # Where git's merge differs from the resolution outside the hunks, the base has a change that it lacks.
    pairs = [(each.branch, take_side(pieces, 0)[0]) for each, pieces in zip(texts.values(), merged, strict=True)]
    for path, pieces, pair, edits in zip(texts, merged, pairs, scratch.line_edits(pairs), strict=True):
        findings += _missing_changes(path, texts[path], pair[1], edits, base_name)
        findings += _ignored_hunks(path, pieces, base_name)
    return findings


def _missing_changes(
    path: str, versions: Versions, merged: bytes, edits: Sequence[Edit], base: str
) -> Iterator[Finding]:
    mine, expected = BytesIO(versions.branch).readlines(), BytesIO(merged).readlines()
    has, had, on_base = map(line_counts, versions)
    gained, lost = has - had, had - has
    for edit in edits:
        old_text, new_text = b"".join(mine[slice(*edit.old)]), b"".join(expected[slice(*edit.new)])
        if old_text.rstrip(b"\r\n") == new_text.rstrip(b"\r\n") or not (old_text + new_text).strip():
            continue
        absent, stale = line_counts(new_text), line_counts(old_text)
        # The resolution may have made the same change in another place, which git cannot know.
        if absent:
            kept = share_in(absent, gained) if absent != stale else 0
        else:
            kept = max(share_in(stale, lost), float(all(has[line] <= on_base[line] for line in stale)))
        if kept < 1:
            verb, text = ("added", new_text) if absent else ("removed", old_text)
            sample = shorten(text.strip().partition(b"\n")[0].decode(errors="replace"), 80)
            message = (
                f"It lacks {'part of ' if kept else ''}a change outside the conflict, where {base} {verb}: {sample}"
            )
            yield _finding(path, edit.old.start + 1, message, blocks=kept < 0.5)


def _ignored_hunks(path: str, pieces: Pieces, base: str) -> Iterator[Finding]:
    hunks = (piece for piece in pieces if isinstance(piece, Versions))
    for hunk, lines in zip(hunks, take_side(pieces, 0)[1], strict=True):
        if not shows_trace(hunk.ancestor, hunk.remote, hunk.branch):
            yield _finding(path, lines.start + 1, f"This hunk shows no trace of the change on {base}.", blocks=False)


def _finding(path: str, line: int | None, message: str, *, blocks: bool) -> Finding:
    level = "error" if blocks else "warning"
    return Finding.model_validate({"file_path": valid_unicode(path), "line": line, "message": message, "level": level})
