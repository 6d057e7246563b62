"""Whose fix is worth making now, and which pull request the others wait for."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

from merge_gate.landing.change import Change
from merge_gate.landing.planning.fixes import ExpectedResults
from merge_gate.landing.reasons import FAULTS, Cause, Reason, has_cause, step_for
from merge_gate.model.config import is_long_lived
from merge_gate.model.github import Pull
from merge_gate.notify.settled import collide_only_by_rule
from merge_gate.notify.verdict import Verdict
from merge_gate.repository.workspace import Workspace


class Lack(IntEnum):
    """What a pull request lacks besides a clean merge. It never holds up one that lacks less."""

    NOTHING = 0
    A_PASS = 1
    A_PERSON = 2


@dataclass(frozen=True)
class JudgedPull:
    change: Change
    verdict: Verdict
    # True if it is expected to land as it is, and so before any fix.
    is_ahead: bool = False
    # False if it is told of a conflict that no agent has to clear.
    needs_a_fix: bool = True

    @property
    def pull(self) -> Pull:
        return self.change.require_pull()


def lack_of(change: Change) -> Lack:
    if any(map(_needs_a_person, change.state.reasons)):
        return Lack.A_PERSON
    if change.has_failed_ci or has_cause(change.state.reasons, Cause.FAILED, Cause.CHECK_FAILED):
        return Lack.A_PASS
    return Lack.NOTHING


def _needs_a_person(reason: Reason) -> bool:
    """The new head that a fix makes clears the others."""
    goes_with_the_head = reason.cause in FAULTS or reason.cause in (Cause.BEHIND, Cause.CHECKS_STALE)
    return not goes_with_the_head and step_for(reason, has_opted_in=True).must_act != "nobody"


def take_turns(
    workspace: Workspace,
    judged: Sequence[JudgedPull],
    wakeable: Collection[int],
    at_work: Collection[int],
    *,
    applies_rules: bool,
) -> dict[int, int | None]:
    """For each wakeable pull request, the one that must land before its fix is worth making. None if it is next.

    Among those that lack the same, one whose agent is at work comes first, and then the oldest. A run that
    `applies_rules` does not count a collision that they would settle.
    """
    by_base: dict[str, list[JudgedPull]] = defaultdict(list)
    judged = [each for each in judged if not each.verdict.has_landed]
    for each in sorted(judged, key=lambda it: (lack_of(it.change), it.pull.number not in at_work, it.pull.number)):
        by_base[each.verdict.base.sha].append(each)
    stuck_branches = {
        each.pull.head_ref: each.pull.number
        for each in judged
        if not (each.is_ahead or each.pull.is_fork or each.pull.head_ref == each.pull.default_branch)
        and not is_long_lived(each.pull.head_ref, workspace.config(each.verdict.base))
    }
    turns: dict[int, int | None] = {}
    for base, group in by_base.items():
        candidates = [each for each in group if each.pull.number in wakeable]
        if not candidates:
            continue
        numbers = {each.verdict.head_sha: each.pull.number for each in group}
        results = ExpectedResults(workspace.scratch, base, numbers)
        stuck = [each.verdict.head_sha for each in group if not each.is_ahead]
        ahead = [each.verdict.head_sha for each in group if each.is_ahead]
        # One that is stacked on a stuck change lands after it, and must not make that one wait.
        ahead = [head for head in ahead if not any(results.is_stacked_on(head, other) for other in stuck)]
        for each in candidates:
            number, head = each.pull.number, each.verdict.head_sha
            parents = [numbers[other] for other in stuck if results.is_stacked_on(head, other)]
            if number in at_work:
                turns[number] = None
            elif each.pull.base in stuck_branches:
                turns[number] = stuck_branches[each.pull.base]
            elif parents:
                turns[number] = parents[0]
            else:
                is_settled = partial(collide_only_by_rule, workspace, each.change) if applies_rules else None
                rival = results.first_collision(head, ahead, is_settled)
                rival = rival or results.first_to_number(each.change.clashes, ahead)
                turns[number] = numbers[rival] if rival else None
            if turns[number] is None:
                ahead.append(head)
    return turns
