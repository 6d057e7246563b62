"""Reads a stretch of history with a fixed number of processes, however many commits and files it has."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from merge_gate.adapters.git.output import Change, parse_raw_log
from merge_gate.adapters.git.process import Finished, terminated
from merge_gate.adapters.git.scratch import FIND_RENAMES, LINE_DIFF, Scratch
from merge_gate.core.reverts import DECLARATION, Reverts
from merge_gate.core.text import valid_unicode

# Git compares every path with every pathspec, so past this many their folders are named instead.
_MOST_PATHSPECS = 200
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
    listed = scratch.git.run(
        *("log", "--topo-order", "-z", "--format=%H%x00%P%x00%ct%x00%an%x00%s%x00%b", *options, "--stdin"),
        stdin=terminated(revisions),
    )
    fields = [valid_unicode(field) for field in listed.fields]
    records = (fields[start : start + 6] for start in range(0, len(fields), 6))
    return {sha: Commit(sha, parents.split(), int(time), *text) for sha, parents, time, *text in records}


class Node(NamedTuple):
    sha: str
    tree: str
    parents: list[str]


def read_graph(scratch: Scratch, revisions: Sequence[str], *options: str) -> list[Node]:
    """Newest first, without the messages."""
    listed = scratch.git.run(
        "rev-list", "--no-commit-header", "--format=%H %T %P", *options, "--stdin", stdin=terminated(revisions)
    )
    return [Node(sha, tree, parents) for sha, tree, *parents in map(str.split, listed.lines)]


def reverts_among(commits: Iterable[Commit]) -> Reverts:
    return Reverts((each.sha, each.body) for each in commits)


def read_reverts(scratch: Scratch, revisions: Sequence[str]) -> Reverts:
    return reverts_among(read_commits(scratch, revisions, f"--grep={DECLARATION}").values())


def read_changes(
    scratch: Scratch, revisions: Sequence[str], paths: Collection[str], *options: str
) -> list[tuple[str, list[Change]]]:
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
    return scratch.git.run(
        *_HUGE_AS_BINARY,
        *("log", "--topo-order", "--diff-merges=separate", "--format=%H", *FIND_RENAMES, *options, "--stdin"),
        stdin=terminated([*revisions, "--", *_pathspecs(paths)]),
    )


def _pathspecs(paths: Collection[str]) -> list[str]:
    names = set(paths)
    while len(names) > _MOST_PATHSPECS:
        names = {name.rpartition("/")[0] for name in names}
    # A line of stdin cannot hold a line break, so such a path is named by its folder.
    names = {re.sub(r"(?s)/?[^/]*[\r\n].*", "", name) for name in names}
    return [] if "" in names else [f":(literal){name}" for name in sorted(names)]
