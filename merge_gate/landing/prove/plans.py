"""Proves a scan's plan as a landing would, and plans again without the changes that break it."""

from collections.abc import Collection
from dataclasses import replace

from merge_gate.checks.registry import Merged, Validator
from merge_gate.checks.testers import Answer, LocalTesters, first_failing
from merge_gate.checks.trust import why_not_run
from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.change import Queued
from merge_gate.landing.planning.pairs import CleanChanges
from merge_gate.landing.planning.plan import Plan, Planner
from merge_gate.landing.prove.evidence import Requirements
from merge_gate.landing.prove.proving import Proof, Prover
from merge_gate.landing.reasons import Cause, Need, Reason, after_parents
from merge_gate.model.inputs import ChecksInput, LandingInput
from merge_gate.model.text import some_of
from merge_gate.model.validation import Validation
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.workspace import Workspace


class PlanProver:
    def __init__(self, workspace: Workspace, checks: ChecksInput, clean: CleanChanges, planner: Planner) -> None:
        base = clean.survey.base
        self._workspace = workspace
        self._clean = clean
        self._planner = planner
        self._base = base.sha
        self._tester = LocalTesters(workspace, checks).on(base)
        options = LandingInput.model_construct(**{name: getattr(checks, name) for name in ChecksInput.model_fields})
        self._prover = Prover(workspace, options, base, self._tester, Requirements())
        self._validator = Validator(workspace, checks, base)
        self._positions = {change.id: position for position, change in enumerate(clean.changes)}
        # For each change that was set aside, the one that it fails with. Empty if it fails alone.
        self._blockers: dict[int, list[int]] = {}
        # The change that repairs a base which fails.
        self._first: list[int] = []

    def prove(self, held: Collection[int]) -> tuple[Plan, Validation]:
        """The plan, in whose `wait` are those that were set aside, and the validation of its last tree."""
        self._set_aside_what_may_not_run(held)
        plan = self._passing_plan(held)
        # A later plan may have left out the change that one failed with.
        for position in [each for each, others in self._blockers.items() if not set(others) <= set(plan.land)]:
            del self._blockers[position]
            self._clean.changes[position].state = Queued()
            longer = self._planner.with_one_more(plan, position)
            if position not in longer.land or not self._prove(longer).blamed:
                plan = longer
        validation = self._prove(plan).validation
        assert validation
        return replace(
            plan, wait=plan.wait | self._planner.waiting_for(self._left_out(held)) | self._blockers
        ), validation

    def _left_out(self, held: Collection[int]) -> set[int]:
        return {*held, *self._blockers}

    def _passing_plan(self, held: Collection[int]) -> Plan:
        while True:
            plan = self._planner.plan(self._planner.waiting_for(self._left_out(held)), self._first)
            proof = self._prove(plan)
            if proof.base_fails and not self._first:
                alone = (self._steps(Plan(self._base, [each], [self._alone(each)])) for each in reversed(plan.land))
                self._first = [self._positions[step.change.id] for step in self._prover.find_fix(alone)]
                if self._first:
                    continue
            if proof.validation and self._prover.learns_of_no_tests(proof.validation):
                continue
            if not proof.blamed:
                return plan

    def _prove(self, plan: Plan) -> Proof:
        if not plan.land:
            return Proof(Answer.PASSED, self._tester.validation(self._base))
        proof = self._prover.prove(self._steps(plan), with_names=True)
        for step in proof.blamed:
            position = self._positions[step.change.id]
            self._blockers[position] = self._fails_with(plan, position)
            if others := [self._clean.changes[other].id for other in self._blockers[position]]:
                reason = replace(after_parents(others), text=f"It fails once {some_of(others)} has landed.")
                step.change.state = replace(step.change.state, reasons=[reason])
        return proof

    def _fails_with(self, plan: Plan, position: int) -> list[int]:
        """The change after whose landing it fails."""
        change = self._clean.changes[position]
        merges = {}
        for tip in [self._base, *plan.tips[: plan.land.index(position)]][len(self._first) :]:
            commit = self._clean.land(tip, position, self._clean.merge(tip, position).tree)
            merges[commit] = Merged(commit, change.head, tip, change.target.title)
        validation = change.state.validation
        if not (merges and validation and any(check.command or check.name == "merge" for check in validation.failures)):
            return []
        check_content = self._validator.check_content
        tester = replace(self._tester, passed=set(), check_content=lambda commit: check_content(merges[commit]))
        culprit = first_failing(tester, None, list(merges)).culprit
        return [plan.land[culprit - 1 + len(self._first)]] if culprit else []

    def _set_aside_what_may_not_run(self, held: Collection[int]) -> None:
        for position, change in enumerate(self._clean.changes):
            change.refusal = why_not_run(self._workspace, change.work, change.pull, found_as=change.id)
            if change.refusal and position not in held:
                change.hold(Reason(Need.ACT, Cause.MAY_NOT_RUN, change.refusal))
                self._prover.check_alone(change)
                self._blockers[position] = []

    def _alone(self, position: int) -> str:
        return self._clean.land(self._base, position, self._clean.changes[position].merged_tree)

    def _steps(self, plan: Plan) -> list[Step]:
        scratch = self._workspace.scratch
        steps = []
        for under, position, tip in zip([self._base, *plan.tips], plan.land, plan.tips, strict=False):
            change = self._clean.changes[position]
            onto = with_landed(scratch, under, change.progress.earlier)
            steps.append(Step(change, onto, scratch.tree_of(tip), tip, tip, below=change.progress.earlier))
        return steps
