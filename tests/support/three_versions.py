"""Runs the rules on three versions of a file, with git's own hunks."""

import subprocess
import tempfile
from pathlib import Path

from merge_gate.conflicts.hunks import MARKER_SIZE, split_markers
from merge_gate.resolving.rules.driver import RULE_NAMES, ConflictedFile, Settled, settle


def conflicted(path, ancestor, remote, branch, *, union=False):
    """None where git merges them by itself."""
    versions = [each.encode() if isinstance(each, str) else each or b"" for each in (branch, ancestor, remote)]
    with tempfile.TemporaryDirectory() as folder:
        for name, content in zip("bar", versions, strict=True):
            Path(folder, name).write_bytes(content)
        command = ["git", "merge-file", "--stdout", "--diff3", f"--marker-size={MARKER_SIZE}", *"bar"]
        merged = subprocess.run(command, cwd=folder, capture_output=True)
    return ConflictedFile(path, *versions, split_markers(merged.stdout), union) if merged.returncode else None


def outcome(path, ancestor, remote, branch, *, rules=RULE_NAMES, union=False):
    file = conflicted(path, ancestor, remote, branch, union=union)
    assert file, "git merges these by itself"
    return settle(file, rules)


def settled_text(*arguments, **options):
    """None unless the whole file was settled."""
    result = outcome(*arguments, **options)
    return result.content.decode() if isinstance(result, Settled) else None
