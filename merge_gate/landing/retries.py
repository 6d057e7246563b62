"""Gives a pull request whose CI has failed one more try, before any agent: on the moved base, or else as it is.

It gets one for each push of its author's. GitHub counts a run's attempts, and git holds our update with its trailer.
"""

from dataclasses import dataclass

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.assemble.batch import Assembler, Step
from merge_gate.landing.assemble.new_heads import is_rewritten, is_updated_by_github
from merge_gate.landing.change import Change, Held
from merge_gate.landing.publish.pulls import PullPublisher
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause
from merge_gate.landing.repairs import RETRY_TRAILER, awaits_retry, failed_on_a_broken_base, head_before_retry
from merge_gate.landing.run import Run
from merge_gate.model.record import read_record
from merge_gate.model.text import some_of
from merge_gate.repository.pushing import Refused
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Retrier:
    run: Run
    assembler: Assembler
    publisher: PullPublisher

    def retry(self, change: Change) -> None:
        """One that gets no retry keeps its state. Raises Moved."""
        step = self._update_for(change)
        if not step and not _can_run_again(change):
            return
        if not step and any(each.outcome == "pending" for each in change.readiness.failed_runs):
            _wait(change, "They will be run again once their workflow has ended.")
        elif self.run.options.dry_run:
            name = self.publisher.base.name
            _wait(change, f"It would be brought up to date with {name}." if step else "They would be run again.")
        elif (step or self.run.may_run_again) and self._is_still_due(change):
            was_updated = step and self._update(step)
            if not was_updated:
                self._run_again(change)

    def _update_for(self, change: Change) -> Step | None:
        workspace, method = self.run.workspace, self.publisher.method
        if change.holds_base_tip or _could_hide_a_failure(workspace, change):
            return None
        if has_cause(change.state.reasons, Cause.CHANGES_REQUESTED):  # its author is at work
            return None
        # With no trailer, the next run could not tell this update from an ordinary one, and would make another.
        may_be_another = not _is_as_its_author_pushed_it(change) and (
            is_updated_by_github(workspace, change, method) or is_rewritten(workspace, change, method)
        )
        if may_be_another and not failed_on_a_broken_base(self.run, change):
            return None
        step = self.assembler.alone(change)
        return step if isinstance(step, Step) else None

    def _is_still_due(self, change: Change) -> bool:
        """What was read may be only a glance, or from before a batch was tested."""
        return self.run.readiness.refresh(change) and awaits_retry(self.run, change)

    def _update(self, step: Step) -> bool:
        change, name = step.change, self.publisher.base.name
        try:
            has_arrived = self.publisher.give_new_head(step, f"{RETRY_TRAILER} {change.head}")
        except Refused as refusal:
            self.run.workspace.context.warn(f"{change.id} has failed, and was not tried on the new {name}. {refusal}")
            return False
        if has_arrived:
            _wait(change, f"It was brought up to date with {name} as {change.head[:7]}, to be checked again.")
        return has_arrived

    def _run_again(self, change: Change) -> None:
        github, runs = self.run.workspace.github, change.readiness.failed_runs
        if not (_can_run_again(change) and self.run.may_run_again):
            return
        for each in runs:
            try:
                if each.outcome != "pending":
                    github.ci.run_failed_jobs_again(each.id)
            except GitHubError as error:
                if error.is_rate_limit:
                    raise
                self.run.workspace.context.warn(f"{change.id} was not run again. {error.message} {error.suggestion}")
                if "not accessible" in error.message:  # which is about the token, and so holds for every run
                    self.run.may_run_again = False
                return
        if runs:
            _wait(change, "They are being run again.")


def has_no_turn(run: Run, change: Change) -> bool:
    """Whether the checks that it waits for are a second try, for which no pull request that is ready should wait."""
    if not change.pull or change.is_set_aside:
        return False
    if head_before_retry(change):
        return True
    ci = run.workspace.github.ci.of(change.head, afresh=False)
    return any(each.outcome == "pending" and (each.attempt or 1) > 1 for each in ci.workflows)


def _can_run_again(change: Change) -> bool:
    readiness = change.readiness
    return bool(readiness.failed_runs) and not (change.needs_resolving or readiness.has_failed_twice)


def _could_hide_a_failure(workspace: Workspace, change: Change) -> bool:
    """Another App's check may be slow to start on a new head, or never start. Only a required one is waited for."""
    failed = change.readiness.failed
    if len(failed) == 1 and not change.readiness.passed:
        return False  # with no other check, nothing would let it land
    required = {each.name for each in workspace.github.rules.of(change.target.base.name).required_checks}
    of_actions = {each.name for each in change.readiness.failed_runs}
    return any(name not in required | of_actions and "/actions/runs/" not in (link or "") for name, link in failed)


def _is_as_its_author_pushed_it(change: Change) -> bool:
    return not change.was_updated and not (change.last_commit and read_record(change.last_commit.body))


def _wait(change: Change, text: str) -> None:
    """Whatever else is in its way still is."""
    names = tuple(name for name, _ in change.readiness.failed) or ("its checks",)
    text = f"Checks have failed: {some_of(names, 10)}. {text}"
    others = [reason for reason in change.state.reasons if reason.cause is not Cause.CHECK_FAILED]
    change.set_aside(Held([Reason(Need.WAIT, Cause.CHECK_UNFINISHED, text, names), *others]))
