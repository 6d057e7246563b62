"""The repository's settings, its rulesets and its protected branches."""

from tests.support.github.routing import FORBIDDEN, NOT_FOUND, Routing, route
from tests.support.repos import SLUG
from tests.support.server import Reply


class Rules(Routing):
    def __init__(self, project):
        super().__init__(project)
        self.settings = {}
        # They apply to every branch.
        self.rules = []
        # By branch, as an admin reads it.
        self.protection = {}
        self.is_admin = False

    def require_checks(self, *names, strict=False, **details):
        checks = [{"context": name, **details} for name in names]
        parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": strict}
        self.rules.append({"type": "required_status_checks", "parameters": parameters})

    def require_approvals(self, number=1):
        self.rules.append({"type": "pull_request", "parameters": {"required_approving_review_count": number}})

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
        return self.page(request, self.rules)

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
