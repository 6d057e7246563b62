"""Jules's API, for one session."""

from tests.support.repos import SLUG
from tests.support.server import LoopbackServer, Reply

SESSION = "18446744073709551615"


def change_set(diff=None, base=None):
    """Jules leaves out a field that is at its default."""
    patch = {name: value for name, value in (("unidiffPatch", diff), ("baseCommitId", base)) if value}
    return {"changeSet": {"source": f"sources/github/{SLUG}", "gitPatch": patch}}


class FakeJules(LoopbackServer):
    key = "jules-key-that-must-never-be-printed"

    def __init__(self):
        super().__init__()
        source = {"source": f"sources/github/{SLUG}", "githubRepoContext": {"startingBranch": "main"}}
        self.session = {"name": f"sessions/{SESSION}", "id": SESSION, "state": "IN_PROGRESS", "sourceContext": source}
        self.activities = []

    def work(self, *artifacts):
        self.activities.append(
            {"originator": "agent", "progressUpdated": {}} | ({"artifacts": artifacts} if artifacts else {})
        )

    def serve(self, request):
        if request.headers.get("X-Goog-Api-Key") != self.key:
            return Reply(401, {"error": {"code": 401, "message": "API key not valid", "status": "UNAUTHENTICATED"}})
        if request.path == f"/v1alpha/sessions/{SESSION}":
            return Reply(200, self.session)
        if request.path != f"/v1alpha/sessions/{SESSION}/activities":
            return Reply(404, {"error": {"code": 404, "message": "Not found", "status": "NOT_FOUND"}})
        start = int(request.query.get("pageToken", 0))
        end = start + min(int(request.query.get("pageSize", 50)), 100)
        page = {"activities": self.activities[start:end], "nextPageToken": end < len(self.activities) and str(end)}
        return Reply(200, {name: value for name, value in page.items() if value})
