"""Gives clashes their public form, within the limits on size."""

from codecs import getincrementaldecoder
from collections.abc import Collection, Sequence

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.advice import advise
from merge_gate.core.directive import markers
from merge_gate.core.facts import Base, Clash, Entry
from merge_gate.core.markers import is_binary
from merge_gate.core.models import Conflict, Hunk
from merge_gate.core.text import valid_unicode
from merge_gate.merging.hunks import has_lines

TEXT_LIMIT = 1 << 20  # bytes of a shadow file, and of one file's hunks
REPORT_TEXT_LIMIT = 64 << 20  # bytes of both, over all files
FILE_LIMIT = 16 << 20  # bytes of a version that is read at all
READ_LIMIT = 128 << 20  # bytes of all versions that are read
MOST_FILES = 10_000  # that are read


class _Decoder:
    """Decodes the texts of one conflict, and remembers what was lost."""

    def __init__(self) -> None:
        self.truncated = self.lossy = False
        self.used = 0

    def decode(self, content: bytes, limit: int) -> str:
        kept, decoder = content[: max(limit, 0)], getincrementaldecoder("utf-8")("replace")
        self.truncated |= len(kept) < len(content)
        self.used += len(kept)
        # Unless it is final, a character that was cut in two is held back.
        text = decoder.decode(kept, final=len(kept) == len(content))
        self.lossy |= text.encode() + decoder.getstate()[0] != kept
        return text


def too_large(scratch: Scratch, clashes: Sequence[Clash]) -> set[str]:
    """The paths whose content is not to be read. The smallest files get the room first."""
    versions = {clash.path: ids for clash in clashes if (ids := {entry.sha for entry in _to_read(clash)})}
    sizes = scratch.sizes(sha for ids in versions.values() for sha in ids)
    costs = {
        path: sum(sizes[sha] for sha in ids)
        for path, ids in versions.items()
        if all(sizes[sha] <= FILE_LIMIT for sha in ids)
    }
    unread, room = set(versions), READ_LIMIT
    for path in sorted(costs, key=costs.__getitem__)[:MOST_FILES]:
        if (room := room - costs[path]) >= 0:
            unread.remove(path)
    return unread


def _to_read(clash: Clash) -> list[Entry]:
    entries = (clash.shadow, *(clash.stages if has_lines(clash) else ()))
    return [entry for entry in entries if entry and entry.type_name != "submodule"]


def to_conflicts(
    scratch: Scratch, clashes: Sequence[Clash], base: Base, ancestor: str, unread: Collection[str], cut: Collection[str]
) -> list[Conflict]:
    """The paths in `unread` get no shadow, and those in `cut` have lost detail already."""
    shadows = {
        clash.path: shadow.sha
        for clash in clashes
        if (shadow := clash.shadow) and shadow.type_name != "submodule" and clash.path not in unread
    }
    blobs = scratch.read_blobs(shadows.values())
    conflicts, room = [], REPORT_TEXT_LIMIT
    for clash in clashes:
        decoder, limit = _Decoder(), min(TEXT_LIMIT, room)
        hunks, marked = [], []
        for hunk in clash.hunks:
            if (left := limit - decoder.used) <= 0:
                decoder.truncated = True
                break
            branch, older, remote = (decoder.decode(text, left) for text in hunk[:3])
            lines = hunk.in_branch
            hunks.append(
                Hunk(start_line=lines.start + 1, end_line=lines.stop, branch=branch, ancestor=older, remote=remote)
            )
            marked.append(markers(hunk, base))
        content = blobs[shadows[clash.path]] if clash.path in shadows else b""
        advice = advise(clash, base)
        conflicts.append(
            Conflict(
                file_path=valid_unicode(clash.path),
                kind=clash.kind,
                conflict_reason=valid_unicode(advice.reason),
                instruction=valid_unicode(advice.instruction),
                base_commit_sha=ancestor,
                git_conflict_markers=decoder.decode(b"".join(marked), limit),
                remote_shadow_content="" if is_binary(content) else decoder.decode(content, limit),
                remote_blob_sha=clash.shadow.sha if clash.shadow else None,
                hunks=hunks,
                caused_by=list(clash.causes),
                related_paths=[valid_unicode(path) for path in clash.related_paths],
                regenerate_command=clash.regenerate,
                truncated=decoder.truncated or clash.path in cut,
                lossy=decoder.lossy or valid_unicode(clash.path) != clash.path,
            )
        )
        room -= decoder.used
    return conflicts
