"""Is a pull request ready to land? One pure decision, from the facts that reading.py reads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from merge_gate.landing.assess.checks import (
    awaited_checks,
    check_reasons,
    failed_runs,
    has_failed_twice,
    nothing_started,
)
from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.assess.policy import Demands, matches_check, reasons_in_the_pull
from merge_gate.landing.assess.reviews import review_reasons, unjudged_rule, wait_for_github
from merge_gate.landing.ci.results import ci_state, is_named_for_testing
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause, refused
from merge_gate.model.github import STATUS_CONTEXT, CiResult, Pull, WorkflowRun


@dataclass(frozen=True)
class Readiness:
    # Empty when it is ready.
    reasons: tuple[Reason, ...] = ()
    # The passed checks that can stand in for a test of ours.
    green: tuple[str, ...] = ()
    # Why checks that passed cannot, or why none is awaited any longer. That is in the way only where we run no test.
    stale: Reason | None = None
    # Every check that passed, whatever it is for.
    passed: tuple[str, ...] = ()
    # The checks that failed, each with its link if it has one.
    failed: tuple[tuple[str, str | None], ...] = ()
    # A rule of the base that only GitHub's own merge of this pull request would apply. It then joins no batch.
    unjudged_rule: str | None = None
    # The workflow runs of the failed checks. One whose outcome is pending has other jobs still going.
    failed_runs: tuple[WorkflowRun, ...] = ()
    skipped: tuple[str, ...] = ()
    has_failed_twice: bool = False

    @property
    def tests_passed(self) -> tuple[str, ...]:
        """The checks that are green, or would be on the base's tip."""
        if self.stale and self.stale.cause is Cause.CHECKS_STALE:
            return self.stale.names
        return self.green

    @property
    def is_behind(self) -> bool:
        """Whether the base's rules want a new head."""
        return has_cause(self.reasons, Cause.BEHIND)

    @property
    def is_ci_green(self) -> bool:
        """True only if its CI was read, has finished, and some of it has passed."""
        unwell = (Cause.CHECK_FAILED, Cause.CHECK_UNFINISHED, Cause.CHECK_TIMED_OUT, Cause.WORKFLOW_UNAPPROVED)
        return bool(self.passed) and not has_cause(self.reasons, *unwell)

    def in_the_way(self, *, conflicts: bool) -> list[Reason]:
        """Leaves out what a new head would clear, where it needs one anyway."""
        if not (conflicts or self.is_behind):
            return list(self.reasons)
        return [reason for reason in self.reasons if not _goes_with_the_head(reason, conflicts=conflicts)]

    def waits_only_for_checks(self, *, holds_base_tip: bool, was_updated: bool) -> bool:
        """Whether it is next to land. A check that has not started counts only after our update: it may never start."""
        causes = {reason.cause for reason in self.reasons}
        if not causes <= {Cause.CHECK_UNFINISHED, Cause.CHECK_MISSING}:
            return False
        if Cause.CHECK_UNFINISHED in causes:
            return holds_base_tip or was_updated
        return holds_base_tip and was_updated


def _goes_with_the_head(reason: Reason, *, conflicts: bool) -> bool:
    """GitHub starts no check on a pull request that conflicts, and our own status is red for that conflict."""
    if reason.cause is Cause.CHECK_FAILED:
        return conflicts and all(name.lower() == STATUS_CONTEXT for name in reason.names)
    return reason.cause in (Cause.BEHIND, Cause.CHECK_MISSING)


def judge_readiness(facts: PullFacts, demands: Demands) -> Readiness:
    if reasons := reasons_in_the_pull(facts.pull, demands):
        return Readiness(reasons)
    ci = ci_state(facts.ci, facts.jobs, facts.own_run)
    demands = demands.among(each.name for each in facts.ci.results)
    reasons = (*_rule_reasons(facts), *check_reasons(ci, facts, demands), *review_reasons(facts))
    counted = [each for each in ci.checks if not demands.ignores(each.spellings)]
    passed = [each for each in ci.passed if each in counted]
    green, stale = _fresh_enough([each for each in passed if _stands_in_for_a_test(each, demands)], facts, demands)
    links = {each.name: each.url for each in ci.checks}
    failed = [(name, links.get(name)) for each in reasons if each.cause is Cause.CHECK_FAILED for name in each.names]
    reasons = reasons or _unmet_rule(facts.pull) or awaited_checks(ci, facts, demands)
    if not (reasons or passed):
        stale = nothing_started(ci, facts, demands)
    if all(reason.cause in (Cause.BEHIND, Cause.CHECK_MISSING) for reason in reasons):
        reasons += wait_for_github(facts)
    runs = failed_runs(ci, demands)
    return Readiness(
        reasons=reasons,
        green=_names(green),
        stale=stale,
        passed=_names(passed),
        failed=tuple(failed),
        unjudged_rule=unjudged_rule(facts),
        failed_runs=runs,
        has_failed_twice=has_failed_twice(facts.ci, runs),
        skipped=_names(each for each in counted if each.outcome in ("skipped", "neutral")),
    )


def _stands_in_for_a_test(check: CiResult, demands: Demands) -> bool:
    return matches_check(check.spellings, demands.required) or any(map(is_named_for_testing, check.spellings))


def _unmet_rule(pull: Pull) -> tuple[Reason, ...]:
    """GitHub does not say which rule, so this is given only where no other reason explains it."""
    if pull.merge_state != "blocked":
        return ()
    text = f"GitHub shows that a rule of {pull.base} is not met, such as a code owner's review or an open conversation."
    return (Reason(Need.WAIT, Cause.RULE_UNMET, text),)


def _names(checks: Iterable[CiResult]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.name for each in checks))


def _rule_reasons(facts: PullFacts) -> Iterator[Reason]:
    base = facts.pull.base
    if facts.rules.has_merge_queue:
        yield Reason(Need.ACT, Cause.MERGE_QUEUE, f"{base} requires a merge queue; add the pull request to it.")
    elif facts.is_signed is False and not facts.pull.meets_every_rule:
        yield refused(f"{base} requires signed commits, and it has one that is not. Sign them all, and force-push.")
    elif facts.is_behind:
        yield Reason(Need.ACT, Cause.BEHIND, f"{base} requires a branch to be up to date; merge {base} into it.")


def _fresh_enough(passed: list[CiResult], facts: PullFacts, demands: Demands) -> tuple[list[CiResult], Reason | None]:
    """The passes that count, and why none does."""
    if not passed:
        return [], None
    base = facts.pull.base
    on_this_base = [each for each in passed if not _ran_before_retargeting(each, facts)]
    if not on_this_base:
        why = f"its checks are stale, since they ran before it was retargeted to {base}"
    elif demands.require_fresh and not facts.holds_base_tip:
        why = f"its checks are stale, since it lacks the tip of {base} and fresh ones are required"
    else:
        return on_this_base, None
    text = f"It is untested: no test ran, and {why}. Merge {base} into it and push, or give --test."
    return [], Reason(Need.ACT, Cause.CHECKS_STALE, text, _names(passed))


def _ran_before_retargeting(check: CiResult, facts: PullFacts) -> bool:
    if facts.pull.is_just_retargeted:
        return True
    if not facts.base_changed_at:
        return False
    return not check.started_at or check.started_at < facts.base_changed_at
