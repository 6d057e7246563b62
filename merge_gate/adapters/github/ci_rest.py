"""Reads by REST the CI of one commit, with every attempt."""

from typing import Any

from merge_gate.adapters.github.ci_answers import OUTCOMES, outcome_of
from merge_gate.adapters.github.connection import Connection, time_in
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.event import value_at
from merge_gate.model.github import STATUS_CONTEXT, CiOutcome, CiResult, CiRuns, PostedStatus, WorkflowRun


def read_by_rest(github: Connection, sha: str) -> tuple[CiRuns, PostedStatus | None]:
    """With our own status, if it has one."""
    statuses = github.listing(f"read the statuses of {sha[:7]}", "statuses: read", f"commits/{sha}/statuses")
    action = f"read the workflow runs of {sha[:7]}"
    listed = github.listing_if_served(action, "actions: read", "actions/runs", key="workflow_runs", head_sha=sha)
    workflows = [rest_workflow_run(run) for run in listed if run.get("head_sha", sha) == sha]
    runs = CiRuns((*map(_rest_status, statuses), *_check_runs(github, sha, workflows)), tuple(workflows))
    ours = [each for each in statuses if each["context"].lower() == STATUS_CONTEXT]
    return runs, _posted(max(ours, key=lambda each: each["id"])) if ours else None


def _check_runs(github: Connection, sha: str, workflows: list[WorkflowRun]) -> list[CiResult]:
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
    return [_rest_check_run(run, by_suite.get(value_at(run, "check_suite.id"))) for run in listed]


def _posted(status: dict[str, Any]) -> PostedStatus:
    state = status.get("state") or status.get("status")  # Gitea uses the second
    return PostedStatus(str(state), status.get("description") or "", status.get("target_url"))


def _rest_status(status: dict[str, Any]) -> CiResult:
    posted = _posted(status)
    return CiResult(
        name=status["context"],
        sequence=status["id"],
        outcome=OUTCOMES.get(posted.state, "failed"),
        is_status=True,
        url=posted.link,
        started_at=time_in(status, "created_at"),
        began_at=time_in(status, "created_at"),
        summary=posted.description,
    )


def _rest_check_run(run: dict[str, Any], workflow: WorkflowRun | None) -> CiResult:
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
        began_at=time_in(run, "started_at"),
        was_cancelled=run.get("conclusion") == "cancelled",
        summary="\n".join(filter(None, (value_at(run, f"output.{part}") for part in ("title", "summary", "text")))),
    )


def rest_workflow_run(run: dict[str, Any]) -> WorkflowRun:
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
        attempt=run.get("run_attempt") or 1,
        began_at=time_in(run, "run_started_at") or time_in(run, "created_at"),
    )


def _outcome(run: dict[str, Any]) -> CiOutcome:
    return outcome_of(run.get("status", "completed"), run.get("conclusion"))
