"""The repository's settings, its rulesets and its protected branches."""

from tests.support.github.routing import FORBIDDEN, NOT_FOUND, Routing, route
from tests.support.repos import SLUG
from tests.support.server import Reply


class Rules(Routing):
    def __init__(self, project):
        super().__init__(project)
        self.settings = {}
        # A rule is in ruleset 1, unless it has a `ruleset_id`.
        self.rules = []
        self.ruled_branches = {project.default}
        # By ruleset, what the token may do: "always", "exempt", "pull_requests_only" or "never".
        self.bypass = {}
        # By branch, as an admin reads it.
        self.protection = {}
        self.is_admin = False

    def require_checks(self, *names, strict=False, **details):
        checks = [{"context": name, **details} for name in names]
        parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": strict}
        self.rules.append({"type": "required_status_checks", "parameters": parameters})

    def require_approvals(self, number=1, **parameters):
        parameters["required_approving_review_count"] = number
        self.rules.append({"type": "pull_request", "parameters": parameters})

    def rules_of(self, branch):
        return [{"ruleset_id": 1} | rule for rule in self.rules if branch in self.ruled_branches]

    def repository_json(self, slug=SLUG):
        owner, name = slug.split("/")
        return {
            "id": 1 if slug == SLUG else 2,
            "name": name,
            "full_name": slug,
            "owner": {"login": owner},
            "default_branch": self.project.default,
            "url": f"{self.api}/repos/{slug}",
        }

    @route("GET", "REPO")
    def _get_repository(self, request):
        return Reply(200, self.repository_json() | self.settings)

    @route("GET", "REPO/rules/branches/(.+)")
    def _list_rules(self, request, branch):
        return self.page(request, self.rules_of(branch))

    @route("GET", r"REPO/rulesets/(\d+)")
    def _get_ruleset(self, request, number):
        if number not in [rule.get("ruleset_id", 1) for rule in self.rules]:
            return NOT_FOUND
        ruleset = {"id": number, "name": f"Ruleset {number}", "enforcement": "active"}
        return Reply(200, ruleset | {"current_user_can_bypass": self.bypass.get(number, "never")})

    @route("GET", "REPO/branches/([^/]+)")
    def _get_branch(self, request, branch):
        is_protected = branch in self.protection
        required = self.protection.get(branch, {}).get("required_status_checks", {})
        checks = {"enforcement_level": "non_admins" if required else "off", "contexts": required.get("contexts", [])}
        summary = {"enabled": is_protected, "required_status_checks": checks}
        return Reply(200, {"name": branch, "protected": is_protected, "protection": summary})

    @route("GET", "REPO/branches/([^/]+)/protection")
    def _get_protection(self, request, branch):
        if not self.is_admin:
            return FORBIDDEN
        return Reply(200, self.protection[branch]) if branch in self.protection else NOT_FOUND
