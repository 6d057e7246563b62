"""What a repository and its branches demand of a landing. Each is read once a run, for any number of pull requests."""

from functools import reduce
from typing import Any
from urllib.parse import quote

from merge_gate.adapters.github.connection import Connection
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.event import value_at
from merge_gate.model.github import METHODS, BaseRules, RequiredCheck, RulesInForce

_METHOD_SETTINGS = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}
_LINEAR = frozenset(METHODS) - {"merge"}
# What a ruleset's `current_user_can_bypass` may say, besides "never".
_MAY_PUSH, _MAY_MERGE, _UNKNOWN = ("always", "exempt"), "pull_requests_only", "unknown"
# These say who may write to the branch, or nothing about commits that are added to it.
_NOT_ABOUT_THE_WORK = ("creation", "update", "deletion", "non_fast_forward", "copilot_code_review")


class Rules:
    def __init__(self, github: Connection) -> None:
        self._github = github

    def of(self, branch: str) -> BaseRules:
        """Rulesets and branch protection together."""
        rules = [_from_protection(self._protection(branch)), *map(_from_rule, self._ruleset_rules(branch))]
        return reduce(BaseRules.combined_with, rules)

    def in_force(self, branch: str) -> RulesInForce:
        """It costs a call for each ruleset."""
        protection = self._protection(branch)
        found = [(_from_protection(protection), _bypass_of_protection(protection))]
        found += [(_from_rule(rule), self._bypass_of_ruleset(rule)) for rule in self._ruleset_rules(branch)]

        def unless(*modes: str) -> BaseRules:
            return reduce(BaseRules.combined_with, (rules for rules, mode in found if mode not in modes), BaseRules())

        return RulesInForce(
            on_a_push=unless(*_MAY_PUSH), on_a_merge=unless(*_MAY_PUSH, _MAY_MERGE), bypassed=unless("never")
        )

    def allowed_methods(self) -> frozenset[str]:
        """By the repository's settings. A token that cannot write sees none, so an absent one forbids nothing."""

        def read() -> frozenset[str]:
            settings = self._github.read_if_served(f"read the settings of {self._github.slug}", "metadata: read", "")
            return frozenset(method for method, key in _METHOD_SETTINGS.items() if settings.get(key) is not False)

        return self._github.once("settings", read)

    def is_protected(self, branch: str) -> bool:
        return bool(self._branch(branch).get("protected"))

    def _branch(self, branch: str) -> dict[str, Any]:
        return self._github.read_if_served(
            f"read the branch {branch}", "contents: read", f"branches/{quote(branch, safe='')}"
        )

    def _protection(self, branch: str) -> dict[str, Any]:
        """Anyone sees the required checks. The rest needs `administration: read`, and is else marked as hidden."""

        def read() -> dict[str, Any]:
            found = self._branch(branch)
            summary: dict[str, Any] = found.get("protection") or {}
            if not found.get("protected") or summary.get("enabled") is False:
                return {}
            path = f"branches/{quote(branch, safe='')}/protection"
            try:
                whole = self._github.read_if_served(f"read the protection of {branch}", "administration: read", path)
            except GitHubError as error:
                if error.status != 403 or error.is_rate_limit:
                    raise
                return summary | {"hidden": True}
            return summary | (whole or {"hidden": bool(summary.get("enabled"))})

        return self._github.once(("protection", branch), read)

    def _ruleset_rules(self, branch: str) -> list[dict[str, Any]]:
        def read() -> list[dict[str, Any]]:
            path = f"rules/branches/{quote(branch, safe='')}"
            try:
                return self._github.listing_if_served(f"read the rules of {branch}", "metadata: read", path)
            except GitHubError as error:
                # A free plan's private repository has none.
                if error.status == 403 and "upgrade" in error.message.lower():
                    return []
                raise

        return self._github.once(("rules", branch), read)

    def _bypass_of_ruleset(self, rule: dict[str, Any]) -> str:
        number = rule.get("ruleset_id")

        def read() -> str:
            try:
                ruleset = self._github.read_if_served(
                    f"read the ruleset {number}", "metadata: read", f"rulesets/{number}"
                )
            except GitHubError as error:
                if error.recoverable:
                    raise
                return _UNKNOWN
            return str(ruleset.get("current_user_can_bypass") or _UNKNOWN)

        return self._github.once(("bypass", number), read) if number else _UNKNOWN


def _bypass_of_protection(protection: dict[str, Any]) -> str:
    """GitHub does not say. An admin may get around it, and so may whoever is on its list."""
    allowances = value_at(protection, "required_pull_request_reviews.bypass_pull_request_allowances") or {}
    if any(allowances.values()) or value_at(protection, "enforce_admins.enabled") is False:
        return "always"
    return "never" if value_at(protection, "enforce_admins.enabled") else _UNKNOWN


def _from_protection(protection: dict[str, Any]) -> BaseRules:
    checks = protection.get("required_status_checks") or {}
    if checks.get("enforcement_level") == "off":
        checks = {}
    apps = dict.fromkeys(checks.get("contexts") or ())
    apps |= {each["context"]: each.get("app_id") for each in checks.get("checks") or ()}
    reviews = protection.get("required_pull_request_reviews")
    is_on = {name for name in protection if value_at(protection, f"{name}.enabled")}
    return BaseRules(
        required_checks=tuple(_required_check(name, app_id) for name, app_id in apps.items()),
        is_strict=bool(checks.get("strict")),
        required_approvals=value_at(reviews, "required_approving_review_count") or 0,
        methods=_LINEAR if "required_linear_history" in is_on else frozenset(METHODS),
        requires_pull_request=reviews is not None,
        dismisses_stale_approvals=bool(value_at(reviews, "dismiss_stale_reviews")),
        requires_last_push_approval=bool(value_at(reviews, "require_last_push_approval")),
        requires_code_owners=bool(value_at(reviews, "require_code_owner_reviews")),
        requires_resolved_threads="required_conversation_resolution" in is_on,
        requires_signatures="required_signatures" in is_on,
        others=("lock_branch",) if "lock_branch" in is_on else (),
        is_hidden=bool(protection.get("hidden")),
    )


def _from_rule(rule: dict[str, Any]) -> BaseRules:
    kind, parameters = str(rule.get("type")), rule.get("parameters") or {}
    if kind == "required_status_checks":
        checks = parameters.get("required_status_checks") or ()
        return BaseRules(
            required_checks=tuple(_required_check(each["context"], each.get("integration_id")) for each in checks),
            is_strict=bool(parameters.get("strict_required_status_checks_policy")),
        )
    if kind == "pull_request":
        return BaseRules(
            required_approvals=parameters.get("required_approving_review_count") or 0,
            methods=frozenset(method.lower() for method in parameters.get("allowed_merge_methods") or METHODS),
            requires_pull_request=True,
            dismisses_stale_approvals=bool(parameters.get("dismiss_stale_reviews_on_push")),
            requires_last_push_approval=bool(parameters.get("require_last_push_approval")),
            requires_code_owners=bool(parameters.get("require_code_owner_review")),
            requires_resolved_threads=bool(parameters.get("required_review_thread_resolution")),
            others=("required_reviewers",) if parameters.get("required_reviewers") else (),
        )
    if kind == "required_linear_history":
        return BaseRules(methods=_LINEAR)
    if kind == "required_signatures":
        return BaseRules(requires_signatures=True)
    if kind == "merge_queue":
        return BaseRules(has_merge_queue=True)
    return BaseRules(others=() if kind in _NOT_ABOUT_THE_WORK else (kind,))


def _required_check(name: str, app_id: int | None) -> RequiredCheck:
    if app_id == -1:  # any App
        return RequiredCheck(name)
    return RequiredCheck(name, app_id)
