"""What a repository and its branches demand of a landing. Each is read once a run, for any number of pull requests."""

from typing import Any
from urllib.parse import quote

from merge_gate.adapters.github.client import GitHubClient
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.event import value_at
from merge_gate.model.github import METHODS, BaseRules, RequiredCheck

_METHOD_SETTINGS = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}
_LINEAR = frozenset(METHODS) - {"merge"}


def base_rules(github: GitHubClient, branch: str) -> BaseRules:
    """Rulesets and branch protection together."""

    def read() -> BaseRules:
        rules = _from_protection(_protection(github, branch))
        for rule in _ruleset_rules(github, branch):
            rules = rules.combined_with(_from_rule(rule.get("type"), rule.get("parameters") or {}))
        return rules

    return github.once(("rules", branch), read)


def allowed_methods(github: GitHubClient) -> frozenset[str]:
    """By the repository's settings. A token that cannot write sees none of them, so an absent one forbids nothing."""

    def read() -> frozenset[str]:
        settings = github.read_if_served(f"read the settings of {github.slug}", "metadata: read", "")
        return frozenset(method for method, key in _METHOD_SETTINGS.items() if settings.get(key) is not False)

    return github.once("settings", read)


def is_protected(github: GitHubClient, branch: str) -> bool:
    return bool(_branch(github, branch).get("protected"))


def _branch(github: GitHubClient, branch: str) -> dict[str, Any]:
    return github.read_if_served(f"read the branch {branch}", "contents: read", f"branches/{quote(branch, safe='')}")


def _ruleset_rules(github: GitHubClient, branch: str) -> list[dict[str, Any]]:
    path = f"rules/branches/{quote(branch, safe='')}"
    try:
        return github.listing_if_served(f"read the rules of {branch}", "metadata: read", path)
    except GitHubError as error:
        if error.status == 403 and "upgrade" in error.message.lower():  # a free plan's private repository has none
            return []
        raise


def _protection(github: GitHubClient, branch: str) -> dict[str, Any]:
    """Anyone sees the required checks. Only an admin sees the rest, and only an admin's merge can get around it."""
    found = _branch(github, branch)
    summary: dict[str, Any] = found.get("protection") or {}
    if not found.get("protected") or summary.get("enabled") is False:
        return {}
    path = f"branches/{quote(branch, safe='')}/protection"
    try:
        return summary | github.read_if_served(f"read the protection of {branch}", "administration: read", path)
    except GitHubError as error:
        if error.status != 403 or error.is_rate_limit:
            raise
        return summary


def _from_protection(protection: dict[str, Any]) -> BaseRules:
    checks = protection.get("required_status_checks") or {}
    if checks.get("enforcement_level") == "off":
        checks = {}
    apps = dict.fromkeys(checks.get("contexts") or ())
    apps |= {each["context"]: each.get("app_id") for each in checks.get("checks") or ()}
    return BaseRules(
        required_checks=tuple(_required_check(name, app_id) for name, app_id in apps.items()),
        is_strict=bool(checks.get("strict")),
        required_approvals=value_at(protection, "required_pull_request_reviews.required_approving_review_count") or 0,
        methods=_LINEAR if value_at(protection, "required_linear_history.enabled") else frozenset(METHODS),
    )


def _from_rule(kind: str | None, parameters: dict[str, Any]) -> BaseRules:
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
        )
    if kind == "required_linear_history":
        return BaseRules(methods=_LINEAR)
    return BaseRules(has_merge_queue=kind == "merge_queue")


def _required_check(name: str, app_id: int | None) -> RequiredCheck:
    if app_id == -1:  # any App
        return RequiredCheck(name)
    return RequiredCheck(name, app_id)
