"""Where each of many heads left the base, from one walk of their history."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from merge_gate.adapters.git.log import Commit, read_commits_ignoring_dates, read_graph
from merge_gate.adapters.git.scratch import Scratch


class Lineage(NamedTuple):
    # The commits that the base lacks.
    own: dict[str, Commit]
    # Empty if the histories are unrelated.
    ancestors: list[str]


def lineages(scratch: Scratch, base: str, heads: Collection[str]) -> dict[str, Lineage]:
    commits = read_commits_ignoring_dates(scratch, [*heads, f"^{base}"])
    walks = {head: walk_from(commits, head) for head in heads}
    # A head that merged the base in stands on several of its commits, of which only the newest is an ancestor.
    candidates = {sha for _, boundary in walks.values() if len(boundary) > 1 for sha in boundary}
    order = _AncestorOrder(scratch, candidates)
    found = {}
    for head, (own, boundary) in walks.items():
        ancestors = order.newest(boundary)
        # Of several, git's order says which comes first. With none, git may have stopped at an unreadable commit.
        if len(ancestors) != 1:
            ancestors = scratch.merge_bases(head, base)
        scratch.known["merge bases", frozenset((head, base))] = ancestors
        scratch.known["own commits", head, base] = own
        found[head] = Lineage(own, ancestors)
    return found


def common_starts(scratch: Scratch, ancestors: Iterable[str]) -> list[str]:
    """The newest commits that all of these hold. Nothing older can have landed any of their heads."""
    starts = sorted(set(ancestors))
    return scratch.merge_bases(*starts) if len(starts) > 1 else starts


def walk_from(commits: Mapping[str, Commit], head: str) -> tuple[dict[str, Commit], set[str]]:
    """Those of `commits` that the head holds, and the commits outside them that they stand on."""
    own = {}
    boundary = set()
    stack = [head]
    while stack:
        sha = stack.pop()
        if sha not in commits:
            boundary.add(sha)
        elif sha not in own:
            own[sha] = commits[sha]
            stack += commits[sha].parents
    return own, boundary


def without_updates(own: Mapping[str, Commit], head: str) -> str:
    """The head, without the merges of the base on top of it."""
    while head in own and len(own[head].parents) == 2 and own[head].parents[1] not in own:
        head = own[head].parents[0]
    return head


class _AncestorOrder:
    """Which of some commits are ancestors of which. Each has a bit, so that a set of them is an int."""

    def __init__(self, scratch: Scratch, commits: Collection[str]) -> None:
        self._bits = {sha: 1 << place for place, sha in enumerate(sorted(commits))}
        self._ancestors: dict[str, int] = {}
        if not commits:
            return
        stretch = [*self._bits, *(f"^{sha}" for sha in scratch.merge_bases(*self._bits))]
        for node in read_graph(scratch, stretch, "--topo-order", "--reverse"):
            self._ancestors[node.sha] = 0
            for parent in node.parents:
                self._ancestors[node.sha] |= self._ancestors.get(parent, 0) | self._bits.get(parent, 0)

    def newest(self, commits: Collection[str]) -> list[str]:
        """Those that are no ancestor of another."""
        older = 0
        for sha in commits:
            older |= self._ancestors.get(sha, 0)
        return [sha for sha in commits if not older & self._bits.get(sha, 0)]
