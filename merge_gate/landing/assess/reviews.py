"""What a pull request's reviews and conversations have against it. We judge them, since a token may bypass GitHub."""

from collections.abc import Sequence

from merge_gate.landing.assess.facts import PullFacts, listing
from merge_gate.landing.reasons import Cause, Need, Reason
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
