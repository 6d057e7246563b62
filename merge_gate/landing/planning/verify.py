"""Validates a plan, and sets aside the changes that break it."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from merge_gate.checks.registry import Merged, Validator
from merge_gate.checks.trust import why_not_run
from merge_gate.landing.planning.pairs import CleanChanges
from merge_gate.landing.planning.plan import Plan, Planner
from merge_gate.model.validation import Check, Validation, validation_of


@dataclass(frozen=True)
class Verified:
    plan: Plan
    # Of the plan's last tree.
    validation: Validation
    # The changes that were set aside, and why. They are in `plan.wait` too.
    rejected: dict[int, Validation]


def verify(clean: CleanChanges, planner: Planner, validator: Validator, held: Mapping[int, list[int]]) -> Verified:
    """`held` are the changes that wait whatever their tests say, each with those that it waits for."""
    return _Verifier(clean, planner, validator, held).run()


class _Verifier:
    def __init__(
        self, clean: CleanChanges, planner: Planner, validator: Validator, held: Mapping[int, list[int]]
    ) -> None:
        self._held = held
        self._clean = clean
        self._planner = planner
        self._validator = validator
        self._base = clean.survey.base.sha
        self._validations: dict[str, Validation] = {}
        self._content: dict[int, Validation] = {}
        self._rejected: dict[int, Validation] = {}
        # For each rejected change, the one that it fails with. Empty if it fails alone.
        self._blockers: dict[int, list[int]] = {}

    def run(self) -> Verified:
        for position in range(len(self._clean.changes)):
            if position not in self._held:
                self._check_alone(position)
        plan = self._planner.plan({*self._held, *self._rejected})
        # With a base that fails, a failure is nobody's to blame.
        while self._fails(plan.tip) and not self._fails(self._base):
            self._set_aside(plan, bisect_left(plan.tips, True, key=self._fails))
            plan = self._planner.plan({*self._held, *self._rejected})
        plan = self._with_those_no_longer_blocked(plan)
        waiting = dict(sorted({**plan.wait, **self._held, **self._blockers}.items()))
        validation = self._validate_together(plan.tip, plan.land)
        return Verified(replace(plan, wait=waiting), validation, self._rejected)

    def _check_alone(self, position: int) -> None:
        """Sets aside a change whose content fails, or whose code may not run here and so cannot be proven."""
        validator = self._validator
        change = self._clean.changes[position]
        commit = self._clean.land(self._base, position, change.merged_tree)
        checks = validator.check_content(Merged(commit, change.head, self._base, change.target.title))
        self._content[position] = validation_of(checks)
        refusal = why_not_run(validator.workspace, change.work, change.target.pull, found_as=change.id)
        if refusal or self._content[position].failures:
            reason = refusal or "Another check has failed."
            skipped = [Check.skipped(step, reason) for step in validator.builder.steps]
            self._rejected[position] = validation_of([*checks, *skipped])
            self._blockers[position] = []

    def _validate_together(self, commit: str, positions: Sequence[int]) -> Validation:
        steps = []
        reached = commit
        while reached in self._clean.landings:
            tip, position = self._clean.landings[reached]
            change = self._clean.changes[position]
            steps.append(Merged(reached, change.head, tip, change.target.title))
            reached = tip
        return self._validator.validate_together(commit, [self._content[each] for each in positions], steps)

    def _validate(self, commit: str) -> Validation:
        if commit not in self._validations:
            self._validations[commit] = self._validate_together(commit, [])
        return self._validations[commit]

    def _fails(self, commit: str) -> bool:
        return self._validate(commit).status == "failed"

    def _fails_on(self, tip: str, position: int) -> bool:
        merged = self._clean.merge(tip, position)
        return not merged.is_clean or self._fails(self._clean.land(tip, position, merged.tree))

    def _set_aside(self, plan: Plan, step: int) -> None:
        culprit = plan.land[step]
        self._rejected[culprit] = self._validate_together(plan.tips[step], [culprit])
        if self._fails_on(self._base, culprit):
            self._blockers[culprit] = []
            return
        first_bad_step = bisect_left(plan.tips[:step], True, key=lambda tip: self._fails_on(tip, culprit))
        self._blockers[culprit] = [plan.land[first_bad_step]]

    def _with_those_no_longer_blocked(self, plan: Plan) -> Plan:
        """A later plan may have left out the change that one failed with."""
        freed = [position for position, others in self._blockers.items() if not set(others) <= set(plan.land)]
        for position in freed:
            longer = self._planner.with_one_more(plan, position)
            if position in longer.land and self._fails(longer.tip):
                self._set_aside(longer, len(plan.land))
            else:
                plan = longer
                del self._rejected[position], self._blockers[position]
        return plan
