"""One turn on one base: lands one batch if it can, and else says of each change why not.

Rules come first. An agent gets a conflict only once nothing else can land, and resolves it against the real base.
"""

from collections.abc import Sequence
from dataclasses import replace

from merge_gate.directives.repair import broken_base_directive
from merge_gate.landing.batch.admission import NOT_YET, Admitted, Candidate
from merge_gate.landing.batch.contents import Contents
from merge_gate.landing.batch.outcomes import Obstacle
from merge_gate.landing.batch.pull_readiness import is_behind
from merge_gate.landing.batch.state import Run
from merge_gate.landing.batch.steps import Assembler, Batch, Step
from merge_gate.landing.batch.terms import read_terms
from merge_gate.landing.batch.to_pulls import merge_batch, push_new_head, require_still_ready
from merge_gate.landing.batch.to_the_base import landed_outcome, push_batch
from merge_gate.landing.candidate import objections
from merge_gate.model.validation import Check, Validation, validation_of
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.repository.remote_branches import present_tip
from merge_gate.resolving.merge import chosen_agent


class TestsDidNotRun(Exception):
    """The batch was put together for tests that turned out not to run here."""


class _BaseFails(Exception):
    pass


class Turn:
    def __init__(self, run: Run, admitted: Admitted) -> None:
        self._run = run
        self._admitted = admitted
        self._terms = read_terms(run, admitted)
        self._base = self._terms.base
        self._assembler = Assembler(run, admitted, self._terms)
        self._contents = Contents(run, self._terms)
        self._next_id = admitted.next_id
        self._validation: Validation | None = None

    def take(self) -> bool:
        """Whether it published a batch, so that all must be looked at again. Raises Moved or TestsDidNotRun."""
        try:
            return self._take()
        except _BaseFails:
            self._blame_the_base()
            return False

    def _take(self) -> bool:
        candidates = [each for each in self._admitted.candidates if self._can_be_vouched_for(each)]
        # Code that may not run here lands apart, and first, while its own checks are still fresh.
        groups = [each for each in candidates if each.refusal], [each for each in candidates if not each.refusal]
        left: list[tuple[Candidate, Obstacle]] = []
        to_update: list[Candidate] = []
        for group in groups:
            batch = self._passing_batch(group)
            if batch.steps:
                self._publish(batch.steps)
                return True
            left += batch.left
            to_update += batch.to_update
        for candidate in to_update:
            step = self._assembler.alone(candidate)
            if isinstance(step, Step):
                self._update(step)
            else:
                left.append((candidate, step))
        for candidate, obstacle in left:
            self._hold(candidate, obstacle)
        return self._give_to_the_agent([candidate for candidate, obstacle in left if obstacle.is_for_an_agent])

    def _can_be_vouched_for(self, candidate: Candidate) -> bool:
        """Holds a change for which no test will run, and no check has passed or would on a new head."""
        readiness, change = candidate.readiness, candidate.change
        if not self._terms.rests_on_checks(candidate) or readiness.green:
            return True
        is_outdated = not change.merges or is_behind(readiness) or (readiness.stale and not readiness.is_fresh)
        if change.target.pull and is_outdated:
            return True
        if readiness.is_fresh and not readiness.stale and candidate.last_own_commit != change.head:
            self._next_id = self._next_id or candidate.id
            reason = "No test runs here, and no check has passed on it since it was brought up to date."
            self._hold(candidate, Obstacle("waiting", [reason]))
            return False
        skipped = validation_of([Check.skipped("test", candidate.refusal or self._run.tester.why_none(self._base))])
        self._hold(candidate, Obstacle("blocked", objections(self._run.options, skipped, readiness)))
        return False

    def _passing_batch(self, candidates: Sequence[Candidate]) -> Batch:
        while True:
            batch = self._assembler.batch([each for each in candidates if not self._is_set_aside(each)])
            if self._passes(batch.steps):
                return batch

    def _passes(self, steps: Sequence[Step]) -> bool:
        """If not, at least one of the steps has been set aside."""
        run = self._run
        faults = self._contents.faults(steps)
        for step, obstacle in faults:
            self._set_aside(step.candidate, obstacle)
        if faults or not steps or steps[0].candidate.refusal:
            return not faults
        verdict = run.tester.test_batch(self._base, [step.tip.commit for step in steps])
        validation = self._validation = verdict.validation
        if verdict.culprit is not None:
            culprit = steps[verdict.culprit]
            reasons = objections(run.options, validation, culprit.candidate.readiness)
            self._set_aside(culprit.candidate, Obstacle("blocked", reasons, culprit.files, validation))
            return False
        if validation.failures:
            raise _BaseFails
        if self._terms.has_tests and not validation.tested:
            run.tester.expect_no_tests(self._base, validation)
            raise TestsDidNotRun
        return self._is_enough(steps, validation)

    def _is_enough(self, steps: Sequence[Step], validation: Validation) -> bool:
        """A build that could not run, or no test, is enough only beside a green check."""
        is_enough = True
        for step in steps:
            is_for_checks = step.needs_push and self._terms.new_head_needs_checks(step.candidate)
            reasons = objections(self._run.options, validation, step.candidate.readiness)
            if reasons and not is_for_checks:
                self._set_aside(step.candidate, Obstacle("blocked", reasons, step.files, validation))
                is_enough = False
        return is_enough

    def _publish(self, steps: Sequence[Step]) -> None:
        run = self._run
        run.result.validation = self._validation
        if not (self._validation and self._validation.tested):
            run.workspace.context.warn(f"No test ran on some of what lands on {self._base.name}.")
        if not run.options.dry_run:
            if run.request.takes_pulls:
                merge_batch(run, self._terms, steps)
            else:
                push_batch(run, self._base, steps)
            return
        for step in steps:
            run.record(landed_outcome(step, None))
        # Later batches are tested, and so must not hold a fork's code that has not really landed.
        if not steps[0].candidate.refusal:
            run.imagined_bases[self._base.name] = replace(self._base, sha=steps[-1].tip.commit)

    def _give_to_the_agent(self, candidates: Sequence[Candidate]) -> bool:
        agent = chosen_agent(self._run.workspace, self._base, self._run.request.agent)
        if not agent:
            return False
        for candidate in candidates:
            needs_checks = self._terms.new_head_needs_checks(candidate)
            if needs_checks and self._next_id:
                self._wait_for_the_next(candidate)
                continue
            step = self._assembler.alone(candidate, agent)
            if isinstance(step, Obstacle):
                self._set_aside(candidate, step)
            elif needs_checks:
                self._update(step)
            elif self._passes([step]):
                self._publish([step])
                return True
        return False

    def _update(self, step: Step) -> None:
        """Only the next one, since each landing would make the others' new heads stale again."""
        candidate = step.candidate
        if self._next_id:
            self._wait_for_the_next(candidate)
            return
        if step.resolved and not self._passes([step]):
            return
        if self._run.options.dry_run:
            self._next_id = candidate.id
            reason = f"It is next, and would be brought up to date with {self._base.name} to be checked."
            self._hold(candidate, Obstacle("waiting", [reason], step.files))
            return
        if present_tip(self._run.workspace, self._base.name) != self._base.sha:
            raise Moved
        require_still_ready(self._run, self._terms, step, self._base)
        try:
            target = push_new_head(self._run, step, self._base)
        except Refused as refusal:
            self._set_aside(candidate, Obstacle("blocked", [str(refusal)], step.files))
            return
        self._next_id = candidate.id
        reason = f"It was brought up to date as {target.work.head_sha[:7]}, and lands once its checks have passed."
        obstacle = Obstacle("waiting", [reason], step.files, is_next=True)
        self._run.set_aside[candidate.id, target.work.head_sha] = obstacle
        self._run.hold(candidate.id, target, obstacle, conflicts=False)

    def _wait_for_the_next(self, candidate: Candidate) -> None:
        reason = f"It will be brought up to date after {self._next_id}, which waits for its checks."
        self._hold(candidate, Obstacle("waiting", [reason]))

    def _blame_the_base(self) -> None:
        run, base, result = self._run, self._base, self._run.result
        assert self._validation
        reason = f"The base, {base.name}, already fails at {base.sha[:7]}, so no change was blamed."
        directive = broken_base_directive(self._validation, base, None, None, run.options.as_flags())
        result.validation, result.directive = self._validation, directive
        if reason not in result.reasons:
            result.reasons.append(reason)
        for candidate in self._admitted.candidates:
            outcome = run.outcomes[candidate.id]
            if outcome.reasons == NOT_YET.reasons:
                run.record(replace(outcome, status="blocked", reasons=[reason], directive=directive))

    def _is_set_aside(self, candidate: Candidate) -> bool:
        return (candidate.id, candidate.head) in self._run.set_aside

    def _set_aside(self, candidate: Candidate, obstacle: Obstacle) -> None:
        self._run.set_aside[candidate.id, candidate.head] = obstacle
        self._hold(candidate, obstacle)

    def _hold(self, candidate: Candidate, obstacle: Obstacle) -> None:
        self._run.hold(candidate.id, candidate.target, obstacle, conflicts=not candidate.change.merges)
