"""Gives conflicts their public form, within the limits on size."""

from codecs import getincrementaldecoder
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.hunks import has_lines
from merge_gate.directives.advice import advise
from merge_gate.directives.sections import markers
from merge_gate.model.conflict import Conflict, Hunk
from merge_gate.model.facts import Base, Entry, RawConflict
from merge_gate.model.text import is_binary, valid_unicode

Key = TypeVar("Key")

TEXT_LIMIT = 1 << 20  # bytes of a shadow file, and of one file's hunks
REPORT_TEXT_LIMIT = 64 << 20  # bytes of both, over all files
FILE_LIMIT = 16 << 20  # bytes of a version that is read at all
READ_LIMIT = 128 << 20  # bytes of all versions that are read
MOST_FILES = 10_000  # that are read


class _Decoder:
    """Decodes the texts of one conflict, and remembers what was lost."""

    def __init__(self) -> None:
        self.truncated = False
        self.lossy = False
        self.used = 0

    def decode(self, content: bytes, limit: int) -> str:
        kept = content[: max(limit, 0)]
        decoder = getincrementaldecoder("utf-8")("replace")
        self.truncated |= len(kept) < len(content)
        self.used += len(kept)
        # Unless it is final, a character that was cut in two is held back.
        text = decoder.decode(kept, final=len(kept) == len(content))
        held_back, _ = decoder.getstate()
        self.lossy |= text.encode() + held_back != kept
        return text


def too_large(scratch: Scratch, conflicts: Sequence[RawConflict]) -> set[str]:
    """The paths whose content is not to be read."""
    return _over_the_limits(scratch, {conflict.path: _to_read(conflict) for conflict in conflicts})


def read_within_limits(scratch: Scratch, versions: Mapping[Key, Sequence[Entry | None]]) -> dict[Key, list[bytes]]:
    """Each file's versions, empty where one is absent or no plain file. A file that is past the limits is left out."""
    files = {key: [entry for entry in entries if entry and entry.is_file] for key, entries in versions.items()}
    readable = files.keys() - _over_the_limits(scratch, files)
    blobs = scratch.read_blobs(entry.sha for key in readable for entry in files[key])
    return {key: [blobs[each.sha] if each and each.is_file else b"" for each in versions[key]] for key in readable}


def _over_the_limits(scratch: Scratch, versions: Mapping[Key, Collection[Entry]]) -> set[Key]:
    """The paths whose versions cannot all be read within the limits. The smallest files get the room first."""
    blobs = {path: {entry.sha for entry in entries} for path, entries in versions.items() if entries}
    sizes = scratch.sizes(sha for ids in blobs.values() for sha in ids)
    costs = {
        path: sum(sizes[sha] for sha in ids)
        for path, ids in blobs.items()
        if all(sizes[sha] <= FILE_LIMIT for sha in ids)
    }
    cheapest = sorted(costs, key=costs.__getitem__)[:MOST_FILES]
    return blobs.keys() - fitting(cheapest, costs, READ_LIMIT)


def fitting(paths: Sequence[Key], costs: Mapping[Key, int], room: int) -> set[Key]:
    """As many of the first paths as fit in the room together."""
    totals = accumulate(costs[path] for path in paths)
    return {path for path, total in zip(paths, totals, strict=True) if total <= room}


def _to_read(conflict: RawConflict) -> list[Entry]:
    entries = [conflict.shadow]
    if has_lines(conflict):
        entries += conflict.stages
    return [entry for entry in entries if entry and entry.type_name != "submodule"]


def report_conflicts(
    scratch: Scratch,
    conflicts: Sequence[RawConflict],
    base: Base,
    ancestor: str,
    unread: Collection[str],
    cut: Collection[str],
) -> list[Conflict]:
    """The paths in `unread` get no shadow, and those in `cut` have lost detail already."""
    shadows = {
        each.path: each.shadow.sha
        for each in conflicts
        if each.shadow and each.shadow.type_name != "submodule" and each.path not in unread
    }
    blobs = scratch.read_blobs(shadows.values())
    texts = {path: blobs[sha] for path, sha in shadows.items() if not is_binary(blobs[sha])}
    reported = []
    room = REPORT_TEXT_LIMIT
    for conflict in conflicts:
        decoder = _Decoder()
        limit = min(TEXT_LIMIT, room)
        hunks = _report_hunks(conflict, decoder, limit)
        marked = [markers(hunk, base) for hunk in conflict.hunks[: len(hunks)]]
        advice = advise(conflict, base)
        reported.append(
            Conflict(
                file_path=valid_unicode(conflict.path),
                kind=conflict.kind,
                conflict_reason=valid_unicode(advice.reason),
                instruction=valid_unicode(advice.instruction),
                base_commit_sha=ancestor,
                git_conflict_markers=decoder.decode(b"".join(marked), limit),
                remote_shadow_content=decoder.decode(texts.get(conflict.path, b""), limit),
                remote_blob_sha=conflict.shadow.sha if conflict.shadow else None,
                hunks=hunks,
                caused_by=list(conflict.causes),
                related_paths=[valid_unicode(path) for path in conflict.related_paths],
                regenerate_command=conflict.regenerate,
                truncated=decoder.truncated or conflict.path in cut,
                lossy=decoder.lossy or valid_unicode(conflict.path) != conflict.path,
            )
        )
        room -= decoder.used
    return reported


def _report_hunks(conflict: RawConflict, decoder: _Decoder, limit: int) -> list[Hunk]:
    """As many as begin within the limit."""
    hunks = []
    for hunk in conflict.hunks:
        left = limit - decoder.used
        if left <= 0:
            decoder.truncated = True
            break
        hunks.append(
            Hunk(
                start_line=hunk.in_branch.start + 1,
                end_line=hunk.in_branch.stop,
                branch=decoder.decode(hunk.branch, left),
                ancestor=decoder.decode(hunk.ancestor, left),
                remote=decoder.decode(hunk.remote, left),
            )
        )
    return hunks
