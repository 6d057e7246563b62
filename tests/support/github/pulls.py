"""Pull requests: their reviews, their base and their state."""

from dataclasses import dataclass, field

from tests.support.github.routing import NOT_FOUND, Routing, route
from tests.support.repos import SLUG
from tests.support.server import Reply


def _invalid(message):
    error = {"resource": "PullRequest", "code": "custom", "message": message}
    return Reply(422, {"message": "Validation Failed", "errors": [error]})


def _refusal_of_text(given):
    if len(given.get("body") or "") > 65536 or len(given.get("title", "")) > 256:
        return _invalid("The title or the body is too long.")
    return None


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
    body: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    closed_at: str | None = None
    maintainer_can_modify: bool = True
    # Review conversations that are not resolved.
    open_threads: int = 0
    awaits_code_owner: bool = False
    # Each overrides what the server's method of the same name works out.
    merge_state: str | None = None
    review_decision: str | None = None


class Pulls(Routing):
    def __init__(self, project):
        super().__init__(project)
        self.pulls = {}
        # GitHub takes a moment to see that a push has merged a pull request. False holds it in that moment.
        self.notices_merges = True
        project.on_push = self.follow_branch

    def open_pull(self, number, branch="feature", base=None, **details):
        pull = self.pulls[number] = FakePull(number, branch, base or self.project.default, "", **details)
        pull.created_at = pull.created_at or self.now()
        pull.updated_at = pull.created_at
        self._follow_head(pull)
        return pull

    def open_pulls(self):
        return [pull for pull in self.pulls.values() if pull.state == "open"]

    def close(self, number, merge_sha=None):
        pull = self.pulls[number]
        pull.state, pull.merge_sha = "closed", merge_sha
        pull.closed_at = pull.updated_at = self.now()

    def follow_branch(self, branch):
        """What GitHub does when a branch has moved, or is gone."""
        tip = self.tip(branch)
        for pull in self.open_pulls():
            if tip and pull.branch == branch:
                self._follow_head(pull)
                pull.updated_at = self.now()
            elif not tip and (pull.base == branch or (pull.branch, pull.head_repo) == (branch, SLUG)):
                self.close(pull.number)
        aimed_at_it = [pull for pull in self.open_pulls() if pull.base == branch]
        if aimed_at_it and self.notices_merges:
            reached = self.origin.git("for-each-ref", "--format=%(objectname)", f"--merged={tip}", "refs/pull")
            for pull in aimed_at_it:
                if pull.head_sha in reached.split():
                    self.close(pull.number, self._commit_that_brought(pull.head_sha, tip))

    def _follow_head(self, pull):
        if pull.state != "open":
            return
        pull.head_sha = self.origin.sha(f"refs/heads/{pull.branch}")
        self.origin.git("update-ref", f"refs/pull/{pull.number}/head", pull.head_sha)
        if pull.head_repo != SLUG:  # a fork's branch is not in this repository
            self.origin.git("update-ref", "-d", f"refs/heads/{pull.branch}")

    def _commit_that_brought(self, head, tip):
        rows = self.origin.git("rev-list", "--parents", "--ancestry-path", f"{head}..{tip}").splitlines()
        first_parents = dict(row.split()[:2] for row in rows)
        while first_parents.get(tip) in (head, *first_parents):
            tip = first_parents[tip]
        return tip

    def add_review(self, number, login, state, association="MEMBER"):
        user = {"login": login, "type": "User"}
        review = {"id": next(self._ids), "user": user, "state": state, "author_association": association}
        self.pulls[number].reviews.append(
            review | {"commit_id": self.pulls[number].head_sha, "submitted_at": self.now()}
        )

    def label(self, number, name, by="maintainer"):
        pull = self.pulls[number]
        if name not in pull.labels:
            pull.labels.append(name)
        self.add_event(number, "labeled", actor={"login": by}, label={"name": name})

    def retarget(self, number, base):
        self.pulls[number].base = base
        self.add_event(number, "base_ref_changed")

    def add_event(self, number, kind, **details):
        pull = self.pulls[number]
        pull.updated_at = self.now()
        pull.events.append({"id": next(self._ids), "event": kind, "created_at": pull.updated_at, **details})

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
            "body": pull.body,
            "html_url": f"{self.url}/{SLUG}/pull/{number}",
            "created_at": pull.created_at,
            "updated_at": pull.updated_at,
            "closed_at": pull.closed_at,
            "merged_at": pull.merge_sha and (pull.closed_at or pull.updated_at),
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
        order = (lambda pull: pull.updated_at) if query.get("sort") == "updated" else (lambda pull: pull.number)
        # Only the order of creation starts with the newest by default.
        direction = query.get("direction", "desc" if query.get("sort", "created") == "created" else "asc")
        numbers = [
            pull.number
            for pull in sorted(self.pulls.values(), key=order, reverse=direction == "desc")
            if query.get("state", "open") in (pull.state, "all")
            and query.get("base") in (None, pull.base)
            and query.get("head") in (None, f"{(pull.head_repo or '').split('/')[0]}:{pull.branch}")
        ]
        return self.page(request, [self.pull_json(number) for number in numbers])

    @route("GET", r"REPO/pulls/(\d+)")
    def _get_pull(self, request, number):
        if number not in self.pulls:
            return NOT_FOUND
        pull = self.pulls[number]
        state = self.merge_state(pull)
        details = {
            "mergeable_state": state,
            "mergeable": None if state == "unknown" else state != "dirty",
            "merged": bool(pull.merge_sha),
            "maintainer_can_modify": pull.maintainer_can_modify,
        }
        return Reply(200, self.pull_json(number) | details)

    def _refusal_to_open(self, branch, base):
        if not self.tip(branch) or not self.tip(base):
            return _invalid("The head or the base does not exist.")
        if any((pull.branch, pull.base, pull.head_repo) == (branch, base, SLUG) for pull in self.open_pulls()):
            return _invalid(f"A pull request already exists for {SLUG.partition('/')[0]}:{branch}.")
        if self.holds(self.tip(base), self.tip(branch)):
            return _invalid(f"No commits between {base} and {branch}")
        return None

    @route("POST", "REPO/pulls")
    def _create_pull(self, request):
        given = request.json
        branch, number = given["head"].rpartition(":")[2], max(self.pulls, default=0) + 1
        if refusal := _refusal_of_text(given) or self._refusal_to_open(branch, given["base"]):
            return refusal
        details = {name: given[name] for name in ("title", "body", "draft") if name in given}
        self.open_pull(number, branch, given["base"], author=self.login, **details)
        return Reply(201, self.pull_json(number))

    @route("PATCH", r"REPO/pulls/(\d+)")
    def _edit_pull(self, request, number):
        pull, given = self.pulls[number], request.json
        state = given.get("state", pull.state)
        if refusal := _refusal_of_text(given):
            return refusal
        if "base" in given and (pull.is_in_native_stack or pull.state != "open"):
            return _invalid("Cannot change the base branch of this pull request.")
        if (pull.state, state) == ("closed", "open"):
            if pull.merge_sha or self._refusal_to_open(pull.branch, pull.base):
                return _invalid("state cannot be changed.")
            pull.state, pull.closed_at = "open", None
            self._follow_head(pull)
        if (pull.state, state) == ("open", "closed"):
            self.close(number)
        if "base" in given:
            self.retarget(number, given["base"])
        pull.title, pull.body = given.get("title", pull.title), given.get("body", pull.body)
        pull.updated_at = self.now()
        return Reply(200, self.pull_json(number))

    @route("GET", r"REPO/pulls/(\d+)/commits")
    def _list_commits(self, request, number):
        pull = self.pulls[number]
        commits = self.origin.git("rev-list", "--reverse", f"{self.tip(pull.base)}..{pull.head_sha}").split()
        return self.page(request, list(map(self.listed_commit_json, commits)))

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
