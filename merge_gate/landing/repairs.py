"""Which changes that have failed get another try or go to the agent, and what a branch has had of either."""

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.change import Change, Failed
from merge_gate.landing.ci.failure import failing_on_base, holds_on
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.landing.run import Run
from merge_gate.model.github import STATUS_CONTEXT, WorkflowRun
from merge_gate.model.record import read_record

# The new head that a repair makes clears these.
OF_THE_HEAD = {Cause.CHECK_FAILED, Cause.CHECK_UNFINISHED, Cause.CHECK_MISSING, Cause.BEHIND}
# On our update of a head whose CI had failed, which it names.
RETRY_TRAILER = "Merge-gate-retry:"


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
    if (was_updated or readiness.has_failed_twice) and not failed_on_a_broken_base(run, change):
        return False
    has_a_way = readiness.failed_runs or not change.holds_base_tip
    # The try is kept for when the base has been mended.
    return bool(has_a_way) and not fails_like_the_base(run, change)


def head_before_retry(change: Change) -> str | None:
    """If its head is our update of one whose CI had failed."""
    commit = change.commits.get(change.head)
    return commit.parents[0] if commit and commit.parents and RETRY_TRAILER in commit.body else None


def failed_on_a_broken_base(run: Run, change: Change) -> bool:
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
