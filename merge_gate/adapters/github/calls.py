"""One bounded policy for retries, errors and the pace of writes. PyGithub's own repeats POSTs, and sleeps an hour."""

from collections.abc import Callable
from time import monotonic, sleep, time
from typing import Any, TypeVar

from github import GithubException
from github.Requester import Requester
from requests import RequestException

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.debug_log import logged
from merge_gate.model.errors import Code

T = TypeVar("T")

BACKOFF_SECONDS = (0.5, 2.0)
LONGEST_WAIT_SECONDS = 10
WRITES_A_MINUTE = 80
WRITES_AN_HOUR = 500


def watch_requests(requester: Requester, redact: Callable[[Any], Any]) -> None:
    """Redacts and logs every request. PyGithub's own log has their headers and bodies, and not their time."""
    request_json = requester.requestJson

    def send(
        verb: str, url: str, query: Any = None, headers: Any = None, input: Any = None, *more: Any, **options: Any
    ) -> Any:
        with logged(f"GitHub {verb} {url}") as request:
            answer = request_json(verb, url, query, headers, redact(input), *more, **options)
            request.outcome = f"status {answer[0]}"
        return answer

    requester.requestJson = send  # type: ignore[method-assign, assignment]


def call(action: str, permission: str, request: Callable[[], T], *, repeatable: bool = True) -> T:
    """`repeatable` is false for a write that would happen twice if a failed try had in fact gone through."""
    pauses = iter(BACKOFF_SECONDS)
    while True:
        try:
            return request()
        except GithubException as refusal:
            error, wait = _explain(refusal, action, permission)
        # PyGithub raises the last three for a reply that is not GitHub's: a proxy's page, a redirect elsewhere.
        except (RequestException, ValueError, RuntimeError, AssertionError) as fault:
            message = f"Could not {action}: no usable answer from GitHub ({type(fault).__name__}: {fault})."
            error = GitHubError(0, message, "Check the network and GITHUB_API_URL, and run it again.")
            wait = None
        pause = next(pauses, None)
        if pause is None or not _may_retry(error, wait, repeatable=repeatable):
            raise error
        sleep(max(pause, wait or 0))


def _may_retry(error: GitHubError, wait: float | None, *, repeatable: bool) -> bool:
    if wait is not None:  # a request that met the rate limit did nothing, so any may be repeated
        return wait <= LONGEST_WAIT_SECONDS
    return error.is_transient and repeatable


def _explain(refusal: GithubException, action: str, permission: str) -> tuple[GitHubError, float | None]:
    """The error and, for a rate limit, the seconds until it ends."""
    status = refusal.status
    said = ""
    if isinstance(refusal.data, dict):
        said = str(refusal.data.get("message", ""))[:300]
    answer = f"{status} ({said})" if said else str(status)
    message = f"Could not {action}: GitHub answered {answer}."
    wait = _rate_limit_wait(refusal, said)
    if wait is not None:
        suggestion = f"The rate limit ends in about {max(1, round(wait / 60))} min; a later run picks up from here."
        return GitHubError(status, message, suggestion, Code.RATE_LIMIT_EXCEEDED), wait
    if "locked" in said.lower():
        suggestion = "The conversation is locked; unlock it."
    elif status == 401:
        suggestion = "The token is wrong or has expired."
    elif status == 403:
        suggestion = (
            f"The token needs the permission `{permission}`. A fork's pull_request run never has a write token."
        )
    elif status == 404:
        suggestion = f"Check that it exists, and that the token has the permission `{permission}`."
    else:
        suggestion = "Run it again later." if status >= 500 else "Fix what GitHub reports."
    return GitHubError(status, message, suggestion), None


def _rate_limit_wait(refusal: GithubException, said: str) -> float | None:
    if refusal.status not in (403, 429):
        return None
    headers = {name.lower(): str(value) for name, value in (refusal.headers or {}).items()}
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(0, int(headers["x-ratelimit-reset"]) - time())
    return 60 if refusal.status == 429 or "rate limit" in said.lower() else None


class Pacer:
    """Keeps one run's writes within what GitHub lets a token create in a minute, and in an hour."""

    def __init__(self) -> None:
        self._times: list[float] = []

    def wait_for_a_write(self, action: str) -> None:
        """A full minute is waited out. A full hour is left to a later run."""
        if self._seconds_until_room(WRITES_AN_HOUR, 3600):
            message = f"Could not {action}: this run has made the {WRITES_AN_HOUR} writes that GitHub allows an hour."
            raise GitHubError(429, message, "A later run picks up from here.", Code.RATE_LIMIT_EXCEEDED)
        if seconds := self._seconds_until_room(WRITES_A_MINUTE, 60):
            sleep(seconds)
        self._times.append(monotonic())

    def _seconds_until_room(self, most: int, period: float) -> float:
        if len(self._times) < most:
            return 0
        return max(0, self._times[-most] + period - monotonic())
