"""Whose agent may be woken, and with `wake: next`, whose turn it is."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from merge_gate.landing.assess.policy import Demands
from merge_gate.landing.assess.readiness import reasons_in_the_pull
from merge_gate.landing.planning.fixes import ExpectedResults
from merge_gate.landing.reasons import Need
from merge_gate.model.config import is_long_lived
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.inputs import DeliveryInput
from merge_gate.notify.verdict import Verdict
from merge_gate.repository.dependency_bots import dependency_bot
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class JudgedPull:
    pull: Pull
    verdict: Verdict
    # True if it is expected to land as it is, and so before any fix.
    is_ahead: bool = False
    # False if it is told of a conflict that no agent has to clear.
    needs_a_fix: bool = True


def is_left_to_its_author(workspace: Workspace, options: DeliveryInput, pull: Pull, base: Base) -> bool:
    """Then no agent is woken for it, whatever the other pull requests do."""
    if pull.is_fork and not options.allow_forks:
        return True
    if options.wake == "all" or not pull.is_open:
        return False
    demands = Demands(hold_labels=tuple(workspace.config(base).land.hold_labels))
    is_put_off = any(reason.need is Need.SKIP for reason in reasons_in_the_pull(pull, demands))
    return is_put_off or bool(dependency_bot(pull.head_ref, pull.author))


def take_turns(
    workspace: Workspace,
    judged: Sequence[JudgedPull],
    wakeable: Collection[int],
    at_work: Collection[int],
    settled_paths: Collection[str],
) -> dict[int, int | None]:
    """For each wakeable pull request, the one that must land before its fix is worth making. None if it is next.

    An agent that is at work keeps its turn. After those, the oldest comes first.
    """
    by_base: dict[str, list[JudgedPull]] = defaultdict(list)
    judged = [each for each in judged if not each.verdict.has_landed]
    for each in sorted(judged, key=lambda each: (each.pull.number not in at_work, each.pull.number)):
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
        results = ExpectedResults(workspace.scratch, base, numbers, settled_paths)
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
                rival = results.first_collision(head, ahead)
                turns[number] = numbers[rival] if rival else None
            if turns[number] is None:
                ahead.append(head)
    return turns
