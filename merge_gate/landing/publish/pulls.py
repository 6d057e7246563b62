"""Publishes a batch of pull requests through the API, one after another, and pushes new heads to them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.checks.testers import Answer, confirmed
from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.assemble.commits import merge_message_of_pull, squash_of_pull
from merge_gate.landing.assemble.new_heads import how_to_update, is_updated_by_github
from merge_gate.landing.assess.approvals import why_approved_again
from merge_gate.landing.change import Change, Held, Landed, Testing
from merge_gate.landing.prove.evidence import Requirements
from merge_gate.landing.publish.follow_ups import finish
from merge_gate.landing.publish.heads import have_github_update, present_head, push_new_head
from merge_gate.landing.publish.refusals import MergeRefused, explained, may_pass, wants_the_tip
from merge_gate.landing.reasons import OF_THE_HEAD, Cause, Need, Reason, not_its_turn, refused
from merge_gate.landing.run import BrokenBase, Run
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import Method, Pull
from merge_gate.model.text import count
from merge_gate.repository.bases import present_tip
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.repository.target import Target
from merge_gate.resolving.writing import remote_branch

PAUSE_SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0)


@dataclass(frozen=True)
class PullPublisher:
    run: Run
    base: Base
    method: Method
    needs: Requirements

    def merge_batch(self, steps: Sequence[Step]) -> None:
        """It stops at the first that is refused, since the others were tested on top of it. Raises Moved."""
        workspace, tip = self.run.workspace, self.base
        merged: list[Step] = []
        try:
            for step in steps:
                workspace.context.progress("Landing", len(merged), len(steps))
                if present_tip(workspace, tip.name) != tip.sha:
                    raise Moved
                if merged and workspace.scratch.tree_of(tip.sha) != merged[-1].tree:
                    raise Moved
                commit = self._land(step, tip)
                if not commit:
                    break
                tip = replace(tip, sha=commit)
                merged.append(step)
        except (Moved, GateError) as error:
            if merged and not (isinstance(error, GateError) and error.code is Code.INTERRUPTED):
                self._check_the_tip(merged, steps, tip)
            raise
        if merged:
            self._check_the_tip(merged, steps, tip)

    def bring_up_to_date(self, step: Step) -> None:
        """Gives it the new head that must pass its checks first. Raises Moved."""
        change = step.change
        self._require_still_ready(step, self.run.workspace.github.pull(change.require_pull().number))
        try:
            has_arrived = self.give_new_head(step)
        except Refused as refusal:
            step.refuse(refusal)
            return
        if has_arrived:
            text = f"It was brought up to date as {change.head[:7]}, and lands once its checks have passed."
            change.set_aside(Testing([not_its_turn(text)], step.files))
            return
        # GitHub's update may never come, so no other pull request waits for it.
        text = f"{how_to_update(self.run.workspace, change)} GitHub was asked to do that, and has not yet."
        change.set_aside(Held([Reason(Need.WAIT, Cause.REFUSED, text)]))

    def give_new_head(self, step: Step, trailer: str = "") -> bool:
        """Whether it has arrived. Only a merge that we make has the trailer. Raises Moved or Refused."""
        run, change = self.run, step.change
        if present_tip(run.workspace, self.base.name) != self.base.sha:
            raise Moved
        if not step.resolved and is_updated_by_github(run.workspace, change, self.method):
            target = have_github_update(run.workspace, change, PAUSE_SECONDS)
        else:
            target = push_new_head(run, step, self.base, self.method, trailer)
        if target:
            change.target = target
            change.conflicts = False
            change.clashes = ()
        return bool(target)

    def state_if_unsigned(self, change: Change) -> Held | None:
        """Asked before an agent is paid for work that GitHub would have to sign, and may not."""
        if not change.pull or self.run.options.dry_run:
            return None
        try:
            remote_branch(self.run.workspace, change.target).try_signing(self.run.workspace)
        except Refused as refusal:
            return Held([refused(str(refusal))], change.state.files)
        return None

    def _land(self, step: Step, tip: Base) -> str | None:
        """The commit that landed, or None if it was refused and set aside."""
        run, change = self.run, step.change
        self._require_still_ready(step, run.workspace.github.pull(change.require_pull().number))
        target = replace(change.target, base=tip)
        try:
            if step.needs_push:
                target = push_new_head(run, step, tip, self.method)
                if reasons := why_approved_again(run.workspace, target):
                    change.target = target
                    change.set_aside(Held(reasons, step.files))
                    return None
            run.workspace.context.stop_if_cancelled()
            run.records.begin(change.id, target)
            commit = self._merge(step, target)
        except Refused as refusal:
            step.refuse(refusal)
            return None
        except MergeRefused as refusal:
            reasons = [refusal.reason]
            if target.work.head_sha != change.head:
                change.target = target
                if refusal.reason.cause is Cause.REFUSED:  # as when a push dismisses the approvals
                    pushed = f"Its resolution was pushed as {target.work.head_sha[:7]}; a later run goes on."
                    reasons = [not_its_turn(pushed), not_its_turn(str(refusal))]
            change.set_aside(Held(reasons, step.files))
            return None
        actions = finish(run.workspace, run.records.of(change.id), commit)
        rebased_onto = tip.sha if self.method == "rebase" else None
        edits = step.agent_edits(target.work.head_sha)
        landed = Landed(files=step.record, commit=commit, rebased_onto=rebased_onto, agent_edits=edits, actions=actions)
        run.note_landed(change, landed)
        return commit

    def _require_still_ready(self, step: Step, now: Pull) -> None:
        """Tests take a while. Meanwhile it may have been put on hold, or a check may have failed. Raises Moved."""
        run, change = self.run, step.change
        has_another_head = now.head_sha != change.head and present_head(run.workspace, change) != change.head
        if now.base != self.base.name or has_another_head:
            raise Moved
        readiness = run.readiness.in_full(change, now)
        in_the_way = readiness.in_the_way(conflicts=change.needs_resolving)
        if change.has_failed_ci:  # which the step repairs
            in_the_way = [reason for reason in in_the_way if reason.cause not in OF_THE_HEAD]
        if in_the_way:
            raise Moved
        lacks_evidence = self.needs.rests_on_checks(change) and not readiness.green
        if not step.needs_push and (lacks_evidence or readiness.is_behind):
            raise Moved

    def _require_still_wanted(self, change: Change, pushed: str, now: Pull) -> None:
        """After our own push, which GitHub takes a moment to see. The checks that it starts are not waited for."""
        if now.base != self.base.name or present_tip(self.run.workspace, now.head_ref) != pushed:
            raise Moved
        if self.run.readiness.why_not_meant_to_land(change, now):
            raise Moved

    def _merge(self, step: Step, target: Target) -> str:
        """With the head pinned, so that branch protection holds and no later push slips in. Returns what landed."""
        workspace, number, head = self.run.workspace, step.change.require_pull().number, target.work.head_sha
        message = None  # GitHub's own will do, where nothing was resolved
        if self.method == "squash":
            message = squash_of_pull(workspace, step, head, target.base, step.trailer).message
        elif step.record:
            message = merge_message_of_pull(step)
        pauses = iter(PAUSE_SECONDS)
        while True:
            workspace.context.stop_if_cancelled()
            try:
                if merged := workspace.github.merge_pull(number, head, self.method, message):
                    return merged
                failure = GitHubError(
                    0, f"GitHub took the merge of PR #{number}, but does not show it.", "Run it again."
                )
            except GitHubError as error:
                failure = error
            # With --all, a server's error gets a person called, so it is first tried again.
            is_tried_again = may_pass(failure) or (failure.status >= 500 and not self.run.request.names_one)
            pause = next(pauses, None) if is_tried_again else None
            if pause is not None:
                time.sleep(pause)
            now = workspace.github.pull(number)
            if now.merged_sha and now.head_sha == head:  # the answer was lost after the merge was made
                return now.merged_sha
            if wants_the_tip(failure, now) and self._learns_that_it_is_behind(target):
                raise Moved
            if not is_tried_again:
                raise explained(self.run, step.change, failure)
            if present_tip(workspace, target.base.name) != target.base.sha:
                raise Moved
            if step.needs_push:
                self._require_still_wanted(step.change, head, now)
            else:
                self._require_still_ready(step, now)
            if pause is None:
                raise explained(self.run, step.change, failure)

    def _learns_that_it_is_behind(self, target: Target) -> bool:
        workspace = self.run.workspace
        if self.needs.requires_up_to_date or workspace.scratch.is_ancestor(target.base.sha, target.work.head_sha):
            return False
        self.run.strict_bases.add(self.base.name)
        return True

    def _check_the_tip(self, merged: Sequence[Step], steps: Sequence[Step], last: Base) -> None:
        """Tests it, unless it is what was tested. The API pins the head, but nothing pins the base."""
        run, name = self.run, self.base.name
        scratch = run.workspace.scratch
        try:
            tip = present_tip(run.workspace, name) or last.sha
        except GateError as error:
            run.workspace.context.warn(f"The work has landed, but we could not check {name}. {error.message}")
            return
        if scratch.has_commit(last.sha) and scratch.tree_of(last.sha) == steps[-1].tree:
            run.broken_bases.pop(name, None)
            return
        why = f"The batch stopped part-way, after {len(merged)} of {count(len(steps), 'change')}."
        if len(merged) == len(steps):
            why = f"{name} moved just before the merge, so what landed is not what was tested."
            run.workspace.context.warn(why)
        left = replace(self.base, sha=tip)
        tester = run.testers.on(left)
        answer = confirmed(tester, tip)
        run.validation = tester.validation(tip)
        earlier = run.broken_bases.pop(name, None)
        if answer is Answer.PASSED:
            verdict = "was tested and passes" if run.validation.tested else "is untested, since no test ran"
            run.remark(f"{why} The tip that was left, {tip[:7]}, {verdict}.")
            return
        text = f"{why} The tip that was left, {tip[:7]}, was tested and fails."
        broken = BrokenBase(left, run.validation, text, [step.change for step in merged], self.base.sha)
        if earlier and earlier.merged:
            broken = replace(broken, merged=[*earlier.merged, *broken.merged], start=earlier.start)
        run.broken_bases[name] = broken
