"""What a base's rules ask of a pull request besides its checks. We judge that, since a token may bypass GitHub."""

from collections.abc import Sequence
from dataclasses import replace

from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.reasons import Cause, Need, Reason, listing
from merge_gate.model.github import BaseRules, Pull, Review, ReviewState
from merge_gate.model.text import count, some_of


def with_standing(reviews: Sequence[Review], pull: Pull, state: ReviewState) -> list[Review]:
    """REST only hints at who has write access, and GraphQL knows. The author's own review counts for nothing."""
    known = {each.author: each for each in state.verdicts or () if each.is_by_outsider or each.is_by_a_maintainer}
    return [
        each._replace(
            is_by_outsider=known.get(each.author, each).is_by_outsider,
            is_by_a_maintainer=known.get(each.author, each).is_by_a_maintainer,
        )
        for each in reviews
        if each.author != pull.author
    ]


def approvals_among(reviews: Sequence[Review]) -> list[Review]:
    return [each for each in _last_verdicts(reviews) if each.state == "APPROVED"]


def _last_verdicts(reviews: Sequence[Review]) -> list[Review]:
    verdicts = [each for each in reviews if each.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")]
    return [each for each in {each.author: each for each in verdicts}.values() if not each.is_by_outsider]


def review_reasons(facts: PullFacts) -> list[Reason]:
    objectors = [review.author for review in _last_verdicts(facts.reviews) if review.state == "CHANGES_REQUESTED"]
    reasons = listing(Need.ACT, Cause.CHANGES_REQUESTED, "Changes were requested by", objectors)
    reasons += approval_reasons(facts.pull, facts.reviews, facts.outdated, facts.rules) or _last_push_reasons(facts)
    return (reasons or _decision_reasons(facts)) + _thread_reasons(facts)


def approval_reasons(
    pull: Pull, reviews: Sequence[Review], outdated: Sequence[Review], rules: BaseRules
) -> list[Reason]:
    approvals = len(approvals_among(reviews)) - len(outdated)
    if approvals >= rules.approvals_needed:
        return []
    lack = f"{pull.base} requires {count(rules.approvals_needed, 'approving review')}; it has {approvals}."
    if not outdated:
        return [Reason(Need.WAIT, Cause.APPROVALS_MISSING, lack)]
    names = tuple(review.author for review in outdated)
    text = (
        f"It waits for an approval of its new head, {pull.head_sha[:7]}. What came after the approval by "
        f"{some_of(names)} is more than an update, the rules' work, or a resolution inside the hunks that drops "
        f"nothing. {lack}"
    )
    return [Reason(Need.WAIT, Cause.APPROVAL_OUTDATED, text, names)]


def _last_push_reasons(facts: PullFacts) -> list[Reason]:
    if facts.is_last_push_approved:
        return []
    pull = facts.pull
    text = f"{pull.base} requires an approval of the last push, {pull.head_sha[:7]}, by someone who did not push it."
    return [Reason(Need.WAIT, Cause.APPROVAL_OUTDATED, text)]


def _decision_reasons(facts: PullFacts) -> list[Reason]:
    """GitHub does not say whose review it wants, so this is given only where no other reason explains it."""
    if not facts.rules.may_concern_reviews or facts.review_state.decision in (None, "", "APPROVED"):
        return []
    text = f"GitHub shows that {facts.pull.base} requires a review that it lacks."
    if facts.rules.requires_code_owners:
        text = f"{facts.pull.base} requires a code owner's approval, and GitHub shows that a review is still needed."
    return [Reason(Need.WAIT, Cause.APPROVALS_MISSING, text)]


def _thread_reasons(facts: PullFacts) -> list[Reason]:
    threads = facts.review_state.open_threads
    if not (threads and facts.rules.requires_resolved_threads):
        return []
    text = f"{facts.pull.base} requires every conversation to be resolved; it has {count(threads, 'open one')}."
    return [Reason(Need.WAIT, Cause.RULE_UNMET, text)]


def unjudged_rule(facts: PullFacts) -> str | None:
    """A rule that only GitHub's own merge would apply, and that therefore keeps it out of a batch."""
    if not facts.is_vouched_for:
        return "A fork's pull request joins a batch only on a head that a maintainer has approved or labelled."
    if not facts.in_force:
        return None
    base = facts.pull.base
    # GitHub applies the rest of its other rules to the batch itself.
    if names := _unjudged(facts, replace(facts.rules, others=facts.in_force.bypassed.others)):
        return f"Only GitHub can judge whether it meets these rules of {base}: {some_of(names, 10)}."
    state = facts.review_state
    needs_no_review = state.decision == "" and state.open_threads == 0
    if facts.rules.is_hidden and not (needs_no_review or (facts.pull.meets_every_rule and not facts.reviews)):
        return f"The protection of {base} may concern its review, and reading that needs `administration: read`."
    if facts.pull.merge_state == "blocked":
        return f"GitHub shows that a rule of {base} is not met."
    return None


def wait_for_github(facts: PullFacts) -> tuple[Reason, ...]:
    """Where the token is known to bypass a rule that we cannot judge, nothing else would enforce it."""
    if not facts.in_force or facts.pull.meets_every_rule:
        return ()
    # A new head that must pass its checks is judged again before it is merged.
    if facts.is_behind or (facts.needs_resolving and facts.rules.requires_checks):
        return ()
    enforced = _unjudged(facts, facts.in_force.on_a_merge)
    names = [name for name in _unjudged(facts, facts.in_force.bypassed) if name not in enforced]
    if not names:
        return ()
    text = (
        f"This token may bypass rules of {facts.pull.base} that only GitHub can judge, and GitHub does not show "
        f"them as met: {some_of(names, 10)}."
    )
    return (Reason(Need.WAIT, Cause.RULE_UNMET, text, tuple(names)),)


def _unjudged(facts: PullFacts, rules: BaseRules) -> list[str]:
    names, state = list(dict.fromkeys(rules.others)), facts.review_state
    has_no_owners = state.decision == "" and not facts.has_code_owners
    if rules.requires_code_owners and not (state.decision or has_no_owners):
        names.append("a code owner's review")
    if rules.requires_last_push_approval and facts.pull.is_fork and not state.decision:  # its pusher is not known
        names.append("an approval of the last push")
    if rules.requires_resolved_threads and state.open_threads is None:
        names.append("resolved conversations")
    if rules.requires_signatures and not facts.is_signed:
        names.append("signed commits")
    return names
