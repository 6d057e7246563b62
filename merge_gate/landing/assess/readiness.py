"""Is a pull request ready to land? One pure decision, from the facts that pulls.py reads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from merge_gate.landing.assess.policy import Demands, matches_check
from merge_gate.landing.ci.jobs import Job
from merge_gate.landing.ci.results import CiState, OwnRun, ci_state, is_named_for_testing
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause
from merge_gate.model.github import STATUS_CONTEXT, BaseRules, CiResult, CiRuns, Pull, RequiredCheck, Review
from merge_gate.model.text import count, some_of

_MOST_NAMES = 10


@dataclass(frozen=True)
class PullFacts:
    pull: Pull
    rules: BaseRules = field(default_factory=BaseRules)
    ci: CiRuns = field(default_factory=CiRuns)
    # The checks that the head before an update had failed, while none has started on this one.
    awaited: Sequence[CiResult] = ()
    reviews: Sequence[Review] = ()
    # The approvals among them that do not stand for this head.
    outdated: Sequence[Review] = ()
    holds_base_tip: bool = False
    base_changed_at: datetime | None = None
    jobs: Sequence[Job] = ()
    own_run: OwnRun = field(default_factory=OwnRun)


@dataclass(frozen=True)
class Readiness:
    # Empty when it is ready.
    reasons: tuple[Reason, ...] = ()
    # The passed checks that can stand in for a test of ours.
    green: tuple[str, ...] = ()
    # Why checks that passed cannot. That is in the way only where we run no test.
    stale: Reason | None = None
    # Every check that passed, whatever it is for.
    passed: tuple[str, ...] = ()
    # The checks that failed, each with its link if it has one.
    failed: tuple[tuple[str, str | None], ...] = ()
    # A rule of the base that only GitHub's own merge of this pull request would apply. It then joins no batch.
    unjudged_rule: str | None = None

    @property
    def is_behind(self) -> bool:
        """Whether the base's rules want a new head."""
        return has_cause(self.reasons, Cause.BEHIND)

    @property
    def is_ci_green(self) -> bool:
        """True only if its CI was read, has finished, and some of it has passed."""
        unwell = has_cause(self.reasons, Cause.CHECK_FAILED, Cause.CHECK_UNFINISHED, Cause.WORKFLOW_UNAPPROVED)
        return bool(self.passed) and not unwell

    def in_the_way(self, *, conflicts: bool) -> list[Reason]:
        """Leaves out what a new head would clear, where it needs one anyway."""
        if not (conflicts or self.is_behind):
            return list(self.reasons)
        return [reason for reason in self.reasons if not _goes_with_the_head(reason, conflicts=conflicts)]

    def waits_only_for_checks(self, *, holds_base_tip: bool, was_updated: bool) -> bool:
        """A check that never starts on an author's own push must hold nobody else up."""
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
    reasons = (
        *_rule_reasons(facts),
        *_check_reasons(ci, demands),
        *_required_check_reasons(ci, facts.rules, demands),
        *_review_reasons(facts),
    )
    passed = [each for each in ci.passed if not demands.ignores(each.spellings)]
    green, stale = _fresh_enough([each for each in passed if _stands_in_for_a_test(each, demands)], facts, demands)
    links = {each.name: each.url for each in ci.checks}
    failed = [(name, links.get(name)) for each in reasons if each.cause is Cause.CHECK_FAILED for name in each.names]
    reasons = reasons or _unmet_rule(facts.pull) or _awaited_checks(facts, demands)
    return Readiness(reasons, _names(green), stale, _names(passed), tuple(failed))


def _stands_in_for_a_test(check: CiResult, demands: Demands) -> bool:
    return matches_check(check.spellings, demands.required) or any(map(is_named_for_testing, check.spellings))


def _unmet_rule(pull: Pull) -> tuple[Reason, ...]:
    """GitHub does not say which rule, so this is given only where no other reason explains it."""
    if pull.merge_state != "blocked":
        return ()
    text = f"GitHub shows that a rule of {pull.base} is not met, such as a code owner's review or an open conversation."
    return (Reason(Need.WAIT, Cause.RULE_UNMET, text),)


def _awaited_checks(facts: PullFacts, demands: Demands) -> tuple[Reason, ...]:
    names = [each.name for each in facts.awaited if not demands.ignores(each.spellings)]
    return tuple(_about(Need.WAIT, Cause.CHECK_MISSING, "Checks that had failed have not started again", names))


def reasons_in_the_pull(pull: Pull, demands: Demands) -> tuple[Reason, ...]:
    """These need no other fact, and make every other one moot."""
    name = f"PR #{pull.number}"
    if not pull.is_open:
        return (Reason(Need.SKIP, Cause.CLOSED, f"{name} is closed."),)
    reasons = []
    if pull.is_draft:
        reasons.append(Reason(Need.SKIP, Cause.DRAFT, f"{name} is a draft."))
    if holds := sorted(label for label in pull.labels if _is_hold(label, demands.hold_labels)):
        reasons += _about(Need.SKIP, Cause.HOLD, f"{name} is on hold by its label", holds)
    if pull.is_in_native_stack:
        text = f"{name} is in one of GitHub's own stacks, which cannot be merged this way; merge the stack on GitHub."
        reasons.append(Reason(Need.ACT, Cause.NATIVE_STACK, text))
    elif pull.base_landed_on:
        text = f"Its base {pull.base} has landed on {pull.base_landed_on}. Leave out --base, and it is retargeted."
        reasons.append(Reason(Need.ACT, Cause.BASE_HAS_LANDED, text))
    return tuple(reasons)


def _is_hold(label: str, hold_labels: Iterable[str]) -> bool:
    def plain(name: str) -> str:
        return re.sub(r"[\s_-]", "", name.casefold()) + "/"

    return any(plain(label).startswith(plain(hold)) for hold in hold_labels)


def _about(need: Need, cause: Cause, opening: str, names: Iterable[str]) -> list[Reason]:
    """One reason that lists the names, or none if there are none."""
    listed = tuple(dict.fromkeys(names))
    if not listed:
        return []
    return [Reason(need, cause, f"{opening}: {some_of(listed, _MOST_NAMES)}.", listed)]


def _names(checks: Iterable[CiResult]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.name for each in checks))


def _rule_reasons(facts: PullFacts) -> Iterator[Reason]:
    base = facts.pull.base
    if facts.rules.has_merge_queue:
        yield Reason(Need.ACT, Cause.MERGE_QUEUE, f"{base} requires a merge queue; add the pull request to it.")
    elif (facts.rules.requires_up_to_date or facts.pull.merge_state == "behind") and not facts.holds_base_tip:
        yield Reason(Need.ACT, Cause.BEHIND, f"{base} requires a branch to be up to date; merge {base} into it.")


def _check_reasons(ci: CiState, demands: Demands) -> Iterator[Reason]:
    checks = [each for each in ci.checks if not demands.ignores(each.spellings)]
    workflows = [run for run in ci.workflows if not demands.ignores([run.name])]
    unapproved = [run.name for run in workflows if run.awaits_approval]
    started = [run for run in workflows if not run.awaits_approval]
    failed = [each.name for each in checks if each.outcome == "failed"]
    broken = [run.name for run in started if run.outcome == "failed"]
    unfinished = [each.name for each in checks if each.outcome == "pending"]
    queued = [run.name for run in started if run.outcome == "pending"]
    yield from _about(Need.ACT, Cause.CHECK_FAILED, "Checks have failed", failed)
    yield from _about(Need.ACT, Cause.CHECK_FAILED, "Workflows failed to start, or were cancelled", broken)
    yield from _about(Need.ACT, Cause.WORKFLOW_UNAPPROVED, "Workflows await a maintainer's approval", unapproved)
    yield from _about(Need.WAIT, Cause.CHECK_UNFINISHED, "Checks have not finished", unfinished)
    yield from _about(Need.WAIT, Cause.CHECK_UNFINISHED, "Workflows have not finished", queued)


def _required_check_reasons(ci: CiState, rules: BaseRules, demands: Demands) -> Iterator[Reason]:
    """One that has failed or is unfinished has its reason already."""
    present = [each for each in (*ci.checks, *ci.ours) if not demands.ignores(each.spellings)]
    missing, skipped = [], []
    # As on GitHub, a job that its `if:` skipped meets a rule of the base.
    for required in rules.required_checks:
        is_met = any(_meets(each, required) for each in (*ci.checks, *ci.ours))
        if not (is_met or demands.ignores([required.name])):
            missing.append(required.name)
    for glob in demands.required:
        outcomes = {each.outcome for each in present if matches_check(each.spellings, [glob])}
        if not (outcomes or demands.ignores([glob])):
            missing.append(glob)
        elif outcomes and outcomes <= {"skipped", "neutral"}:
            skipped.append(glob)
    yield from _about(Need.ACT, Cause.CHECK_SKIPPED, "Required checks were skipped, and so have not passed", skipped)
    yield from _about(Need.WAIT, Cause.CHECK_MISSING, "Required checks have not started", missing)


def _meets(check: CiResult, required: RequiredCheck) -> bool:
    if check.is_status:  # it does not say which App set it
        return check.name.lower() == required.name.lower()
    return check.name == required.name and required.app_id in (None, check.app_id)


def _last_verdicts(reviews: Sequence[Review]) -> list[Review]:
    verdicts = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    return list({review.author: review for review in reviews if review.state in verdicts}.values())


def approvals_among(reviews: Sequence[Review]) -> list[Review]:
    return [each for each in _last_verdicts(reviews) if each.state == "APPROVED" and not each.is_by_outsider]


def _review_reasons(facts: PullFacts) -> Iterator[Reason]:
    objectors = [review.author for review in _last_verdicts(facts.reviews) if review.state == "CHANGES_REQUESTED"]
    yield from _about(Need.ACT, Cause.CHANGES_REQUESTED, "Changes were requested by", objectors)
    yield from approval_reasons(facts.pull, facts.reviews, facts.outdated, facts.rules.required_approvals)


def approval_reasons(pull: Pull, reviews: Sequence[Review], outdated: Sequence[Review], required: int) -> list[Reason]:
    approvals = len(approvals_among(reviews)) - len(outdated)
    if approvals >= required:
        return []
    lack = f"{pull.base} requires {count(required, 'approving review')}; it has {approvals}."
    if not outdated:
        return [Reason(Need.WAIT, Cause.APPROVALS_MISSING, lack)]
    names = tuple(review.author for review in outdated)
    text = (
        f"It waits for an approval of its new head, {pull.head_sha[:7]}. What came after the approval by "
        f"{some_of(names)} is more than an update, the rules' work, or a resolution inside the hunks that drops "
        f"nothing. {lack}"
    )
    return [Reason(Need.WAIT, Cause.APPROVAL_OUTDATED, text, names)]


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
