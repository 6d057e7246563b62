"""The rules that we cannot judge for a pull request. GitHub's merge applies those that the token cannot bypass."""

from dataclasses import replace

from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.model.github import BaseRules
from merge_gate.model.text import some_of


def unjudged_rule(facts: PullFacts) -> str | None:
    """Why it joins no batch, if it may not."""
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
