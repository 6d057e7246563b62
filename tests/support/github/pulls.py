"""Pull requests: their reviews, their base and their merge."""

from dataclasses import dataclass, field

from tests.support.github.routing import NOT_FOUND, Routing, route
from tests.support.repos import SLUG
from tests.support.server import Reply

METHOD_SETTINGS = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}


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
    reviews: list = field(default_factory=list)
    events: list = field(default_factory=list)
    is_in_native_stack: bool = False
    author: str = "agent"
    merge_state: str = "unknown"


class Pulls(Routing):
    def __init__(self, project):
        super().__init__(project)
        self.pulls = {}
        project.on_push = self.follow_branch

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

    def add_review(self, number, login, state, association="MEMBER"):
        user = {"login": login, "type": "User"}
        review = {"id": next(self._ids), "user": user, "state": state, "author_association": association}
        self.pulls[number].reviews.append(review | {"commit_id": self.pulls[number].head_sha})

    def label(self, number, name, by="maintainer"):
        pull = self.pulls[number]
        if name not in pull.labels:
            pull.labels.append(name)
        event = {"event": "labeled", "actor": {"login": by}, "label": {"name": name}}
        pull.events.append({"id": next(self._ids), "created_at": self.now(), **event})

    def retarget(self, number, base):
        pull = self.pulls[number]
        pull.base = base
        pull.events.append({"id": next(self._ids), "event": "base_ref_changed", "created_at": self.now()})

    def merge(self, number, method="merge", message=None):
        pull = self.pulls[number]
        tip, merged = (
            self.origin.sha(pull.base),
            self.origin.run("merge-tree", "--write-tree", pull.base, pull.head_sha),
        )
        if merged.returncode:
            return Reply(405, {"message": "Pull Request is not mergeable"})
        parents = ["-p", tip] + (["-p", pull.head_sha] if method == "merge" else [])
        pull.merge_sha = self.origin.git(
            "commit-tree", "-m", message or f"{pull.title} (#{number})", *parents, merged.stdout.decode().strip()
        )
        self.origin.git("update-ref", f"refs/heads/{pull.base}", pull.merge_sha, tip)
        pull.state = "closed"
        return Reply(200, {"sha": pull.merge_sha, "merged": True, "message": "Pull Request successfully merged"})

    def pull_json(self, number):
        pull = self.pulls[number]
        stack = {"stack": {"number": 1, "size": 2}} if pull.is_in_native_stack else {}
        return {
            **stack,
            "number": number,
            "url": f"{self.api}/repos/{SLUG}/pulls/{number}",
            "title": pull.title,
            "user": {"login": pull.author},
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
        if number not in self.pulls:
            return NOT_FOUND
        return Reply(200, self.pull_json(number) | {"mergeable_state": self.pulls[number].merge_state})

    @route("PATCH", r"REPO/pulls/(\d+)")
    def _edit_pull(self, request, number):
        if self.pulls[number].is_in_native_stack:
            return Reply(422, {"message": "Validation Failed"})
        self.retarget(number, request.json["base"])
        return Reply(200, self.pull_json(number))

    @route("GET", r"REPO/pulls/(\d+)/reviews")
    def _list_reviews(self, request, number):
        return self.page(request, self.pulls[number].reviews)

    @route("GET", r"REPO/issues/(\d+)/events")
    def _list_events(self, request, number):
        return self.page(request, self.pulls[number].events)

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
        if pull.is_in_native_stack:
            return Reply(403, {"message": "Merging stacked PRs via this endpoint is not supported"})
        body = request.json
        method = body["merge_method"]
        if self.settings.get(METHOD_SETTINGS[method]) is False:
            return Reply(405, {"message": f"{method.capitalize()} commits are not allowed on this repository."})
        message = f"{body['commit_title']}\n\n{body['commit_message']}" if "commit_title" in body else None
        return self.merge(number, method, message)
