"""A stateful GitHub over a real bare repository, laid out as an Enterprise server is: git at /, REST at /api/v3."""

import base64
import itertools
import json
import os
import re
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

from tests.support.repos import SLUG
from tests.support.server import LoopbackServer, Reply

BOT = "github-actions[bot]"
TOKEN = "ghs_12345_eyJhbGciOi.test-token-that-must-never-be-printed.c2lnbmF0dXJl"
NOT_FOUND = Reply(404, {"message": "Not Found"})
FORBIDDEN = Reply(403, {"message": "Resource not accessible by integration"})
BAD_GATEWAY = Reply(502, {"message": "Server Error"})
ROUTES = []


def rate_limited(seconds=3600):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + seconds}
    return Reply(403, {"message": "API rate limit exceeded for installation"}, headers)


def route(method, pattern):
    def register(function):
        ROUTES.append((method, re.compile(pattern.replace("REPO", f"/api/v3/repos/{SLUG}")), function))
        return function

    return register


@dataclass
class FakePull:
    number: int
    branch: str
    base: str
    head_sha: str
    title: str = "A change"
    head_repo: str | None = SLUG
    state: str = "open"
    draft: bool = False
    locked: bool = False
    merge_sha: str | None = None
    labels: list = field(default_factory=list)


class FakeGitHub(LoopbackServer):
    def __init__(self, project):
        super().__init__()
        self.project, self.origin = project, project.origin
        self.token, self.login = TOKEN, BOT
        self.api = f"{self.url}/api/v3"
        self.pulls = {}
        self.all_comments = []
        self.statuses = defaultdict(list)
        self.dispatches = []
        self.check_runs = defaultdict(list)
        self.workflow_runs = []
        self.rules = []
        self._ids = itertools.count(1000)
        project.on_push = self.follow_branch

    def environment(self):
        return {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.api,
            "GITHUB_GRAPHQL_URL": f"{self.url}/api/graphql",
            "GITHUB_REPOSITORY": SLUG,
            "GITHUB_TOKEN": self.token,
        }

    # What a test does and looks at.

    def open_pull(self, number, branch="feature", base=None, **details):
        pull = self.pulls[number] = FakePull(number, branch, base or self.project.default, "", **details)
        self.follow_branch(branch)
        return pull

    def follow_branch(self, branch):
        for pull in self.pulls.values():
            if pull.branch == branch and pull.state == "open":
                pull.head_sha = self.origin.sha(f"refs/heads/{branch}")
                self.origin.git("update-ref", f"refs/pull/{pull.number}/head", pull.head_sha)
                if pull.head_repo != SLUG:  # a fork's branch is not in this repository
                    self.origin.git("update-ref", "-d", f"refs/heads/{branch}")

    def add_comment(self, number, body, author=None):
        identifier, login = next(self._ids), author or self.login
        comment = {
            "id": identifier,
            "body": body,
            "user": {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"},
            "url": f"{self.api}/repos/{SLUG}/issues/comments/{identifier}",
            "html_url": f"{self.url}/{SLUG}/pull/{number}#issuecomment-{identifier}",
            "issue_url": f"{self.api}/repos/{SLUG}/issues/{number}",
        }
        self.all_comments.append(comment)
        return comment

    def add_check(self, number, name, conclusion=None, status="completed", run=1, workflow=1):
        """Each run of a workflow is a check suite."""
        self.workflow_runs.append({"id": run, "check_suite_id": run, "workflow_id": workflow})
        details = {
            "details_url": f"{self.url}/{SLUG}/actions/runs/{run}/job/5",
            "check_suite": {"id": run},
            "app": {"id": 1},
        }
        check = {"id": next(self._ids), "name": name, "status": status, "conclusion": conclusion, **details}
        self.check_runs[self.pulls[number].head_sha].append(check)

    def add_status(self, number, context, state):
        self.statuses[self.pulls[number].head_sha].append({"id": next(self._ids), "context": context, "state": state})

    def merge(self, number, method="merge"):
        pull = self.pulls[number]
        tip, merged = (
            self.origin.sha(pull.base),
            self.origin.run("merge-tree", "--write-tree", pull.base, pull.head_sha),
        )
        if merged.returncode:
            return Reply(405, {"message": "Pull Request is not mergeable"})
        parents = ["-p", tip] + (["-p", pull.head_sha] if method == "merge" else [])
        pull.merge_sha = self.origin.git(
            "commit-tree", "-m", f"{pull.title} (#{number})", *parents, merged.stdout.decode().strip()
        )
        self.origin.git("update-ref", f"refs/heads/{pull.base}", pull.merge_sha, tip)
        pull.state = "closed"
        return Reply(200, {"sha": pull.merge_sha, "merged": True, "message": "Pull Request successfully merged"})

    def comments(self, number):
        return [comment for comment in self.all_comments if comment["issue_url"].endswith(f"/{number}")]

    def bodies(self, number):
        return [comment["body"] for comment in self.comments(number)]

    def state(self, number):
        """The hidden state of our one comment."""
        (body,) = (body for body in self.bodies(number) if body.startswith("<!-- merge-gate {"))
        return json.loads(re.match(r"<!-- merge-gate (.*) -->\n", body)[1])

    @property
    def api_calls(self):
        return [request for request in self.requests if request.path.startswith("/api/")]

    @property
    def writes(self):
        return [str(call) for call in self.api_calls if call.method != "GET" and "graphql" not in call.path]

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

    def pull_json(self, number):
        pull = self.pulls[number]
        return {
            "number": number,
            "url": f"{self.api}/repos/{SLUG}/pulls/{number}",
            "title": pull.title,
            "state": pull.state,
            "draft": pull.draft,
            "locked": pull.locked,
            "created_at": "2026-01-01T00:00:00Z",
            "merged_at": pull.merge_sha and "2026-01-02T00:00:00Z",
            "merge_commit_sha": pull.merge_sha,
            "labels": [{"name": name} for name in pull.labels],
            "head": {
                "ref": pull.branch,
                "sha": pull.head_sha,
                "repo": pull.head_repo and self.repository_json(pull.head_repo),
            },
            # GitHub's base.sha lags, so nothing may rely on it.
            "base": {"ref": pull.base, "sha": "0" * 40, "repo": self.repository_json()},
        }

    # The server.

    def serve(self, request):
        if not request.path.startswith("/api/"):
            return self._serve_git(request)
        if request.headers.get("Authorization", "").split(" ")[-1] != self.token:
            return Reply(401, {"message": "Bad credentials"})
        for method, pattern, function in ROUTES:
            if method == request.method and (found := pattern.fullmatch(request.path)):
                return function(
                    self,
                    request,
                    *(int(part) if re.fullmatch(r"\d{1,9}", part) else unquote(part) for part in found.groups()),
                )
        return NOT_FOUND

    def _serve_git(self, request):
        given = request.headers.get_all("Authorization", [])
        expected = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        if len(given) > 1:
            return Reply(400, b"Duplicate header: Authorization")
        if [header.split(" ")[-1] for header in given] != [expected]:
            return Reply(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.origin.path.parents[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": re.sub(rf"^/{SLUG}(\.git)?", f"/{SLUG}.git", request.path),
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": request.raw_query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(["git", "http-backend"], env=environment, input=request.body, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(row.split(": ", 1) for row in head.decode().split("\r\n"))
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)

    def page(self, request, items, key=None):
        size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': number + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if number * size < len(items) else {}
        chosen = items[(number - 1) * size : number * size]
        return Reply(200, {"total_count": len(items), key: chosen} if key else chosen, headers)

    @route("GET", "/api/v3/user")
    def _user(self, request):
        return FORBIDDEN if self.login.endswith("[bot]") else Reply(200, {"login": self.login})

    @route("POST", "/api/graphql")
    def _graphql(self, request):
        assert "viewer" in request.json["query"]
        return Reply(200, {"data": {"viewer": {"login": self.login}}})

    @route("GET", "REPO/pulls")
    def _list_pulls(self, request):
        query = request.query
        numbers = [
            number
            for number, pull in sorted(self.pulls.items(), reverse=query.get("direction") != "asc")
            if query.get("state", "open") in (pull.state, "all")
            and query.get("base") in (None, pull.base)
            and query.get("head") in (None, f"{(pull.head_repo or '').split('/')[0]}:{pull.branch}")
        ]
        return self.page(request, [self.pull_json(number) for number in numbers])

    @route("GET", r"REPO/pulls/(\d+)")
    def _get_pull(self, request, number):
        return Reply(200, self.pull_json(number)) if number in self.pulls else NOT_FOUND

    @route("GET", r"REPO/issues/(\d+)/comments")
    def _list_comments(self, request, number):
        return self.page(request, self.comments(number))

    @route("GET", "REPO/issues/comments")
    def _list_all_comments(self, request):
        return self.page(request, self.all_comments[:: -1 if request.query.get("direction") == "desc" else 1])

    def _refusal(self, number, body):
        if self.pulls[number].locked:
            return Reply(403, {"message": "Unable to create comment because issue is locked."})
        return Reply(422, {"message": "Body is too long (maximum is 65536 characters)"}) if len(body) > 65536 else None

    @route("POST", r"REPO/issues/(\d+)/comments")
    def _create_comment(self, request, number):
        body = request.json["body"]
        return self._refusal(number, body) or Reply(201, self.add_comment(number, body))

    @route("PATCH", r"REPO/issues/comments/(\d+)")
    def _edit_comment(self, request, identifier):
        for comment in self.all_comments:
            if comment["id"] == identifier:
                if refusal := self._refusal(int(comment["issue_url"].rpartition("/")[2]), request.json["body"]):
                    return refusal
                comment["body"] = request.json["body"]
                return Reply(200, comment)
        return NOT_FOUND

    @route("DELETE", r"REPO/issues/comments/(\d+)")
    def _delete_comment(self, request, identifier):
        before = len(self.all_comments)
        self.all_comments[:] = [comment for comment in self.all_comments if comment["id"] != identifier]
        return Reply(204) if len(self.all_comments) < before else NOT_FOUND

    @route("POST", r"REPO/issues/(\d+)/labels")
    def _add_labels(self, request, number):
        labels = self.pulls[number].labels
        labels += [name for name in request.json if name not in labels]
        return Reply(200, [{"name": name} for name in labels])

    @route("DELETE", r"REPO/issues/(\d+)/labels/([^/]+)")
    def _remove_label(self, request, number, name):
        labels = self.pulls[number].labels
        if name not in labels:
            return Reply(404, {"message": "Label does not exist"})
        labels.remove(name)
        return Reply(200, [{"name": name} for name in labels])

    @route("GET", r"REPO/(?:statuses|commits)/(\w+)(?:/statuses)?")
    def _list_statuses(self, request, sha):
        return self.page(request, self.statuses[sha][::-1])

    @route("POST", r"REPO/statuses/(\w+)")
    def _create_status(self, request, sha):
        if len(request.json["description"]) > 140:
            return Reply(422, {"message": "Validation Failed"})
        self.statuses[sha].append({"id": next(self._ids), **request.json})
        return Reply(201, self.statuses[sha][-1])

    @route("POST", "REPO/dispatches")
    def _dispatch(self, request):
        payload = request.json["client_payload"]
        if len(payload) > 10 or len(json.dumps(payload)) >= 64_000:
            return Reply(422, {"message": "client_payload is too large"})
        self.dispatches.append(request.json)
        return Reply(204)

    @route("GET", r"REPO/commits/(\w+)/check-runs")
    def _list_check_runs(self, request, sha):
        return self.page(request, self.check_runs[sha][::-1], "check_runs")

    @route("GET", "REPO/actions/runs")
    def _list_workflow_runs(self, request):
        return self.page(request, self.workflow_runs, "workflow_runs")

    @route("GET", "REPO/rules/branches/(.+)")
    def _list_rules(self, request, branch):
        return self.page(request, self.rules)

    @route("GET", r"REPO/commits/(\w+)/pulls")
    def _list_pulls_of_commit(self, request, sha):
        return self.page(
            request, [self.pull_json(number) for number, pull in self.pulls.items() if pull.merge_sha == sha]
        )

    @route("PUT", r"REPO/pulls/(\d+)/merge")
    def _merge(self, request, number):
        pull = self.pulls[number]
        if request.json["sha"] != pull.head_sha:
            return Reply(409, {"message": "Head branch was modified. Review and try the merge again."})
        if pull.state != "open" or pull.draft:
            return Reply(405, {"message": "Pull Request is not mergeable"})
        return self.merge(number, request.json["merge_method"])
