"""Builds and tests a plan, and sets aside the changes that break it."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from merge_gate.checks.building import Builder
from merge_gate.core.validation import Check, Validation, validation_of
from merge_gate.fleet.pairs import Field
from merge_gate.fleet.plan import Plan, Planner


@dataclass
class Verified:
    plan: Plan
    validation: Validation | None = None
    # The changes that were set aside, and why. They are in `plan.wait` too.
    rejected: dict[int, Validation] = field(default_factory=dict)


def verify(changes: Field, planner: Planner, builder: Builder, refusals: Mapping[int, str]) -> Verified:
    """`refusals` are the changes whose code may not run here, and which therefore cannot be proven."""

    def fails(commit: str) -> bool:
        return validation_of(builder.run(commit, changes.survey.base.sha)).status == "failed"

    def fails_on(position: int, tip: str) -> bool:
        merged = changes.scratch.merge(tip, changes.entrants[position].head, *changes.survey.rules.options)
        return not merged.is_clean or fails(changes.land(tip, position, merged.tree))

    rejected = {
        each: validation_of([Check.skipped(step, why) for step in builder.steps]) for each, why in refusals.items()
    }
    blockers: dict[int, list[int]] = {position: [] for position in refusals}
    while True:
        plan = planner.plan(rejected.keys())
        # With a base that fails, a failure is nobody's to blame.
        if not fails(plan.tip) or fails(plan.base_sha):
            plan.wait = dict(sorted((plan.wait | blockers).items()))
            return Verified(plan, validation_of(builder.run(plan.tip, plan.base_sha)), rejected)
        step = bisect_left(plan.tips, True, key=fails)
        culprit, earlier = plan.land[step], [plan.base_sha, *plan.tips[:step]]
        rejected[culprit] = validation_of(builder.run(plan.tips[step], plan.base_sha))
        # It may pass alone, and fail only once some other change has landed.
        partner = 0 if fails_on(culprit, plan.base_sha) else bisect_left(earlier, True, key=partial(fails_on, culprit))
        blockers[culprit] = plan.land[partner - 1 : partner] if partner else []
