"""One repository on GitHub: its pull requests, comments, labels and statuses."""

from collections.abc import Callable, Hashable
from datetime import datetime
from functools import cached_property
from itertools import count, islice
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from github import Auth, Github
from github.IssueComment import IssueComment
from github.PullRequest import PullRequest

from merge_gate.adapters.github.calls import Pacer, call, watch_requests
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.context import Context
from merge_gate.model.event import value_at
from merge_gate.model.github import STATUS_CONTEXT, WORKFLOW_BOT, Comment, PostedStatus, Pull, PullEvent

T = TypeVar("T")

API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 15
PAGE_SIZE = 100
READ_PULLS, WRITE_PULLS = "pull-requests: read", "pull-requests: write"


class GitHubClient:
    def __init__(self, context: Context, slug: str) -> None:
        token = context.usable_token()
        self.slug = slug
        self._stop_if_cancelled = context.stop_if_cancelled
        self._graphql_url = context.graphql_url
        self._client = Github(
            auth=Auth.Token(token) if token else None,
            base_url=context.api_url,
            timeout=TIMEOUT_SECONDS,
            user_agent="merge-gate",
            per_page=PAGE_SIZE,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,
            api_version=API_VERSION,
        )
        watch_requests(self._client.requester, context.redact)
        self.repo = self._client.get_repo(slug)
        self._pacer = Pacer()
        self._is_app = bool(token and token.startswith("ghs_"))
        self._remembered: dict[Hashable, Any] = {}
        self._last_seen: dict[int, Pull] = {}
        self._retargeted: set[int] = set()
        self._as_last_listed: list[Pull] = []

    def pull(self, number: int) -> Pull:
        pull = call(f"read PR #{number} of {self.slug}", READ_PULLS, lambda: self.as_pull(self.repo.get_pull(number)))
        self._last_seen[number] = pull
        return pull

    def pull_as_last_seen(self, number: int) -> Pull:
        return self._last_seen.get(number) or self.pull(number)

    def retarget(self, number: int, base: str) -> None:
        self.send(f"retarget PR #{number} to {base}", WRITE_PULLS, "PATCH", f"pulls/{number}", {"base": base})
        self._retargeted.add(number)

    def open_pulls(self, *, base: str | None = None, head: str | None = None) -> list[Pull]:
        """Oldest first, and without our batches. `head` is a branch of the repository itself."""
        filters: dict[str, Any] = {name: value for name, value in (("base", base), ("head", head)) if value}
        listed = self.list_pulls(f"list the pull requests of {self.slug}", state="open", direction="asc", **filters)
        # A pull request that is opened between two pages can shift another onto both.
        pulls = {pull.number: pull for pull in listed if base in (None, pull.base)}
        if not head:
            unlisted = [pull for pull in self._as_last_listed if base not in (None, pull.base)]
            self._as_last_listed = [*unlisted, *pulls.values()]
        return [pulls[number] for number in sorted(pulls) if not pulls[number].is_a_batch]

    @property
    def pulls_as_last_listed(self) -> list[Pull]:
        return [pull for pull in self._as_last_listed if not pull.is_a_batch]

    @property
    def batches_as_last_listed(self) -> list[Pull]:
        return [pull for pull in self._as_last_listed if pull.is_a_batch]

    def list_pulls(self, action: str, most: int | None = None, **query: str) -> list[Pull]:
        if "head" in query:
            query["head"] = f"{self.slug.partition('/')[0]}:{query['head']}"
        return call(action, READ_PULLS, lambda: list(map(self.as_pull, islice(self.repo.get_pulls(**query), most))))

    def as_pull(self, pull: PullRequest) -> Pull:
        head_repo = pull.head.repo.full_name if pull.head.repo else None
        own_repo = pull.base.repo.full_name if pull.base.repo else self.slug
        # Reading an attribute that the answer lacks would cost another request.
        answer = pull._rawData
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
            default_branch=value_at(answer, "base.repo.default_branch"),
            is_in_native_stack=bool(answer.get("stack")),
            is_just_retargeted=pull.number in self._retargeted,
            author=value_at(answer, "user.login"),
            updated_at=time_in(answer, "updated_at"),
            merge_state=answer.get("mergeable_state"),
            body=answer.get("body") or "",
            created_at=time_in(answer, "created_at"),
        )

    @cached_property
    def login(self) -> str:
        """The author of our comments. An App's token may not ask REST who it is."""
        action = "learn whose token this is"
        ways: list[Callable[[], str]] = [
            lambda: call(action, READ_PULLS, lambda: self._client.get_user().login),
            lambda: self._viewer(action),
        ]
        if self._is_app:
            ways.reverse()
        for ask in ways:
            try:
                return ask()
            except GitHubError as error:
                if error.recoverable:
                    raise
        return WORKFLOW_BOT

    def once(self, key: Hashable, read: Callable[[], T], *, afresh: bool = False) -> T:
        """For what is taken not to change during one run."""
        if afresh or key not in self._remembered:
            self._remembered[key] = read()
        answer: T = self._remembered[key]
        return answer

    def listing(
        self, action: str, permission: str, path: str, *, key: str | None = None, **query: str
    ) -> list[dict[str, Any]]:
        """Every page, as plain JSON. `key` names the list in an answer that is an object."""
        items: list[dict[str, Any]] = []
        for page in count(1):
            headers, answer = self._get(action, permission, path, {**query, "per_page": PAGE_SIZE, "page": page})
            listed = value_at(answer, key) if key else answer
            if not isinstance(listed, list):
                raise _unexpected(action)
            items += listed
            if not listed or 'rel="next"' not in headers.get("link", ""):
                break
        return items

    def listing_if_served(
        self, action: str, permission: str, path: str, *, key: str | None = None, **query: str
    ) -> list[dict[str, Any]]:
        """Empty on a server that lacks the feature."""
        try:
            return self.listing(action, permission, path, key=key, **query)
        except GitHubError as error:
            if error.status != 404:
                raise
            return []

    def read_if_served(self, action: str, permission: str, path: str) -> dict[str, Any]:
        """One object, which is empty where the server has none."""
        try:
            _, answer = self._get(action, permission, path, {})
        except GitHubError as error:
            if error.status != 404:
                raise
            return {}
        if not isinstance(answer, dict):
            raise _unexpected(action)
        return answer

    def _get(self, action: str, permission: str, path: str, query: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        url = f"/repos/{self.slug}/{path}".removesuffix("/")
        return call(action, permission, lambda: self._client.requester.requestJsonAndCheck("GET", url, query))

    def graphql_answer(self, action: str, query: str, variables: dict[str, Any], *, repeatable: bool = True) -> Any:
        """As it came, since it may hold both data and errors."""
        requester = self._client.requester
        url = self._graphql_url or requester.graphql_url
        body = {"query": query, "variables": variables}
        _, answer = call(
            action, READ_PULLS, lambda: requester.requestJsonAndCheck("POST", url, input=body), repeatable=repeatable
        )
        return answer

    def _viewer(self, action: str) -> str:
        answer = self.graphql_answer(action, "query { viewer { login } }", {}) or {}
        if answer.get("errors") or not answer.get("data"):
            raise GitHubError(400, f"Could not {action}: {answer.get('errors')}.", "Check the token's permissions.")
        return str(answer["data"]["viewer"]["login"])

    def comments(self, number: int) -> list[Comment]:
        issue = self.repo.get_issue(number)
        return call(f"read the comments of PR #{number}", READ_PULLS, lambda: list(map(_comment, issue.get_comments())))

    def recent_comments(self, most: int) -> dict[int, list[Comment]]:
        """The repository's most recently written comments, by the number that each is on, oldest first."""

        def read() -> dict[int, list[Comment]]:
            listed = islice(self.repo.get_issues_comments(sort="updated", direction="desc"), most)
            by_number: dict[int, list[Comment]] = {}
            for comment in sorted(map(_comment, listed)):
                by_number.setdefault(int(urlsplit(comment.url).path.rpartition("/")[2]), []).append(comment)
            return by_number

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

    def events(self, pull: Pull) -> list[PullEvent]:
        return self.once(("events", pull.number, pull.base, pull.head_sha), lambda: self._read_events(pull.number))

    def labellers(self, number: int, label: str) -> list[str]:
        """The accounts that have ever put this label on the pull request, the latest last."""
        events = self._read_events(number)
        return [each.actor for each in events if each.kind == "labeled" and each.label == label.lower() and each.actor]

    def _read_events(self, number: int) -> list[PullEvent]:
        events = []
        for each in self.listing_if_served(f"read the events of PR #{number}", READ_PULLS, f"issues/{number}/events"):
            label = (value_at(each, "label.name") or "").lower()
            events.append(
                PullEvent(each.get("event", ""), time_in(each, "created_at"), value_at(each, "actor.login"), label)
            )
        return events

    def own_status(self, sha: str) -> PostedStatus | None:
        def find() -> PostedStatus | None:
            for status in self.repo.get_commit(sha).get_statuses():  # newest first
                if status.context.lower() == STATUS_CONTEXT:
                    return PostedStatus(status.state, status.description or "", status.target_url)
            return None

        return call(f"read the statuses of {sha[:7]}", "statuses: read", find)

    def set_status(self, sha: str, state: str, description: str, url: str | None) -> None:
        body = {"state": state, "context": STATUS_CONTEXT, "description": description}
        if url:
            body["target_url"] = url
        self.send(f"set the commit status of {sha[:7]}", "statuses: write", "POST", f"statuses/{sha}", body)

    def dispatch(self, event_type: str, payload: dict[str, Any]) -> None:
        body = {"event_type": event_type, "client_payload": payload}
        self.send(f"send the '{event_type}' event", "contents: write", "POST", "dispatches", body, repeatable=False)

    def _delete(self, action: str, path: str) -> None:
        try:
            self.send(action, WRITE_PULLS, "DELETE", path)
        except GitHubError as error:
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
            raise GitHubError(307, f"The repository {self.slug} has moved.", "Use its new name.")
        return answer

    def write(self, action: str, permission: str, request: Callable[[], T], *, repeatable: bool = True) -> T:
        self._pacer.wait_for_a_write(action)

        def request_unless_cancelled() -> T:
            self._stop_if_cancelled()
            return request()

        return call(action, permission, request_unless_cancelled, repeatable=repeatable)


def time_in(item: dict[str, Any], key: str) -> datetime | None:
    if not item.get(key):
        return None
    return datetime.fromisoformat(item[key])


def _unexpected(action: str) -> GitHubError:
    return GitHubError(0, f"Could not {action}: the answer is not GitHub's.", "Check GITHUB_API_URL, and run it again.")


def _comment(comment: IssueComment) -> Comment:
    return Comment(comment.id, comment.user.login if comment.user else "", comment.body or "", comment.html_url)
