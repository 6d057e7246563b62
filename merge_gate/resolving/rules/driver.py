"""Runs the rules on one conflicted file, and refuses a rule's work where it would damage the file."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from merge_gate.conflicts.hunks import Pieces, Versions, hunks_of
from merge_gate.model.text import is_binary
from merge_gate.resolving.rules.by_key import keyed_entries
from merge_gate.resolving.rules.counts import Count, why_a_count_is_stale
from merge_gate.resolving.rules.definitions import new_definitions
from merge_gate.resolving.rules.kept_lines import keeps_lines, may_hide_a_move
from merge_gate.resolving.rules.keyed.code_entries import code_of
from merge_gate.resolving.rules.keyed.rival_keys import why_keys_are_rivals
from merge_gate.resolving.rules.list_entries import list_entries
from merge_gate.resolving.rules.prose.claimed import why_entries_are_rivals
from merge_gate.resolving.rules.prose.shipped import has_late_entries, keeps_releases
from merge_gate.resolving.rules.rival_definitions import why_definitions_are_rivals
from merge_gate.resolving.rules.text import Merged, TextConflict, Undecided, Unreadable, changed_value, with_side
from merge_gate.resolving.rules.whole_lines import same_change, union
from merge_gate.syntax.data import parses
from merge_gate.syntax.languages import family_of, read_code


class Rule(NamedTuple):
    name: str
    # Pure. It returns the whole file, with the hunks that it leaves, or None. Earlier rules' work is in `merged`.
    settle: Callable[[TextConflict], Merged | None]
    # Whether it may join two versions of one line, such as `from a import b` and `from a import c`.
    joins_lines: bool = False


# In the order in which they are tried.
RULES = (
    Rule("list-entries", list_entries),
    Rule("same-change", same_change),
    Rule("keyed-entries", keyed_entries, joins_lines=True),
    Rule("new-definitions", new_definitions),
    Rule("union", union),
)
RULE_NAMES = tuple(rule.name for rule in RULES)


@dataclass(frozen=True)
class ConflictedFile:
    path: str
    branch: bytes
    ancestor: bytes  # empty where both sides added the file
    remote: bytes
    pieces: Pieces  # from `conflicts.hunks.merge_texts`; they hold no hunk where git merged the file
    declares_union: bool = False
    # The words of the lines that either side added, in any file. Few conflicts need them.
    words_added: Callable[[], set[str]] = set
    # What `counts.changed_alike` finds in the files that git merged.
    counts_elsewhere: Callable[[], set[Count]] = set
    files_nearby: Callable[[], dict[str, str]] = dict


@dataclass(frozen=True)
class Settled:
    content: bytes
    rules: tuple[str, ...]


@dataclass(frozen=True)
class Left:
    pieces: Pieces  # with the rules' work done
    # A sentence, where the rules could not read the file, or saw what keeping both sides would get wrong.
    reason: str | None = None


@dataclass(frozen=True)
class Encoding:
    """How a file was saved, which rules neither see nor change."""

    has_bom: bool
    has_crlf: bool
    has_final_newline: bool

    def read(self, content: bytes) -> str:
        text = content.decode(errors="surrogateescape")
        if self.has_crlf:
            text = text.replace("\r\n", "\n")
        if text and not text.endswith("\n"):
            text += "\n"
        return text

    def write(self, text: str) -> bytes:
        content = self.with_ending(self.encode(text))
        return BOM_UTF8 + content if self.has_bom else content

    def encode(self, text: str) -> bytes:
        if self.has_crlf:
            text = text.replace("\n", "\r\n")
        return text.encode(errors="surrogateescape")

    def with_ending(self, content: bytes) -> bytes:
        return content if self.has_final_newline else content.removesuffix(b"\n").removesuffix(b"\r")


def settle(file: ConflictedFile, enabled: Collection[str] = RULE_NAMES) -> Settled | Left | None:
    """None if the rules read the file, and settled nothing."""
    try:
        return _settle(file, enabled) if enabled else None
    except Unreadable as error:
        return Left(file.pieces, str(error))
    except RecursionError:
        return Left(file.pieces, "It is nested too deeply to be read.")


def _settle(file: ConflictedFile, enabled: Collection[str]) -> Settled | Left | None:
    encoding = _merged_encoding(file.branch, file.ancestor, file.remote)
    versions = (file.branch, file.ancestor, file.remote)
    branch, ancestor, remote = (encoding.read(content.removeprefix(BOM_UTF8)) for content in versions)
    merged = _read(file.pieces, encoding)
    conflict = TextConflict(
        file.path, branch, ancestor, remote, merged, file.declares_union, file.words_added, file.files_nearby
    )
    if hunks_of(merged):
        work = _settle_hunks(conflict, encoding, enabled)
    else:
        work = _move_late_entries(conflict, encoding, enabled)
    if not work.rules or may_hide_a_move(conflict):
        return Left(file.pieces, work.reason) if work.reason else None
    if reason := _why_sides_are_rivals(conflict, file.counts_elsewhere):
        return Left(file.pieces, reason)
    if hunks_of(work.merged):
        return Left(_write(work.merged, encoding), work.reason)
    return Settled(encoding.write(with_side(work.merged, "branch")), tuple(work.rules))


@dataclass
class _Work:
    merged: Merged
    rules: list[str] = field(default_factory=list)
    reason: str | None = None


def _settle_hunks(conflict: TextConflict, encoding: Encoding, enabled: Collection[str]) -> _Work:
    work = _Work(conflict.merged)
    for rule in RULES:
        if rule.name not in enabled or not hunks_of(work.merged):
            continue
        try:
            merged = rule.settle(replace(conflict, merged=work.merged))
            if merged is None or hunks_of(merged) == hunks_of(work.merged):
                continue
            joins_lines = any(each.joins_lines for each in RULES if each.name in (*work.rules, rule.name))
            if _is_sound(conflict, merged, encoding, joins_lines=joins_lines):
                work.merged = merged
                work.rules.append(rule.name)
        except Unreadable as error:
            work.reason = str(error)
        except Undecided:
            continue
    return work


def _move_late_entries(conflict: TextConflict, encoding: Encoding, enabled: Collection[str]) -> _Work:
    """Git merged the file, but may have put an entry into a release that was made without it."""
    if "list-entries" in enabled and has_late_entries(conflict, with_side(conflict.merged, "remote")):
        merged = list_entries(conflict)
        if merged and _is_sound(conflict, merged, encoding, joins_lines=False):
            return _Work(merged, ["list-entries"])
    return _Work(conflict.merged)


def _why_sides_are_rivals(conflict: TextConflict, counts_elsewhere: Callable[[], set[Count]]) -> str | None:
    """Each side's change may be sound alone, and the two wrong together, whichever rule joins them."""
    return (
        why_keys_are_rivals(conflict)
        or why_entries_are_rivals(conflict)
        or why_definitions_are_rivals(conflict)
        or why_a_count_is_stale(conflict.versions, counts_elsewhere)
    )


def _is_sound(conflict: TextConflict, merged: Merged, encoding: Encoding, *, joins_lines: bool) -> bool:
    return (
        keeps_lines(conflict, merged, joins_lines=joins_lines)
        and keeps_releases(conflict, merged)
        and _still_parses(conflict, merged, encoding)
        and _is_sound_code(conflict, merged)
    )


def _read(pieces: Pieces, encoding: Encoding) -> Merged:
    merged: list[str | Versions[str]] = []
    for piece in filter(None, pieces):
        bom = b"" if merged else BOM_UTF8
        if isinstance(piece, Versions):
            merged.append(Versions(*(encoding.read(side.removeprefix(bom)) for side in piece)))
        else:
            merged.append(encoding.read(piece.removeprefix(bom)))
    return merged


def _write(merged: Merged, encoding: Encoding) -> Pieces:
    pieces: Pieces = []
    text = BOM_UTF8 if encoding.has_bom else b""
    for piece in merged:
        if isinstance(piece, Versions):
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


def _is_sound_code(conflict: TextConflict, merged: Merged) -> bool:
    """Raises `Unreadable` for a side that the grammar cannot read, since no result could be checked."""
    if not family_of(conflict.path):
        return True
    sides = [code_of(conflict.path, text) for text in (conflict.branch, conflict.remote)]
    if hunks_of(merged):
        return True
    result = read_code(conflict.path, with_side(merged, "branch"))
    if not result:
        return False
    doubles = result.doubles().keys()
    return not doubles or doubles <= sides[0].doubles().keys() | sides[1].doubles().keys()


def _merged_encoding(branch: bytes, ancestor: bytes, remote: bytes) -> Encoding:
    """Raises `Unreadable` where the sides' lines cannot be mixed."""
    versions = (branch, ancestor, remote)
    if any(content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) for content in versions):
        raise Unreadable("It is saved as UTF-16, which git does not merge by lines.")
    if any(map(is_binary, versions)):
        raise Unreadable("Git takes it for a binary file, which has no lines to merge.")
    if any(b"\r" in content and b"\n" not in content for content in versions):
        raise Unreadable("Its line ends are CR alone, so git takes it for one line.")
    crlf = {content.count(b"\r\n") == content.count(b"\n") for content in versions if b"\n" in content}
    if True in crlf and any(b"\n" in content and b"\r\n" not in content for content in versions):
        raise Unreadable("Its versions differ in their line ends (CRLF and LF), so their lines cannot be mixed.")
    if len({_is_utf8(content) for content in (branch, remote) if not content.isascii()}) > 1:
        raise Unreadable("Its sides differ in their encoding (only one is UTF-8), so their lines cannot be mixed.")
    return Encoding(
        has_bom=changed_value(*(content.startswith(BOM_UTF8) for content in versions)),
        has_crlf=crlf == {True},
        has_final_newline=changed_value(*(content.endswith(b"\n") for content in versions)),
    )


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
