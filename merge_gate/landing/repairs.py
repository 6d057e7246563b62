"""What is tried for a change that has failed: its CI once more, on the moved base or as it is, and then the agent.

It gets one such try for each push of its author's. GitHub counts a run's attempts, and git holds our update with its
trailer, so no run repeats what an earlier one did.
"""

from dataclasses import dataclass

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.assemble.batch import Assembler, Step
from merge_gate.landing.assemble.new_heads import is_rewritten, is_updated_by_github
from merge_gate.landing.change import RETRY_TRAILER, Change, Failed, Held
from merge_gate.landing.ci.failure import failing_on_base, holds_on
from merge_gate.landing.publish.pulls import PullPublisher
from merge_gate.landing.reasons import OF_THE_HEAD, Cause, Need, Reason, has_cause
from merge_gate.landing.run import Run
from merge_gate.model.github import STATUS_CONTEXT, WorkflowRun
from merge_gate.model.record import read_record
from merge_gate.model.text import some_of
from merge_gate.repository.pushing import Refused
from merge_gate.repository.workspace import Workspace


def awaits_repair(run: Run, change: Change) -> bool:
    """It has failed, and there is something to try. No call is made for the change itself."""
    return awaits_retry(run, change) or awaits_agent(run, change)


def awaits_retry(run: Run, change: Change) -> bool:
    """Its CI has failed, and it has not had the one more try that each push of its author's gets."""
    reasons, readiness = change.state.reasons, change.readiness
    if change.is_set_aside or not (change.has_failed_ci and has_cause(reasons, Cause.CHECK_FAILED)):
        return False
    if change.state.status == "skipped" or has_cause(reasons, Cause.CHECK_TIMED_OUT):
        return False
    if all(name.lower() == STATUS_CONTEXT for name, _ in readiness.failed):
        return False  # that is our own verdict
    if count_repairs(change):
        return False
    was_updated = any(RETRY_TRAILER in commit.body for commit in change.since_its_authors_push)
    if (was_updated or readiness.has_failed_twice) and not _failed_on_a_broken_base(run, change):
        return False
    has_a_way = readiness.failed_runs or not change.holds_base_tip
    # While the base fails in the same way, the one try would be wasted.
    return bool(has_a_way) and not fails_like_the_base(run, change)


def _failed_on_a_broken_base(run: Run, change: Change) -> bool:
    """Whether each workflow that failed had also failed on a commit of the base that its own CI may have seen."""
    github, scratch, base = run.workspace.github, run.workspace.scratch, change.target.base
    failed = change.readiness.failed_runs
    if change.holds_base_tip or change.needs_resolving or not (change.ancestors and failed):
        return False

    def read() -> list[tuple[str, WorkflowRun]]:
        try:
            return github.ci.failed_runs_on(base.name)
        except GitHubError as error:
            run.workspace.context.warn(f"Whether {base.name} had failed too is not known. {error.message}")
            return []

    def may_have_seen(commit: str) -> bool:
        return commit != base.sha and scratch.has_commit(commit) and scratch.is_ancestor(change.ancestors[0], commit)

    def explains(commit: str, theirs: WorkflowRun, own: WorkflowRun) -> bool:
        if theirs.workflow_id != own.workflow_id or not (theirs.created_at and own.created_at):
            return False
        was_there = commit == change.ancestors[0] or theirs.created_at <= own.created_at
        return was_there and may_have_seen(commit)

    names = {name for name, _ in change.readiness.failed}
    if any(names <= set(hold.failed) and may_have_seen(hold.tip) for hold in holds_on(run.workspace, base)):
        return True
    on_the_base = github.once(("failed runs", base.name), read)
    return all(any(explains(commit, theirs, own) for commit, theirs in on_the_base) for own in failed)


def fails_like_the_base(run: Run, change: Change) -> bool:
    names = [name for name, _ in change.readiness.failed]
    return bool(names) and failing_on_base(run.workspace, change.target.base).issuperset(names)


def awaits_agent(run: Run, change: Change) -> bool:
    """It has failed a check here or in its own CI, nothing else is in its way, and there is an agent."""
    if change.refusal or change.parents or change.head in run.done_with_the_agent:
        return False
    causes = {reason.cause for reason in change.state.reasons}
    has_failed_here = isinstance(change.state, Failed) and has_cause(change.state.reasons, Cause.FAILED)
    has_failed_there = change.has_failed_ci and Cause.CHECK_FAILED in causes and causes <= OF_THE_HEAD
    return (has_failed_here or has_failed_there) and bool(run.agent_for(change.target.base))


def count_repairs(change: Change) -> int:
    """Since its author last pushed. Git holds this, so no run goes on repairing what an earlier one repaired."""
    # On a base that allows only rebasing, each repair adds its record to the same commit.
    paragraphs = [text for commit in change.since_its_authors_push for text in commit.body.split("\n\n")]
    return sum(any(file.outside_hunks for file in read_record(text)) for text in paragraphs)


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
        if may_be_another and not _failed_on_a_broken_base(self.run, change):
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
    if change.head_before_retry:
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
