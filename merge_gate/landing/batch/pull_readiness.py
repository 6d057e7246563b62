"""What `land`'s readiness means for a pull request that we may resolve, or bring up to date, ourselves."""

from dataclasses import replace

from merge_gate.landing.batch.outcomes import Obstacle
from merge_gate.landing.batch.state import Run
from merge_gate.landing.policy import Demands, demands_of
from merge_gate.landing.pull_facts import read_facts
from merge_gate.landing.readiness import Cause, Need, Readiness, Reason, judge_readiness, reasons_in_the_pull
from merge_gate.model.facts import Base
from merge_gate.model.github import STATUS_CONTEXT
from merge_gate.repository.target import Target


def demands_on(run: Run, base: Base) -> Demands:
    return replace(demands_of(run.options, run.workspace.config(base).land), require_fresh=True)


def read_readiness(run: Run, target: Target, *, holds_base_tip: bool, afresh: bool = False) -> Readiness:
    pull, demands = target.pull, demands_on(run, target.base)
    assert pull
    if reasons := reasons_in_the_pull(pull, demands):
        return Readiness(reasons)
    key = (pull.number, target.work.head_sha, pull.base)
    if afresh or key not in run.pull_facts:
        run.pull_facts[key] = read_facts(run.workspace, target, pull)
    return judge_readiness(replace(run.pull_facts[key], pull=pull, holds_base_tip=holds_base_tip), demands)


def is_behind(readiness: Readiness) -> bool:
    """Whether the base's rules want a new head."""
    return any(reason.cause is Cause.BEHIND for reason in readiness.reasons)


def obstacle_in(readiness: Readiness, *, conflicts: bool) -> Obstacle | None:
    """Leaves out what a new head would clear."""
    reasons = readiness.reasons
    if conflicts or is_behind(readiness):
        reasons = tuple(reason for reason in reasons if not _goes_with_the_head(reason, conflicts=conflicts))
    left = Readiness(reasons)
    if left.need is Need.SKIP:
        return Obstacle("skipped", left.texts)
    if left.need is Need.ACT:
        return Obstacle("blocked", left.texts)
    if left.need is Need.WAIT:
        return Obstacle("waiting", left.texts)
    return None


def is_next(readiness: Readiness, *, was_updated: bool) -> bool:
    """Whether it lands once its checks end. A check that never starts on an author's own push holds nobody else up."""
    causes = {reason.cause for reason in readiness.reasons}
    if not causes <= {Cause.CHECK_UNFINISHED, Cause.CHECK_MISSING}:
        return False
    if Cause.CHECK_UNFINISHED in causes:
        return readiness.is_fresh or was_updated
    return readiness.is_fresh and was_updated


def _goes_with_the_head(reason: Reason, *, conflicts: bool) -> bool:
    """GitHub starts no check on a pull request that conflicts, and our own status is red for that conflict."""
    if reason.cause is Cause.CHECK_FAILED:
        return conflicts and all(name.lower() == STATUS_CONTEXT for name in reason.names)
    return reason.cause in (Cause.BEHIND, Cause.CHECK_MISSING)
