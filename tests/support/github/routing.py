"""The token, the routes, paging and git over HTTP."""

import base64
import itertools
import os
import re
import subprocess
import time
from urllib.parse import unquote, urlencode

from tests.support.repos import SLUG
from tests.support.server import LoopbackServer, Reply

BOT = "github-actions[bot]"
TOKEN = "ghs_12345_eyJhbGciOi.test-token-that-must-never-be-printed.c2lnbmF0dXJl"
NOT_FOUND = Reply(404, {"message": "Not Found"})
FORBIDDEN = Reply(403, {"message": "Resource not accessible by integration"})
BAD_GATEWAY = Reply(502, {"message": "Server Error"})
ROUTES = []
_capabilities = {}


def rate_limited(seconds=3600):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + seconds}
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


class Routing(LoopbackServer):
    def __init__(self, project):
        super().__init__()
        self.project, self.origin = project, project.origin
        self.token, self.login = TOKEN, BOT
        self.api = f"{self.url}/api/v3"
        self._ids = itertools.count(1000)
        self._seconds = itertools.count()

    def now(self):
        """A clock that moves each time it is read."""
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_767_225_600 + next(self._seconds)))

    def environment(self):
        return {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.api,
            "GITHUB_GRAPHQL_URL": f"{self.url}/api/graphql",
            "GITHUB_REPOSITORY": SLUG,
            "GITHUB_TOKEN": self.token,
        }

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
        done = subprocess.run(["git", "http-backend"], env=environment, input=request.body, capture_output=True)
        if request.path.endswith("/git-receive-pack"):
            for branch in re.findall(rb"ok refs/heads/(\S+)", done.stdout):
                if not self.origin.run("rev-parse", "--verify", f"refs/heads/{branch.decode()}").returncode:
                    self.project.on_push(branch.decode())
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(row.split(": ", 1) for row in head.decode().split("\r\n"))
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)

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
