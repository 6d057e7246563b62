"""Names the commits behind each conflict: the base's, by following its lines back, and any that removed its file."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from typing import NamedTuple

from merge_gate.adapters.git.log import Commit, read_changes, read_commits
from merge_gate.adapters.git.output import Edit, FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.reporting import FILE_LIMIT, fitting, read_within_limits
from merge_gate.conflicts.trial import Side, Trial
from merge_gate.model.conflict import CausingCommit
from merge_gate.model.facts import Entry, FileRemoval, LineRange, RawConflict
from merge_gate.repository.attributes import folders_of

HISTORY_LIMIT = 256 << 20  # bytes of the past versions that lines are followed through
_LONGEST_LINE = 1000  # commits
_MOST_FILES = 50  # more than a directive explains
_MOST_DESTINATIONS = 2000
# Shorter lines, such as a closing brace, stand in any file.
_TELLING_LINE = 12


class _Step(NamedTuple):
    """One commit's changes to one file, one for each parent that it differs from."""

    commit: Commit
    changes: list[FileChange]


class _InParent(NamedTuple):
    """The conflict's lines in a parent's version of the file."""

    blob: str
    lines: set[LineRange]
    were_changed: bool


FileHistory = list[_Step]
EditsByBlobs = Mapping[tuple[str, str], list[Edit]]


def describe_commits(commits: Mapping[str, Commit]) -> dict[str, CausingCommit]:
    """Each commit of a stretch that ends in one tip, with the pull request that it came in by."""
    numbers: dict[str, int | None] = {}
    # Oldest first, so that a commit belongs to the first merge that reached it.
    for commit in reversed(list(commits.values())):
        found = re.search(r"^Merge pull request #(\d+)|\(#(\d+)\)$", commit.subject)
        if not found:
            continue
        number = int(found[1] or found[2])
        numbers[commit.sha] = number
        for sha in _brought_in_by(commit, commits):
            numbers.setdefault(sha, number)
    return {
        sha: CausingCommit(sha=sha, subject=commit.subject, pull_request_number=numbers.get(sha), author=commit.author)
        for sha, commit in commits.items()
    }


def _brought_in_by(merge: Commit, commits: Mapping[str, Commit]) -> Iterable[str]:
    """The merged branch's own line of commits, down to where it left the line that it was merged into."""
    if len(merge.parents) < 2:
        return []
    trunk = set(_first_parents(merge.parents[0], commits))
    return takewhile(lambda sha: sha not in trunk, _first_parents(merge.parents[1], commits))


def _first_parents(sha: str, commits: Mapping[str, Commit]) -> Iterator[str]:
    for _ in range(_LONGEST_LINE):
        if sha not in commits:
            return
        yield sha
        if not commits[sha].parents:
            return
        sha = commits[sha].parents[0]


def with_causes(
    scratch: Scratch, conflicts: Sequence[RawConflict], branch: str, base: str
) -> tuple[list[RawConflict], set[str]]:
    """Also gives the paths whose history was too large to follow. Their causes are all commits to the file."""
    stretch = [base, f"^{branch}"]
    commits = read_commits(scratch, stretch)
    causes = describe_commits(commits)
    histories = _conflict_histories(scratch, stretch, commits, conflicts)
    # Where only one commit changed the file, it is the cause.
    to_follow = [each.path for each in conflicts if each.hunks and len(histories[each.path]) > 1]
    versions = {path: _versions(histories[path]) for path in to_follow}
    followed = _within_limits(scratch, versions)
    pairs = [pair for path in followed for pair in versions[path]]
    edits = {(old.sha, new.sha): found for (old, new), found in zip(pairs, scratch.line_edits(pairs), strict=True)}
    explained = []
    for conflict in conflicts:
        history = histories[conflict.path]
        shas = [step.commit.sha for step in history]
        if conflict.path in followed:
            shas = _commits_to_its_lines(conflict, history, edits) or shas
        explained.append(replace(conflict, causes=tuple(causes[sha] for sha in dict.fromkeys(shas))))
    return explained, versions.keys() - followed


def _conflict_histories(
    scratch: Scratch, stretch: Sequence[str], commits: Mapping[str, Commit], conflicts: Sequence[RawConflict]
) -> dict[str, FileHistory]:
    """Each conflict's history under all of its file's names, newest first."""
    by_name = _histories(scratch, stretch, commits, {path for conflict in conflicts for path in _paths(conflict)})
    order = {sha: position for position, sha in enumerate(commits)}
    histories = {}
    for conflict in conflicts:
        steps = [step for path in _paths(conflict) for step in by_name[path]]
        distinct = {(step.commit.sha, step.changes[0].path): step for step in steps}
        histories[conflict.path] = sorted(distinct.values(), key=lambda step: order[step.commit.sha])
    return histories


def _versions(history: FileHistory) -> list[tuple[Entry, Entry]]:
    """The file before and after each change to its lines."""
    pairs = ((change.old, change.new) for step in history for change in step.changes)
    return [(old, new) for old, new in pairs if old and new and old.is_file and new.is_file]


def _within_limits(scratch: Scratch, versions: Mapping[str, Sequence[tuple[Entry, Entry]]]) -> set[str]:
    """The paths whose versions can be compared within the limits, cheapest first."""
    sizes = scratch.sizes(entry.sha for pairs in versions.values() for pair in pairs for entry in pair)
    costs = {}
    for path, pairs in versions.items():
        step_sizes = [max(sizes[old.sha], sizes[new.sha]) for old, new in pairs]
        if all(size <= FILE_LIMIT for size in step_sizes):
            costs[path] = sum(step_sizes)
    return fitting(sorted(costs, key=costs.__getitem__), costs, HISTORY_LIMIT)


def _paths(conflict: RawConflict) -> list[str]:
    if conflict.kind == "directory-rename" and conflict.branch_path:
        # What the base did was to empty the folder in which the branch put its file.
        return [next(folders_of(conflict.branch_path), conflict.branch_path)]
    return conflict.all_paths


def _histories(
    scratch: Scratch, stretch: Sequence[str], commits: Mapping[str, Commit], paths: set[str]
) -> dict[str, FileHistory]:
    histories: dict[str, FileHistory] = defaultdict(list)
    for sha, sections in groupby(read_changes(scratch, stretch, paths), key=lambda section: section[0]):
        if sha not in commits:  # listed only because a clock ran backwards
            continue
        by_path = defaultdict(list)
        for _, changes in sections:
            for change in changes:
                by_path[change.path].append(change)
        for path, changes in by_path.items():
            # A merge that only took a parent's version did nothing itself.
            if len(changes) >= len(commits[sha].parents):
                names = {path, *folders_of(path), *(change.old_path for change in changes)}
                for name in names & paths:
                    histories[name].append(_Step(commits[sha], changes))
    return histories


def _commits_to_its_lines(conflict: RawConflict, history: FileHistory, edits: EditsByBlobs) -> list[str]:
    if not conflict.stages.remote:
        return []
    lines_by_blob = {conflict.stages.remote.sha: {hunk.in_remote for hunk in conflict.hunks}}
    found = []
    for commit, changes in history:
        new = changes[0].new
        if not new or new.sha not in lines_by_blob:
            continue
        lines = lines_by_blob[new.sha]
        parents = [_in_parent(change.old.sha, new.sha, lines, edits) for change in changes if change.old]
        unchanged = [parent for parent in parents if not parent.were_changed]
        if unchanged:  # a parent already had these lines, so they came from there
            parents = unchanged[:1]
        else:
            found.append(commit.sha)
        for parent in parents:
            lines_by_blob[parent.blob] = lines_by_blob.get(parent.blob, set()) | parent.lines
    return found


def _in_parent(old: str, new: str, lines: set[LineRange], edits: EditsByBlobs) -> _InParent:
    steps = [_step_back(each, edits.get((old, new), [])) for each in lines]
    return _InParent(old, {before for _, before in steps}, any(was_changed for was_changed, _ in steps))


def _step_back(lines: LineRange, edits: Sequence[Edit]) -> tuple[bool, LineRange]:
    """Whether these edits touched the lines, and where the lines were before."""
    first = bisect_left(edits, lines.start, key=lambda edit: edit.new.stop)
    last = bisect_right(edits, lines.stop, key=lambda edit: edit.new.start)
    # A deletion has no lines of its own, so it counts at either edge too.
    hits = [
        edit
        for edit in edits[first:last]
        if edit.new.start == edit.new.stop or (edit.new.start < lines.stop and lines.start < edit.new.stop)
    ]
    if not hits:
        before = bisect_right(edits, lines.start, key=lambda edit: edit.new.stop)
        shift = edits[before - 1].old.stop - edits[before - 1].new.stop if before else 0
        return False, LineRange(lines.start + shift, lines.stop + shift)
    start = hits[0].old.start - max(0, hits[0].new.start - lines.start)
    return True, LineRange(start, hits[-1].old.stop + max(0, lines.stop - hits[-1].new.stop))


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
    changes = [*written, *(side.touched[path] for path in deleted)]
    contents = read_within_limits(scratch, {change.path: (change.old, change.new) for change in changes})
    lost = {path: _telling_lines(old) for path, (old, _) in contents.items() if path in deleted}
    found: dict[str, dict[str, int]] = {path: {} for path in lost}
    for other in sorted(contents.keys() - deleted):
        old, new = contents[other]
        gained = _telling_lines(new) - _telling_lines(old)
        for path, lines in lost.items():
            shared = len(lines & gained)
            if shared >= max(2, len(lines) // 10) or (shared and shared == len(lines)):
                found[path][other] = shared
    return {path: tuple(sorted(shares, key=shares.__getitem__, reverse=True)) for path, shares in found.items()}


def _telling_lines(content: bytes) -> set[bytes]:
    return {line for line in map(bytes.strip, content.split(b"\n")) if len(line) >= _TELLING_LINE}
