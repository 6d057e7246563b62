"""Finds an order in which the most changes land, and proves it by merging it."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from merge_gate.adapters.git.batches import merge_batch
from merge_gate.adapters.git.output import TreeMerge
from merge_gate.landing.planning.independent_set import largest_compatible_set, members
from merge_gate.landing.planning.pairs import CleanChanges, Pairs

# Up to this many changes, pairs that merge but triples that do not are worth a search by real merges.
_FEW_CHANGES = 12


@dataclass
class Plan:
    base_sha: str
    land: list[int] = field(default_factory=list)
    # The base after each landing.
    tips: list[str] = field(default_factory=list)
    # Each change that was refused at least once, with the landed ones that block it.
    wait: dict[int, list[int]] = field(default_factory=dict)

    @property
    def tip(self) -> str:
        return self.tips[-1] if self.tips else self.base_sha


class _Attempt(NamedTuple):
    onto: str
    merged: TreeMerge


class Planner:
    def __init__(self, clean: CleanChanges, pairs: Pairs) -> None:
        self._clean = clean
        self._pairs = pairs
        self._merges: dict[tuple[str, int], _Attempt] = {}
        self._trees: dict[str, str] = {}
        self._blockers: dict[int, set[int]] = defaultdict(set)
        for first, second in pairs.conflicts:
            self._blockers[second].add(first)
        # Git merges these, so the proof has to be told.
        self._clashing: dict[int, set[int]] = defaultdict(set)
        for first, second in pairs.clashes:
            self._clashing[second].add(first)
        # Only a release clashes in one order alone. It goes first, so as not to take in entries that it lacks.
        self._releases = sorted({first for first, second in pairs.clashes if (second, first) not in pairs.conflicts})
        positions = {change.id: position for position, change in enumerate(clean.changes)}
        # For each change, those that it is stacked on.
        self._parents = [{positions[each] for each in change.parents if each in positions} for change in clean.changes]

    def plan(self, excluded: Collection[int] = (), first: Sequence[int] = ()) -> Plan:
        """Those in `first` lead, whatever that costs the others."""
        allowed = [position for position in range(len(self._clean.changes)) if position not in excluded]
        best, is_as_predicted = self._by_pairs(allowed)
        candidates = [best]
        if best.wait:  # pairs do not show everything, so the plain order gets its chance too
            candidates.append(self._prove(self._in_order(allowed, {}), allowed))
        if not is_as_predicted and len(allowed) <= _FEW_CHANGES:
            candidates += [self._by_pairs(allowed, without=left_out)[0] for left_out in best.land]
        best = min(candidates, key=self._rank)
        if first := [position for position in (*first, *self._releases) if position in allowed]:
            return self._prove(list(dict.fromkeys([*first, *best.land])), allowed)
        if overtaken := self._overtaken(best):
            stacks = [each for each in allowed if each in overtaken or self._parents[each] & overtaken]
            rest = [each for each in best.land if each not in stacks]
            best = min(best, self._prove(self._in_order(stacks, {}) + rest, allowed), key=self._rank)
        return best

    def waiting_for(self, held: Collection[int]) -> dict[int, list[int]]:
        """The held changes, and those that would bring one's commits with them. Each with its held parents."""
        return {
            position: sorted(parents.intersection(held))
            for position, parents in enumerate(self._parents)
            if position in held or not parents.isdisjoint(held)
        }

    def with_one_more(self, plan: Plan, position: int) -> Plan:
        """The same plan, with this change landing last or waiting."""
        longer = Plan(plan.base_sha, [*plan.land], [*plan.tips], {**plan.wait})
        self._append(longer, [position])
        if position not in longer.land:
            longer.wait[position] = self._blocked_by(longer, position)
        return longer

    def _rank(self, plan: Plan) -> tuple[int, int, list[int]]:
        return -len(plan.land), len(self._overtaken(plan)), sorted(plan.land)

    def _overtaken(self, plan: Plan) -> set[int]:
        """The changes that have not landed by the time that one stacked on them does."""
        steps = {position: step for step, position in enumerate(plan.land)}
        return {parent for each in plan.land for parent in self._parents[each] if steps.get(parent, inf) > steps[each]}

    def _by_pairs(self, allowed: Sequence[int], without: int | None = None) -> tuple[Plan, bool]:
        """Changes that collide in both orders exclude each other. Colliding in one order only dictates the other."""
        usable = set(allowed) - {without}
        rivals = [0] * len(self._clean.changes)
        after: dict[int, set[int]] = defaultdict(set)
        for first, second in self._pairs.conflicts:
            if first not in usable or second not in usable:
                continue
            if (second, first) in self._pairs.conflicts or first in self._parents[second]:
                rivals[first] |= 1 << second
                rivals[second] |= 1 << first
            else:
                after[first].add(second)
        chosen = [position for position in members(largest_compatible_set(rivals)) if position in usable]
        plan = self._prove(self._in_order(chosen, after), allowed)
        return plan, set(chosen) <= set(plan.land)

    def _in_order(self, positions: Sequence[int], after: dict[int, set[int]]) -> list[int]:
        """Oldest first, but each change after its parent and after those that it would otherwise block."""
        included = set(positions)
        awaited = {each: (self._parents[each] | after.get(each, set())) & included for each in positions}
        followers = defaultdict(list)
        for each, earlier in awaited.items():
            for other in earlier:
                followers[other].append(each)
        ready = [each for each in positions if not awaited[each]]
        order = []
        while ready:
            order.append(heapq.heappop(ready))
            for follower in followers[order[-1]]:
                awaited[follower].remove(order[-1])
                if not awaited[follower]:
                    heapq.heappush(ready, follower)
        return order + [each for each in positions if awaited[each]]  # a circle; the merges decide which of it lands

    def _prove(self, order: Sequence[int], allowed: Sequence[int]) -> Plan:
        plan = Plan(self._clean.survey.base.sha)
        self._append(plan, order)
        while True:
            landed = set(plan.land)
            waiting = self._in_order([position for position in allowed if position not in landed], {})
            self._append(plan, waiting)
            if len(plan.land) == len(landed):
                plan.wait = {position: self._blocked_by(plan, position) for position in sorted(waiting)}
                return plan

    def _append(self, plan: Plan, order: Sequence[int]) -> None:
        landed = set(plan.land)
        for index, position in enumerate(order):
            if (plan.tip, position) not in self._merges:
                self._merge(plan, self._up_to_a_likely_success(order[index:], landed))
            merged = self._merges[plan.tip, position].merged
            if merged.is_clean and self._clashing[position].isdisjoint(landed):
                plan.tips.append(self._clean.land(plan.tip, position, merged.tree))
                plan.land.append(position)
                self._trees[plan.tip] = merged.tree
                landed.add(position)

    def _up_to_a_likely_success(self, order: Iterable[int], landed: set[int]) -> list[int]:
        """A refused change leaves the tip as it is, so the next can be tried by the same process."""
        batch = []
        for position in order:
            batch.append(position)
            if self._blockers[position].isdisjoint(landed):
                break
        return batch

    def _merge(self, plan: Plan, positions: Sequence[int]) -> None:
        changes = self._clean.changes
        pairs = [(self._short_tip(plan, position), changes[position].planned_commit) for position in positions]
        merges = merge_batch(self._clean.scratch, pairs, self._clean.rules_at(plan.tip).options)
        for position, (onto, _), merged in zip(positions, pairs, merges, strict=True):
            self._merges[plan.tip, position] = _Attempt(onto, merged)

    def _short_tip(self, plan: Plan, position: int) -> str:
        """A commit that merges with this change as the tip would, but spares git the walk through every landing."""
        if not plan.land:
            return plan.tip
        landed = [self._clean.changes[other] for other in plan.land] if self._clean.method == "merge" else []
        commits = self._clean.changes[position].own_commits
        related = [other.planned_commit for other in landed if not commits.isdisjoint(other.own_commits)]
        return self._clean.scratch.commit(self._trees[plan.tip], plan.base_sha, *related)

    def _blocked_by(self, plan: Plan, position: int) -> list[int]:
        if colliding := [other for other in plan.land if self._pairs.collide(other, position)]:
            return colliding
        # No single change blocks it; those that changed the conflicting paths do so together.
        onto, merged = self._merges[plan.tip, position]
        paths = set(self._clean.conflicted_paths(onto, position, merged))
        touching = [other for other in plan.land if any(change.path in paths for change in self._pairs.effects[other])]
        return touching or plan.land
