"""Reads a Jules session's newest patch. The service is ending, so nothing else may depend on this."""

import re
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import requests

from merge_gate.model.context import Context
from merge_gate.model.debug_log import logged
from merge_gate.model.errors import Code, GateError, invalid_input

TIMEOUT_SECONDS = 30
BACKOFF_SECONDS = (1.0, 3.0)
LONGEST_WAIT_SECONDS = 10
MOST_PAGES = 500


class SessionPatch(NamedTuple):
    repo: str | None
    starting_branch: str | None
    base_commit: str
    diff: str  # empty while the session has changed nothing


def read_session(context: Context, session_id: str) -> SessionPatch:
    key = context.jules_api_key
    if not key or not (key.isascii() and key.isprintable()):
        raise invalid_input("Reading a session needs JULES_API_KEY, as one line.", "Set it, or use --patch.")
    url = f"{context.jules_api_url}/sessions/{session_id}"
    try:
        with requests.Session() as client:
            client.headers["X-Goog-Api-Key"] = key
            session = _get(client, url)
            patches = list(_patches(session.get("outputs"))) if session.get("state") == "COMPLETED" else []
            # Each patch holds all the session's changes, so only the newest counts.
            patch = patches[-1] if patches else _newest_in_activities(client, f"{url}/activities")
        if patch is None:
            raise _failed(f"Session {session_id} has no patch yet.", recoverable=True)
        if not re.fullmatch("[0-9a-f]{7,64}", patch.get("baseCommitId") or ""):
            raise _failed(f"The newest patch of session {session_id} is unavailable, and an older one would be stale.")
        source = session.get("sourceContext", {})
        return SessionPatch(
            source.get("source", "").partition("sources/github/")[2] or None,
            source.get("githubRepoContext", {}).get("startingBranch"),
            str(patch["baseCommitId"]),
            str(patch.get("unidiffPatch", "")),
        )
    except (AttributeError, TypeError) as error:
        raise _failed(f"Jules answered in a shape that we do not know ({error}).") from None


def _patches(holders: Any) -> Iterator[dict[str, Any]]:
    return (holder["changeSet"].get("gitPatch") or {} for holder in holders or () if "changeSet" in holder)


def _newest_in_activities(client: requests.Session, url: str) -> dict[str, Any] | None:
    newest = None
    token = None
    seen: set[str | None] = set()
    while token not in seen and len(seen) < MOST_PAGES:
        seen.add(token)
        page = _get(client, url, pageSize="100", pageToken=token)
        for activity in page.get("activities", ()):
            for patch in _patches(activity.get("artifacts")):
                newest = patch
        token = page.get("nextPageToken")
        if not token:
            return newest
    raise _failed("The session's activities do not end, so its newest patch is not known.", recoverable=True)


def _get(client: requests.Session, url: str, **query: str | None) -> Any:
    for pause in (*BACKOFF_SECONDS, None):
        retry_after = ""
        try:
            with logged(f"Jules GET {url}") as call:
                # A redirect would carry the key to another host.
                reply = client.get(url, params=query, timeout=TIMEOUT_SECONDS, allow_redirects=False)
                call.outcome = f"status {reply.status_code}"
            if reply.status_code == 200:
                return reply.json()
            problem = f"answered {reply.status_code}"
            retry_after = reply.headers.get("Retry-After", "")
            if reply.status_code in (401, 403):
                raise _failed(f"Jules refused JULES_API_KEY ({reply.status_code}).")
            # A new session's activities can be missing for a moment.
            is_not_there_yet = reply.status_code == 404 and bool(query)
            may_pass = reply.status_code >= 500 or reply.status_code == 429 or is_not_there_yet
            if not may_pass:
                raise _failed(f"Jules {problem} for {url}.")
        except requests.RequestException as error:
            problem = f"gave no usable answer ({type(error).__name__})"
        wait = int(retry_after) if retry_after.isdigit() else 0
        if pause is None or wait > LONGEST_WAIT_SECONDS:
            break
        time.sleep(max(pause, wait))
    raise _failed(f"Jules {problem} for {url}.", recoverable=True)


def _failed(message: str, *, recoverable: bool = False) -> GateError:
    suggestion = "Check the session id and the key, or export the patch and use --patch."
    return GateError(Code.SESSION_QUERY_FAILED, message, suggestion, recoverable=recoverable)
