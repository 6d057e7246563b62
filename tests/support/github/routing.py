"""The token, the routes, paging and git over HTTP."""

import base64
import itertools
import os
import re
import subprocess
import time
from datetime import timedelta
from urllib.parse import unquote, urlencode

import requests

from merge_gate.model import clock
from tests.support.repos import SLUG, Executable, Repo
from tests.support.server import LoopbackServer, Reply

BOT = "github-actions[bot]"
TOKEN = "ghs_12345_eyJhbGciOi.test-token-that-must-never-be-printed.c2lnbmF0dXJl"
NOT_FOUND = Reply(404, {"message": "Not Found"})
FORBIDDEN = Reply(403, {"message": "Resource not accessible by integration"})
BAD_GATEWAY = Reply(502, {"message": "Server Error"})
ROUTES = []
_capabilities = {}
_REFUSING_HOOK = """#!/bin/sh
[ "$1" != "$REFUSED_REF" ] && exit
echo "error: GH013: Repository rule violations found for $1."
echo "- $REFUSAL"
exit 1
"""


def rate_limited():
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3600}
    return Reply(403, {"message": "API rate limit exceeded for installation"}, headers)


def route(method, pattern):
    def register(function):
        ROUTES.append((method, re.compile(pattern.replace("REPO", f"/api/v3/repos/{SLUG}")), function))
        return function

    return register


def _is_a_fetch_in_version_2(request):
    if request.headers.get("Git-Protocol") != "version=2" or request.headers.get("Content-Encoding"):
        return False
    return bool(re.match(rf"/{SLUG}(\.git)?/.*git-upload-pack", f"{request.path}?{request.raw_query}"))


def _pushed(body):
    """The old and new commit of each branch, with None for no commit, and the pack."""
    updates = {}
    while size := int(body[:4] or b"0", 16):
        if found := re.match(r"(\w+) (\w+) refs/heads/([^\0\n]+)", os.fsdecode(body[4:size])):
            updates[found[3]] = [sha if sha.strip("0") else None for sha in found.group(1, 2)]
        body = body[size:]
    return updates, body[4:]


class Routing(LoopbackServer):
    def __init__(self, project):
        super().__init__()
        self.project, self.origin = project, project.origin
        self.token, self.login = TOKEN, BOT
        self.api = f"{self.url}/api/v3"
        self._ids = itertools.count(1000)
        self.set_clock()

    def set_clock(self, **span):
        """It shows merge-gate's time plus this span, so `hours=-3` makes what follows three hours old."""
        self._offset, self._last_read = timedelta(**span), None

    def now(self):
        """No two readings are the same, so that events have an order."""
        moment = clock.now() + self._offset
        if self._last_read:
            moment = max(moment, self._last_read + timedelta(seconds=1))
        self._last_read = moment
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ")

    def tip(self, branch):
        """None if there is no such branch."""
        ref = f"refs/heads/{branch}"
        if (self.origin.path / ref).is_file():
            return self.origin.sha(ref)
        return self.origin.run("rev-parse", "--quiet", "--verify", ref).stdout.decode().strip() or None

    def move_branch(self, branch, sha):
        """None deletes it."""
        ref = f"refs/heads/{branch}"
        self.origin.git("update-ref", *([ref, sha] if sha else ["-d", ref]))
        self.project.on_push(branch)

    def environment(self):
        return {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.api,
            "GITHUB_GRAPHQL_URL": f"{self.url}/api/graphql",
            "GITHUB_REPOSITORY": SLUG,
            "GITHUB_TOKEN": self.token,
        }

    def call(self, method, path, **body):
        """A request of the test's own, under the repository's address."""
        headers = {"Authorization": f"token {self.token}"}
        return requests.request(method, f"{self.api}/repos/{SLUG}/{path}", json=body or None, headers=headers)

    @property
    def api_calls(self):
        return [request for request in self.requests if request.path.startswith("/api/")]

    @property
    def writes(self):
        return [str(call) for call in self.api_calls if call.method != "GET" and "graphql" not in call.path]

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
        if _is_a_fetch_in_version_2(request):
            return self._serve_fetch(request)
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
        is_a_push = request.path.endswith("/git-receive-pack")
        if is_a_push:
            environment |= self._refusing_variables(request.body)
        done = subprocess.run(["git", "http-backend"], env=environment, input=request.body, capture_output=True)
        if is_a_push:
            moved = map(os.fsdecode, re.findall(rb"ok refs/heads/(\S+)", done.stdout))
            # Deletions come last: a pull request that the same push lands is merged, and not closed.
            for branch in sorted(moved, key=lambda branch: not self.tip(branch)):
                self.project.on_push(branch)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(row.split(": ", 1) for row in head.decode().split("\r\n"))
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)

    def _refusing_variables(self, body):
        """If the push breaks a rule, they give git a hook that declines it."""
        updates, pack = _pushed(body)
        guarded = list(filter(self.is_guarded, updates))
        if guarded and pack:
            self.origin.run("unpack-objects", "-q", stdin=pack)
        for branch in guarded:
            if refusal := self.refusal_of_push(branch, *updates[branch]):
                hooks = Repo(self.project.folder / "refusing-hooks")
                hooks.write({"update": Executable(_REFUSING_HOOK)})
                config = {
                    "GIT_CONFIG_COUNT": "1",
                    "GIT_CONFIG_KEY_0": "core.hooksPath",
                    "GIT_CONFIG_VALUE_0": str(hooks),
                }
                return config | {"REFUSED_REF": f"refs/heads/{branch}", "REFUSAL": refusal}
        return {}

    def _serve_fetch(self, request):
        """As `git http-backend` does, which is two more processes."""
        if request.method == "POST":
            return Reply(200, self._upload_pack(request.body), {"Content-Type": "application/x-git-upload-pack-result"})
        config = self.origin.read("config")  # the first answer holds no refs, only what this allows
        if config not in _capabilities:
            _capabilities[config] = self._upload_pack(b"", "--advertise-refs")
        return Reply(200, _capabilities[config], {"Content-Type": "application/x-git-upload-pack-advertisement"})

    def _upload_pack(self, body, *options):
        command = ["git", "upload-pack", "--stateless-rpc", *options, self.origin]
        environment = {"PATH": os.environ["PATH"], "GIT_PROTOCOL": "version=2"}
        return subprocess.run(command, env=environment, input=body, capture_output=True).stdout

    def page(self, request, items, key=None):
        size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': number + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if number * size < len(items) else {}
        chosen = items[(number - 1) * size : number * size]
        return Reply(200, {"total_count": len(items), key: chosen} if key else chosen, headers)

    @route("GET", "/api/v3/user")
    def _user(self, request):
        return FORBIDDEN if self.login.endswith("[bot]") else Reply(200, {"login": self.login})
