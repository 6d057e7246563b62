"""Names the base's commits behind each clash, by following its lines back through the base's history."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from merge_gate.adapters.git.log import Commit, read_changes, read_commits
from merge_gate.adapters.git.output import Change, Edit
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.facts import Clash, Entry, LineRange
from merge_gate.core.models import Cause
from merge_gate.merging.attributes import folders_of
from merge_gate.merging.conflicts import FILE_LIMIT

HISTORY_LIMIT = 256 << 20  # bytes of the past versions that lines are followed through
_LONGEST_LINE = 1000  # commits

# One commit's changes to one file, one for each parent that it differs from.
FileHistory = list[tuple[Commit, list[Change]]]


def describe_commits(commits: Mapping[str, Commit]) -> dict[str, Cause]:
    """Each commit of a stretch that ends in one tip, with the pull request that it came in by."""
    numbers: dict[str, int | None] = {}
    # Oldest first, so that a commit belongs to the first merge that reached it.
    for commit in reversed(list(commits.values())):
        found = re.search(r"^Merge pull request #(\d+)|\(#(\d+)\)$", commit.subject)
        if not found:
            continue
        number = numbers[commit.sha] = int(found[1] or found[2])
        for sha in _brought_in_by(commit, commits):
            numbers.setdefault(sha, number)
    return {
        sha: Cause(sha=sha, subject=commit.subject, pull_request_number=numbers.get(sha), author=commit.author)
        for sha, commit in commits.items()
    }


def _brought_in_by(merge: Commit, commits: Mapping[str, Commit]) -> Iterator[str]:
    """The merged branch's own line of commits, down to where it left the line that it was merged into."""

    def line_from(sha: str | None) -> Iterator[str]:
        for _ in range(_LONGEST_LINE):
            if sha is None or sha not in commits:
                return
            yield sha
            sha = next(iter(commits[sha].parents), None)

    if len(merge.parents) > 1:
        trunk = set(line_from(merge.parents[0]))
        for sha in line_from(merge.parents[1]):
            if sha in trunk:
                return
            yield sha


def with_causes(scratch: Scratch, clashes: Sequence[Clash], branch: str, base: str) -> tuple[list[Clash], set[str]]:
    """Also gives the paths whose history was too large to follow. Their causes are all commits to the file."""
    stretch = [base, f"^{branch}"]
    commits = read_commits(scratch, stretch)
    causes = describe_commits(commits)
    by_name = _histories(scratch, stretch, commits, {path for clash in clashes for path in _paths(clash)})
    order = {sha: position for position, sha in enumerate(commits)}
    histories = {}
    for clash in clashes:
        steps = {
            (commit.sha, changes[0].path): (commit, changes)
            for path in _paths(clash)
            for commit, changes in by_name[path]
        }
        histories[clash.path] = sorted(steps.values(), key=lambda step: order[step[0].sha])
    # Where only one commit changed the file, it is the cause.
    wanted = {each.path: _versions(histories[each.path]) for each in clashes if each.hunks and histories[each.path][1:]}
    followed = _affordable(scratch, wanted)
    pairs = [pair for path in followed for pair in wanted[path]]
    edits = {(old.sha, new.sha): found for (old, new), found in zip(pairs, scratch.line_edits(pairs), strict=True)}
    explained = []
    for clash in clashes:
        history = histories[clash.path]
        touching = _touched_lines(clash, history, edits) if clash.path in followed else []
        shas = touching or [commit.sha for commit, _ in history]
        explained.append(replace(clash, causes=tuple(causes[sha] for sha in dict.fromkeys(shas))))
    return explained, wanted.keys() - followed


def _versions(history: FileHistory) -> list[tuple[Entry, Entry]]:
    """The file before and after each change to its lines."""
    pairs = ((change.old, change.new) for _, changes in history for change in changes)
    return [(old, new) for old, new in pairs if old and new and old.is_file and new.is_file]


def _affordable(scratch: Scratch, wanted: Mapping[str, Sequence[tuple[Entry, Entry]]]) -> set[str]:
    """The paths whose versions can be compared within the limits, cheapest first."""
    sizes = scratch.sizes(entry.sha for pairs in wanted.values() for pair in pairs for entry in pair)
    steps = {path: [max(sizes[old.sha], sizes[new.sha]) for old, new in pairs] for path, pairs in wanted.items()}
    costs = {path: sum(each) for path, each in steps.items() if max(each, default=0) <= FILE_LIMIT}
    paths = sorted(costs, key=costs.__getitem__)
    return set(paths[: bisect_right(list(accumulate(costs[path] for path in paths)), HISTORY_LIMIT)])


def _paths(clash: Clash) -> list[str]:
    if clash.kind == "directory-rename" and clash.branch_path:
        # What the base did was to empty the folder in which the branch put its file.
        return [next(folders_of(clash.branch_path), clash.branch_path)]
    return clash.all_paths


def _histories(
    scratch: Scratch, stretch: Sequence[str], commits: Mapping[str, Commit], paths: set[str]
) -> dict[str, FileHistory]:
    histories: dict[str, FileHistory] = defaultdict(list)
    for sha, sections in groupby(read_changes(scratch, stretch, paths), key=lambda section: section[0]):
        by_path = defaultdict(list)
        for _, changes in sections:
            for change in changes:
                by_path[change.path].append(change)
        for path, changes in by_path.items():
            # A merge that only took a parent's version did nothing itself.
            if len(changes) >= len(commits[sha].parents):
                names = {path, *folders_of(path), *(change.old_path for change in changes)}
                for name in names & paths:
                    histories[name].append((commits[sha], changes))
    return histories


def _touched_lines(clash: Clash, history: FileHistory, edits: Mapping[tuple[str, str], list[Edit]]) -> list[str]:
    if not (clash.stages.remote and clash.hunks):
        return []
    watched = {clash.stages.remote.sha: {hunk.in_remote for hunk in clash.hunks}}
    touching = []
    for commit, changes in history:
        if not (new := changes[0].new) or not (ranges := watched.get(new.sha)):
            continue
        parents: list[tuple[bool, str, set[LineRange]]] = []
        for change in changes:
            if not change.old:
                parents.append((True, "", set()))
                continue
            steps = [_step_back(lines, edits.get((change.old.sha, new.sha), [])) for lines in ranges]
            parents.append((any(touched for touched, _ in steps), change.old.sha, {lines for _, lines in steps}))
        # Where a parent already had these lines, they came from there.
        untouched = [parent for parent in parents if not parent[0]][:1]
        if not untouched:
            touching.append(commit.sha)
        for _, blob, older in untouched or parents:
            watched[blob] = watched.get(blob, set()) | older
    return touching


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
