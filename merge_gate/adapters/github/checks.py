"""What CI and reviewers have said of a pull request."""

from typing import Any

from merge_gate.adapters.github.client import READ_PULLS, GitHubClient, time_in
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.event import value_at
from merge_gate.model.github import STATUS_CONTEXT, CiOutcome, CiResult, CiRuns, PostedStatus, Review, WorkflowRun

_OUTCOMES: dict[str | None, CiOutcome] = {
    "success": "passed",
    "pending": "pending",
    "neutral": "neutral",
    "skipped": "skipped",
}
# CONTRIBUTOR is not among them: GitHub also says that of a member whose membership is private.
_OUTSIDERS = ("NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR")


def ci_runs(github: GitHubClient, sha: str) -> CiRuns:
    statuses = github.listing(f"read the statuses of {sha[:7]}", "statuses: read", f"commits/{sha}/statuses")
    workflows = _workflow_runs(github, sha)
    checks = _check_runs(github, sha, workflows)
    ours = [each for each in statuses if each["context"].lower() == STATUS_CONTEXT]
    own_status = _posted(max(ours, key=lambda each: each["id"])) if ours else None
    return CiRuns((*map(_status, statuses), *checks), tuple(workflows), own_status)


def _workflow_runs(github: GitHubClient, sha: str) -> list[WorkflowRun]:
    action = f"read the workflow runs of {sha[:7]}"
    listed = github.listing_if_served(action, "actions: read", "actions/runs", key="workflow_runs", head_sha=sha)
    return [_workflow_run(run) for run in listed if run.get("head_sha", sha) == sha]


def _check_runs(github: GitHubClient, sha: str, workflows: list[WorkflowRun]) -> list[CiResult]:
    action, path = f"read the checks of {sha[:7]}", f"commits/{sha}/check-runs"
    by_suite = {run.suite_id: run for run in workflows if run.suite_id}
    try:
        # By default only a job's last attempt is listed, and a skipped one would hide a failure.
        listed = github.listing(action, "checks: read", path, key="check_runs", filter="all")
    except GitHubError as error:
        # Gitea has no check runs. A server that names check suites has them, and is hiding them from this token.
        if error.status != 404 or by_suite:
            raise
        return []
    return [_check_run(run, by_suite.get(value_at(run, "check_suite.id"))) for run in listed]


def _posted(status: dict[str, Any]) -> PostedStatus:
    state = status.get("state") or status.get("status")  # Gitea uses the second
    return PostedStatus(str(state), status.get("description") or "", status.get("target_url"))


def _status(status: dict[str, Any]) -> CiResult:
    state, _, link = _posted(status)
    outcome = _OUTCOMES.get(state, "failed")
    started_at = time_in(status, "created_at")
    return CiResult(status["context"], status["id"], outcome, is_status=True, url=link, started_at=started_at)


def _check_run(run: dict[str, Any], workflow: WorkflowRun | None) -> CiResult:
    return CiResult(
        name=run["name"],
        sequence=run["id"],
        outcome=_outcome(run),
        app_id=value_at(run, "app.id"),
        workflow=workflow,
        is_running=run.get("status") == "in_progress",
        url=run.get("details_url") or run.get("html_url"),
        # A job that is run again tests the commit that its workflow run began with.
        started_at=workflow.created_at if workflow else time_in(run, "started_at"),
    )


def _workflow_run(run: dict[str, Any]) -> WorkflowRun:
    return WorkflowRun(
        id=run["id"],
        workflow_id=run.get("workflow_id"),
        name=run.get("name") or run.get("path") or f"workflow run {run['id']}",
        event=run.get("event"),
        outcome=_outcome(run),
        suite_id=run.get("check_suite_id"),
        path=run.get("path"),
        awaits_approval="action_required" in (run.get("status"), run.get("conclusion")),
        created_at=time_in(run, "created_at"),
        branch=run.get("head_branch"),
    )


def _outcome(run: dict[str, Any]) -> CiOutcome:
    return outcome_of(run.get("status", "completed"), run.get("conclusion"))


def outcome_of(status: str, conclusion: str | None) -> CiOutcome:
    """REST spells both in lower case, and GraphQL in upper case."""
    if status.lower() != "completed":
        return "pending"
    return _OUTCOMES.get(conclusion and conclusion.lower(), "failed")


def reviews(github: GitHubClient, number: int) -> list[Review]:
    """Oldest first."""
    action = f"read the reviews of PR #{number}"
    return list(map(_review, github.listing_if_served(action, READ_PULLS, f"pulls/{number}/reviews")))


def _review(review: dict[str, Any]) -> Review:
    state = review["state"].upper().replace("REQUEST_CHANGES", "CHANGES_REQUESTED")  # Gitea's word for it
    if review.get("dismissed"):
        state = "DISMISSED"
    is_outsider = review.get("author_association") in _OUTSIDERS and value_at(review, "user.type") != "Bot"
    return Review(value_at(review, "user.login") or "ghost", state, is_outsider)
