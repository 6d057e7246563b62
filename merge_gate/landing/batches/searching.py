"""Takes the next step in the search for what broke a batch: asks CI for more, or blames a member or the base."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.checks.testers import Answer, first_failing
from merge_gate.landing.batches.batch import Batch, landings_lacking_in, part_branch
from merge_gate.landing.batches.commits import first_members_on
from merge_gate.landing.batches.open_batches import OpenBatches
from merge_gate.landing.batches.outcomes import BatchOutcome, Hold, outcome_of
from merge_gate.landing.batches.verdicts import CiVerdict, Result
from merge_gate.landing.ci.failure import checks_on, failing_on_base, failure_on, passed_on
from merge_gate.model.clock import now
from merge_gate.model.text import some_of
from merge_gate.model.validation import BatchFailure, Finding
from merge_gate.repository.pushing import Moved, Refused

_NAMES_A_PULL = re.compile(r"^Merge pull request (#\d+)|\((#\d+)\)$")
_MOST_LANDINGS = 40
_HOLD_ON_A_FAILING_BASE = timedelta(hours=1)


class Searcher:
    """`verdicts` are of the batch and its parts. None with a member has passed, since that would have landed."""

    def __init__(self, batches: OpenBatches, batch: Batch, verdicts: Mapping[Batch, CiVerdict]) -> None:
        self._batches = batches
        self._batch = batch
        self._verdicts = verdicts
        self._run = batches.run
        self._base = batches.base
        self._tester = CiTester(verdicts)

    def take_a_step(self) -> None:
        """Raises Moved or Refused."""
        for each, verdict in self._verdicts.items():
            if verdict.result in (Result.SKIPPED, Result.TIMED_OUT):
                self._give_up_on(each, verdict)
                return
        base_tree = self._batches.base_tree
        trees = [member.tree for member in self._batch.members]
        if self._batch.is_whole and not self._has_the_base_just_passed():
            trees.insert(0, base_tree)
            self._tester.failed_elsewhere = [base_tree] * self._failures_of_the_base()
        search = first_failing(self._tester, None, trees)
        if search.answer is Answer.PENDING:
            self._ask_ci()
        elif trees[search.culprit or 0] != base_tree:
            self._blame_the_first_member()
        elif self._is_about_the_code():
            self._blame_the_base()
        else:
            self._give_up_on_our_pull_requests()

    def _has_the_base_just_passed(self) -> bool:
        """Whether the base is this batch's first members, which have landed. An older pass may no longer hold."""
        return len(outcome_of(self._batch).members) > len(self._batch.members)

    def _failures_of_the_base(self) -> int:
        """How often its tip is known to have failed, without a batch to test it."""
        history, tip = self._batches.history, self._base.sha
        if self._batches.standing_holds():
            return 2
        fails_its_own_ci = not failing_on_base(self._run.workspace, self._base).isdisjoint(self._failed_checks)
        return int(fails_its_own_ci or bool(history.on_failing_base(tip)))

    @property
    def _failed_checks(self) -> Sequence[str]:
        return self._verdicts[self._tester.batch_of(self._batches.base_tree) or self._batch].failed

    def _ask_ci(self) -> None:
        batch, tester = self._batch, self._tester
        if self._run.options.dry_run:
            self._run.remark(f"Batch {batch.name} has failed, and would be run again and split.")
            return
        self._run.remark(f"Batch {batch.name} has failed, and CI is narrowing that down.")
        for tree in tester.to_repeat:
            failed = tester.batch_of(tree)
            if not (failed and self._run_again(failed)):
                self._open_part(tree, is_a_repeat=bool(failed))
        for tree in tester.to_test:
            self._open_part(tree, is_a_repeat=False)
        first, *others = batch.members
        if others and not tester.to_test and tester.to_repeat == [first.tree]:
            self._let_the_others_go_on()

    def _let_the_others_go_on(self) -> None:
        """Ends the batch, so that the other members need not wait for the suspect's failure to repeat."""
        batches, suspect = self._batches, self._batch.members[0]
        why = f"It fails from #{suspect.number} on. That one is run again, and the others go on without it."
        batches.close(self._batch, BatchOutcome(state="failed", suspect=suspect.head, why=why))
        for each in [each for each in batches.all if each.tree != suspect.tree]:
            batches.close(each, BatchOutcome(state="failed" if each.members else "dropped", why=why))

    def _run_again(self, batch: Batch) -> bool:
        """False where GitHub cannot, as for an outside check. A copy of the batch then starts CI afresh."""
        runs = self._verdicts[batch].runs
        if not runs:
            return False
        try:
            for run in runs:
                if (run.attempt or 1) == 1:
                    self._run.workspace.github.ci.run_failed_jobs_again(run.id)
        except GitHubError as error:
            if error.recoverable:
                raise
            return False
        self._batches.note(batch, BatchOutcome(repeated_at=now()))
        return True

    def _open_part(self, tree: str, *, is_a_repeat: bool) -> None:
        batches, batch = self._batches, self._batch
        trees = [batches.base_tree, *(member.tree for member in batch.members)]
        members = batch.members[: trees.index(tree)]
        commit = first_members_on(self._run.workspace, self._base, members, is_a_repeat=is_a_repeat)
        try:
            part = batches.push(part_branch(self._base.name, tree, is_a_repeat=is_a_repeat), commit)
        except Refused as refusal:
            batches.give_up(batches.members_of(batch), f"It failed, and could not be split. {refusal}")
            raise Moved from None
        batches.all.insert(0, part)

    def _blame_the_first_member(self) -> None:
        """Any member before the culprit has passed, and landed."""
        batches, member = self._batches, self._batch.members[0]
        failed = self._tester.batch_of(member.tree)
        assert failed
        if not batches.believe(failed):
            return
        failure = self._failure_of(failed, f"It broke batch {failed.name}, whose CI failed twice")
        why = f"#{member.number} breaks it, and stays out until its head changes. {failure.message}"
        if landed := self._name_what_it_lacks(member.head):
            message = (
                f"{failure.message} It fails on top of what has landed since it branched, the latest first: {landed}."
            )
            failure = failure.model_copy(update={"message": message, "findings": [Finding(message=message)]})
        outcome = BatchOutcome(state="failed", culprit=member.head, suspect=None, failure=failure, why=why)
        if self._batch.is_whole:
            batches.close_all(outcome)
            return
        number = batches.history.that_suspects(member.head)
        assert number
        batches.amend(number, outcome)
        for each in self._verdicts:
            batches.close(each, BatchOutcome(state="failed", why=why))

    def _name_what_it_lacks(self, head: str) -> str:
        """GitHub does not say which base a check saw, so these are all that its own CI may have missed."""
        names = []
        for commit in landings_lacking_in(self._run.workspace, self._base, head):
            found = _NAMES_A_PULL.search(commit.subject)
            names.append((found[1] or found[2]) if found else commit.sha[:7])
        return some_of(names, _MOST_LANDINGS)

    def _is_about_the_code(self) -> bool:
        """A check may want something of the pull request itself, such as a label, which none of ours will ever have."""
        on_the_base = checks_on(self._run.workspace, self._base)
        tests = {name for change in self._batches.members_of(self._batch) for name in change.readiness.tests_passed}
        # Where the base's own commits are tested, they show which checks are for code.
        for_code = on_the_base if on_the_base & tests else on_the_base | tests
        return not for_code.isdisjoint(self._failed_checks) or not (tests or on_the_base)

    def _give_up_on_our_pull_requests(self) -> None:
        why = (
            f"These checks fail on our pull requests whatever they hold: {some_of(self._failed_checks, 10)}. "
            "To allow batches, have them pass or skip `merge-gate/batch/*`, or name them in --ignore-check."
        )
        self._batches.give_up(self._batches.members_of(self._batch), why, tells_a_person=True)

    def _blame_the_base(self) -> None:
        base = self._base
        failed = self._tester.batch_of(self._batches.base_tree) or self._batch
        failure = self._failure_of(failed, f"{base.name} fails CI by itself")
        why = f"{base.name} fails by itself at {base.sha[:7]}, so no member is blamed."
        held = [member.head for member in self._batch.members]
        until = now() + _HOLD_ON_A_FAILING_BASE
        passed = sorted(passed_on(self._run.workspace, base))
        hold = Hold(tip=base.sha, heads=held, failed=sorted(self._failed_checks), until=until, passed=passed)
        self._batches.close_all(BatchOutcome(state="failed", hold=hold, failure=failure, why=why))

    def _failure_of(self, batch: Batch, opening: str) -> BatchFailure:
        failure = failure_on(self._run.workspace, batch.head, self._base, self._run.options, opening)
        if not failure:  # a workflow that could not start has no job
            return BatchFailure(name="test", status="failed", message=f"{opening}.", command="(in CI)")
        return BatchFailure(**dict(failure))

    def _give_up_on(self, unanswered: Batch, verdict: CiVerdict) -> None:
        members = self._batches.members_of(self._batch)
        if not unanswered.members:  # of the base alone; the first member's own CI will show whose fault it is
            members = members[:1]
        why = f"Batch {unanswered.name} has no result. {verdict.why}"
        self._batches.give_up(members, why, tells_a_person=verdict.result is Result.TIMED_OUT)


@dataclass
class CiTester:
    """It goes by trees, since a batch that was put on a new tip has new commits. No verdict may be pending."""

    verdicts: Mapping[Batch, CiVerdict]
    # The trees that have failed somewhere else: as the base's tip, or in a finished batch.
    failed_elsewhere: Sequence[str] = ()
    at_once: int = 3
    # What it was asked and could not answer.
    to_test: list[str] = field(default_factory=list)
    to_repeat: list[str] = field(default_factory=list)

    def known(self, commit: str) -> Answer | None:
        if any(verdict.result is Result.PASSED for verdict in self._verdicts_on(commit)):
            return Answer.PASSED
        return Answer.FAILED if self._failures(commit) else None

    def answer(self, commit: str) -> Answer:
        if known := self.known(commit):
            return known
        self.to_test.append(commit)
        return Answer.PENDING

    def repeat(self, commit: str) -> Answer:
        if self._failures(commit) > 1:
            return Answer.FAILED
        if commit not in self.to_repeat:
            self.to_repeat.append(commit)
        return Answer.PENDING

    def batch_of(self, tree: str) -> Batch | None:
        return next((batch for batch in self.verdicts if batch.tree == tree), None)

    def _verdicts_on(self, tree: str) -> list[CiVerdict]:
        return [verdict for batch, verdict in self.verdicts.items() if batch.tree == tree]

    def _failures(self, tree: str) -> int:
        failed = [verdict for verdict in self._verdicts_on(tree) if verdict.result is Result.FAILED]
        return sum(1 + verdict.has_repeated for verdict in failed) + self.failed_elsewhere.count(tree)
