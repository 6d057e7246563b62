"""The open batches of one base: which of them still stand, and how they end."""

from collections.abc import Mapping, Sequence

from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.batches.batch import Batch
from merge_gate.landing.batches.building import BatchBuilder, Differs, why_no_member, work_of
from merge_gate.landing.batches.outcomes import BatchOutcome
from merge_gate.landing.batches.pulls import BatchPulls
from merge_gate.landing.batches.verdicts import CiVerdict, Result, read_verdict, why_on_hold
from merge_gate.landing.change import Change
from merge_gate.landing.ci.failure import passed_on
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.landing.run import Run


class OpenBatches:
    """They are a whole batch with its parts, and perhaps that of a suspect, whose failure has still to repeat."""

    def __init__(self, run: Run, surveyed: Survey, pulls: BatchPulls, builder: BatchBuilder) -> None:
        self.run = run
        self.base = surveyed.base
        self.base_tree = run.workspace.scratch.tree_of(surveyed.base.sha)
        self.pulls = pulls
        # The whole one comes last.
        self.all: list[Batch] = []
        self._changes = {change.work.pull_number: change for change in surveyed.changes}
        self._builder = builder

    @property
    def whole(self) -> Batch | None:
        return next((batch for batch in self.all if batch.is_whole), None)

    def reasons_to_pause(self) -> list[Reason]:
        """A person's hold on any batch stops the queue. They all stay open, though they may be out of date."""
        whys = {batch.name: why_on_hold(self.run, self.base, batch) for batch in self.all}
        return [Reason(Need.WAIT, Cause.BATCH_ON_HOLD, why, (name,)) for name, why in whys.items() if why]

    def members_of(self, batch: Batch) -> list[Change]:
        return [self._changes[member.number] for member in batch.members]

    def is_part_of_the_whole(self, batch: Batch) -> bool:
        """True of the whole one too."""
        whole = self.whole
        return bool(whole and batch.tree in (self.base_tree, *(member.tree for member in whole.members)))

    def read(self, branches: Mapping[str, str]) -> None:
        """Ends those that no longer stand, and finishes what a stopped run left. Raises Moved or Refused."""
        self.all = self.pulls.read(branches)
        for batch in self.all:
            self.run.work_in_batches |= {each.head: work for each in batch.members if (work := work_of(each))}
        for batch in self.all[::-1]:  # the parts go with the whole one
            if batch.has_landed:
                self.close(batch, BatchOutcome(state="landed"))
            elif self.reasons_to_pause():
                continue
            elif why := self.why_out_of_date(batch):
                self.close(batch, BatchOutcome(state="dropped", why=why))
            elif self._is_left_over(batch):
                self.close(batch, BatchOutcome(state="dropped", why="The batch that it was part of has ended."))
            elif batch.pull:
                continue
            elif self.pulls.was_closed(batch) or self.run.options.dry_run:
                self.close(batch, BatchOutcome(state="dropped"))
            else:
                self.all[self.all.index(batch)] = self.pulls.open(batch, is_a_second_try=True)

    def why_out_of_date(self, batch: Batch) -> str | None:
        base, scratch = self.base, self.run.workspace.scratch
        is_ours = batch.start and (batch.members or not batch.is_whole)
        if not is_ours or (batch.pull and batch.pull.base != base.name):
            return f"It was changed by someone else. Its branch was at {batch.head}."
        if scratch.tree_of(batch.start) != self.base_tree or not scratch.is_ancestor(batch.start, base.sha):
            return f"{base.name} has moved."
        for member in batch.members:
            change = self._changes.get(member.number)
            if not change or change.head != member.head:
                return f"#{member.number} has changed, or is no longer to land."
            reasons = () if change.is_queued else change.state.reasons
            # Its own checks may start again, as for a new label, and are then waited for.
            texts = [reason.text for reason in reasons if reason.cause is not Cause.CHECK_UNFINISHED]
            if why := " ".join(texts) or why_no_member(change):
                return f"#{member.number} is no longer ready. {why}"
        return None

    def standing_holds(self) -> list[BatchOutcome]:
        """Of the batches that found this tip failing."""
        found = self.pulls.history.on_failing_base(self.base.sha)
        return [each for each in found if each.hold and each.hold.stands(passed_on(self.run.workspace, self.base))]

    def verdict_on(self, batch: Batch) -> CiVerdict:
        return read_verdict(self.run, self.base, batch, [change.readiness for change in self.members_of(batch)])

    def _is_left_over(self, batch: Batch) -> bool:
        """A part that has passed can still land, whatever has become of the later members."""
        is_of_a_suspect = len(batch.members) == 1 and self.pulls.history.that_suspects(batch.members[0].head)
        if self.is_part_of_the_whole(batch) or is_of_a_suspect:
            return False
        return not (batch.members and batch.pull and self.verdict_on(batch).result is Result.PASSED)

    def believe(self, batch: Batch) -> list[Step]:
        """Builds it again. Empty if it may not be believed, and all have been dropped."""
        try:
            steps = self._builder.build_again(batch, self.members_of(batch))
        except Differs as differs:
            # The first time it may be a forgery, or a new title. A generator that writes the time differs every time.
            if self.pulls.history.has_differed_at(differs.change.head):
                self.give_up([differs.change], f"{differs} That one lands by itself.")
            else:
                self.run.remark(str(differs))
                self.close_all(BatchOutcome(state="dropped", why=str(differs), differed_at=differs.change.head))
            return []
        if self._builder.passes_here(steps):
            return steps
        self.close_all(BatchOutcome(state="dropped", why="A member fails one of merge-gate's own checks."))
        return []

    def give_up(self, alone: Sequence[Change], why: str, *, tells_a_person: bool = False) -> None:
        """These changes are then to land one at a time."""
        self.run.remark(why)
        commits = [change.last_own_commit for change in alone]
        call = f"The members of its batch land one at a time. {why}" if tells_a_person else None
        # Only what a whole batch says is found again.
        if not self.whole and (number := self.pulls.history.that_suspects(alone[0].head)):
            self.pulls.amend(number, BatchOutcome(alone=commits, call=call, suspect=None))
        self.close_all(BatchOutcome(state="dropped", why=why, alone=commits, call=call))

    def close_all(self, outcome: BatchOutcome) -> None:
        for batch in self.all[::-1]:
            self.close(batch, outcome if batch.is_whole else BatchOutcome(state=outcome.state, why=outcome.why))

    def close(self, batch: Batch, outcome: BatchOutcome) -> None:
        self.pulls.close(batch, outcome)
        self.all.remove(batch)
