"""Whether a pull request has opted in and is ready: from a full read, or at a glance, with no call of its own."""

from dataclasses import dataclass, field, replace

from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.assess.forks import not_covered
from merge_gate.landing.assess.policy import Demands, demands_of, lacks_label, reasons_in_the_pull
from merge_gate.landing.assess.readiness import Readiness, judge_readiness
from merge_gate.landing.assess.reading import facts_at_a_glance, facts_in_full, pushes_of
from merge_gate.landing.change import Change
from merge_gate.landing.ci.results import began_at, is_our_status
from merge_gate.landing.reasons import Cause, Reason, has_cause
from merge_gate.model import clock
from merge_gate.model.github import Pull
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.workspace import Workspace


@dataclass
class ReadinessReader:
    """For one run."""

    workspace: Workspace
    options: LandingInput
    # The opt-in label.
    label: str | None
    # What has been read in full, by number, head and base.
    _facts: dict[tuple[int, str, str], PullFacts] = field(default_factory=dict)

    def in_full(self, change: Change, now: Pull | None = None) -> Readiness:
        """It is read once a run. With `now`, which is the pull request as it was just read, all is read afresh."""
        pull, demands = now or change.require_pull(), self._demands(change)
        if reasons := self.why_not_meant_to_land(change, pull):
            return Readiness(reasons)
        if now or _key(change) not in self._facts:
            self._facts[_key(change)] = facts_in_full(self.workspace, change, pull, self.label)
        facts = _as_of_now(self._facts[_key(change)], change, pull)
        readiness = self._judge(facts, demands)
        if not _may_be_newly_pushed(readiness, facts, demands):
            return readiness
        pushed_at = next((push.time for push in pushes_of(self.workspace, change) if push.commit == change.head), None)
        return self._judge(replace(facts, pushed_at=pushed_at or facts.pushed_at), demands)

    def at_a_glance(self, change: Change) -> Readiness:
        """What `in_full` would say, as far as the fleet's query shows it. Read in full before acting on it."""
        pull, demands = change.require_pull(), self._demands(change)
        needs_no_call = _key(change) in self._facts or self.why_not_meant_to_land(change, pull)
        if not needs_no_call and (facts := facts_at_a_glance(self.workspace, change, self.label)):
            facts = _as_of_now(facts, change, pull)
            if not _is_in_doubt(judge_readiness(facts, demands), facts, demands, self.label):
                return self._judge(facts, demands)
        return self.in_full(change)

    def refresh(self, change: Change) -> bool:
        """Reads all of its readiness afresh. False, and no change, if it has another head or base by now."""
        now = self.workspace.github.pull(change.require_pull().number)
        if (now.head_sha, now.base) != (change.head, change.target.base.name):
            return False
        change.readiness = self.in_full(change, now)
        return True

    def why_not_meant_to_land(self, change: Change, pull: Pull) -> tuple[Reason, ...]:
        return lacks_label(pull, self.label) or reasons_in_the_pull(pull, self._demands(change))

    def _judge(self, facts: PullFacts, demands: Demands) -> Readiness:
        if self.label and not facts.is_vouched_for:
            return Readiness((not_covered(self.label),))
        return judge_readiness(facts, demands)

    def _demands(self, change: Change) -> Demands:
        return demands_of(self.options, self.workspace.config(change.target.base).land)


def _key(change: Change) -> tuple[int, str, str]:
    return change.require_pull().number, change.head, change.target.base.name


def _as_of_now(facts: PullFacts, change: Change, pull: Pull) -> PullFacts:
    """The base may have moved since they were read."""
    return replace(
        facts,
        pull=replace(pull, merge_state=facts.pull.merge_state),
        now=clock.now(),
        holds_base_tip=change.holds_base_tip,
        was_updated=change.was_updated,
        needs_resolving=change.needs_resolving,
    )


def _is_in_doubt(readiness: Readiness, facts: PullFacts, demands: Demands, label: str | None) -> bool:
    """Whether the query lacks something that could end a wait, or make it a timeout."""
    reasons = readiness.in_the_way(conflicts=facts.needs_resolving)
    if not facts.is_vouched_for:
        # A label may have come after a check of an earlier head, or after a status that has since been replaced.
        has_statuses = any(each.is_status and not is_our_status(each) for each in facts.ci.results)
        shows_no_times = not facts.review_state.number or facts.was_updated or has_statuses
        if facts.review_state.verdicts is None or (label and shows_no_times):
            return True
    if any(not run.attempt for run in readiness.failed_runs):
        return True
    times = [began_at(each) for each in facts.ci.results if each.outcome == "pending"]
    times += [run.began_at for run in facts.ci.workflows if run.outcome == "pending"]
    if has_cause(reasons, Cause.CHECK_UNFINISHED, Cause.CHECK_TIMED_OUT) and not all(times):
        return True
    if has_cause(reasons, Cause.CHECK_UNFINISHED) and _may_have_been_pending_for_longer(facts, demands):
        return True
    # A server that leaves out even the number may have left out a check.
    lacks_a_check = has_cause(reasons, Cause.CHECK_MISSING, Cause.CHECK_SKIPPED, Cause.CHECK_TIMED_OUT)
    return (lacks_a_check and not facts.review_state.number) or _may_be_newly_pushed(readiness, facts, demands)


def _may_have_been_pending_for_longer(facts: PullFacts, demands: Demands) -> bool:
    """The query shows only the last post of a status."""
    is_pending = any(each.is_status and each.outcome == "pending" for each in facts.ci.results)
    arrived_at = max(filter(None, (facts.pushed_at, facts.pull.created_at)), default=facts.now)
    return is_pending and facts.now - arrived_at >= demands.check_timeout


def _may_be_newly_pushed(readiness: Readiness, facts: PullFacts, demands: Demands) -> bool:
    """It has timed out by the date of its commit alone, and a commit can be pushed long after it was made."""
    reasons = [*readiness.reasons, *filter(None, [readiness.stale])]
    if not has_cause(reasons, Cause.CHECK_TIMED_OUT) or not all(map(is_our_status, facts.ci.results)):
        return False
    return bool(facts.pull.updated_at and facts.now - facts.pull.updated_at < demands.check_timeout)
