"""Finds the revert that took landed work back: as a whole, commit by commit, or with a merge that held it."""

import heapq
import re
from bisect import bisect_left

from merge_gate.adapters.git.log import read_graph
from merge_gate.adapters.git.reverts import DECLARATION, Reverts
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.repository.landed.stretch import Stretch

# What GitHub's button calls a revert. A squash of one may keep the title, and lose the commit's id.
_TITLE = re.compile(r'Revert "(.+)"(?: \(#\d+\))?')


class Reverted:
    """False where the stretch has no revert."""

    def __init__(self, stretch: Stretch) -> None:
        reverts = Reverts(_messages(stretch))
        self._place = stretch.place
        self._undone: dict[str, str] = {}
        if reverts:
            self._history = _History(stretch.scratch, stretch.base)
            self._undone = _undone_commits(self._history, reverts)

    def __bool__(self) -> bool:
        return bool(self._undone)

    def commit(self, sha: str) -> str | None:
        """The revert that stands against this commit of the base."""
        return self._undone.get(sha)

    def across(self, tip: str) -> set[str]:
        """The commits that are no newer than this tip of the base, and whose revert is."""
        place = self._place
        return {sha for sha, revert in self._undone.items() if place(sha) <= place(tip) < place(revert)}

    def work(self, head: str, merge: str) -> str | None:
        """A revert of any part of the head's work, which that merge brought."""
        if not self:
            return None
        history = self._history
        # After a fast-forward, nothing says where the work began.
        own = [head] if merge == head else history.only_in(head, history.parents[merge][0])
        reverts = (self._undone[sha] for sha in own if sha in self._undone)
        # A revert that the head holds is part of its work.
        return next((revert for revert in reverts if history.only_in(revert, head)), None)


def _messages(stretch: Stretch) -> list[tuple[str, str]]:
    """Each commit's id and message, newest first. A revert that gives only a title gets the id that it lacks."""
    by_title: dict[str, str] = {}
    messages = []
    for sha, commit in reversed(list(stretch.commits.items())):
        body = commit.body
        found = _TITLE.fullmatch(commit.subject)
        if found and found[1] in by_title and DECLARATION not in body:
            body = f"{DECLARATION} {by_title[found[1]]}"
        messages.append((sha, body))
        by_title[commit.subject] = by_title[re.sub(r" \(#\d+\)$", "", commit.subject)] = sha
    return messages[::-1]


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
