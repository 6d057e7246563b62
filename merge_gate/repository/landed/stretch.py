"""The base's commits since some work began, which are all that can have landed it or reverted it."""

from collections.abc import Mapping
from functools import cached_property

from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.repository.lineage import Lineage, common_starts, walk_from


class Stretch:
    def __init__(self, scratch: Scratch, base: str, lines: Mapping[str, Lineage]) -> None:
        self.scratch = scratch
        self.base = base
        # The commits of all the heads that the base lacks.
        self.own = {sha: commit for line in lines.values() for sha, commit in line.own.items()}
        starts = {parent for commit in self.own.values() for parent in commit.parents} | lines.keys()
        starts -= self.own.keys()
        self.revisions = [base, *(f"^{sha}" for sha in common_starts(scratch, starts))]
        # Newest first.
        self.commits: Mapping[str, Commit] = {}
        if starts != {base}:
            self.commits = read_commits(scratch, self.revisions)
        self._places = {sha: place for place, sha in enumerate(reversed(list(self.commits)))}
        self._held: dict[str, frozenset[str]] = {}

    def place(self, commit: str) -> int:
        """A commit's is greater than its parents'. It is -1 for one that is older than the stretch."""
        return self._places.get(commit, -1)

    @cached_property
    def trunk(self) -> set[str]:
        """The tips that the base has had: its first-parent line."""
        sha = self.base
        trunk = {sha}
        while sha in self.commits and self.commits[sha].parents:
            sha = self.commits[sha].parents[0]
            trunk.add(sha)
        return trunk

    @cached_property
    def first_merges(self) -> dict[str, str]:
        """For each commit that was merged into another, the oldest such merge."""
        return {parent: sha for sha, commit in self.commits.items() for parent in commit.parents[1:]}

    def work_of(self, commit: str) -> frozenset[str]:
        """The commit, and all below it that the base lacks."""
        if commit not in self._held:
            self._held[commit] = frozenset(walk_from(self.own, commit)[0])
        return self._held[commit]

    def ancestor_of(self, commit: str) -> str:
        """The newest commit of the base that it stands on."""
        _, stands_on = walk_from(self.own, commit)
        return max(sorted(stands_on), key=self.place) if stands_on else self.scratch.oldest_commit()

    def is_in(self, commit_of_base: str, work: str) -> bool:
        """Whether the work has merged the base since that commit."""
        may_be = self.place(commit_of_base) <= self.place(self.ancestor_of(work))
        return may_be and self.scratch.is_ancestor(commit_of_base, work)
