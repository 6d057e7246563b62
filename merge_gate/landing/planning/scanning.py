"""Scans open changes: each against its base, their collisions, and a plan for each base."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from merge_gate.adapters.git.batches import workers
from merge_gate.checks.registry import Validator
from merge_gate.conflicts.judge import Judgement, judge
from merge_gate.landing.planning.pairs import CleanChanges, Pairs, find_pairs
from merge_gate.landing.planning.plan import Plan, Planner
from merge_gate.landing.planning.survey import survey
from merge_gate.landing.planning.verify import Verified, verify
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.inputs import ChecksInput
from merge_gate.repository.bases import resolve_base
from merge_gate.repository.open_changes import OpenChange, UnknownChange, open_pulls, worktrees
from merge_gate.repository.refs import named_refs
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class BaseScan:
    """What a scan has found for one base."""

    clean: CleanChanges
    pairs: Pairs
    plan: Plan
    # By id, every change that could be judged.
    judgements: dict[str, Judgement]
    errors: dict[str, GateError]
    verified: Verified | None = None
    # True if tests were wanted and none could run on the plan.
    lacks_tests: bool = False

    @property
    def base(self) -> Base:
        return self.clean.survey.base


def gather_changes(
    workspace: Workspace, refs: Sequence[str], only_label: str | None, *, with_worktrees: bool
) -> list[OpenChange | UnknownChange]:
    """The open pull requests, unless refs or worktrees are asked for."""
    if not (refs or with_worktrees):
        return open_pulls(workspace, only_label)
    if only_label:
        workspace.context.warn("--only-label was ignored: refs and worktrees have no labels.")
    base = resolve_base(workspace, workspace.inputs.base)
    changes = named_refs(workspace, refs, base) if refs else []
    if with_worktrees:
        changes += worktrees(workspace, base)
    return changes


def by_base(changes: Sequence[OpenChange | UnknownChange]) -> dict[Base, list[OpenChange]]:
    groups: dict[Base, list[OpenChange]] = defaultdict(list)
    for change in changes:
        if isinstance(change, OpenChange):
            groups[change.target.base].append(change)
    return groups


def scan_base(
    workspace: Workspace,
    base: Base,
    changes: Sequence[OpenChange],
    method: str,
    checks: ChecksInput | None,
    held_ids: Collection[str] = (),
) -> BaseScan:
    """With `checks`, the plan is validated too. `held_ids` must wait even if they merge."""
    validator = Validator(workspace, checks, base) if checks else None
    if validator:
        validator.fetch_history()
    surveyed = survey(workspace, base, changes)
    workspace.config(base)  # read once, before the threads need it
    clean = CleanChanges(workspace.scratch, surveyed, method, surveyed.with_status("clean"))
    pairs = find_pairs(workspace, clean)
    planner = Planner(clean, pairs)
    held = planner.waiting_for({position for position, change in enumerate(clean.changes) if change.id in held_ids})
    judgements = {change.id: Judgement(change.work, base) for change in surveyed.changes}
    errors = dict(surveyed.errors)
    with workers() as pool:  # a plan is proven one merge after another, which leaves the other cores free
        planning = pool.submit(planner.plan, held)
        explaining = {
            change.id: pool.submit(judge, workspace, change.work, base, ancestor=change.history.ancestors[0])
            for change in surveyed.with_status("conflict")
        }
        for done, (change_id, explained) in enumerate(explaining.items(), 1):
            try:
                judgements[change_id] = explained.result()
            except GateError as error:
                errors[change_id] = error
                del judgements[change_id]
            workspace.context.progress("Explaining conflicts", done, len(explaining))
        plan = planning.result()
    if not validator:
        plan = replace(plan, wait=dict(sorted((plan.wait | held).items())))
        return BaseScan(clean, pairs, plan, judgements, errors)
    verified = verify(clean, planner, validator, held)
    lacks_tests = validator.lacks_tests(verified.validation)
    return BaseScan(clean, pairs, verified.plan, judgements, errors, verified, lacks_tests)
