"""The GraphQL queries that merge-gate sends: who it is, one pull request's review, and the whole fleet."""

from tests.support.github.routing import BAD_GATEWAY, Routing, route
from tests.support.repos import SLUG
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
        # An older server refuses a query for one of the first. A lesser one answers without the second.
        self.unknown_fields = []
        self.omitted_fields = []
        # Members who may read the repository, and not write to it.
        self.readers = set()

    @property
    def ci_queries(self):
        return [call.json["variables"] for call in self.api_calls if b"pullRequests" in call.body]

    @route("POST", "/api/graphql")
    def _graphql(self, request):
        query, asked = request.json["query"], request.json["variables"]
        if unknown := [name for name in self.unknown_fields if name in query]:
            return Reply(200, {"errors": [{"message": f"Field '{name}' doesn't exist on type"} for name in unknown]})
        if "pullRequests" in query:
            reply = self._fleet(asked)
        elif "pullRequest(" in query:
            reply = Reply(200, {"data": {"repository": {"pullRequest": self._review(self.pulls[asked["number"]])}}})
        else:
            assert "viewer" in query
            reply = Reply(200, {"data": {"viewer": {"login": self.login}}})
        return Reply(reply.status, _without(reply.body, [*self.unknown_fields, *self.omitted_fields]))

    def _fleet(self, asked):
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
                {"commits": {"nodes": [{"commit": commit}]}, "timelineItems": _events(pull), **self._review(pull)}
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
            "checkSuites": {"nodes": [_suite(run, 1) for (head, _), run in self.workflow_runs.items() if head == sha]},
            "status": {"context": own and _status(own) | {"description": own.get("description")}} if statuses else None,
            "statusCheckRollup": {"contexts": {"totalCount": len(nodes), "nodes": nodes[:100]}} if nodes else None,
        }

    def _check_run(self, sha, check):
        run = self.workflow_runs[sha, check["check_suite"]["id"]]
        return {
            "databaseId": check["id"],
            "name": check["name"],
            "status": upper(check["status"]),
            "conclusion": upper(check["conclusion"]),
            "detailsUrl": check["details_url"],
            "startedAt": check.get("started_at"),
            "checkSuite": _suite(run, check["app"]["id"]),
        }

    def _review(self, pull):
        latest = {each["user"]["login"]: each for each in pull.reviews if each["state"] != "COMMENTED"}
        return {
            "number": pull.number,
            "reviewDecision": self.review_decision(pull),
            "latestOpinionatedReviews": {"totalCount": len(latest), "nodes": list(map(self._verdict, latest.values()))},
            "reviewThreads": {"totalCount": pull.open_threads, "nodes": [{"isResolved": False}] * pull.open_threads},
        }

    def _verdict(self, review):
        user = review["user"]
        is_a_member = review["author_association"] in ("OWNER", "MEMBER", "COLLABORATOR")
        return {
            "author": {"__typename": user["type"], "login": user["login"].removesuffix("[bot]")},
            "authorCanPushToRepository": is_a_member and user["login"] not in self.readers,
            "state": review["state"],
            "commit": {"oid": review["commit_id"]},
        }


def _suite(run, app):
    path = f"/{SLUG}/actions/workflows/{run['path'].rpartition('/')[2]}"
    return {
        "status": upper(run["status"]),
        "conclusion": upper(run["conclusion"]),
        "app": {"databaseId": app},
        "workflowRun": {
            "databaseId": run["id"],
            "event": run["event"],
            "createdAt": run["created_at"],
            "updatedAt": run.get("run_started_at", run["created_at"]),
            "runAttempt": run["run_attempt"],
            "workflow": {"databaseId": run["workflow_id"], "name": run["name"], "resourcePath": path},
        },
    }


def _events(pull):
    events = [each for each in pull.events if each["event"] in ("labeled", "head_ref_force_pushed")]
    return {"nodes": [{"createdAt": each["created_at"], "label": each.get("label")} for each in events[-20:]]}


def _without(node, names):
    if isinstance(node, dict):
        return {name: _without(value, names) for name, value in node.items() if name not in names}
    return [_without(each, names) for each in node] if isinstance(node, list) else node


def _status(status):
    return {
        "state": upper(status["state"]),
        "targetUrl": status.get("target_url"),
        "createdAt": status.get("created_at"),
    }


def _refusal(place, name):
    path = ["repository", "pullRequests", "nodes", place, "commits", "nodes", 0, "commit", name]
    return {"type": "FORBIDDEN", "path": path, "message": "Resource not accessible by integration"}
