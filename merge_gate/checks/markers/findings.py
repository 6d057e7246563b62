"""Finds the markers that a change brings in."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from merge_gate.adapters.git.output import Change
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.markers.lines import DEFAULT_SIZE, Marker, find_markers, might_have_markers
from merge_gate.model.facts import Entry
from merge_gate.model.finding import Finding
from merge_gate.model.text import valid_unicode
from merge_gate.repository.attributes import read_attribute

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
    sizes = scratch.sizes(sha for _, sha in files)
    total = 0
    batches: dict[int, list[Change]] = {}
    for change, sha in files:
        total += sizes[sha]
        batches.setdefault(total // _BYTES_AT_ONCE, []).append(change)
    return batches.values()


def _new_markers(scratch: Scratch, changes: Sequence[Change], rules_from: str) -> Iterator[tuple[str, Marker]]:
    new_texts = _read_files(scratch, {change.path: change.new for change in changes})
    suspects = [path for path, text in new_texts.items() if might_have_markers(text)]
    sizes = _marker_sizes(scratch, suspects, rules_from)
    found = {path: find_markers(new_texts[path], sizes[path], path) for path in suspects}
    marked = [change for change in changes if found.get(change.path)]
    old_texts = _read_files(scratch, {change.path: change.old for change in marked})
    pairs = [(old_texts.get(change.path, b""), new_texts[change.path]) for change in marked]
    for change, (old_text, _), edits in zip(marked, pairs, scratch.line_edits(pairs), strict=True):
        path = change.path
        added_lines = {line + 1 for edit in edits for line in range(*edit.new)}
        # A fixture that only moved, or changed its line ends, has no more markers than before.
        before = Counter(marker.text for marker in find_markers(old_text, sizes[path], path))
        extra = Counter(marker.text for marker in found[path]) - before
        for marker in found[path]:
            if marker.line in added_lines and marker.text in extra:
                yield path, marker


def _read_files(scratch: Scratch, entries: Mapping[str, Entry | None]) -> dict[str, bytes]:
    ids = {path: entry.sha for path, entry in entries.items() if entry and entry.is_file}
    blobs = scratch.read_blobs(ids.values())
    return {path: blobs[sha] for path, sha in ids.items()}


def _marker_sizes(scratch: Scratch, paths: Sequence[str], rules_from: str) -> dict[str, int]:
    sizes = dict.fromkeys(paths, DEFAULT_SIZE)
    for path, stated in read_attribute(scratch, rules_from, paths, "conflict-marker-size").items():
        if stated.isdecimal() and 0 < int(stated) < 1000:
            sizes[path] = int(stated)
    return sizes
