"""The trailer by which a landing names the head that it came from, and when to believe one.

After a resolution, merging the head again no longer gives what landed, so git alone cannot prove a squash. But anyone
can type a trailer. It only says which commit to look at, and that commit must show the work.
"""

import re

from merge_gate.adapters.git.output import TreeMerge
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.model.facts import Stages
from merge_gate.model.line_counts import line_counts, shows_trace
from merge_gate.model.record import read_record

_NAME = "Landed-Head"
_TRAILER = re.compile(rf"(?m)^{_NAME}: ([0-9a-f]{{40,64}})\s*$")
_CONFLICT = re.compile(rb"(?ms)^<{7,} [^\n]*\n(.*?)^>{7,} [^\n]*\n")


def head_trailer(head: str) -> str:
    return f"{_NAME}: {head}"


def named_heads(message: str) -> list[str]:
    return _TRAILER.findall(message)


def brought(scratch: Scratch, head: str, parent: str, commit: str, message: str) -> bool:
    """Whether the commit lacks nothing of the head but its conflicts, and did something about the work.

    It may also lack what its `message` says that an agent moved, rewrote or dropped.
    """
    rewritten = {file.file_path for file in read_record(message) if file.outside_hunks or file.dropped}
    before, after = scratch.merge(parent, head), scratch.merge(commit, head)
    if _would_add_work(scratch, commit, after, rewritten):
        return False
    touched = {change.path for change in scratch.changes(parent, commit)}
    merging = {change.path for change in scratch.changes(parent, before.tree)} - before.unmerged.keys()
    was, now = (_read(scratch, merge.tree, list(before.unmerged)) for merge in (before, after))
    settled = set()
    for path, stages in before.unmerged.items():
        conflicts = _CONFLICT.findall(was[path])
        if path in touched and (not conflicts or conflicts != _CONFLICT.findall(now[path])):
            settled.add(path)
        elif conflicts and path not in rewritten and not _had_it_already(scratch, stages):
            return False
    return bool(settled or (merging | rewritten) & touched)


def _would_add_work(scratch: Scratch, commit: str, merge: TreeMerge, rewritten: set[str]) -> bool:
    if {change.path for change in scratch.changes(commit, merge.tree)} - merge.unmerged.keys() - rewritten:
        return True
    paths = [path for path in merge.unmerged if path not in rewritten]
    merged, landed = _read(scratch, merge.tree, paths), _read(scratch, commit, paths)
    texts = [path for path in paths if _CONFLICT.search(merged[path])]
    return any(line_counts(_CONFLICT.sub(b"", merged[path])).keys() - line_counts(landed[path]) for path in texts)


def _had_it_already(scratch: Scratch, stages: Stages) -> bool:
    """For a conflict that the commit left as the base had it. The base is the first side of these merges."""
    blobs = scratch.read_blobs(entry.sha for entry in stages if entry and entry.is_file)
    ancestor, on_base, on_head = (blobs.get(entry.sha, b"") if entry else b"" for entry in stages)
    return shows_trace(ancestor, on_head, on_base)


def _read(scratch: Scratch, tree: str, paths: list[str]) -> dict[str, bytes]:
    files = scratch.read_optional(f"{tree}:{path}" for path in paths)
    return {path: files.get(f"{tree}:{path}", b"") for path in paths}
