"""The two GraphQL queries that merge-gate sends: who it is, and the CI of the open pull requests."""

from tests.support.github.routing import BAD_GATEWAY, Routing, route
from tests.support.server import Reply


def upper(word):
    return word and word.upper()


class GraphQl(Routing):
    def __init__(self, project):
        super().__init__(project)
        # A larger page takes too long.
        self.largest_page = 100
        # The fields of a commit that the token may not read.
        self.refused_fields = []

    @property
    def ci_queries(self):
        return [call.json["variables"] for call in self.api_calls if b"pullRequests" in call.body]

    @route("POST", "/api/graphql")
    def _graphql(self, request):
        if "pullRequests" not in request.json["query"]:
            assert "viewer" in request.json["query"]
            return Reply(200, {"data": {"viewer": {"login": self.login}}})
        asked = request.json["variables"]
        if asked["size"] > self.largest_page:
            return BAD_GATEWAY
        pulls = [
            pull
            for number, pull in sorted(self.pulls.items())
            if pull.state == "open" and asked["base"] in (None, pull.base) and number > int(asked["after"] or 0)
        ]
        page = pulls[: asked["size"]]
        commits = [self._commit(pull.head_sha, asked["context"]) | dict.fromkeys(self.refused_fields) for pull in page]
        listing = {
            "pageInfo": {"hasNextPage": len(pulls) > len(page), "endCursor": str(page[-1].number) if page else None},
            "nodes": [
                {"commits": {"nodes": [{"commit": commit}]}, "latestOpinionatedReviews": _reviews(pull)}
                for pull, commit in zip(page, commits, strict=True)
            ],
        }
        answer = {"data": {"repository": {"pullRequests": listing}}}
        if self.refused_fields:
            answer["errors"] = [_refusal(place, name) for place in range(len(page)) for name in self.refused_fields]
        return Reply(200, answer)

    def _commit(self, sha, context):
        statuses = {each["context"]: each for each in self.statuses[sha]}
        nodes = [{"context": name, **_status(each)} for name, each in statuses.items()]
        nodes += [self._check_run(sha, check) for check in self.check_runs[sha]]
        own = statuses.get(context)
        return {
            "oid": sha,
            "status": {"context": own and _status(own) | {"description": own.get("description")}} if statuses else None,
            "statusCheckRollup": {"contexts": {"totalCount": len(nodes), "nodes": nodes[:100]}} if nodes else None,
        }

    def _check_run(self, sha, check):
        run = self.workflow_runs[sha, check["check_suite"]["id"]]
        workflow = {"databaseId": run["workflow_id"], "name": run["name"]}
        return {
            "databaseId": check["id"],
            "name": check["name"],
            "status": upper(check["status"]),
            "conclusion": upper(check["conclusion"]),
            "detailsUrl": check["details_url"],
            "checkSuite": {
                "status": upper(run["status"]),
                "conclusion": upper(run["conclusion"]),
                "app": {"databaseId": check["app"]["id"]},
                "workflowRun": {"databaseId": run["id"], "event": run["event"], "workflow": workflow},
            },
        }


def _reviews(pull):
    latest = {each["user"]["login"]: each for each in pull.reviews if each["state"] != "COMMENTED"}
    nodes = [
        {"author": {"login": login}, "state": each["state"], "commit": {"oid": each["commit_id"]}}
        for login, each in latest.items()
    ]
    return {"nodes": nodes}


def _status(status):
    return {"state": upper(status["state"]), "targetUrl": status.get("target_url")}


def _refusal(place, name):
    path = ["repository", "pullRequests", "nodes", place, "commits", "nodes", 0, "commit", name]
    return {"type": "FORBIDDEN", "path": path, "message": "Resource not accessible by integration"}
