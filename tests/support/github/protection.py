"""What rulesets and branch protection refuse, on a merge and on a push."""

from tests.support.github.routing import Routing

# As for GitHub, a job that was skipped has passed.
PASSED = ("success", "neutral", "skipped")
_AS_RULES = {
    "required_linear_history": "required_linear_history",
    "required_signatures": "required_signatures",
    "lock_branch": "update",
}
BEHIND = "The head branch is not up to date with the base branch."


def _is_on(protection, name):
    return protection.get(name, {}).get("enabled", False)


def _as_rules(protection):
    """Branch protection, in a ruleset's words."""
    rules = {kind: {} for name, kind in _AS_RULES.items() if _is_on(protection, name)}
    if not _is_on(protection, "allow_force_pushes"):
        rules["non_fast_forward"] = {}
    if not _is_on(protection, "allow_deletions"):
        rules["deletion"] = {}
    if checks := protection.get("required_status_checks"):
        required = [{"context": name} for name in checks.get("contexts", [])]
        required += [
            {"context": each["context"], "integration_id": each.get("app_id")} for each in checks.get("checks", [])
        ]
        rules["required_status_checks"] = {
            "required_status_checks": required,
            "strict_required_status_checks_policy": checks.get("strict"),
        }
    reviews = protection.get("required_pull_request_reviews")
    if reviews is not None:
        rules["pull_request"] = reviews | {
            "dismiss_stale_reviews_on_push": reviews.get("dismiss_stale_reviews"),
            "require_code_owner_review": reviews.get("require_code_owner_reviews"),
        }
    if _is_on(protection, "required_conversation_resolution"):
        rules["resolved_threads"] = {}
    return list(rules.items())


class Protection(Routing):
    def __init__(self, project):
        super().__init__(project)
        # Whether "require a pull request" lets the head of an open one be pushed. GitHub does not document it.
        self.takes_a_pushed_pull = True

    def _rules_for(self, branch, unless=()):
        """Each rule's type and parameters, but for those which the token bypasses in one of these modes."""
        rules = [
            (rule["type"], rule.get("parameters", {}))
            for rule in self.rules_of(branch)
            if self.bypass.get(rule["ruleset_id"]) not in unless
        ]
        if branch not in self.protection:
            return rules
        protection = self.protection[branch]
        classic = _as_rules(protection)
        if unless and self.is_admin and not _is_on(protection, "enforce_admins"):
            return rules
        allowed = protection.get("required_pull_request_reviews", {}).get("bypass_pull_request_allowances", {})
        if unless and self.login.removesuffix("[bot]") in [app["slug"] for app in allowed.get("apps", [])]:
            classic = [rule for rule in classic if rule[0] != "pull_request"]
        return rules + classic

    def refusal_of_merge(self, pull, method):
        rules = self._rules_for(pull.base, unless=("always", "exempt", "pull_requests_only"))
        for kind, parameters in rules:
            is_linear = kind == "required_linear_history" and method == "merge"
            if is_linear or method not in parameters.get("allowed_merge_methods", [method]):
                return f"{method.capitalize()} commits are not allowed on this branch."
            if kind == "required_signatures" and method == "rebase":
                return "Base branch requires signed commits. Rebase merges cannot be automatically signed by GitHub."
            if kind == "merge_queue":
                return "Changes must be made through the merge queue."
        return next(self._unmet_by_pull(pull, rules), None)

    def refusal_of_push(self, branch, old, new):
        for kind, parameters in self._rules_for(branch, unless=("always", "exempt")):
            if refusal := self._unmet_by_push(kind, parameters, branch, old, new):
                return refusal
        return None

    def is_guarded(self, branch):
        return bool(self._rules_for(branch))

    def merge_state(self, pull):
        """It takes no account of who may bypass."""
        if pull.merge_state or pull.state != "open" or not self.tip(pull.base):
            return pull.merge_state or "unknown"
        if not self.merged_tree(self.tip(pull.base), pull.head_sha):
            return "dirty"
        if pull.draft:
            return "draft"
        if unmet := list(self._unmet_by_pull(pull, self._rules_for(pull.base))):
            return "behind" if BEHIND in unmet else "blocked"
        return "clean" if all(state in PASSED for state, _ in self._results(pull.head_sha).values()) else "unstable"

    def review_decision(self, pull):
        if pull.review_decision:
            return pull.review_decision
        wanted = [parameters for kind, parameters in self._rules_for(pull.base) if kind == "pull_request"]
        if not any(
            each.get("required_approving_review_count") or each.get("require_code_owner_review") for each in wanted
        ):
            return None
        if any(review["state"] == "CHANGES_REQUESTED" for review in _standing_reviews(pull)):
            return "CHANGES_REQUESTED"
        return "REVIEW_REQUIRED" if any(_unmet_review(pull, each) for each in wanted) else "APPROVED"

    def _unmet_by_pull(self, pull, rules):
        for kind, parameters in rules:
            if kind == "required_status_checks":
                yield from self._unmet_checks(pull.head_sha, parameters)
                is_strict = parameters.get("strict_required_status_checks_policy")
                if is_strict and not self.holds(pull.head_sha, self.tip(pull.base)):
                    yield BEHIND
            if kind == "pull_request" and (unmet := _unmet_review(pull, parameters)):
                yield unmet
            if pull.open_threads and (
                kind == "resolved_threads" or parameters.get("required_review_thread_resolution")
            ):
                yield "A conversation must be resolved before this pull request can be merged."
            if kind == "required_signatures" and not self._are_signed(self.tip(pull.base), pull.head_sha):
                yield "Commits must have verified signatures."
            if kind == "update":
                yield "Cannot update this protected ref."

    def _unmet_by_push(self, kind, parameters, branch, old, new):
        if not new:
            return "Cannot delete this branch." if kind == "deletion" else None
        if not old and kind == "creation":
            return "Cannot create ref due to creations being restricted."
        if kind == "required_signatures" and not self._are_signed(old or self.tip(self.project.default), new):
            return "Commits must have verified signatures."
        if not old:
            return None
        if kind == "update":
            return "Cannot update this protected ref."
        if kind == "merge_queue":
            return "Changes must be made through the merge queue."
        if kind == "non_fast_forward" and not self.holds(new, old):
            return "Cannot force-push to this branch."
        if kind == "required_linear_history" and self.origin.git("rev-list", "--merges", f"{old}..{new}"):
            return "This branch must not contain merge commits."
        if kind == "required_status_checks":
            return next(self._unmet_checks(new, parameters), None)
        if kind == "pull_request" and not self._is_a_reviewed_head(branch, new, parameters):
            return "Changes must be made through a pull request."
        return None

    def _is_a_reviewed_head(self, branch, sha, parameters):
        pulls = [pull for pull in self.open_pulls() if (pull.base, pull.head_sha) == (branch, sha)]
        rules = [("pull_request", parameters)]
        return self.takes_a_pushed_pull and any(not list(self._unmet_by_pull(pull, rules)) for pull in pulls)

    def _are_signed(self, old, new):
        return all(map(self.is_signed, self.origin.git("rev-list", f"{old}..{new}").split()))

    def _results(self, sha):
        """The last word under each name, and the App that gave it."""
        results = {each["context"]: (each["state"], None) for each in self.statuses[sha]}
        return results | {
            each["name"]: (each["conclusion"], each.get("app", {}).get("id")) for each in self.check_runs[sha]
        }

    def _unmet_checks(self, sha, parameters):
        results = self._results(sha)
        for required in parameters.get("required_status_checks", []):
            state, app = results.get(required["context"], (None, None))
            if state not in PASSED or required.get("integration_id") not in (None, -1, app):
                yield f'Required status check "{required["context"]}" is expected.'


def _standing_reviews(pull):
    return {each["user"]["login"]: each for each in pull.reviews if each["state"] != "COMMENTED"}.values()


def _unmet_review(pull, parameters):
    reviews = _standing_reviews(pull)
    wanted = parameters.get("required_approving_review_count", 0)
    approved = [review["commit_id"] for review in reviews if review["state"] == "APPROVED"]
    if parameters.get("dismiss_stale_reviews_on_push"):
        approved = [sha for sha in approved if sha == pull.head_sha]
    if wanted and any(review["state"] == "CHANGES_REQUESTED" for review in reviews):
        return "A reviewer has requested changes."
    if len(approved) < wanted:
        return f"At least {wanted} approving review is required by reviewers with write access."
    if parameters.get("require_last_push_approval") and pull.head_sha not in approved:
        return "New changes require approval from someone other than the last pusher."
    if parameters.get("require_code_owner_review") and pull.awaits_code_owner:
        return "Waiting on code owner review."
    return None
