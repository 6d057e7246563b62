"""Lands one change: examines it, looks again, publishes, and starts over if anything has moved."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from merge_gate.checks.merging import Validated, validator_for
from merge_gate.checks.registry import Merged
from merge_gate.landing.api_merge import merge_by_api
from merge_gate.landing.candidate import AlreadyLanded, Blocked, Ready, examine
from merge_gate.landing.follow_ups import finish
from merge_gate.landing.left_out import warn_if_base_needs_pull, warn_of_work_left_out
from merge_gate.landing.publishing import publish_to_base, warn_if_no_workflow_follows
from merge_gate.landing.pull_facts import judge_pull
from merge_gate.landing.records import OpenRecord, new_landing, start_record
from merge_gate.model.errors import GateError
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.pushing import Moved, Refused, why_hook_may_not_run
from merge_gate.repository.remote_branches import is_on_base
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    target: Target
    status: Literal["landed", "ready", "blocked"]
    reasons: list[str] = field(default_factory=list)
    validated: Validated | None = None
    merged_sha: str | None = None
    had_landed_before: bool = False
    # What was done after publishing.
    actions: list[str] = field(default_factory=list)
    landing_id: str | None = None


def land_change(workspace: Workspace, options: LandingInput, find_target: Callable[[], Target]) -> Outcome:
    """`find_target` gives the change and its base as they are at that moment."""
    target = find_target()
    if not target.pull:
        warn_of_work_left_out(workspace, target)
    if options.delete_branch and workspace.has_no_remote:
        workspace.context.warn("There is no remote branch to delete. `merge-gate cleanup` removes the local one.")
    landing = new_landing(
        remote=workspace.inputs.remote,
        repo=workspace.repo if target.pull else workspace.inputs.repo,
        pull_request_number=target.work.pull_number,
        delete_branch=options.delete_branch and not workspace.has_no_remote,
        label=options.label if target.pull else None,
    )
    with start_record(None if options.dry_run else workspace.checkout, landing) as record:
        attempts = _Attempts(workspace, options, find_target, record)
        try:
            outcome = attempts.run(target)
        except (GateError, KeyboardInterrupt) as error:
            # Once publishing has begun, only the remote knows how it ended.
            attempts.close_record(
                str(error) or "It was interrupted.", may_have_published=record.landing.state == "in_progress"
            )
            raise
        if outcome.status == "blocked":
            attempts.close_record(" ".join(outcome.reasons), may_have_published=False)
    return outcome if options.dry_run else replace(outcome, landing_id=landing.id)


@dataclass(frozen=True)
class _Attempts:
    workspace: Workspace
    options: LandingInput
    find_target: Callable[[], Target]
    record: OpenRecord

    def run(self, target: Target) -> Outcome:
        for attempt in range(self.options.attempts):
            if attempt:
                target = self.find_target()
            with suppress(Moved):
                return self._try_once(target)
        reason = f"The base or the head moved during each of {self.options.attempts} attempts; try again later."
        return Outcome(target, "blocked", [reason])

    def close_record(self, reason: str, *, may_have_published: bool) -> None:
        context = self.workspace.context
        if self.record.landing.is_finished:
            return
        try:
            self.record.move_to("needs_reconcile" if may_have_published else "failed", reason=context.redact(reason))
        except GateError as error:
            context.warn(f"The landing's record could not be closed. {error.message} Run `merge-gate reconcile`.")

    def _try_once(self, target: Target) -> Outcome:
        examined = examine(self.workspace, self.options, target)
        if isinstance(examined, Blocked):
            return Outcome(target, "blocked", examined.reasons, examined.validated)
        if isinstance(examined, AlreadyLanded):
            return self._finish_earlier_landing(target, examined.commit)
        validated = Validated(examined.validation)
        if reason := self._why_hook_may_not_run(target, examined):
            return Outcome(target, "blocked", [reason], validated)
        if self.options.dry_run:
            return Outcome(target, "ready", validated=validated)
        if reasons := self._look_again(target):
            return Outcome(target, "blocked", reasons, validated)
        self.workspace.context.stop_if_cancelled()
        try:
            merged = self._publish(target, examined)
        except Refused as refusal:
            return Outcome(target, "blocked", [str(refusal)], validated)
        warn_if_no_workflow_follows(self.workspace)
        outcome = Outcome(target, "landed", validated=validated, merged_sha=merged)
        if target.pull:
            outcome = self._check_what_landed(outcome, merged, examined)
        else:
            warn_if_base_needs_pull(self.workspace, target.base, merged)
        return replace(outcome, actions=finish(self.workspace, self.record, merged))

    def _why_hook_may_not_run(self, target: Target, ready: Ready) -> str | None:
        """The push asks this too, but a dry run must not call the work ready."""
        if target.pull or self.options.no_verify or not self.options.dry_run:
            return None
        return why_hook_may_not_run(self.workspace, target.base.sha, ready.commit)

    def _finish_earlier_landing(self, target: Target, merged: str) -> Outcome:
        outcome = Outcome(target, "landed", merged_sha=merged, had_landed_before=True)
        if self.options.dry_run:
            return outcome
        self._begin(target, candidate_sha=None, merged_sha=merged)
        return replace(outcome, actions=finish(self.workspace, self.record, merged))

    def _look_again(self, tested: Target) -> list[str]:
        """Tests take a while. Meanwhile anything may have moved, and a check may have failed."""
        now = self.find_target()
        has_been_merged = bool(now.pull and now.pull.merged_sha)
        if has_been_merged or now.base != tested.base or now.work.commit != tested.work.commit:
            raise Moved
        return judge_pull(self.workspace, self.options, now).texts

    def _begin(self, target: Target, *, candidate_sha: str | None, merged_sha: str | None) -> None:
        self.record.move_to(
            "in_progress",
            base=target.base.name,
            base_sha=target.base.sha,
            branch=target.own_branch,
            head_sha=target.work.head_sha,
            candidate_sha=candidate_sha,
            merged_sha=merged_sha,
        )

    def _publish(self, target: Target, ready: Ready) -> str:
        """The commit that landed."""
        if target.pull:
            self._begin(target, candidate_sha=None, merged_sha=None)
            return merge_by_api(self.workspace, self.options, target, ready.method)
        self._begin(target, candidate_sha=ready.commit, merged_sha=None)
        runs_hook = not self.options.no_verify
        publish_to_base(self.workspace, ready.commit, target.base, runs_hook=runs_hook, lock=self.record.lock)
        return ready.commit

    def _check_what_landed(self, outcome: Outcome, merged: str, tested: Ready) -> Outcome:
        """The API pins the head, but nothing pins the base."""
        workspace, base = self.workspace, outcome.target.base
        scratch = workspace.scratch
        try:
            if not is_on_base(workspace, merged, base.name, base.sha):
                workspace.require_remote("Landing").fetch([merged])
            is_on_tested_base = tested.method == "rebase" or scratch.first_parent(merged) == base.sha
            if is_on_tested_base and scratch.tree_of(merged) == scratch.tree_of(tested.commit):
                return outcome
            workspace.context.warn(
                f"{base.name} moved just before the merge, so what landed is not what was tested. "
                "It is being validated again."
            )
            validator = validator_for(workspace, self.options, outcome.target, is_named=False)
            validation = validator.validate(Merged(merged, merged, base.sha))
        except GateError as error:
            workspace.context.warn(
                f"The work has landed, but we could not check that {base.name} stood still. {error.message}"
            )
            return outcome
        reasons = []
        if validation.failures:
            reasons.append(f"What landed fails its checks. Run `merge-gate guard --since {base.sha}`.")
        return replace(outcome, validated=Validated(validation), reasons=reasons)
