"""One repository on GitHub: its pull requests, comments, labels and statuses."""

import time
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from github import Auth, Github
from github.IssueComment import IssueComment
from github.PullRequest import PullRequest

from merge_gate.adapters.github.calls import call
from merge_gate.adapters.github.errors import HubError
from merge_gate.core.context import Context
from merge_gate.core.facts import WORKFLOW_BOT, Comment, Pull

T = TypeVar("T")

API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 15
# GitHub allows 80 new comments a minute. A long run slows down to stay under that.
UNPACED_WRITES = 60
READ_PULLS, WRITE_PULLS = "pull-requests: read", "pull-requests: write"


class Hub:
    def __init__(self, context: Context, slug: str) -> None:
        token = context.usable_token()
        self.slug = slug
        self._graphql_url = context.graphql_url
        self._client = Github(
            auth=Auth.Token(token) if token else None,
            base_url=context.api_url,
            timeout=TIMEOUT_SECONDS,
            user_agent="merge-gate",
            per_page=100,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,
            api_version=API_VERSION,
        )
        self.repo = self._client.get_repo(slug)
        self._writes = 0

    def pull(self, number: int) -> Pull:
        return call(f"read PR #{number} of {self.slug}", READ_PULLS, lambda: self.as_pull(self.repo.get_pull(number)))

    def open_pulls(self, *, base: str | None = None, head: str | None = None) -> list[Pull]:
        """Oldest first. `head` is OWNER:BRANCH."""
        filters: dict[str, Any] = {name: value for name, value in (("base", base), ("head", head)) if value}
        listed = call(
            f"list the pull requests of {self.slug}",
            READ_PULLS,
            lambda: [self.as_pull(each) for each in self.repo.get_pulls(state="open", direction="asc", **filters)],
        )
        # A pull request that is opened between two pages can shift another onto both.
        pulls = {pull.number: pull for pull in listed if base in (None, pull.base)}
        return [pulls[number] for number in sorted(pulls)]

    def as_pull(self, pull: PullRequest) -> Pull:
        head_repo = pull.head.repo.full_name if pull.head.repo else None
        own_repo = pull.base.repo.full_name if pull.base.repo else self.slug
        return Pull(
            number=pull.number,
            title=pull.title,
            base=pull.base.ref,
            head_ref=pull.head.ref,
            head_sha=pull.head.sha,
            head_repo=head_repo,
            is_fork=(head_repo or "").lower() != own_repo.lower(),
            is_open=pull.state == "open",
            is_draft=bool(pull.draft),
            merged_sha=(pull.merge_commit_sha or pull.head.sha) if pull.merged_at else None,
            labels=frozenset(label.name.lower() for label in pull.labels or ()),
        )

    @cached_property
    def login(self) -> str:
        """The author of our comments. An App's token may not ask REST who it is."""
        try:
            return call("learn whose token this is", READ_PULLS, lambda: self._client.get_user().login)
        except HubError as error:
            if error.recoverable:
                raise
        try:
            return str(self.graphql("learn whose token this is", "query { viewer { login } }")["viewer"]["login"])
        except HubError as error:
            if error.recoverable:
                raise
        return WORKFLOW_BOT

    def graphql(self, action: str, query: str, **variables: Any) -> Any:
        requester = self._client.requester
        url, body = self._graphql_url or requester.graphql_url, {"query": query, "variables": variables}
        _, answer = call(action, READ_PULLS, lambda: requester.requestJsonAndCheck("POST", url, input=body))
        if not answer or answer.get("errors") or not answer.get("data"):
            raise HubError(
                400, f"Could not {action}: {(answer or {}).get('errors')}.", "Check the token's permissions."
            )
        return answer["data"]

    def comments(self, number: int) -> list[Comment]:
        issue = self.repo.get_issue(number)
        return call(f"read the comments of PR #{number}", READ_PULLS, lambda: list(map(_comment, issue.get_comments())))

    def recent_comments(self, most: int) -> list[tuple[int, str]]:
        """The repository's most recently written comments: the number that each is on, and its text."""

        def read() -> list[tuple[int, str]]:
            listed = islice(self.repo.get_issues_comments(sort="updated", direction="desc"), most)
            return [(int(urlsplit(each.html_url).path.rpartition("/")[2]), each.body or "") for each in listed]

        return call(f"read the recent comments of {self.slug}", READ_PULLS, read)

    def create_comment(self, number: int, body: str) -> Comment:
        issue = self.repo.get_issue(number)
        return self.write(
            f"comment on PR #{number}", WRITE_PULLS, lambda: _comment(issue.create_comment(body)), repeatable=False
        )

    def edit_comment(self, number: int, comment_id: int, body: str) -> None:
        self.send(
            f"edit our comment on PR #{number}", WRITE_PULLS, "PATCH", f"issues/comments/{comment_id}", {"body": body}
        )

    def delete_comment(self, number: int, comment_id: int) -> None:
        self._delete(f"delete our second comment on PR #{number}", f"issues/comments/{comment_id}")

    def add_label(self, number: int, name: str) -> None:
        permission = "pull-requests: write`, and to create the label `issues: write"
        self.write(f"label PR #{number}", permission, lambda: self.repo.get_issue(number).add_to_labels(name))

    def remove_label(self, number: int, name: str) -> None:
        self._delete(f"remove the label from PR #{number}", f"issues/{number}/labels/{quote(name, safe='')}")

    def status(self, sha: str, context: str) -> tuple[str, str] | None:
        """The state and description of the latest status in this context."""

        def latest() -> tuple[str, str] | None:
            found = (each for each in self.repo.get_commit(sha).get_statuses() if each.context.lower() == context)
            return next(((each.state, each.description or "") for each in found), None)

        return call(f"read the statuses of {sha[:7]}", "statuses: read", latest)

    def set_status(self, sha: str, context: str, state: str, description: str, url: str | None) -> None:
        body = {"state": state, "context": context, "description": description} | ({"target_url": url} if url else {})
        self.send(f"set the commit status of {sha[:7]}", "statuses: write", "POST", f"statuses/{sha}", body)

    def dispatch(self, event_type: str, payload: dict[str, Any]) -> None:
        body = {"event_type": event_type, "client_payload": payload}
        self.send(f"send the '{event_type}' event", "contents: write", "POST", "dispatches", body, repeatable=False)

    def _delete(self, action: str, path: str) -> None:
        try:
            self.send(action, WRITE_PULLS, "DELETE", path)
        except HubError as error:
            if error.status != 404:  # gone already, which is what we wanted
                raise

    def send(
        self, action: str, permission: str, verb: str, path: str, body: Any = None, *, repeatable: bool = True
    ) -> Any:
        """A write for which PyGithub's own method would hide the error, or first make a request that we do not need."""

        return self.write(action, permission, lambda: self.request(verb, path, body), repeatable=repeatable)

    def request(self, verb: str, path: str, body: Any = None) -> Any:
        _, answer = self._client.requester.requestJsonAndCheck(verb, f"/repos/{self.slug}/{path}", input=body)
        if isinstance(answer, dict) and answer.get("message") == "Moved Permanently":  # PyGithub calls a 307 a success
            raise HubError(307, f"The repository {self.slug} has moved.", "Use its new name.")
        return answer

    def write(self, action: str, permission: str, request: Callable[[], T], *, repeatable: bool = True) -> T:
        self._writes += 1
        if self._writes > UNPACED_WRITES:
            time.sleep(1)
        return call(action, permission, request, repeatable=repeatable)


def _comment(comment: IssueComment) -> Comment:
    return Comment(comment.id, comment.user.login if comment.user else "", comment.body or "", comment.html_url)
