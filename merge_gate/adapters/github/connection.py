"""How a request reaches one repository on GitHub, and whose token makes it."""

from collections.abc import Callable, Hashable
from datetime import datetime
from functools import cached_property, partial
from itertools import count
from typing import Any, TypeVar

from github import Auth, Github

from merge_gate.adapters.github.calls import Pacer, call, watch_requests
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.context import Context
from merge_gate.model.event import value_at
from merge_gate.model.github import WORKFLOW_BOT

T = TypeVar("T")

API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 15
PAGE_SIZE = 100
READ_PULLS, WRITE_PULLS = "pull-requests: read", "pull-requests: write"


class Connection:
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

    def _viewer(self, action: str) -> str:
        answer = self._graphql(action, "query { viewer { login } }", {}, repeatable=True) or {}
        if answer.get("errors") or not answer.get("data"):
            raise GitHubError(400, f"Could not {action}: {answer.get('errors')}.", "Check the token's permissions.")
        return str(answer["data"]["viewer"]["login"])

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
            headers, answer = self.get(action, permission, path, {**query, "per_page": PAGE_SIZE, "page": page})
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
            _, answer = self.get(action, permission, path, {})
        except GitHubError as error:
            if error.status != 404:
                raise
            return {}
        if not isinstance(answer, dict):
            raise _unexpected(action)
        return answer

    def get(self, action: str, permission: str, path: str, query: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        """The headers and the body. A path is below the repository, unless it starts with a slash."""
        url = path if path.startswith("/") else f"/repos/{self.slug}/{path}".removesuffix("/")
        return call(action, permission, lambda: self._client.requester.requestJsonAndCheck("GET", url, query))

    def query(self, action: str, query: str, *, repeatable: bool = True, **variables: Any) -> Any:
        """Of GraphQL, with the repository as $owner and $name. The answer may hold both data and errors."""
        owner, _, name = self.slug.partition("/")
        return self._graphql(action, query, {"owner": owner, "name": name, **variables}, repeatable=repeatable)

    def _graphql(self, action: str, query: str, variables: dict[str, Any], *, repeatable: bool) -> Any:
        requester = self._client.requester
        url = self._graphql_url or requester.graphql_url
        ask = partial(requester.requestJsonAndCheck, "POST", url, input={"query": query, "variables": variables})
        return call(action, READ_PULLS, ask, repeatable=repeatable)[1]

    def delete(self, action: str, path: str) -> None:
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
