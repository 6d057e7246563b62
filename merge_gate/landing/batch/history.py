"""What history says of one base's changes: which have landed, and which build on which."""

from collections.abc import Mapping
from functools import cached_property

from merge_gate.adapters.git.log import read_graph, read_reverts
from merge_gate.conflicts.judge import run_trial
from merge_gate.landing.nothing_new import NothingNew, nothing_new
from merge_gate.landing.planning.survey import Survey, SurveyedChange
from merge_gate.repository.landed import Landed, TriedMerge, earlier_landings, merge_effect
from merge_gate.repository.lineage import common_starts
from merge_gate.repository.trailers import heads_named_by_trailers
from merge_gate.repository.workspace import Workspace


class Histories:
    def __init__(self, workspace: Workspace, survey: Survey, heads: Mapping[str, str]) -> None:
        """`heads` has, by id, every change that has not landed in this run, those that were not surveyed too."""
        self._workspace = workspace
        self._survey = survey
        self._heads = heads
        self._base = survey.base.sha

    def nothing_new(self, change: SurveyedChange) -> NothingNew | None:
        """As `land` would say, which is asked only where the answer is not plain."""
        landed = self._landings.get(change.head)
        if not landed and change.status != "landed":
            return None
        if landed and not (landed.reverted_in or change.target.pull or landed.commit == change.head):
            return NothingNew(landed_in=landed.commit)
        trial, _ = run_trial(self._workspace, change.work, self._survey.base, change.history.ancestors[0])
        return nothing_new(self._workspace, change.target, trial)

    def was_reverted(self, change: SurveyedChange) -> bool:
        landed = self._landings.get(change.head)
        return bool(landed and landed.reverted_in)

    def last_own_commit(self, head: str) -> str:
        """Without the merges on top of it, as after the branch was brought up to date."""
        while head in self._first_parents:
            head = self._first_parents[head]
        return head

    def parents_of(self, change: SurveyedChange) -> list[str]:
        """The ids of the changes that it is stacked on."""
        below = change.history.own_commits - {self.last_own_commit(change.head)}
        return [each for each, head in self._heads.items() if self.last_own_commit(head) in below]

    def squashed_below(self, change: SurveyedChange, landed_in: Mapping[str, str | None]) -> list[str]:
        """Its commits that the base has under other ids, unless it has merged the base since.

        `landed_in` has the heads that this run knows to have landed, with the commit of each where there is one.
        """
        below = change.history.own_commits - {change.head}
        if not below:
            return []
        landings = {**landed_in, **self._named_by_trailers}
        return [head for head in sorted(below & landings.keys()) if not self._holds(change, landings[head])]

    def _holds(self, change: SurveyedChange, commit: str | None) -> bool:
        return bool(commit and self._workspace.scratch.is_ancestor(commit, change.head))

    @cached_property
    def _landings(self) -> dict[str, Landed]:
        scratch = self._workspace.scratch
        changes = self._survey.with_status("landed")
        if read_reverts(scratch, self._stretch):  # work that was squashed and then reverted looks like new work
            changes = self._survey.changes
        base_tree = scratch.tree_of(self._base)
        merges = []
        for change in changes:
            effect = merge_effect(change.merged_tree if change.merges else None, base_tree)
            merges.append(TriedMerge(change.head, change.history.ancestors[0], effect))
        return earlier_landings(scratch, self._base, merges)

    @cached_property
    def _named_by_trailers(self) -> dict[str, str]:
        changes = self._survey.changes
        ancestors = {sha: each.history.ancestors[0] for each in changes for sha in each.history.own_commits}
        heads = {each.head for each in changes}
        below = {sha: ancestor for sha, ancestor in ancestors.items() if sha not in heads}
        return heads_named_by_trailers(self._workspace.scratch, self._base, below)

    @cached_property
    def _stretch(self) -> list[str]:
        """The base's commits since the oldest change began."""
        ancestors = (change.history.ancestors[0] for change in self._survey.changes)
        starts = common_starts(self._workspace.scratch, ancestors)
        return [self._base, *(f"^{sha}" for sha in starts)]

    @cached_property
    def _first_parents(self) -> dict[str, str]:
        merges = read_graph(self._workspace.scratch, [*self._heads.values(), f"^{self._base}"], "--merges")
        return {node.sha: node.parents[0] for node in merges}
