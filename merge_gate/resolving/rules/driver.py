"""Runs the rules on one conflicted file, and refuses a rule's work where it would damage the file."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from posixpath import splitext
from typing import NamedTuple

from merge_gate.conflicts.hunks import Pieces, hunks_of
from merge_gate.resolving.rules.counts import Count, why_a_count_is_stale
from merge_gate.resolving.rules.encoding import Encoding, merged_encoding
from merge_gate.resolving.rules.kept_lines import keeps_lines, may_hide_a_move
from merge_gate.resolving.rules.text import FileKind, Merged, TextConflict, Undecided, Unreadable, with_side
from merge_gate.resolving.rules.whole_lines import same_change, union
from merge_gate.syntax.languages import family_of
from merge_gate.syntax.parsing import why_unparsable
from merge_gate.syntax.prose.file_names import is_prose

# In the order in which they are tried.
RULE_NAMES = ("list-entries", "same-change", "keyed-entries", "new-definitions", "union")
_FOR_EVERY_FILE = {"same-change": same_change, "union": union}
# It may join two versions of one line, such as `from a import b` and `from a import c`.
_JOINS_LINES = "keyed-entries"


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


class Settled(NamedTuple):
    content: bytes
    rules: tuple[str, ...]


class Left(NamedTuple):
    pieces: Pieces  # with the rules' work done
    # A sentence, where the rules could not read the file, or saw what keeping both sides would get wrong.
    reason: str | None = None


def settle(file: ConflictedFile, enabled: Collection[str] = RULE_NAMES) -> Settled | Left | None:
    """None if the rules read the file, and settled nothing."""
    try:
        return _settle(file, enabled) if enabled else None
    except Unreadable as error:
        return Left(file.pieces, str(error))
    except RecursionError:
        return Left(file.pieces, "It is nested too deeply to be read.")


def _settle(file: ConflictedFile, enabled: Collection[str]) -> Settled | Left | None:
    encoding = merged_encoding(file.branch, file.ancestor, file.remote)
    branch, ancestor, remote = map(encoding.read, (file.branch, file.ancestor, file.remote))
    merged = encoding.read_pieces(file.pieces)
    conflict = TextConflict(
        file.path, branch, ancestor, remote, merged, file.declares_union, file.words_added, file.files_nearby
    )
    kind = _kind_of(file.path)
    merged, used, why_unread = _try_rules(conflict, kind, encoding, enabled)
    if not used or may_hide_a_move(conflict):
        return Left(file.pieces, why_unread) if why_unread else None
    if reason := kind.why_rivals(conflict) or why_a_count_is_stale(conflict.versions, file.counts_elsewhere):
        return Left(file.pieces, reason)
    if hunks_of(merged):
        return Left(encoding.write_pieces(merged), why_unread)
    return Settled(encoding.write(with_side(merged, "branch")), tuple(used))


def _kind_of(path: str) -> FileKind:
    """Each is loaded only when a file needs it."""
    if family_of(path):
        from merge_gate.resolving.rules.code.kind import CODE

        return CODE
    if is_prose(path):
        from merge_gate.resolving.rules.prose.kind import PROSE

        return PROSE
    from merge_gate.resolving.rules.data.kind import DATA

    return DATA


def _try_rules(
    conflict: TextConflict, kind: FileKind, encoding: Encoding, enabled: Collection[str]
) -> tuple[Merged, list[str], str | None]:
    """The file with the rules' work done, the names of those that did some, and why one could not read it."""
    rules = {**_FOR_EVERY_FILE, **kind.rules}
    merged = conflict.merged
    used: list[str] = []
    why_unread = None
    for name in RULE_NAMES:
        if name not in rules or name not in enabled:
            continue
        try:
            result = rules[name](conflict._replace(merged=merged))
            joins_lines = _JOINS_LINES in (*used, name)
            if result and result != merged and _is_sound(conflict, result, kind, encoding, joins_lines=joins_lines):
                merged = result
                used.append(name)
        except Unreadable as error:
            why_unread = str(error)
        except Undecided:
            pass
        # Not before the first rule, which may have to mend a changelog that git has merged.
        if not hunks_of(merged):
            break
    return merged, used, why_unread


def _is_sound(conflict: TextConflict, merged: Merged, kind: FileKind, encoding: Encoding, *, joins_lines: bool) -> bool:
    return (
        keeps_lines(conflict, merged, joins_lines=joins_lines, may_repeat=kind.may_repeat)
        and _still_parses(conflict, merged, encoding)
        and kind.is_sound(conflict, merged)
    )


def _still_parses(conflict: TextConflict, merged: Merged, encoding: Encoding) -> bool:
    suffix = splitext(conflict.path)[1].lower()
    if hunks_of(merged) or not why_unparsable(suffix, encoding.write(with_side(merged, "branch"))):
        return True
    # A dialect, such as JSON with comments, which the parser never could read.
    return all(why_unparsable(suffix, encoding.write(side)) for side in (conflict.branch, conflict.remote))
