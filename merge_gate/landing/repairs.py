"""Which changes go to the agent for a failure, and how much of the agent's work a branch holds already."""

from collections.abc import Iterable, Sequence

from merge_gate.adapters.git.log import Commit
from merge_gate.landing.change import Change, Failed
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.landing.run import Run
from merge_gate.model.record import read_record

# The new head that a repair makes clears these.
OF_THE_HEAD = {Cause.CHECK_FAILED, Cause.CHECK_UNFINISHED, Cause.CHECK_MISSING, Cause.BEHIND}


def awaits_repair(run: Run, change: Change) -> bool:
    """It has failed a check here or in its own CI, nothing else is in its way, and there is an agent."""
    if change.refusal or change.parents or change.head in run.done_with_the_agent:
        return False
    causes = {reason.cause for reason in change.state.reasons}
    has_failed_here = isinstance(change.state, Failed) and has_cause(change.state.reasons, Cause.FAILED)
    has_failed_there = change.has_failed_ci and Cause.CHECK_FAILED in causes and causes <= OF_THE_HEAD
    return (has_failed_here or has_failed_there) and bool(run.agent_for(change.target.base))


def count_repairs(change: Change) -> int:
    """Since its author last pushed. Git holds this, so no run goes on repairing what an earlier one repaired."""
    repairs = 0
    head = change.head
    while commit := change.commits.get(head):
        # On a base that allows only rebasing, each repair adds its record to the same commit.
        for paragraph in commit.body.split("\n\n"):
            repairs += any(file.outside_hunks for file in read_record(paragraph))
        if head == change.last_own_commit or not commit.parents:
            break
        head = commit.parents[0]
    return repairs


def resolving_commits(change: Change, landed: Iterable[str]) -> Sequence[Commit]:
    """Those of its commits that have a record, oldest first, without what lands with the commits in `landed`."""
    own = dict(change.commits)
    waiting = list(landed)
    while waiting:
        if commit := own.pop(waiting.pop(), None):
            waiting += commit.parents
    return [commit for commit in reversed(own.values()) if read_record(commit.body)]
