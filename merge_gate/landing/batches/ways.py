"""How a batch that has passed can reach a base, if it can. A pure decision, from the base's rules."""

from collections.abc import Collection
from typing import NamedTuple

from merge_gate.model.github import BaseRules, Method, RulesInForce
from merge_gate.model.text import some_of

_BYPASS = "put this token's App on the bypass list of the base's rules, set to `Always`"
AFTER_A_REFUSAL = f"To allow batches, {_BYPASS}, or allow merge commits."


class Way(NamedTuple):
    """With neither, pull requests land one at a time."""

    may_push: bool
    may_merge: bool
    # Which it is expected to be, and why.
    text: str

    @property
    def is_open(self) -> bool:
        return self.may_push or self.may_merge


def choose_way(base: str, rules: BaseRules, in_force: RulesInForce, method: Method, allowed: Collection[str]) -> Way:
    """`allowed` are the methods that the repository's settings permit."""
    if why := _why_never(base, rules, in_force, method, allowed):
        return one_at_a_time(why)
    why_no_push = _why_no_push(base, rules, in_force.on_a_push)
    why_no_merge = _why_no_merge(in_force.on_a_merge, allowed_by_all={*allowed} & rules.methods)
    if why_no_push and why_no_merge:
        setting = "give the token `administration: read`" if rules.is_hidden else _BYPASS
        if not _needs_a_review(in_force.on_a_merge):
            setting += ", or allow merge commits"
        return one_at_a_time(f"{why_no_push}, and {why_no_merge}. To allow batches, {setting}.")
    if why_no_push:
        # A rule that we can read is safe to try: GitHub may take the push of an open pull request's head.
        return Way(not rules.is_hidden, True, f"A batch lands by a merge of its pull request, since {why_no_push}.")
    since = "this token may bypass its rules" if in_force.on_a_push != rules else "no rule forbids that"
    return Way(True, not why_no_merge, f"A batch lands by a push to {base}, since {since}.")


def one_at_a_time(why: str) -> Way:
    return Way(False, False, f"Pull requests land one at a time: {why}")


def _why_never(base: str, rules: BaseRules, in_force: RulesInForce, method: Method, allowed: Collection[str]) -> str:
    if rules.has_merge_queue:
        return f"{base} requires GitHub's merge queue. To allow batches, turn that off."
    if rules.requires_signatures:
        return f"{base} requires signed commits, and GitHub signs only its own. To allow batches, turn that off."
    if method not in allowed or method not in rules.methods:
        return f"{base} does not allow the method {method}. To allow batches, choose another with --method."
    if unjudged := in_force.bypassed.others:
        return (
            f"this token may bypass rules of {base} that only GitHub can judge: {some_of(unjudged, 10)}. "
            "To allow batches, move them to a ruleset that it cannot bypass."
        )
    return ""


def _why_no_push(base: str, rules: BaseRules, in_force: BaseRules) -> str:
    if rules.is_hidden:
        return f"this token cannot read the protection of {base}, which a push might get around"
    if in_force.requires_pull_request:
        return f"{base} requires a pull request, and this token may not bypass that"
    return ""


def _why_no_merge(in_force: BaseRules, allowed_by_all: Collection[str]) -> str:
    if _needs_a_review(in_force):
        return "a batch's own pull request would need an approval"
    if "merge" not in allowed_by_all:
        return "merge commits are not allowed"
    return ""


def _needs_a_review(rules: BaseRules) -> bool:
    return bool(rules.required_approvals or rules.requires_code_owners or rules.requires_last_push_approval)
