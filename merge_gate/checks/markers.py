"""Finds the markers that a change brings in."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from merge_gate.adapters.git.output import Change
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.markers import DEFAULT_SIZE, Marker, find_markers
from merge_gate.core.models import Finding
from merge_gate.core.text import valid_unicode
from merge_gate.merging.attributes import read_attribute

_BYTES_AT_ONCE = 32 << 20


def marker_findings(scratch: Scratch, changes: Sequence[Change], rules_from: str) -> list[Finding]:
    """`rules_from` is the commit whose attributes give a file's marker size."""
    return [
        Finding(file_path=valid_unicode(path), line=marker.line, message=f"A conflict marker is left in: {marker.text}")
        for batch in _batches(scratch, changes)
        for path, marker in _new_markers(scratch, batch, rules_from)
    ]


def _batches(scratch: Scratch, changes: Sequence[Change]) -> Iterable[list[Change]]:
    """Every file is read, however large, but never many large ones at once."""
    files = [(change, change.new.sha) for change in changes if change.new and change.new.is_file]
    sizes, total = scratch.sizes(sha for _, sha in files), 0
    batches: dict[int, list[Change]] = {}
    for change, sha in files:
        total += sizes[sha]
        batches.setdefault(total // _BYTES_AT_ONCE, []).append(change)
    return batches.values()


def _new_markers(scratch: Scratch, changes: Sequence[Change], rules_from: str) -> Iterator[tuple[str, Marker]]:
    files = {change.path: change.new.sha for change in changes if change.new and change.new.is_file}
    blobs = scratch.read_blobs(files.values())
    suspects = [path for path, sha in files.items() if any(sign * 3 in blobs[sha] for sign in (b"<", b">", b"|"))]
    stated = read_attribute(scratch, rules_from, suspects, "conflict-marker-size")
    sizes = {path: int(size) for path, size in stated.items() if size.isdecimal() and 0 < int(size) < 1000}
    found = {path: find_markers(blobs[files[path]], sizes.get(path, DEFAULT_SIZE)) for path in suspects}
    marked = [change for change in changes if found.get(change.path)]
    blobs |= scratch.read_blobs(change.old.sha for change in marked if change.old and change.old.is_file)
    pairs = [(blobs.get(change.old.sha, b"") if change.old else b"", blobs[files[change.path]]) for change in marked]
    for change, (old, _), edits in zip(marked, pairs, scratch.line_edits(pairs), strict=True):
        added = {line + 1 for edit in edits for line in range(*edit.new)}
        # A fixture that only moved, or changed its line ends, has no more markers than before.
        before = Counter(marker.text for marker in find_markers(old, sizes.get(change.path, DEFAULT_SIZE)))
        extra = Counter(marker.text for marker in found[change.path]) - before
        yield from ((change.path, each) for each in found[change.path] if each.line in added and each.text in extra)
