"""Reads a stretch of history with a fixed number of processes, however many commits and files it has.

For `A ^B`, git stops walking B's history once its dates fall behind those of A's commits. Where a clock ran backwards
that is too early, and commits that B has are listed as A's own. It never lists too few.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from merge_gate.adapters.git.output import FileChange, parse_raw_log
from merge_gate.adapters.git.process import Finished, terminated
from merge_gate.adapters.git.reverts import Reverts
from merge_gate.adapters.git.scratch import FIND_RENAMES, LINE_DIFF, Scratch
from merge_gate.model.text import valid_unicode

# Git compares every path with every pathspec, so past this many their folders are named instead.
_MOST_PATHSPECS = 200
_MOST_DOUBTFUL = 100  # git walks once for each, so past this many one walk of all history is cheaper
_HUGE_AS_BINARY = ("-c", "core.bigFileThreshold=16m")  # since a patch is read into memory


class Commit(NamedTuple):
    sha: str
    parents: list[str]
    time: int
    author: str
    subject: str
    body: str


def read_commits(scratch: Scratch, revisions: Sequence[str], *options: str) -> dict[str, Commit]:
    """Children come before their parents."""
    if not options and (line := _known_line(scratch, revisions)):
        return line
    commits = _read_commits(scratch, _without_merge_bases(scratch, revisions), *options)
    if not options and _lists_too_many(scratch, revisions, commits):
        return read_commits_ignoring_dates(scratch, revisions)
    return commits


def read_commits_ignoring_dates(scratch: Scratch, revisions: Sequence[str]) -> dict[str, Commit]:
    """Right whatever the dates are, at the cost of walking all history."""
    # Git walks on for as long as a commit that it must list is waiting, and this one waits until last.
    oldest = scratch.oldest_commit()
    commits = _read_commits(scratch, [*revisions, oldest])
    del commits[oldest]
    return commits


def _read_commits(scratch: Scratch, revisions: Sequence[str], *options: str) -> dict[str, Commit]:
    listed = scratch.ask(
        *("log", "--topo-order", "-z", "--format=%H%x00%P%x00%ct%x00%an%x00%s%x00%b", *options, "--stdin"),
        stdin=terminated(revisions),
    )
    fields = [valid_unicode(field) for field in listed.fields]
    commits = {}
    for start in range(0, len(fields), len(Commit._fields)):
        sha, parents, time, author, subject, body = fields[start : start + len(Commit._fields)]
        seconds = int(time or 0)  # git prints nothing for a date before 1970
        commits[sha] = Commit(sha, parents.split(), seconds, author, subject, body)
    return commits


def _known_merge_bases(scratch: Scratch, revisions: Sequence[str]) -> list[str]:
    """Of a stretch of the form `A ^B`. Git finds merge bases rightly whatever the dates are."""
    match revisions:
        case [tip, excluded] if excluded.startswith("^"):
            return scratch.known_merge_bases(tip, excluded.removeprefix("^"))
    return []


def _without_merge_bases(scratch: Scratch, revisions: Sequence[str]) -> list[str]:
    """The same stretch without B. Git need not walk down from it, and every B with those bases asks one question."""
    merge_bases = _known_merge_bases(scratch, revisions)
    return [revisions[0], *(f"^{sha}" for sha in merge_bases)] if merge_bases else list(revisions)


def _known_line(scratch: Scratch, revisions: Sequence[str]) -> dict[str, Commit]:
    """A head's own commits, if `lineages` has read them and they are one line, which has only one order."""
    match revisions:
        case [head, excluded, *others] if excluded.startswith("^"):
            base = excluded.removeprefix("^")
            own: dict[str, Commit] = scratch.known.get(("own commits", head, base), {})
            merge_bases = scratch.known_merge_bases(head, base)
            parents = [parent for commit in own.values() for parent in commit.parents]
            is_one_line = len(merge_bases) == 1 and parents == [*list(own)[1:], *merge_bases]
            if is_one_line and set(others) <= {f"^{merge_bases[0]}"}:
                return dict(own)
    return {}


def _lists_too_many(scratch: Scratch, revisions: Sequence[str], commits: Mapping[str, Commit]) -> bool:
    """If B has any of the commits, it has one of the lowest. It cannot have a child of a merge base."""
    merge_bases = set(_known_merge_bases(scratch, revisions))
    if not merge_bases:
        return False
    lowest = [commit for commit in commits.values() if commits.keys().isdisjoint(commit.parents)]
    doubtful = {commit.sha for commit in lowest if merge_bases.isdisjoint(commit.parents)}
    if not doubtful:
        return False
    if len(doubtful) > _MOST_DOUBTFUL:
        return True
    independent = scratch.ask("merge-base", "--independent", *merge_bases, *doubtful).lines
    return not doubtful.issubset(independent)


class Node(NamedTuple):
    sha: str
    tree: str
    parents: list[str]


def read_graph(scratch: Scratch, revisions: Sequence[str], *options: str) -> list[Node]:
    """Newest first, without the messages."""
    stdin = terminated(_without_merge_bases(scratch, revisions))
    listed = scratch.ask("rev-list", "--no-commit-header", "--format=%H %T %P", *options, "--stdin", stdin=stdin)
    return [Node(sha, tree, parents) for sha, tree, *parents in map(str.split, listed.lines)]


def reverts_among(commits: Iterable[Commit]) -> Reverts:
    return Reverts((each.sha, each.body) for each in commits)


def read_changes(
    scratch: Scratch, revisions: Sequence[str], paths: Collection[str], *options: str
) -> list[tuple[str, list[FileChange]]]:
    """What each commit did to `paths` and perhaps others, children first. A merge has one entry per parent."""
    return parse_raw_log(_log(scratch, revisions, paths, "--raw", "--no-abbrev", "-z", *options).fields)


def read_patch(scratch: Scratch, revisions: Sequence[str], paths: Collection[str], *options: str) -> bytes:
    """The changed lines of the same commits."""
    return _log(scratch, revisions, paths, *LINE_DIFF, *options).stdout


def read_diffs(scratch: Scratch, pairs: Iterable[tuple[str, str]]) -> bytes:
    """The changed lines from the first commit of each pair to the second."""
    stdin = terminated(f"{new} {old}" for old, new in pairs)
    return scratch.git.run(
        *_HUGE_AS_BINARY, "diff-tree", "--stdin", "-r", *FIND_RENAMES, *LINE_DIFF, stdin=stdin
    ).stdout


def _log(scratch: Scratch, revisions: Sequence[str], paths: Collection[str], *options: str) -> Finished:
    return scratch.ask(
        *_HUGE_AS_BINARY,
        *("log", "--topo-order", "--diff-merges=separate", "--format=%H", *FIND_RENAMES, *options, "--stdin"),
        stdin=terminated([*_without_merge_bases(scratch, revisions), "--", *_pathspecs(paths)]),
    )


def _pathspecs(paths: Collection[str]) -> list[str]:
    names = set(paths)
    while len(names) > _MOST_PATHSPECS:
        names = {name.rpartition("/")[0] for name in names}
    # A line of stdin cannot hold a line break, so such a path is named by its folder.
    names = {re.sub(r"(?s)/?[^/]*[\r\n].*", "", name) for name in names}
    return [] if "" in names else [f":(literal){name}" for name in sorted(names)]
