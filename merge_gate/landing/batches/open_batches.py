"""The open batches of one base: which still stand, and how they are opened and closed.

Each step may be the last of a run, or be taken by two runs at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.batches.batch import Batch, base_of, read_batch
from merge_gate.landing.batches.building import BatchBuilder, Differs, why_no_member, work_of
from merge_gate.landing.batches.outcomes import REMEMBERED_BATCHES, BatchOutcome, outcome_of, read_history
from merge_gate.landing.batches.verdicts import CiVerdict, Result, read_verdict, why_on_hold
from merge_gate.landing.change import Change
from merge_gate.landing.ci.failure import passed_on
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.landing.run import Run
from merge_gate.model.errors import Code, GateError
from merge_gate.model.github import Pull
from merge_gate.model.text import count
from merge_gate.repository.bases import present_tip
from merge_gate.repository.pushing import Moved, Push, Refused, push_commit


class OpenBatches:
    """They are a whole batch with its parts, and perhaps that of a suspect, whose failure has still to repeat."""

    def __init__(self, run: Run, surveyed: Survey, builder: BatchBuilder) -> None:
        self.run = run
        self.base = surveyed.base
        self.base_tree = run.workspace.scratch.tree_of(surveyed.base.sha)
        self.history = read_history(run.workspace.github, surveyed.base.name, afresh=True)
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
        self.all = self._find(branches)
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
            elif self._was_closed(batch) or self.run.options.dry_run:
                self.close(batch, BatchOutcome(state="dropped"))
            else:
                self.all[self.all.index(batch)] = self._open(batch, is_a_second_try=True)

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
        found = self.history.on_failing_base(self.base.sha)
        return [each for each in found if each.hold and each.hold.stands(passed_on(self.run.workspace, self.base))]

    def verdict_on(self, batch: Batch) -> CiVerdict:
        return read_verdict(self.run, self.base, batch, [change.readiness for change in self.members_of(batch)])

    def _is_left_over(self, batch: Batch) -> bool:
        """A part that has passed can still land, whatever has become of the later members."""
        is_of_a_suspect = len(batch.members) == 1 and self.history.that_suspects(batch.members[0].head)
        if self.is_part_of_the_whole(batch) or is_of_a_suspect:
            return False
        return not (batch.members and batch.pull and self.verdict_on(batch).result is Result.PASSED)

    def believe(self, batch: Batch) -> list[Step]:
        """Builds it again. Empty if it may not be believed, and all have been dropped."""
        try:
            steps = self._builder.build_again(batch, self.members_of(batch))
        except Differs as differs:
            # The first time it may be a forgery, or a new title. A generator that writes the time differs every time.
            if self.history.has_differed_at(differs.change.head):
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
        # A later run lists only the whole batches, so a suspect's news goes to the one that suspected it.
        if not self.whole and (number := self.history.that_suspects(alone[0].head)):
            self.amend(number, BatchOutcome(alone=commits, call=call, suspect=None))
        self.close_all(BatchOutcome(state="dropped", why=why, alone=commits, call=call))

    def close_all(self, outcome: BatchOutcome) -> None:
        for batch in self.all[::-1]:
            self.close(batch, outcome if batch.is_whole else BatchOutcome(state=outcome.state, why=outcome.why))

    def close(self, batch: Batch, news: BatchOutcome) -> None:
        """The outcome is written first, so that a run that is stopped loses nothing. Raises Moved or Refused."""
        outcome = outcome_of(batch).updated_by(news)
        if outcome.state != "landed" and not self.run.options.dry_run:
            # This run may know less than another that has just built or finished the batch.
            self._require_the_same_base()
            if batch.pull and not self.run.workspace.github.pull(batch.pull.number).is_open:
                raise Moved
        if batch.pull:
            self._describe(batch.pull.number, outcome, closes=True)
            self.history.outcomes[batch.pull.number] = outcome
            self.run.note_batch(batch, outcome.state, outcome.members)
        self._delete_branch(batch)
        self.all.remove(batch)

    def push(self, branch: str, commit: str) -> Batch:
        """Raises Refused, or Moved where another run came first."""
        workspace, base = self.run.workspace, self.base
        self._require_the_same_base()
        # No hook of the user's runs, as none does for a merge through the API.
        push_commit(workspace, Push(commit, branch, None, base.sha, runs_hook=False))
        return self._open(read_batch(workspace, base, branch, commit, None))

    def note(self, batch: Batch, news: BatchOutcome) -> None:
        self._describe(batch.require_pull().number, outcome_of(batch).updated_by(news))

    def amend(self, number: int, news: BatchOutcome) -> None:
        """Adds to what a finished batch says."""
        self.history.outcomes[number] = self.history.outcomes[number].updated_by(news)
        self._describe(number, self.history.outcomes[number])

    def _find(self, branches: Mapping[str, str]) -> list[Batch]:
        """The whole batch comes last. `branches` are all of the remote's."""
        workspace, base = self.run.workspace, self.base
        refs = [f"refs/heads/{branch}" for branch in sorted(branches) if base_of(branch) == base.name]
        pulls = {pull.head_ref: pull for pull in reversed(workspace.github.batches_as_last_listed)}
        batches = []
        for ref, head in workspace.require_remote("Reading a batch").fetch(refs).items():
            branch = ref.removeprefix("refs/heads/")
            batches.append(read_batch(workspace, base, branch, head, pulls.get(branch)))
        return sorted(batches, key=lambda batch: batch.is_whole)

    def _open(self, batch: Batch, *, is_a_second_try: bool = False) -> Batch:
        """Raises Moved, or Refused once it has deleted the branch."""
        github, base = self.run.workspace.github, self.base.name
        outcome = BatchOutcome(members=[member.number for member in batch.members])
        # In the form that the usual checks of a title accept.
        title = f"chore: test a batch of {count(len(batch.members), 'pull request')} for {base}"
        try:
            pull = github.open_pull(batch.branch, base, title, outcome.as_description())
        except GitHubError as error:
            if error.is_rate_limit:
                raise
            # Another run has opened it, or the answer was lost.
            if any(each.is_open for each in self._pulls_from(batch)):
                raise Moved from None
            if error.recoverable and not is_a_second_try:
                raise
            if present_tip(self.run.workspace, batch.branch) != batch.head:
                raise Moved from None
            self._delete_branch(batch)
            raise Refused(f"{error.message} {error.suggestion}") from None
        opened = replace(batch, pull=pull)
        self.run.note_batch(opened, "testing")
        return opened

    def _was_closed(self, batch: Batch) -> bool:
        """For a branch with no open pull request. Raises Moved if it has got one since."""
        pulls = self._pulls_from(batch)
        if any(each.is_open for each in pulls):
            raise Moved
        return any(each.head_sha == batch.head for each in pulls)

    def _describe(self, number: int, outcome: BatchOutcome, *, closes: bool = False) -> None:
        workspace = self.run.workspace
        if not self.run.options.dry_run:
            workspace.github.edit_pull(number, workspace.context.redact(outcome).as_description(), closes=closes)

    def _delete_branch(self, batch: Batch) -> None:
        workspace = self.run.workspace
        if self.run.options.dry_run:
            return
        workspace.context.stop_if_cancelled()
        try:
            workspace.require_remote("Deleting a branch").delete_branch(batch.branch, batch.head)
        except GateError as error:
            if error.code is Code.INTERRUPTED:
                raise
            if present_tip(workspace, batch.branch) == batch.head:
                raise Refused(f"The branch {batch.branch} could not be deleted. {error.message}") from None

    def _pulls_from(self, batch: Batch) -> list[Pull]:
        return self.run.workspace.github.pulls_from(batch.branch, REMEMBERED_BATCHES)

    def _require_the_same_base(self) -> None:
        if present_tip(self.run.workspace, self.base.name) != self.base.sha:
            raise Moved
