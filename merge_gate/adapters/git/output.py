"""Parses git's machine-readable output."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Entry, LineRange, Stages

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class FileChange(NamedTuple):
    """One file of a diff. The two paths differ only in a rename."""

    old_path: str
    path: str
    old: Entry | None
    new: Entry | None

    @property
    def is_folder(self) -> bool:
        """Only a diff made with `-t` lists folders."""
        return any(entry and entry.mode == "040000" for entry in (self.old, self.new))

    @property
    def blob_pair(self) -> tuple[str, str]:
        """As a patch's `index` line gives it."""
        absent = "0" * len((self.old or self.new or Entry("", "")).sha)
        return (self.old.sha if self.old else absent, self.new.sha if self.new else absent)


class HunkText(NamedTuple):
    removed: bytes
    added: bytes


class Edit(NamedTuple):
    """One hunk of a diff without context."""

    old: LineRange
    new: LineRange


class Message(NamedTuple):
    topic: str
    paths: list[str]


@dataclass(frozen=True)
class TreeMerge:
    tree: str
    is_clean: bool
    unmerged: dict[str, Stages]
    messages: list[Message]


def unreadable(what: str) -> GateError:
    return GateError(
        Code.GIT_FAILED, f"git printed {what} in a form that we cannot read.", "Report it with git's version."
    )


def parse_stages(records: Iterable[str]) -> dict[str, Stages]:
    """From `MODE ID STAGE<tab>PATH` records."""
    entries: dict[str, list[Entry | None]] = {}
    for record in records:
        found = re.fullmatch(r"(\d{6}) (\w+) ([123])\t(.+)", record, re.DOTALL)
        if not found:
            raise unreadable("an unmerged path")
        mode, sha, stage, path = found.groups()
        stages = entries.setdefault(path, [None, None, None])
        stages[int(stage) - 1] = Entry(mode, sha)
    return {path: Stages(*stages) for path, stages in entries.items()}


def parse_merge(fields: Iterator[str], *, is_clean: bool) -> TreeMerge:
    """One result of `merge-tree -z`: the tree, the unmerged entries, an empty field, then the messages."""
    tree = next(fields, "")
    if not OBJECT_ID.fullmatch(tree):
        raise unreadable("a merge")
    unmerged = parse_stages(takewhile(bool, fields))
    messages = []
    for path_count in takewhile(lambda field: re.fullmatch("[0-9]{1,9}", field), fields):
        record = list(islice(fields, int(path_count) + 2))
        if len(record) != int(path_count) + 2:
            raise unreadable("a merge message")
        *paths, label, _prose = record
        if label.startswith("CONFLICT"):
            messages.append(Message(label.removeprefix("CONFLICT").strip(" ()"), paths))
    return TreeMerge(tree, is_clean, unmerged, messages)


def parse_raw(fields: Iterable[str]) -> Iterator[FileChange | str]:
    """The changes of a `--raw -z` diff. Where it covers several commits, each one's header comes before its own."""
    remaining = iter(fields)
    for field in remaining:
        field = field.lstrip("\n")
        if not field.startswith(":"):
            yield field
            continue
        found = re.fullmatch(r":(\d{6}) (\d{6}) (\w+) (\w+) ([A-Z])\d*", field)
        if not found:
            raise unreadable("a diff")
        old_mode, new_mode, old_sha, new_sha, status = found.groups()
        path_count = 2 if status in "RC" else 1  # a rename or a copy names its source too
        paths = list(islice(remaining, path_count))
        if not paths:
            raise unreadable("a diff")
        yield FileChange(paths[0], paths[-1], _entry(old_mode, old_sha), _entry(new_mode, new_sha))


def _entry(mode: str, sha: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, sha)


def parse_raw_log(fields: Iterable[str]) -> list[tuple[str, list[FileChange]]]:
    sections: list[tuple[str, list[FileChange]]] = []
    for item in parse_raw(fields):
        if isinstance(item, str):
            sections.append((item, []))
        elif sections:
            sections[-1][1].append(item)
    return sections


def parse_edits(patch: bytes) -> dict[tuple[str, str], list[Edit]]:
    """The hunks of a `-U0 --full-index` patch by their pair of blob ids, which spares us git's quoting of paths."""
    edits: dict[tuple[str, str], list[Edit]] = {}
    current: list[Edit] = []
    headers = rb"(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+)|^@@ -(\d{1,12})(?:,(\d{1,12}))? \+(\d{1,12})(?:,(\d{1,12}))? @@"
    for found in re.finditer(headers, patch):
        if found[1]:
            current = edits[found[1].decode(), found[2].decode()] = []
        else:
            current.append(Edit(_line_range(found[3], found[4]), _line_range(found[5], found[6])))
    return edits


def parse_hunk_texts(patch: bytes) -> dict[tuple[str, str], list[HunkText]]:
    """The same hunks as `parse_edits` gives, with their lines."""
    texts: dict[tuple[str, str], list[HunkText]] = {}
    current: list[HunkText] = []
    parts = rb"(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+)|^@@ .*\n((?:-.*\n)*+)(?:\\.*\n)?((?:\+.*\n)*+)"
    for found in re.finditer(parts, patch):
        if found[1]:
            current = texts[found[1].decode(), found[2].decode()] = []
        else:
            current.append(HunkText(found[3][1:].replace(b"\n-", b"\n"), found[4][1:].replace(b"\n+", b"\n")))
    return texts


def _line_range(first: bytes, length: bytes | None) -> LineRange:
    size = 1 if length is None else int(length)
    start = int(first) - 1 if size else int(first)
    return LineRange(start, start + size)
