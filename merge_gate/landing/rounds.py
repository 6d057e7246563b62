"""One round on one base: lands one batch if it can, and else says of each change why not.

Rules come first. An agent gets a conflict or a failure only once nothing else can land, and works on the real base.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from merge_gate.checks.testers import Answer, confirmed
from merge_gate.checks.trust import why_not_run
from merge_gate.landing.assemble.batch import AgentJob, Assembler, Step, in_plan_order
from merge_gate.landing.assemble.commits import landing_method
from merge_gate.landing.assess.assessing import confirm
from merge_gate.landing.assess.parents import all_parents
from merge_gate.landing.assess.policy import demands_of
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change, Failed, Held, NeedsResolution, Queued, State, Testing
from merge_gate.landing.ci.failure import failed_ci
from merge_gate.landing.prove.evidence import Requirements, failures_in, has_failed_in_ci, has_tried_a_test
from merge_gate.landing.prove.proving import Proof, Prover
from merge_gate.landing.publish.branches import hold_what_changes_the_hook, push_batch
from merge_gate.landing.publish.pulls import PullPublisher
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause, not_its_turn
from merge_gate.landing.repairs import (
    Retrier,
    awaits_agent,
    awaits_repair,
    awaits_retry,
    count_repairs,
    fails_like_the_base,
    has_no_turn,
)
from merge_gate.landing.run import BrokenBase, Run
from merge_gate.model.facts import Base
from merge_gate.model.text import count, some_of
from merge_gate.model.validation import Validation, validation_of, why_untested


def take_a_round(run: Run, surveyed: Survey, changes: Sequence[Change]) -> bool:
    """For these of its changes. Whether something has changed, so that all must be looked at again. Raises Moved."""
    if run.room == 0 or not any(change.is_queued or awaits_repair(run, change) for change in changes):
        return False
    return _Round(run, replace(surveyed, changes=list(changes))).take()


class _Round:
    def __init__(self, run: Run, surveyed: Survey) -> None:
        workspace, base = run.workspace, surveyed.base
        self._run = run
        self._base = base
        self._changes = surveyed.changes
        self._order = in_plan_order(workspace, surveyed, [change for change in surveyed.changes if change.is_queued])
        to_repair = [change for change in surveyed.changes if awaits_repair(run, change)]
        for change in [*self._order.changes, *to_repair]:
            found_as = None if run.request.names_one else change.id
            is_named = bool(run.request.head)
            change.refusal = why_not_run(workspace, change.work, change.pull, is_named=is_named, found_as=found_as)
        method = landing_method(workspace, run.options, base, is_pull=run.request.takes_pulls)
        self._tester = run.testers.on(base)
        self._needs = _read_requirements(run, base, self._order.tip)
        self._assembler = Assembler(run, surveyed, method, self._needs, self._order)
        self._prover = Prover(workspace, run.options, base, self._tester, self._needs)
        self._publisher = PullPublisher(run, base, method, self._needs)
        self._retrier = Retrier(run, self._assembler, self._publisher)
        # True once something has happened that the next round must see.
        self._is_over = False

    def take(self) -> bool:
        for change in self._order.changes:
            if not (self._is_read_at_its_turn(change) or confirm(self._run, change)):
                continue
            change.state = self._needs.state_without_evidence(change) or change.state
            if has_cause(change.state.reasons, Cause.UNTESTED) and not change.needs_resolving:
                self._prover.check_alone(change)
        queued = [change for change in self._order.changes if change.is_queued]
        # What no test here vouches for lands apart, and first, while its own checks are still fresh.
        may_run = [change for change in queued if not change.refusal]
        self._land_a_batch([change for change in queued if change.refusal])
        self._land_a_batch([change for change in may_run if not self._needs.is_tested_here(change)])
        self._land_a_batch([change for change in may_run if self._needs.is_tested_here(change)])
        for change in queued:
            if not self._is_over and has_cause(change.state.reasons, Cause.BEHIND):
                self._bring_up_to_date(change)
        for change in queued:
            is_left = isinstance(change.state, NeedsResolution) and not (change.is_set_aside or self._is_over)
            has_attempts = change.head not in self._run.done_with_the_agent
            if is_left and has_attempts and (agent := self._run.agent_for(self._base)):
                self._resolve(change, AgentJob(agent, self._run.options.attempts))
        for change in self._changes:
            if not self._is_over and awaits_retry(self._run, change):
                self._retrier.retry(change)
        for change in self._changes:
            if not self._is_over and awaits_agent(self._run, change):
                self._repair(change)
        return self._is_over

    def _is_read_at_its_turn(self, change: Change) -> bool:
        """Only one at a time gets a new head to check, so reading all of them in full would waste calls."""
        needs_a_head = change.needs_resolving or (self._needs.must_hold_the_tip(change) and not change.holds_base_tip)
        has_evidence = not self._needs.state_without_evidence(change)
        return needs_a_head and has_evidence and self._needs.new_head_needs_checks(change)

    def _land_a_batch(self, changes: Sequence[Change]) -> None:
        """Each change that is blamed is set aside, and the rest are put together again."""
        while not self._is_over:
            with self._prover.checking_ahead(changes):
                steps = self._assembler.batch(changes)
            if not steps:
                return
            proof = self._prove(steps)
            if proof and proof.base_fails:
                steps = self._prover.find_fix(self._each_with_its_parents(changes))
                if not steps:
                    self._blame_the_base(changes, proof.validation)
                    return
                proof = self._prove(steps)
            if proof and proof.validation:
                self._publish(steps, proof.validation)
            changes = [change for change in changes if not change.is_set_aside]

    def _each_with_its_parents(self, changes: Sequence[Change]) -> Iterator[list[Step]]:
        """The newest first, which is the likeliest to repair the base."""
        by_id = {change.id: change for change in changes}
        for change in reversed(self._changes):
            if change.id in by_id:
                needed = all_parents(change, by_id) | {change.id}
                yield self._assembler.batch([each for each in changes if each.id in needed])

    def _prove(self, steps: Sequence[Step]) -> Proof | None:
        """None where a change was set aside, or the round is over."""
        run = self._run
        if hold_what_changes_the_hook(run, self._base, steps):
            return None
        counts_on_tests = self._needs.is_tested_here(steps[0].change)
        if counts_on_tests and self._learns_of_untested(self._prover.outside_the_tests(steps)):
            return None
        proof = self._prover.prove(steps)
        if proof.blamed:
            return None
        if proof.answer is not Answer.PASSED or not proof.validation:
            return proof
        if counts_on_tests and self._prover.learns_of_no_tests(proof.validation):
            # The batch was put together for tests that turn out not to run here.
            has_others = len(self._changes) > 1
            if not (has_others and self._learns_of_untested(self._prover.first_untested(steps))):
                run.untested[self._base.name] = proof.validation
            self._is_over = True
            return None
        for step in steps:
            is_for_checks = step.needs_push and self._needs.new_head_needs_checks(step.change)
            if not is_for_checks and (reasons := self._needs.what_is_lacking(step.change, proof.validation)):
                step.change.set_aside(Held(reasons, step.files, proof.validation))
        return None if any(step.change.is_set_aside for step in steps) else proof

    def _learns_of_untested(self, heads: Mapping[str, str]) -> bool:
        """If there are any, the round is over, and the next one keeps them apart from the changes that are tested."""
        self._run.untested_heads.update(heads)
        self._is_over |= bool(heads)
        return bool(heads)

    def _publish(self, steps: Sequence[Step], validation: Validation) -> None:
        run = self._run
        self._is_over = True
        run.validation = validation
        if not validation.tested:
            self._say_what_it_rests_on(steps)
        if run.options.dry_run:
            run.imagine_landing(steps, replace(self._base, sha=steps[-1].commit))
        elif run.request.takes_pulls:
            self._publisher.merge_batch(steps)
            # One that was blamed may have failed only beside one that GitHub has now refused.
            for change in self._order.changes:
                if isinstance(change.state, Failed) and not steps[-1].change.has_landed:
                    change.is_set_aside = False
        else:
            push_batch(run, self._base, steps, validation)

    def _say_what_it_rests_on(self, steps: Sequence[Step]) -> None:
        warn, name = self._run.workspace.context.warn, self._base.name
        for change in (step.change for step in steps):
            if not change.readiness.green:
                warn(f"No test ran on some of what lands on {name}.")
                continue
            warn(
                f"No test ran on {change.id} here, so it rests on these checks: {some_of(change.readiness.green, 10)}."
            )
            if not change.holds_base_tip:
                warn(f"{change.id} lacks the tip of {name}, so they may be stale; --no-require-fresh allowed that.")

    def _wait_for_its_turn(self, change: Change) -> State | None:
        """Of those whose new head needs checks, only the next gets one, since each landing makes the others stale."""
        if not self._needs.new_head_needs_checks(change):
            return None
        testing = (each for each in self._changes if isinstance(each.state, Testing))
        ahead = next((each for each in testing if not has_no_turn(self._run, each)), None)
        if not ahead:
            return None
        text = f"It will be brought up to date after {ahead.id}, which waits for its checks."
        return Held([not_its_turn(text)])

    def _bring_up_to_date(self, change: Change) -> None:
        step = self._assembler.alone(change)
        if isinstance(step, State):
            change.state = step
        elif wait := self._wait_for_its_turn(change):
            change.state = wait
        elif confirm(self._run, change):
            self._land_alone(step)

    def _resolve(self, change: Change, job: AgentJob) -> None:
        if wait := self._wait_for_its_turn(change):
            change.state = wait
        elif confirm(self._run, change) and (left := self._give_to_the_agent(change, job)):
            change.state = left

    def _repair(self, change: Change) -> None:
        """Has the agent repair it. If that comes to nothing, the change keeps the failure that it had."""
        run, failed = self._run, change.state
        is_from_ci = has_failed_in_ci(change)
        if not is_from_ci and self._needs.state_without_evidence(change):
            return  # no test would vouch for the repair
        if change.has_failed_ci and fails_like_the_base(run, change):
            return
        repairs = count_repairs(change)
        if repairs >= run.options.attempts:
            text = f"It still fails after {count(repairs, 'repair')} by an agent, so none is started until a new push."
            change.set_aside(replace(failed, reasons=[Reason(Need.ACT, Cause.REPAIRS_USED_UP, text), *failed.reasons]))
            run.done_with_the_agent.add(change.head)
            return
        failure = failed_ci(run.workspace, change.target, run.options) if is_from_ci else None
        if is_from_ci and (not failure or failure.base_fails):
            return
        job = AgentJob(str(run.agent_for(self._base)), run.options.attempts - repairs, failure)
        if left := self._give_to_the_agent(change, job):
            reasons = [*failed.reasons, *left.reasons]
            if has_cause(left.reasons, Cause.AGENT_FAILED):  # the first reason says who must act
                reasons = [*left.reasons, *failed.reasons]
            change.state = replace(failed, reasons=reasons)

    def _give_to_the_agent(self, change: Change, job: AgentJob) -> State | None:
        """Lands the agent's work. If that cannot be used, gives the state that says why."""
        head = change.head
        change.is_set_aside = False
        step = self._publisher.state_if_unsigned(change) or self._assembler.alone(change, job)
        left = None
        if isinstance(step, Step):
            self._land_alone(step)
        elif isinstance(step, Failed) and confirmed(self._tester, self._base.sha) is Answer.FAILED:
            change.set_aside(Queued())
            self._blame_the_base([change], step.validation)
        else:
            change.is_set_aside = True
            left = step
        if change.is_set_aside:
            self._run.done_with_the_agent.add(head)
        return left

    def _land_alone(self, step: Step) -> None:
        """Lands one step or, where a new head needs checks or an approval first, pushes it to its pull request."""
        change, name = step.change, self._base.name
        needs_checks = self._needs.new_head_needs_checks(change)
        needs_approval = self._needs.needs_new_approval(step.files)
        validation = None
        if step.resolved or not needs_checks:
            change.state = Queued()
            proof = self._prove([step])
            if proof and proof.base_fails:
                self._blame_the_base([change], proof.validation)
            if not (proof and proof.answer is Answer.PASSED):
                return
            validation = proof.validation
        if validation and not (needs_checks or needs_approval):
            self._publish([step], validation)
            return
        is_dry_run = self._run.options.dry_run
        if is_dry_run:
            text = f"It is next, and would be brought up to date with {name} to be checked."
            change.state = Testing([not_its_turn(text)], step.files)
        else:
            self._publisher.bring_up_to_date(step)
        if needs_approval and isinstance(change.state, Testing):
            pushed = "would be pushed" if is_dry_run else f"was pushed as {change.head[:7]}"
            text = f"The agent's work {pushed}. It is outside the hunks or drops lines, and so needs a new approval."
            change.state = Held([Reason(Need.WAIT, Cause.APPROVAL_OUTDATED, text)], step.files)

    def _blame_the_base(self, changes: Sequence[Change], failed: Validation | None) -> None:
        found = BrokenBase.as_found(self._base, self._tester.validation(self._base.sha))
        known = self._run.broken_bases.get(self._base.name)
        if not known or known.revert or not known.merged:  # or else this run has broken it, and may yet revert that
            self._run.broken_bases[self._base.name] = found
        reasons = [replace(each, cause=Cause.BASE_FAILS) for each in failures_in(found.validation, allows_undone=True)]
        for change in changes:
            if change.is_queued:
                change.state = Failed([*reasons, found.reason], validation=failed)


def _read_requirements(run: Run, base: Base, planned_tip: str) -> Requirements:
    """Tests are looked for in `planned_tip`, since a change may bring the first of them."""
    demands = demands_of(run.options, run.workspace.config(base).land)
    needs = Requirements(
        untested_heads=run.untested_heads,
        allows_untested=run.options.allow_untested,
        requires_fresh=demands.require_fresh,
    )
    if "test" not in run.options.checks:
        needs = replace(needs, why_no_tests=why_untested(validation_of([])))
    elif tried := run.untested.get(base.name):
        needs = replace(needs, why_no_tests=why_untested(tried), has_tried_a_test=has_tried_a_test(tried))
    elif not run.testers.on(base).builder.finds_tests(planned_tip):
        needs = replace(needs, why_no_tests="No test command is set, and none was detected.")
    if not run.request.takes_pulls:
        return needs
    rules = run.workspace.github.rules.of(base.name)
    is_strict = base.name in run.strict_bases
    return replace(
        needs,
        requires_checks=rules.requires_checks or bool(demands.required) or is_strict,
        requires_up_to_date=rules.requires_up_to_date or is_strict,
        requires_approvals=rules.approvals_needed > 0,
    )
