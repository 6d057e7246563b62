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
        run = self.run
        if run.options.dry_run:
            # Generators and tests would run on a fork's code that has not really landed.
            if not steps[-1].change.refusal:
                run.imagined_bases[self.base.name] = replace(self.base, sha=batch.head)
            for step in steps:
                run.note_landed(step.change, Landed(files=step.record))
            return
        run.workspace.context.stop_if_cancelled()
        for step, member in zip(steps, batch.members, strict=True):
            run.records.begin(step.change.id, step.change.target, candidate_sha=member.commit.sha)
        self._move_the_base(batch, way)
        for step, member in zip(steps, batch.members, strict=True):
            commit = member.commit
            edits = step.agent_edits(commit.sha, None if commit.parents[1:] else member.head)
            run.note_landed(step.change, Landed(files=step.record, commit=commit.sha, agent_edits=edits))
        pauses = iter(one_by_one.PAUSE_SECONDS)
        for step, member in zip(steps, batch.members, strict=True):
            wait = pauses if member.commit.parents[1:] else iter(())
            self._finish_member(step.change, run.records.of(step.change.id), wait)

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
            self._finish_member(change, run.records.unrecorded(change.target), iter(()))

    def _move_the_base(self, batch: Batch, way: Way) -> None:
        self._set_our_status(batch)
        refusals = []
        if way.may_push:
            try:
                publish_to_base(self.run.workspace, batch.head, self.base, runs_hook=False, lock=self.run.records.lock)
                return
            except Refused as refusal:
                refusals.append(str(refusal))
        if way.may_merge:
            try:
                self._merge(batch)
                return
            except Refused as refusal:
                refusals.append(str(refusal))
        raise Refused(" ".join(refusals))

    def _set_our_status(self, batch: Batch) -> None:
        """Where the base requires it. No scan looks at a batch, so nothing else would."""
        from merge_gate.adapters.github.rules import base_rules

        github = self.run.workspace.github
        if any(check.name.lower() == STATUS_CONTEXT for check in base_rules(github, self.base.name).required_checks):
            with suppress(GitHubError):  # the base's rules then say what is missing
                github.set_status(batch.head, "success", "Merges cleanly", None)

    def _merge(self, batch: Batch) -> None:
        """The API pins the head and not the base, so that is looked at just before, and again after."""
        from merge_gate.adapters.github.landing import merge_pull
        from merge_gate.adapters.github.rules import base_rules

        assert batch.pull
        workspace, number = self.run.workspace, batch.pull.number
        is_hidden = base_rules(workspace.github, self.base.name).is_hidden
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
                if merged := merge_pull(workspace.github, number, batch.head, "merge", None):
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

    def _finish_member(self, change: Change, record: OpenRecord, pauses: Iterator[float]) -> None:
        """Closing comes last, since an open pull request is what makes a later run go on."""
        from merge_gate.adapters.github.batches import edit_pull

        workspace, state = self.run.workspace, change.state
        assert change.pull and isinstance(state, Landed) and state.commit
        try:
            pull = self._once_merged(change.pull, pauses)
            is_a_merge = change.head in workspace.scratch.stored_parents(state.commit)
            if pull.is_open and is_a_merge and pull.base == pull.default_branch:
                # GitHub is sure to see it there. To close it now, or delete its branch, would show it as not merged.
                record.move_to("needs_reconcile", merged_sha=state.commit, reason="GitHub did not yet show it merged.")
                return
            is_ours_to_close = pull.is_open and self._is_unchanged(change, pull)
            if is_ours_to_close:
                self.run.request.tell_of_landing(pull, state.commit)
            actions = retarget_children(workspace, change.target) if is_ours_to_close else []
            actions += finish(workspace, record, state.commit)
            change.state = replace(state, actions=actions)
            if is_ours_to_close:
                edit_pull(workspace.github, pull.number, None, closes=True)
                change.state = replace(state, actions=[*actions, f"Closed PR #{pull.number}."])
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
