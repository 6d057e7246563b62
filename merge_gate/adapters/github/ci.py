"""What CI says: of one commit from REST, and of every open pull request from one paged GraphQL query."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlencode, urljoin

import requests

from merge_gate.adapters.github.calls import call
from merge_gate.adapters.github.ci_answers import HeadsCi
from merge_gate.adapters.github.ci_query import read_by_query
from merge_gate.adapters.github.ci_rest import read_by_rest, rest_workflow_run
from merge_gate.adapters.github.connection import PAGE_SIZE, TIMEOUT_SECONDS, Connection
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.github import STATUS_CONTEXT, CiRuns, PostedStatus, WorkflowRun

# What a server answers that has no GraphQL, or only part of it.
_NOT_SERVED = (400, 404)
_KEPT_BYTES = 2_000_000


class Ci:
    def __init__(self, github: Connection) -> None:
        self._github = github
        self._fleet: HeadsCi | None = None

    def of(self, sha: str, *, afresh: bool = True) -> CiRuns:
        """In full, or an error. Only REST shows every attempt of a job. Without `afresh`, this run's last read does."""
        return self._github.once(("ci", sha), lambda: read_by_rest(self._github, sha)[0], afresh=afresh)

    def of_pulls(self, heads: Sequence[str], base: str | None) -> HeadsCi:
        """As much as can be read. The heads are those of open pull requests, all for `base` if that is given."""
        found = read_by_query(self._github, base)
        if not (found.error and found.error.status in _NOT_SERVED):
            return found
        found = HeadsCi()
        try:
            for head in heads:
                found.runs[head], found.own_statuses[head] = read_by_rest(self._github, head)
        except GitHubError as error:
            found.error = error
        return found

    @property
    def fleet(self) -> HeadsCi:
        """Of every open pull request, and empty on a server with no GraphQL. It is kept until `forget_fleet`."""
        self._fleet = self._fleet or self.of_pulls([], None)
        return self._fleet

    def forget_fleet(self) -> None:
        self._fleet = None

    def with_attempts(self, ci: CiRuns) -> CiRuns:
        """An older server's query does not say whether a run that failed has been run again. One call serves all."""

        def read() -> dict[int, int | None]:
            try:
                return {run.id: run.attempt for _, run in self._failed_runs("list the workflow runs that failed")}
            except GitHubError:
                return {}  # a full read reports it

        if all(run.attempt or run.outcome != "failed" for run in ci.workflows):
            return ci
        attempts = self._github.once("attempts", read)
        runs = {run.id: replace(run, attempt=attempts.get(run.id)) for run in ci.workflows}
        results = [replace(each, workflow=runs[each.workflow.id]) if each.workflow else each for each in ci.results]
        return CiRuns(tuple(results), tuple(runs.values()))

    def failed_runs_on(self, branch: str) -> list[tuple[str, WorkflowRun]]:
        """Those that failed for a push to it."""
        runs = self._failed_runs(f"list the workflow runs that failed on {branch}", event="push", branch=branch)
        return [(commit, run) for commit, run in runs if (run.outcome, run.event) == ("failed", "push")]

    def _failed_runs(self, action: str, **filters: str) -> list[tuple[str, WorkflowRun]]:
        """The last hundred, each with its commit."""
        path = "actions/runs?" + urlencode({"status": "failure", **filters, "per_page": PAGE_SIZE})
        listed = self._github.read_if_served(action, "actions: read", path).get("workflow_runs") or []
        return [(run["head_sha"], rest_workflow_run(run)) for run in listed]

    def run_failed_jobs_again(self, run_id: int) -> None:
        """On the commit that they tested the first time. The run must have ended."""
        action, path = f"run the failed jobs of run {run_id} again", f"actions/runs/{run_id}/rerun-failed-jobs"
        self._github.send(action, "actions: write", "POST", path, {}, repeatable=False)

    def own_status(self, sha: str) -> PostedStatus | None:
        def find() -> PostedStatus | None:
            for status in self._github.repo.get_commit(sha).get_statuses():  # newest first
                if status.context.lower() == STATUS_CONTEXT:
                    return PostedStatus(status.state, status.description or "", status.target_url)
            return None

        return call(f"read the statuses of {sha[:7]}", "statuses: read", find)

    def set_status(self, sha: str, state: str, description: str, url: str | None) -> None:
        body = {"state": state, "context": STATUS_CONTEXT, "description": description}
        if url:
            body["target_url"] = url
        self._github.send(f"set the commit status of {sha[:7]}", "statuses: write", "POST", f"statuses/{sha}", body)

    def job_log(self, job_id: int) -> str:
        """A long one lacks its first lines. GitHub redirects to it, on a host that must not get the token."""
        action = f"read the log of job {job_id}"
        requester = self._github.repo.requester
        url = f"{requester.base_url}/repos/{self._github.slug}/actions/jobs/{job_id}/logs"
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
