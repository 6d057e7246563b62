"""One bounded policy for retries and errors. PyGithub's own repeats POSTs, and can sleep for an hour."""

import time
from collections.abc import Callable
from typing import TypeVar

from github import GithubException
from requests import RequestException

from merge_gate.adapters.github.errors import HubError
from merge_gate.core.errors import Code

T = TypeVar("T")

BACKOFF_SECONDS = (0.5, 2.0)
LONGEST_WAIT_SECONDS = 10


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
            error, wait = HubError(0, message, "Check the network and GITHUB_API_URL, and run it again."), None
        pause = next(pauses, None)
        may_retry = error.is_transient and repeatable if wait is None else wait <= LONGEST_WAIT_SECONDS
        if pause is None or not may_retry:
            raise error
        time.sleep(max(pause, wait or 0))


def _explain(refusal: GithubException, action: str, permission: str) -> tuple[HubError, float | None]:
    """The error and, for a rate limit, the seconds until it ends."""
    status = refusal.status
    said = str(refusal.data.get("message", "") if isinstance(refusal.data, dict) else "")[:300]
    message = f"Could not {action}: GitHub answered {status}{f' ({said})' if said else ''}."
    if (wait := _rate_limit_wait(refusal, said)) is not None:
        suggestion = f"The rate limit ends in about {max(1, round(wait / 60))} min; a later run picks up from here."
        return HubError(status, message, suggestion, Code.RATE_LIMIT_EXCEEDED), wait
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
    return HubError(status, message, suggestion), None


def _rate_limit_wait(refusal: GithubException, said: str) -> float | None:
    if refusal.status not in (403, 429):
        return None
    headers = {name.lower(): str(value) for name, value in (refusal.headers or {}).items()}
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(0, int(headers["x-ratelimit-reset"]) - time.time())
    return 60 if refusal.status == 429 or "rate limit" in said.lower() else None
