"""The log of a workflow's job. GitHub redirects to it, on a host that must not get the token."""

from urllib.parse import urljoin

import requests

from merge_gate.adapters.github.calls import call
from merge_gate.adapters.github.client import TIMEOUT_SECONDS, GitHubClient
from merge_gate.adapters.github.errors import GitHubError

_KEPT_BYTES = 2_000_000


def job_log(github: GitHubClient, job_id: int) -> str:
    """A long one lacks its first lines. A job's id is that of its check run."""
    action = f"read the log of job {job_id}"
    requester = github.repo.requester
    url = f"{requester.base_url}/repos/{github.slug}/actions/jobs/{job_id}/logs"
    status, headers, text = call(action, "actions: read", lambda: requester.requestJson("GET", url))
    if status == 200:
        return text
    if "location" not in headers:
        advice = "It may have expired. The token needs the permission `actions: read`."
        raise GitHubError(status, f"Could not {action}: GitHub answered {status}.", advice)
    try:
        return _download(urljoin(url, headers["location"]))
    except (requests.RequestException, ValueError) as fault:
        # The fault's own text has the link, whose signature opens the log to anyone.
        raise GitHubError(0, f"Could not {action}: {type(fault).__name__}.", "Check the network.") from None


def _download(url: str) -> str:
    tail = bytearray()
    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as answer:
        answer.raise_for_status()
        for chunk in answer.iter_content(1 << 16):
            tail.extend(chunk)
            del tail[:-_KEPT_BYTES]
    if len(tail) == _KEPT_BYTES:  # the cut may be inside a secret, which redacting would then not know
        del tail[: tail.find(b"\n") + 1]
    return tail.decode(errors="replace")
