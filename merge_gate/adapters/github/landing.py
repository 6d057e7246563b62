"""The calls that landing needs: checks, branch rules, the merge itself, and where commits came from."""

from collections import defaultdict
from itertools import islice
from typing import Any, Literal
from urllib.parse import quote

from github.CheckRun import CheckRun

from merge_gate.adapters.github.calls import call
from merge_gate.adapters.github.errors import HubError
from merge_gate.adapters.github.hub import READ_PULLS, Hub
from merge_gate.core.ci_results import CiResult
from merge_gate.core.facts import Pull

_OUTCOMES: dict[str, Literal["passed", "failed", "pending", "neutral"]] = {
    "success": "passed",
    "pending": "pending",
    "neutral": "neutral",
    "skipped": "neutral",
}


def ci_results(hub: Hub, sha: str) -> list[CiResult]:
    commit = hub.repo.get_commit(sha)
    statuses = call(f"read the statuses of {sha[:7]}", "statuses: read", lambda: list(commit.get_statuses()))
    results = [CiResult(each.context.lower(), "", each.id, _OUTCOMES.get(each.state, "failed")) for each in statuses]
    runs = _unless_absent(f"read the checks of {sha[:7]}", "checks: read", lambda: list(commit.get_check_runs())) or []
    workflows = _workflows_by_suite(hub, sha, runs)
    for run in runs:
        listed = _as_listed(run)
        source = f"{(listed.get('app') or {}).get('id')}/{workflows.get(_suite(run))}"
        outcome = _OUTCOMES.get(run.conclusion, "failed") if run.status == "completed" else "pending"
        url = listed.get("details_url") or listed.get("html_url") or ""
        results.append(CiResult(run.name, source, run.id, outcome, run.status == "in_progress", url))
    return results


def _as_listed(run: CheckRun) -> dict[str, Any]:
    """Reading an attribute that the listing lacks would cost a request for each run."""
    return dict(run._rawData)


def _suite(run: CheckRun) -> int | None:
    return (_as_listed(run).get("check_suite") or {}).get("id")


def _workflows_by_suite(hub: Hub, sha: str, runs: list[CheckRun]) -> dict[int | None, int]:
    """Two workflows may each have a job named `test`, and one's pass must not hide the other's failure."""
    suites = defaultdict(set)
    for run in runs:
        suites[run.name].add(_suite(run))
    if all(len(found) == 1 for found in suites.values()):
        return {}

    def read() -> dict[int | None, int]:
        return {each.check_suite_id: each.workflow_id for each in hub.repo.get_workflow_runs(head_sha=sha)}

    return _unless_absent("tell apart checks that share a name", "actions: read", read) or {}


def needs_merge_queue(hub: Hub, branch: str) -> bool:
    """Only rulesets can be read without admin rights. A queue set by branch protection refuses the merge instead."""
    path = f"rules/branches/{quote(branch, safe='')}?per_page=100"
    try:
        rules = call(f"read the rules of {branch}", "metadata: read", lambda: hub.request("GET", path))
    except HubError as error:
        if error.recoverable:
            raise
        return False
    return any(rule.get("type") == "merge_queue" for rule in rules or ())


def _unless_absent(action: str, permission: str, request: Any) -> Any:
    """None on a server that lacks the feature."""
    try:
        return call(action, permission, request)
    except HubError as error:
        if error.status != 404:
            raise
        return None


def merge_pull(hub: Hub, number: int, head_sha: str, method: str) -> str | None:
    """The commit that landed, where the answer names it."""
    body = {"sha": head_sha, "merge_method": method}
    answer = hub.send(f"merge PR #{number}", "contents: write", "PUT", f"pulls/{number}/merge", body, repeatable=False)
    return answer.get("sha") if isinstance(answer, dict) and answer.get("merged") else None


def pull_that_brought(hub: Hub, sha: str, base: str) -> Pull | None:
    commit = hub.repo.get_commit(sha)
    pulls = call(f"find the pull request of {sha[:7]}", READ_PULLS, lambda: list(map(hub.as_pull, commit.get_pulls())))
    return next((pull for pull in pulls if pull.merged_sha and pull.base == base), None)


def merged_pulls(hub: Hub, base: str, most: int) -> list[Pull]:
    """Those among the `most` closed ones that changed last."""

    def read() -> list[Pull]:
        closed = hub.repo.get_pulls(state="closed", base=base, sort="updated", direction="desc")
        return list(map(hub.as_pull, islice(closed, most)))

    return [
        pull
        for pull in call("list the merged pull requests", READ_PULLS, read)
        if pull.merged_sha and pull.base == base
    ]
