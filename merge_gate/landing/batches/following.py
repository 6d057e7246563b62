"""Follows the open batches of one base: drops those that are out of date, and acts once CI has answered for all."""

from collections.abc import Callable, Mapping, Sequence

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.checks.testers import Answer, first_failing
from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.assess.assessing import state_of_pull
from merge_gate.landing.assess.pulls import fleet_ci, read_readiness
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.batches.batch import Batch, part_branch
from merge_gate.landing.batches.building import Builder, Differs, work_of
from merge_gate.landing.batches.commits import first_members_on
from merge_gate.landing.batches.publishing import BatchPublisher
from merge_gate.landing.batches.pulls import BatchPulls
from merge_gate.landing.batches.tester import CiTester
from merge_gate.landing.batches.verdicts import Result, Verdict, read_verdict
from merge_gate.landing.batches.ways import Way, advice_after_a_refusal
from merge_gate.landing.change import Change
from merge_gate.landing.ci.failure import failure_on, outcomes_on
from merge_gate.landing.reasons import Cause
from merge_gate.landing.run import Run
from merge_gate.model.clock import now
from merge_gate.model.validation import Check
from merge_gate.repository.pushing import Moved, Refused

# A member's own checks may start again, as for a new label. Those that never started are not needed.
_OF_ITS_OWN_CHECKS = {Cause.CHECK_UNFINISHED, Cause.CHECK_MISSING}


class Follower:
    def __init__(self, run: Run, surveyed: Survey, pulls: BatchPulls, builder: Builder, way: Callable[[], Way]) -> None:
        self._run = run
        self._base = surveyed.base
        self._changes = {change.pull.number: change for change in surveyed.changes if change.pull}
        self._pulls = pulls
        self._builder = builder
        self._way = way
        self._tree = run.workspace.scratch.tree_of(surveyed.base.sha)
        # The whole one, if there is one, comes last.
        self.batches: list[Batch] = []

    @property
    def whole(self) -> Batch | None:
        return next((batch for batch in self.batches if batch.is_whole), None)

    def follow(self, branches: Mapping[str, str]) -> bool:
        """Whether one has landed. Raises Moved or Refused."""
        self.batches = self._pulls.read(branches)
        for batch in self.batches:
            self._run.work_in_batches |= {each.head: work for each in batch.members if (work := work_of(each))}
        self._tidy()
        verdicts = self._read_verdicts()
        return bool(verdicts) and self._act(verdicts)

    def members_of(self, batch: Batch) -> list[Change]:
        return [self._changes[member.number] for member in batch.members]

    def _tidy(self) -> None:
        """The whole batch is looked at first, since its parts go with it."""
        for batch in self.batches[::-1]:
            if batch.has_landed:
                self._close(batch, state="landed")
            elif why := self._why_out_of_date(batch):
                self._close(batch, state="dropped", why=why)
            elif batch.pull:
                continue
            elif self._pulls.was_closed(batch) or self._run.options.dry_run:
                self._close(batch, state="dropped")
            else:
                self.batches[self.batches.index(batch)] = self._pulls.open(batch)

    def _why_out_of_date(self, batch: Batch) -> str | None:
        base, scratch = self._base, self._run.workspace.scratch
        is_ours = batch.start and (batch.members or not batch.is_whole)
        if not is_ours or (batch.pull and batch.pull.base != base.name):
            return f"It was changed by someone else. Its branch was at {batch.head}."
        if scratch.tree_of(batch.start) != self._tree or not scratch.is_ancestor(batch.start, base.sha):
            return f"{base.name} has moved."
        for member in batch.members:
            change = self._changes.get(member.number)
            if not change or change.head != member.head:
                return f"#{member.number} has changed, or is no longer to land."
            causes = {reason.cause for reason in change.state.reasons}
            if not (change.is_queued or causes <= _OF_ITS_OWN_CHECKS) or change.readiness.unjudged_rule:
                return f"#{member.number} is no longer ready. {' '.join(each.text for each in change.state.reasons)}"
        if not (batch.is_whole or self._is_part_of(batch, self.whole) or self._is_of_a_suspect(batch)):
            return "The batch that it was part of has ended."
        return None

    def _is_part_of(self, batch: Batch, whole: Batch | None) -> bool:
        return bool(whole and batch.tree in (self._tree, *(member.tree for member in whole.members)))

    def _is_of_a_suspect(self, batch: Batch) -> bool:
        return len(batch.members) == 1 and bool(self._pulls.history.that_suspects(batch.members[0].head))

    def _read_verdicts(self) -> dict[Batch, Verdict]:
        """Empty while any is pending, since a longer batch may yet pass, and a landing would outdate the others."""
        verdicts = {}
        for batch in self.batches:
            members = self.members_of(batch)
            verdict = read_verdict(self._run, self._base, batch, [change.readiness for change in members])
            if verdict.result is Result.PENDING:
                return {}
            verdicts[batch] = verdict
        return verdicts

    def _act(self, verdicts: Mapping[Batch, Verdict]) -> bool:
        whole = self.whole
        parts = [batch for batch in self.batches if batch is whole or self._is_part_of(batch, whole)]
        suspects = [batch for batch in self.batches if batch not in parts]
        passed = [batch for batch in self.batches if batch.members and verdicts[batch].result is Result.PASSED]
        # A suspect is judged before anything lands, since its result is about this tip.
        if suspects and not any(batch in passed for batch in suspects):
            self._search(suspects[0], {batch: verdicts[batch] for batch in suspects})
        if not self.batches:
            return False
        if passed:
            return self._land(max(passed, key=lambda batch: len(batch.members)))
        if whole:
            self._search(whole, {batch: verdicts[batch] for batch in parts})
        return False

    def _land(self, batch: Batch) -> bool:
        members = self.members_of(batch)
        if batch.start != self._base.sha:
            self._end(state="dropped", why=f"{self._base.name} has moved.")
            return False
        way = self._way()
        if not way.is_open:
            self._give_up(members, f"It passed, and cannot land. {way.text}")
            return False
        steps = self._build_again(batch)
        if not (steps and self._are_still_ready(batch)):
            return False
        try:
            BatchPublisher(self._run, self._base).publish(batch, steps, way)
        except Refused as refusal:
            self._give_up(members, f"It passed, and could not land. {refusal} {advice_after_a_refusal()}")
            return False
        self._close(batch, state="landed")
        return True

    def _build_again(self, batch: Batch) -> list[Step]:
        """Empty if it may not be believed, and has been dropped."""
        members = self.members_of(batch)
        try:
            steps = self._builder.build_again(batch, members)
        except Differs as differs:
            # A generator that writes the time would give the same trouble in every batch.
            self._give_up([differs.change], f"{differs} That one lands by itself.")
            return []
        if self._builder.passes_here(steps):
            return steps
        self._end(state="dropped", why="A member fails one of merge-gate's own checks.")
        return []

    def _are_still_ready(self, batch: Batch) -> bool:
        """Each is read afresh, and in full. If one is not, the batch is dropped or waits."""
        run, workspace = self._run, self._run.workspace
        fleet_ci(workspace, afresh=True)
        members = self.members_of(batch)
        for change in members:
            assert change.pull
            pull = workspace.github.pull(change.pull.number)
            if (pull.head_sha, pull.base) != (change.head, self._base.name):
                raise Moved
            change.readiness = read_readiness(workspace, run.options, run.request.only_label, change, pull)
            change.state = state_of_pull(change)
        # A pull request follows a push to its branch only after a moment.
        tips = workspace.require_remote("Landing a batch").branches()
        if any(tips.get(change.target.own_branch or "", change.head) != change.head for change in members):
            raise Moved
        if why := self._why_out_of_date(batch):
            self._end(state="dropped", why=why)
            return False
        return not any(reason.cause is Cause.CHECK_UNFINISHED for each in members for reason in each.state.reasons)

    def _search(self, batch: Batch, verdicts: Mapping[Batch, Verdict]) -> None:
        """None of them has passed, unless it tests the base alone."""
        for each, verdict in verdicts.items():
            if verdict.result in (Result.SKIPPED, Result.TIMED_OUT):
                self._give_up_on(each, batch, verdict)
                return
        tester = CiTester(verdicts)
        trees = [member.tree for member in batch.members]
        if batch.is_whole and not self._passes_alone(batch, verdicts[batch], tester):
            trees.insert(0, self._tree)
        search = first_failing(tester, None, trees)
        if search.answer is Answer.PENDING:
            self._ask_ci(batch, tester)
        elif search.culprit is not None and trees[search.culprit] == self._tree:
            self._blame_the_base(batch, tester.batch_of(self._tree) or batch)
        else:  # any member before the culprit would have passed, and landed
            self._blame(batch, tester.batch_of(batch.members[0].tree))

    def _passes_alone(self, batch: Batch, verdict: Verdict, tester: CiTester) -> bool:
        """Whether the base has passed the checks that the batch failed. The tester hears of its failures."""
        if self._pulls.history.on_failing_base(self._base.sha):
            tester.failed_elsewhere = [self._tree, self._tree]
            return False
        outcomes = outcomes_on(self._run.workspace, batch.start, self._base)
        if any(outcomes.get(name) == "failed" for name in verdict.failed):
            tester.failed_elsewhere = [self._tree]
        return all(outcomes.get(name) == "passed" for name in verdict.failed)

    def _ask_ci(self, batch: Batch, tester: CiTester) -> None:
        if self._run.options.dry_run:
            self._run.remark(f"Batch {batch.name} has failed, and would be run again and split.")
            return
        for tree in tester.to_repeat:
            failed = tester.batch_of(tree)
            if not (failed and self._run_again(failed, tester.verdicts[failed])):
                self._open_part(batch, tree, is_a_repeat=bool(failed))
        for tree in tester.to_test:
            self._open_part(batch, tree, is_a_repeat=False)
        suspect = batch.members[0]
        if batch.is_whole and batch.members[1:] and not tester.to_test and tester.to_repeat == [suspect.tree]:
            # The others need not wait for that failure to repeat.
            why = f"It fails from #{suspect.number} on. That one is run again, and the others go on without it."
            self._close(batch, state="failed", suspect=suspect.head, why=why)
            for each in [each for each in self.batches if each.tree != suspect.tree]:
                self._close(each, state="failed" if each.members else "dropped", why=why)

    def _run_again(self, batch: Batch, verdict: Verdict) -> bool:
        """False where GitHub cannot, as for an outside check. A copy of the batch then starts CI afresh."""
        from merge_gate.adapters.github.landing import run_failed_jobs_again

        try:
            for workflow in verdict.runs:
                if (workflow.attempt or 1) == 1:
                    run_failed_jobs_again(self._run.workspace.github, workflow.id)
        except GitHubError as error:
            if error.recoverable:
                raise
            return False
        if verdict.runs:
            self._pulls.note(batch, repeated_at=now())
        return bool(verdict.runs)

    def _open_part(self, batch: Batch, tree: str, *, is_a_repeat: bool) -> None:
        trees = [self._tree, *(member.tree for member in batch.members)]
        members = batch.members[: trees.index(tree)]
        commit = first_members_on(self._run.workspace, self._base, members, is_a_repeat=is_a_repeat)
        try:
            part = self._pulls.push(part_branch(self._base.name, tree, is_a_repeat=is_a_repeat), commit)
        except Refused as refusal:
            self._give_up(self.members_of(batch), f"It failed, and could not be split. {refusal}")
            raise Moved from None
        self.batches.insert(0, part)

    def _blame(self, batch: Batch, failed: Batch | None) -> None:
        assert failed
        if not self._build_again(failed):
            return
        (member,) = failed.members
        failure = self._failure_of(failed, f"It broke batch {failed.name}, whose CI failed twice")
        why = f"#{member.number} breaks it, and stays out until its head changes. {failure.message}"
        facts = {"culprit": member.head, "failure": failure, "why": why, "suspect": None}
        if batch.is_whole:
            self._end(state="failed", **facts)
            return
        number = self._pulls.history.that_suspects(member.head)
        assert number
        self._pulls.amend(number, **facts)
        for each in [each for each in self.batches if each.tree == failed.tree]:
            self._close(each, state="failed", why=why)

    def _blame_the_base(self, batch: Batch, failed: Batch) -> None:
        base = self._base
        failure = self._failure_of(failed, f"{base.name} fails CI by itself")
        why = f"{base.name} fails by itself at {base.sha[:7]}, so no member is blamed."
        held = [member.head for member in batch.members]
        self._end(state="failed", failing_base=base.sha, held=held, failure=failure, why=why)

    def _failure_of(self, batch: Batch, opening: str) -> Check:
        run = self._run
        failure = failure_on(run.workspace, batch.head, self._base, run.options, opening)
        return failure or Check(name="test", status="failed", message=f"{opening}.", command="(in CI)")

    def _give_up_on(self, unanswered: Batch, batch: Batch, verdict: Verdict) -> None:
        """Where it is the base alone that has no answer, the first member's own CI will show whose fault it is."""
        members = self.members_of(batch) if unanswered.members else self.members_of(batch)[:1]
        self._give_up(members, f"Batch {unanswered.name} has no result. {verdict.why}")
        if verdict.result is Result.TIMED_OUT and members[0].pull:
            text = f"Its batch, {unanswered.name}, has timed out, and its members land one at a time. {verdict.why}"
            self._run.stalled_batches.append((members[0].pull, text))

    def _give_up(self, alone: Sequence[Change], why: str) -> None:
        self._run.remark(why)
        self._end(state="dropped", why=why, alone=[change.last_own_commit for change in alone])

    def _end(self, **facts: object) -> None:
        """Of all the open batches. Only a whole one is found again, so without one, the last that was takes note."""
        history = self._pulls.history
        if not self.whole and history.outcomes and (alone := facts.get("alone")):
            self._pulls.amend(max(history.outcomes), alone=alone, suspect=None)
        for batch in self.batches[::-1]:
            self._close(batch, **(facts if batch.is_whole else {"state": facts["state"], "why": facts["why"]}))

    def _close(self, batch: Batch, **facts: object) -> None:
        self._pulls.close(batch, **facts)
        self.batches.remove(batch)
