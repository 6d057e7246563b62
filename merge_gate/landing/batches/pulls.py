"""Opens and closes the batches of one base. Each step may be the last of a run, or be taken by two runs at once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.batches.batch import Batch, base_of, read_batch
from merge_gate.landing.batches.outcomes import REMEMBERED_BATCHES, BatchOutcome, History, outcome_of
from merge_gate.landing.run import Run
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.text import count
from merge_gate.repository.bases import present_tip
from merge_gate.repository.pushing import Moved, Push, Refused, push_commit


@dataclass(frozen=True)
class BatchPulls:
    run: Run
    base: Base
    history: History

    def read(self, branches: Mapping[str, str]) -> list[Batch]:
        """The whole batch comes last. `branches` are all of the remote's."""
        workspace, base = self.run.workspace, self.base
        refs = [f"refs/heads/{branch}" for branch in sorted(branches) if base_of(branch) == base.name]
        pulls = {pull.head_ref: pull for pull in reversed(workspace.github.batches_as_last_listed)}
        batches = []
        for ref, head in workspace.require_remote("Reading a batch").fetch(refs).items():
            branch = ref.removeprefix("refs/heads/")
            batches.append(read_batch(workspace, base, branch, head, pulls.get(branch)))
        return sorted(batches, key=lambda batch: batch.is_whole)

    def push(self, branch: str, commit: str) -> Batch:
        """Raises Refused, or Moved where another run came first."""
        workspace, base = self.run.workspace, self.base
        self._require_the_same_base()
        # No hook of the user's runs, as none does for a merge through the API.
        push_commit(workspace, Push(commit, branch, None, base.sha, runs_hook=False))
        return self.open(read_batch(workspace, base, branch, commit, None))

    def open(self, batch: Batch, *, is_a_second_try: bool = False) -> Batch:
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

    def was_closed(self, batch: Batch) -> bool:
        """For a branch with no open pull request. Raises Moved if it has got one since."""
        pulls = self._pulls_from(batch)
        if any(each.is_open for each in pulls):
            raise Moved
        return any(each.head_sha == batch.head for each in pulls)

    def note(self, batch: Batch, news: BatchOutcome) -> None:
        self._describe(batch.require_pull().number, outcome_of(batch).updated_by(news))

    def amend(self, number: int, news: BatchOutcome) -> None:
        """Adds to what a finished batch says."""
        self.history.outcomes[number] = self.history.outcomes[number].updated_by(news)
        self._describe(number, self.history.outcomes[number])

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
