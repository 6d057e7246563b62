"""Finds the markers that a change brings in."""

from collections import Counter
from collections.abc import Sequence

from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.markers.lines import DEFAULT_SIZE, find_markers, might_have_markers
from merge_gate.model.text import valid_unicode
from merge_gate.model.validation import Finding
from merge_gate.repository.attributes import read_attribute


def marker_findings(scratch: Scratch, changes: Sequence[FileChange], rules_from: str) -> list[Finding]:
    """`rules_from` is the commit whose attributes give a file's marker size."""
    # One file at a time, since every file is read, however large.
    suspects = [change for change in changes if might_have_markers(scratch.read_file(change.new))]
    stated_sizes = read_attribute(scratch, rules_from, [change.path for change in suspects], "conflict-marker-size")
    marked = []
    pairs = []
    for change in suspects:
        size = _marker_size(stated_sizes.get(change.path, ""))
        new_text = scratch.read_file(change.new)
        if markers := find_markers(new_text, size, change.path):
            old_text = scratch.read_file(change.old)
            # A fixture that only moved, or changed its line ends, has no more markers than before.
            extra = Counter(marker.text for marker in markers)
            extra -= Counter(marker.text for marker in find_markers(old_text, size, change.path))
            marked.append((valid_unicode(change.path), [marker for marker in markers if marker.text in extra]))
            pairs.append((old_text, new_text))
    findings = []
    for (path, markers), edits in zip(marked, scratch.line_edits(pairs), strict=True):
        added_lines = {line + 1 for edit in edits for line in range(*edit.new)}
        for line, text in markers:
            if line in added_lines:
                findings.append(Finding(file_path=path, line=line, message=f"A conflict marker is left in: {text}"))
    return findings


def _marker_size(stated: str) -> int:
    if stated.isdecimal() and 0 < int(stated) < 1000:
        return int(stated)
    return DEFAULT_SIZE
