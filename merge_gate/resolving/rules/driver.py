"""Runs the rules on one conflicted file, and refuses a rule's work where it would damage the file."""

from codecs import BOM_UTF8
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from merge_gate.conflicts.hunks import Pieces, Versions
from merge_gate.model.text import is_binary
from merge_gate.resolving.rules import keyed_entries, list_entries, new_definitions, same_change, union
from merge_gate.resolving.rules.encoding import Encoding, merged_encoding
from merge_gate.resolving.rules.kept_lines import keeps_lines, may_hide_a_move
from merge_gate.resolving.rules.parsing import parses
from merge_gate.resolving.rules.prose.releases import keeps_releases
from merge_gate.resolving.rules.text import Merged, TextConflict, TextHunk, hunks_of, with_side


class Rule(NamedTuple):
    name: str
    # Pure. It returns the whole file, with the hunks that it leaves, or None. Earlier rules' work is in `merged`.
    settle: Callable[[TextConflict], Merged | None]
    # Whether it may join two versions of one line, such as `from a import b` and `from a import c`.
    joins_lines: bool = False


# In the order in which they are tried.
RULES = (
    Rule("list-entries", list_entries.settle),
    Rule("same-change", same_change.settle),
    Rule("keyed-entries", keyed_entries.settle, joins_lines=True),
    Rule("new-definitions", new_definitions.settle),
    Rule("union", union.settle),
)
RULE_NAMES = tuple(rule.name for rule in RULES)


@dataclass(frozen=True)
class ConflictedFile:
    path: str
    branch: bytes
    ancestor: bytes  # empty where both sides added the file
    remote: bytes
    pieces: Pieces  # from `conflicts.hunks.merge_texts`
    declares_union: bool = False
    # The words of the lines that either side added, in any file. Few conflicts need them.
    words_added: Callable[[], set[str]] = set


@dataclass(frozen=True)
class Settled:
    content: bytes
    rules: tuple[str, ...]


def settle(file: ConflictedFile, enabled: Collection[str] = RULE_NAMES) -> Settled | Pieces | None:
    """Pieces, with the rules' work done, if they left a hunk. None if no rule settled anything."""
    versions = (file.branch, file.ancestor, file.remote)
    encoding = merged_encoding(*versions)
    if encoding is None or any(map(is_binary, versions)):
        return None
    branch, ancestor, remote = (encoding.read(content.removeprefix(BOM_UTF8)) for content in versions)
    conflict = TextConflict(file.path, branch, ancestor, remote, _read(file.pieces, encoding), file.declares_union)
    as_git_left_it = conflict
    used: list[str] = []
    for rule in RULES:
        if rule.name not in enabled or not hunks_of(conflict.merged):
            continue
        merged = rule.settle(conflict)
        if merged is None or hunks_of(merged) == hunks_of(conflict.merged):
            continue
        if not keeps_lines(conflict, merged, joins_lines=rule.joins_lines):
            continue
        if keeps_releases(conflict, merged) and _still_parses(conflict, merged, encoding):
            conflict = replace(conflict, merged=merged)
            used.append(rule.name)
    if not used or may_hide_a_move(as_git_left_it, file.words_added):
        return None
    if hunks_of(conflict.merged):
        return _write(conflict.merged, encoding)
    return Settled(encoding.write(with_side(conflict.merged, "branch")), tuple(used))


def _read(pieces: Pieces, encoding: Encoding) -> Merged:
    merged: list[str | TextHunk] = []
    for piece in filter(None, pieces):
        bom = b"" if merged else BOM_UTF8
        if isinstance(piece, Versions):
            merged.append(TextHunk(*(encoding.read(side.removeprefix(bom)) for side in piece)))
        else:
            merged.append(encoding.read(piece.removeprefix(bom)))
    return merged


def _write(merged: Merged, encoding: Encoding) -> Pieces:
    pieces: Pieces = []
    text = BOM_UTF8 if encoding.has_bom else b""
    for piece in merged:
        if isinstance(piece, TextHunk):
            pieces += [text, Versions(*map(encoding.encode, piece))]
            text = b""
        else:
            text += encoding.encode(piece)
    return [*pieces, encoding.with_ending(text)]


def _still_parses(conflict: TextConflict, merged: Merged, encoding: Encoding) -> bool:
    if hunks_of(merged) or parses(conflict.suffix, encoding.write(with_side(merged, "branch"))):
        return True
    # A dialect, such as JSON with comments, which the parser never could read.
    return not any(parses(conflict.suffix, encoding.write(side)) for side in (conflict.branch, conflict.remote))
