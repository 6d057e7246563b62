"""Moves the base to a batch that has passed, and finishes its members' pull requests."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.batches.batch import Batch
from merge_gate.landing.batches.landed import commit_that_names
from merge_gate.landing.batches.ways import Way
from merge_gate.landing.change import Change, Landed
from merge_gate.landing.publish import pulls as one_by_one
from merge_gate.landing.publish.branches import publish_to_base
from merge_gate.landing.publish.follow_ups import finish, retarget_children
from merge_gate.landing.publish.records import OpenRecord
from merge_gate.landing.run import Run
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import STATUS_CONTEXT, Pull
from merge_gate.repository.bases import present_tip
from merge_gate.repository.pushing import Moved, Refused


@dataclass(frozen=True)
class BatchPublisher:
    run: Run
    base: Base

    def publish(self, batch: Batch, steps: Sequence[Step], way: Way) -> None:
        """Raises Moved or Refused."""
        run, commits = self.run, [member.commit.sha for member in batch.members]
        if run.options.dry_run:
            run.imagine_landing(steps, replace(self.base, sha=batch.head))
            return
        run.workspace.context.stop_if_cancelled()
        for step, commit in zip(steps, commits, strict=True):
            run.records.begin(step.change.id, step.change.target, candidate_sha=commit)
        self._move_the_base(batch, way)
        run.note_pushed(steps, commits, self.base.sha)
        pauses = iter(one_by_one.PAUSE_SECONDS)  # for all of them together
        for step, commit in zip(steps, commits, strict=True):
            self._finish_member(step.change, commit, run.records.of(step.change.id), pauses)

    def finish_what_has_landed(self, changes: Sequence[Change]) -> None:
        """A run may have been stopped between moving the base and closing the members."""
        run = self.run
        for change in changes:
            if not (change.pull and change.has_nothing_to_land):
                continue
            commit = commit_that_names(run.workspace, self.base.sha, change.pull.number, change.head)
            if not commit:
                continue
            if run.options.dry_run:
                change.state = Landed(commit=commit, is_new=False)
                continue
            run.note_landed(change, Landed(commit=commit))
            self._finish_member(change, commit, run.records.unrecorded(change.target), iter(()))

    def _move_the_base(self, batch: Batch, way: Way) -> None:
        self._set_our_status(batch)
        refusals = []
        for is_allowed, move in ((way.may_push, self._push), (way.may_merge, self._merge)):
            try:
                if is_allowed:
                    return move(batch)
            except Refused as refusal:
                refusals.append(str(refusal))
        raise Refused(" ".join(refusals))

    def _push(self, batch: Batch) -> None:
        publish_to_base(self.run.workspace, batch.head, self.base, runs_hook=False, lock=self.run.records.lock)

    def _set_our_status(self, batch: Batch) -> None:
        """Where the base requires it. No scan looks at a batch, so nothing else would."""
        github = self.run.workspace.github
        if any(check.name.lower() == STATUS_CONTEXT for check in github.rules.of(self.base.name).required_checks):
            with suppress(GitHubError):  # the base's rules then say what is missing
                github.ci.set_status(batch.head, "success", "Merges cleanly", None)

    def _merge(self, batch: Batch) -> None:
        """The API pins the head and not the base, so that is looked at just before, and again after."""
        workspace, number = self.run.workspace, batch.require_pull().number
        is_hidden = workspace.github.rules.of(self.base.name).is_hidden
        refusal = ""
        for pause in (0, *one_by_one.PAUSE_SECONDS):
            time.sleep(pause)
            pull = workspace.github.pull(number)
            if pull.merged_sha and pull.head_sha == batch.head:  # the answer was lost, or another run had it
                return
            if present_tip(workspace, self.base.name) != self.base.sha or not pull.is_open:
                raise Moved
            # A token that may bypass rules which we cannot read would not be refused.
            if is_hidden and pull.merge_state in ("blocked", "unknown"):
                refusal = f"GitHub does not show that PR #{number} meets the rules of {self.base.name}."
                continue
            try:
                if merged := workspace.github.merge_pull(number, batch.head, "merge", None):
                    self._check_the_tip(batch, merged)
                    return
            except GitHubError as error:
                if error.recoverable:
                    raise
                refusal = error.message
        raise Refused(refusal)

    def _check_the_tip(self, batch: Batch, merged: str) -> None:
        workspace, name = self.run.workspace, self.base.name
        with suppress(GateError):  # the work has landed, and must be finished whatever happens here
            present_tip(workspace, name)
        if workspace.scratch.has_commit(merged) and workspace.scratch.tree_of(merged) != batch.tree:
            text = f"{name} moved just before the merge of batch {batch.name}, so what landed is not what was tested."
            workspace.context.warn(text)
            self.run.remark(text)

    def _finish_member(self, change: Change, commit: str, record: OpenRecord, pauses: Iterator[float]) -> None:
        """Closing comes last, since an open pull request is what makes a later run go on."""
        workspace = self.run.workspace
        try:
            is_a_merge = change.head in workspace.scratch.stored_parents(commit)
            pull = self._once_merged(change.require_pull(), pauses if is_a_merge else iter(()))
            if pull.is_open and is_a_merge and pull.base == pull.default_branch:
                # GitHub is sure to see it there. To close it now, or delete its branch, would show it as not merged.
                record.move_to("needs_reconcile", merged_sha=commit, reason="GitHub did not yet show it merged.")
                return
            is_ours_to_close = pull.is_open and self._is_unchanged(change, pull)
            if is_ours_to_close:
                self.run.request.tell_of_landing(pull, commit)
                change.note_actions(retarget_children(workspace, change))
            change.note_actions(finish(workspace, record, commit))
            if is_ours_to_close:
                workspace.github.edit_pull(pull.number, None, closes=True)
                change.note_actions([f"Closed PR #{pull.number}."])
        except GateError as error:
            if error.code is Code.INTERRUPTED:
                raise
            workspace.context.warn(f"{change.id} has landed, but: {error.message} A later run finishes it.")

    def _once_merged(self, pull: Pull, pauses: Iterator[float]) -> Pull:
        """GitHub takes a moment to see that a head is on the base."""
        github = self.run.workspace.github
        pull = github.pull(pull.number)
        while pull.is_open and (pause := next(pauses, None)) is not None:
            time.sleep(pause)
            pull = github.pull(pull.number)
        return pull

    def _is_unchanged(self, change: Change, pull: Pull) -> bool:
        """What its author has pushed since has not landed, and keeps it open."""
        tip = None if pull.is_fork else present_tip(self.run.workspace, pull.head_ref)
        return pull.head_sha == change.head and tip in (None, change.head)
