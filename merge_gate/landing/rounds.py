"""One round on one base: lands one batch if it can, and else says of each change why not.

Rules come first. An agent gets a conflict only once nothing else can land, and resolves it against the real base.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from merge_gate.checks.registry import why_untested
from merge_gate.checks.testers import Answer
from merge_gate.checks.trust import why_not_run
from merge_gate.landing.assemble.batch import Assembler, Step, in_plan_order
from merge_gate.landing.assemble.commits import landing_method
from merge_gate.landing.assess.parents import all_parents
from merge_gate.landing.assess.policy import demands_of
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change, Failed, Held, Landed, NeedsResolution, Queued, State, Testing
from merge_gate.landing.prove.evidence import Requirements, failures_in
from merge_gate.landing.prove.proving import Proof, Prover
from merge_gate.landing.publish.branches import hold_what_changes_the_hook, push_batch
from merge_gate.landing.publish.pulls import PullPublisher
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause, not_its_turn
from merge_gate.landing.run import BrokenBase, Run
from merge_gate.model.text import some_of
from merge_gate.model.validation import Validation, validation_of


class Round:
    def __init__(self, run: Run, surveyed: Survey) -> None:
        workspace, base = run.workspace, surveyed.base
        self._run = run
        self._base = base
        self._changes = surveyed.changes
        self._order = in_plan_order(workspace, surveyed, [change for change in surveyed.changes if change.is_queued])
        for change in self._order.changes:
            found_as = None if run.request.names_one else change.id
            is_named = bool(run.request.head)
            change.refusal = why_not_run(workspace, change.work, change.pull, is_named=is_named, found_as=found_as)
        method = landing_method(workspace, run.options, base, is_pull=run.request.takes_pulls)
        self._tester = run.testers.on(base)
        self._needs = self._read_requirements()
        self._assembler = Assembler(run, surveyed, method, self._needs, self._order)
        self._prover = Prover(workspace, run.options, base, self._tester, self._needs)
        self._publisher = PullPublisher(run, base, method, self._needs)
        # True once something has happened that the next round must see.
        self._is_over = False

    def take(self) -> bool:
        """Whether something has changed, so that all must be looked at again. Raises Moved."""
        for change in self._order.changes:
            change.state = self._needs.state_without_evidence(change) or change.state
            if has_cause(change.state.reasons, Cause.UNTESTED) and not change.needs_resolving:
                self._prover.check_alone(change)
        queued = [change for change in self._order.changes if change.is_queued]
        # Code that may not run here lands apart, and first, while its own checks are still fresh.
        self._land_a_batch([change for change in queued if change.refusal])
        self._land_a_batch([change for change in queued if not change.refusal])
        for change in queued:
            if not self._is_over and has_cause(change.state.reasons, Cause.BEHIND):
                self._land_alone(change, None)
        for change in queued:
            is_left = isinstance(change.state, NeedsResolution) and not (change.is_set_aside or self._is_over)
            if is_left and (agent := self._agent()):
                self._land_alone(change, agent)
        return self._is_over

    def _agent(self) -> str | None:
        return self._run.request.agent or self._run.workspace.sound_config(self._base).resolve.agent

    def _read_requirements(self) -> Requirements:
        run, base = self._run, self._base
        why_no_tests = run.testers.untestable.get(base.name)
        if "test" not in run.options.checks:
            why_no_tests = why_untested(validation_of([]))
        elif not (why_no_tests or self._tester.builder.finds_tests(self._order.tip)):
            why_no_tests = "No test command is set, and none was detected."
        demands = demands_of(run.options, run.workspace.config(base).land)
        needs = Requirements(why_no_tests, run.options.allow_untested, demands.require_fresh)
        if not run.request.takes_pulls:
            return needs
        from merge_gate.adapters.github.rules import base_rules

        rules = base_rules(run.workspace.github, base.name)
        requires_checks = rules.requires_checks or bool(demands.required)
        return replace(needs, requires_checks=requires_checks, requires_up_to_date=rules.requires_up_to_date)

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
                    self._blame_the_base(changes, proof)
                    return
                proof = self._prove(steps)
            if proof and proof.answer is Answer.PENDING:
                for step in steps:
                    step.change.state = Testing([not_its_turn("Its batch is being tested.")], step.files)
                return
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
        proof = self._prover.prove(steps)
        if proof.blamed:
            self._keep_removed_names_for_the_agent(proof.blamed)
            return None
        if proof.answer is not Answer.PASSED or not proof.validation:
            return proof
        if not steps[0].change.refusal and self._prover.learns_of_no_tests(proof.validation):
            # The batch was put together for tests that turn out not to run here.
            run.testers.untestable[self._base.name] = why_untested(proof.validation)
            self._is_over = True
            return None
        for step in steps:
            is_for_checks = step.needs_push and self._needs.new_head_needs_checks(step.change)
            if not is_for_checks and (reasons := self._needs.what_is_lacking(step.change, proof.validation)):
                step.change.set_aside(Held(reasons, step.files, proof.validation))
        return None if any(step.change.is_set_aside for step in steps) else proof

    def _keep_removed_names_for_the_agent(self, blamed: Sequence[Step]) -> None:
        for step in blamed:
            change, validation = step.change, step.change.state.validation
            is_new = not (step.resolved or change.refusal or change.head in self._run.with_removed_names)
            if is_new and validation and validation.fails_for_a_removed_name and self._agent():
                self._run.with_removed_names.add(change.head)
                change.is_set_aside = False

    def _publish(self, steps: Sequence[Step], validation: Validation) -> None:
        run, name = self._run, self._base.name
        self._is_over = True
        run.validation = validation
        if not validation.tested:
            self._say_what_it_rests_on(steps)
        if run.options.dry_run:
            for step in steps:
                run.note_landed(step.change, Landed(files=step.files))
            # Later batches are tested, and so must not hold a fork's code that has not really landed.
            if not steps[0].change.refusal:
                run.imagined_bases[name] = replace(self._base, sha=steps[-1].commit)
        elif run.request.takes_pulls:
            self._publisher.merge_batch(steps)
            # One that was blamed may have failed only beside one that GitHub has now refused.
            for change in () if steps[-1].change.has_landed else self._order.changes:
                change.is_set_aside &= not isinstance(change.state, Failed)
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

    def _land_alone(self, change: Change, agent: str | None) -> None:
        """Of those whose new head needs checks, only the next gets one, since each landing makes the others stale."""
        needs_checks = self._needs.new_head_needs_checks(change)
        testing = [each.id for each in self._changes if isinstance(each.state, Testing)]
        wait = Held(
            [not_its_turn(f"It will be brought up to date after {some_of(testing, 1)}, which waits for its checks.")]
        )
        if needs_checks and testing and agent:
            change.state = wait
            return
        step = self._assembler.alone(change, agent)
        if isinstance(step, State):
            change.state = step
            change.is_set_aside = bool(agent)
            return
        if needs_checks and testing:
            change.state = wait
            return
        validation = None
        if step.resolved or not needs_checks:
            change.state = Queued()
            proof = self._prove([step])
            if proof and proof.base_fails:
                self._blame_the_base([change], proof)
            if not (proof and proof.answer is Answer.PASSED):
                return
            validation = proof.validation
        if validation and not needs_checks:
            self._publish([step], validation)
        elif self._run.options.dry_run:
            text = f"It is next, and would be brought up to date with {self._base.name} to be checked."
            change.state = Testing([not_its_turn(text)], step.files)
        else:
            self._publisher.bring_up_to_date(step)

    def _blame_the_base(self, changes: Sequence[Change], proof: Proof) -> None:
        base = self._base
        text = f"The base, {base.name}, already fails at {base.sha[:7]}, so no change was blamed."
        validation = self._tester.validation(base.sha)
        broken = self._run.broken_bases.get(base.name)
        if not broken or broken.revert or not broken.merged:
            self._run.broken_bases[base.name] = BrokenBase(base, validation, text)
        reasons = [replace(each, cause=Cause.BASE_FAILS) for each in failures_in(validation, allows_undone=True)]
        for change in changes:
            if change.is_queued:
                change.state = Failed([*reasons, Reason(Need.ACT, Cause.BASE_FAILS, text)], validation=proof.validation)
