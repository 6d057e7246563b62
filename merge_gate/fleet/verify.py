"""Validates a plan, and sets aside the changes that break it."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from merge_gate.checks.validator import Validator
from merge_gate.core.validation import Check, Validation, validation_of
from merge_gate.fleet.pairs import Lineup
from merge_gate.fleet.plan import Plan, Planner


@dataclass
class Verified:
    plan: Plan
    validation: Validation | None = None
    # The changes that were set aside, and why. They are in `plan.wait` too.
    rejected: dict[int, Validation] = field(default_factory=dict)


def verify(lineup: Lineup, planner: Planner, validator: Validator, refusals: Mapping[int, str]) -> Verified:
    """`refusals` are the changes whose code may not run here, and which therefore cannot be proven."""
    validate = cache(validator.combined)
    rejected = {
        each: validation_of([Check.skipped(step, why) for step in validator.builder.steps])
        for each, why in refusals.items()
    }
    blockers: dict[int, list[int]] = {position: [] for position in refusals}

    def fails(commit: str) -> bool:
        return validate(commit).status == "failed"

    def fails_on(position: int, tip: str) -> bool:
        merged = lineup.scratch.merge(tip, lineup.entrants[position].head, *lineup.survey.rules.options)
        return not merged.is_clean or fails(lineup.land(tip, position, merged.tree))

    def set_aside(plan: Plan, step: int) -> None:
        culprit, earlier = plan.land[step], [plan.base_sha, *plan.tips[:step]]
        rejected[culprit] = validate(plan.tips[step])
        # It may pass alone, and fail only once some other change has landed.
        partner = 0 if fails_on(culprit, plan.base_sha) else bisect_left(earlier, True, key=partial(fails_on, culprit))
        blockers[culprit] = plan.land[partner - 1 : partner] if partner else []

    # With a base that fails, a failure is nobody's to blame.
    while fails((plan := planner.plan(rejected.keys())).tip) and not fails(plan.base_sha):
        set_aside(plan, bisect_left(plan.tips, True, key=fails))
    # A later plan may have left out the change that one failed with.
    for position in [each for each, others in blockers.items() if not set(others) <= set(plan.land)]:
        longer = planner.with_one_more(plan, position)
        if position in longer.land and fails(longer.tip):
            set_aside(longer, len(plan.land))
        else:
            plan = longer
            del rejected[position], blockers[position]
    plan.wait = dict(sorted((plan.wait | blockers).items()))
    return Verified(plan, validate(plan.tip), rejected)
