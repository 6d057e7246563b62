"""For a file that one side deleted or moved: the one commit that did it, and where its code went."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from merge_gate.adapters.git.log import read_changes, read_commits
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.causes import describe_commits
from merge_gate.conflicts.reporting import over_the_limits
from merge_gate.conflicts.trial import Side, Trial
from merge_gate.model.facts import FileRemoval, RawConflict

_MOST_FILES = 50  # more than a directive explains
_MOST_DESTINATIONS = 2000
# Shorter lines, such as a closing brace, stand in any file.
_TELLING_LINE = 12


def with_removals(
    scratch: Scratch, conflicts: Sequence[RawConflict], trial: Trial, branch: str, base: str
) -> list[RawConflict]:
    """The two tips are given apart, since the trial of a replayed commit has stand-ins for them."""
    old_paths = [conflict.old_path or conflict.path for conflict in conflicts]
    on_branch = _removals(scratch, replace(trial.branch, commit=branch), trial.ancestor, old_paths)
    on_base = _removals(scratch, replace(trial.base, commit=base), trial.ancestor, old_paths)
    return [
        replace(conflict, removed_on_branch=on_branch.get(path), removed_on_base=on_base.get(path))
        for conflict, path in zip(conflicts, old_paths, strict=True)
    ]


def _removals(scratch: Scratch, side: Side, ancestor: str, paths: Sequence[str]) -> dict[str, FileRemoval]:
    deleted = {change.path for change in side.changes if not change.new}
    gone = [path for path in paths if path in deleted or path in side.renamed_to][:_MOST_FILES]
    if not gone:
        return {}
    stretch = [side.commit, f"^{ancestor}"]
    removers: dict[str, str] = {}
    for commit, changes in read_changes(scratch, stretch, gone, "--no-merges", "--no-renames", "--full-history"):
        for change in changes:
            if not change.new:
                removers.setdefault(change.path, commit)
    causes = describe_commits(read_commits(scratch, stretch))
    destinations = _destinations(scratch, side, deleted.intersection(gone))
    return {
        path: FileRemoval(causes[removers[path]], destinations.get(path, ()))
        for path in gone
        if removers.get(path) in causes
    }


def _destinations(scratch: Scratch, side: Side, deleted: Collection[str]) -> dict[str, tuple[str, ...]]:
    """For each deleted file, those that gained a fair part of its lines on the same side, the most first."""
    if not deleted:
        return {}
    written = [change for change in side.changes if change.new][:_MOST_DESTINATIONS]
    changes = {change.path: change for change in [*written, *(side.touched[path] for path in deleted)]}
    versions = {
        path: [entry for entry in (change.old, change.new) if entry and entry.is_file]
        for path, change in changes.items()
    }
    readable = versions.keys() - over_the_limits(scratch, versions)
    blobs = scratch.read_blobs(entry.sha for path in readable for entry in versions[path])

    def lines_of(path: str, *, is_old: bool) -> set[bytes]:
        entry = changes[path].old if is_old else changes[path].new
        stripped = map(bytes.strip, blobs.get(entry.sha, b"").split(b"\n")) if entry else ()
        return {line for line in stripped if len(line) >= _TELLING_LINE}

    lost = {path: lines_of(path, is_old=True) for path in readable.intersection(deleted)}
    found: dict[str, dict[str, int]] = {path: {} for path in lost}
    for other in sorted(readable.difference(deleted)):
        gained = lines_of(other, is_old=False) - lines_of(other, is_old=True)
        for path, lines in lost.items():
            shared = len(lines & gained)
            if shared >= max(2, len(lines) // 10) or (shared and shared == len(lines)):
                found[path][other] = shared
    return {path: tuple(sorted(shares, key=shares.__getitem__, reverse=True)) for path, shares in found.items()}
