"""Finds the revert that took landed work back: as a whole, commit by commit, or with a merge that held it."""

import heapq
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.authoring import Authored, read_authored
from merge_gate.adapters.git.log import read_graph
from merge_gate.adapters.git.reverts import Reverts
from merge_gate.adapters.git.scratch import Scratch


def reverted_work(scratch: Scratch, base: str, landed_in: Mapping[str, str], reverts: Reverts) -> dict[str, str]:
    """For each head of which any part stands reverted, a revert. `landed_in` gives the commit that brought each."""
    if not reverts:
        return {}
    history = _History(scratch, base)
    undone = _undone_commits(history, reverts)
    copied = [head for head in landed_in if head not in history.parents]
    found = _reverted_copies(scratch, base, copied, undone)
    for head, commit in landed_in.items():
        if head in copied:
            if commit in undone:
                found[head] = undone[commit]
            continue
        # After a fast-forward, nothing says where the work began.
        own = [head] if commit == head else history.only_in(head, history.parents[commit][0])
        # A revert that the head holds is part of its work.
        later = (undone[sha] for sha in own if sha in undone and history.only_in(undone[sha], head))
        if revert := next(later, None):
            found[head] = revert
    return found


class _History:
    """The base's graph, read once, since a cleanup asks about hundreds of heads."""

    def __init__(self, scratch: Scratch, base: str) -> None:
        self.parents = {node.sha: node.parents for node in read_graph(scratch, [base], "--topo-order")}
        self._places = {sha: place for place, sha in enumerate(self.parents)}
        self._sorted = sorted(self.parents)

    def full_id(self, start: str) -> str | None:
        place = bisect_left(self._sorted, start)
        return next((sha for sha in self._sorted[place : place + 1] if sha.startswith(start)), None)

    def only_in(self, tip: str, other: str) -> list[str]:
        """The commits that `tip` has and `other` lacks, newest first."""
        is_shared = {tip: False} | {other: True}
        waiting = sorted((self._places[sha], sha) for sha in is_shared)
        commits = []
        while not all(is_shared[sha] for _, sha in waiting):
            _, sha = heapq.heappop(waiting)
            if not is_shared[sha]:
                commits.append(sha)
            for parent in self.parents[sha]:
                if parent not in is_shared:
                    heapq.heappush(waiting, (self._places[parent], parent))
                is_shared[parent] = is_shared.get(parent, False) or is_shared[sha]
        return commits


def _undone_commits(history: _History, reverts: Reverts) -> dict[str, str]:
    """Each commit whose change no longer stands, with its revert. A merge's revert undoes all that it brought."""
    undone: dict[str, str] = {}
    for revert in reverts.standing():
        if not (commit := history.full_id(revert.reverted)):
            continue
        parents = history.parents[commit]
        brought = [commit]
        if len(parents) > 1:
            kept = next((parent for parent in parents if parent.startswith(revert.kept_parent)), parents[0])
            brought = history.only_in(commit, kept)
        for sha in brought:
            undone.setdefault(sha, revert.sha)
    return undone


def _reverted_copies(scratch: Scratch, base: str, heads: Sequence[str], undone: Mapping[str, str]) -> dict[str, str]:
    """A rebase lands copies, which keep the author, the date and the subject of the head's own commits."""
    if not (heads and undone):
        return {}
    reverts = {_identity(copy): undone[copy.sha] for copy in read_authored(scratch, list(undone), "--no-walk")}
    found: dict[str, str] = {}
    for commit in read_authored(scratch, [*heads, f"^{base}"]):
        if revert := reverts.get(_identity(commit)):
            holders = [head for head in heads if scratch.is_ancestor(commit.sha, head)]
            found |= {head: revert for head in holders if not scratch.is_ancestor(revert, head)}
    return found


def _identity(commit: Authored) -> tuple[str, str, str]:
    return commit.author.key, commit.date, commit.message.partition("\n")[0]
