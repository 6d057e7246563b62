"""Reads the CI of a whole fleet with one paged GraphQL query."""

from typing import Any

from merge_gate.adapters.github.ci_answers import HeadsCi, outcome_of
from merge_gate.adapters.github.connection import Connection, time_in
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.adapters.github.reviews import REVIEW_FRAGMENT, review_state_in
from merge_gate.model.event import value_at
from merge_gate.model.github import STATUS_CONTEXT, CiResult, CiRuns, PostedStatus, PullEvent, WorkflowRun

# GitHub ends a query that takes too long, so after a failure the next size is tried.
PAGE_SIZES = (100, 30, 10)
_ACTION = "read the CI of the open pull requests"
_PERMISSIONS = "The token needs `checks: read`, `statuses: read` and `actions: read`."
QUERY = (
    """
query($owner: String!, $name: String!, $base: String, $context: String!, $size: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: OPEN, baseRefName: $base, first: $size, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        ...review
        timelineItems(last: 20, itemTypes: [LABELED_EVENT, HEAD_REF_FORCE_PUSHED_EVENT]) { nodes {
          ... on LabeledEvent { createdAt label { name } }
          ... on HeadRefForcePushedEvent { createdAt }
        } }
        commits(last: 1) { nodes { commit {
          oid
          status { context(name: $context) { state description targetUrl } }
          checkSuites(last: 30) { nodes { ...suite } }
          statusCheckRollup { contexts(first: 100) { totalCount nodes {
            ... on StatusContext { context state targetUrl createdAt }
            ... on CheckRun { databaseId name status conclusion detailsUrl startedAt checkSuite { ...suite } }
          } } }
        } } }
      }
    }
  }
}
fragment suite on CheckSuite {
  status conclusion app { databaseId }
  workflowRun { databaseId event createdAt updatedAt runAttempt workflow { databaseId name resourcePath } }
}
"""
    + REVIEW_FRAGMENT
)
# An older server refuses the whole query for one of these, and is then asked without it.
_NEWER_FIELDS = ("runAttempt", "resourcePath")


def read_by_query(github: Connection, base: str | None) -> HeadsCi:
    found = HeadsCi()
    sizes = list(PAGE_SIZES)
    cursor = None
    while True:
        try:
            page, refused = _read_page(github, base, sizes[0], cursor)
        except GitHubError as error:
            sizes.pop(0)
            if error.is_transient and sizes:
                continue
            found.error = error
            return found
        for position, node in enumerate(page["nodes"]):
            _add_pull(found, node, refused.get(position, set()))
        if not page["pageInfo"]["hasNextPage"]:
            return found
        cursor = page["pageInfo"]["endCursor"]


def _read_page(
    github: Connection, base: str | None, size: int, cursor: str | None
) -> tuple[dict[str, Any], dict[int, set[str]]]:
    """The page and, by position in it, the fields of a commit that the token may not read."""
    answer = _ask(github, {"base": base, "context": STATUS_CONTEXT, "size": size, "after": cursor})
    page = value_at(answer, "data.repository.pullRequests")
    refused: dict[int, set[str]] = {}
    for error in value_at(answer, "errors") or ():
        path = error.get("path") or ()
        if not page or error.get("type") != "FORBIDDEN":
            raise _query_failure(error)
        match path:
            case [*_, "workflowRun"] | [*_, "checkSuites"] | [*_, "checkSuites", "nodes", _]:
                pass  # a check's outcome is known without its workflow
            case ["repository", "pullRequests", "nodes", int(position), "commits", "nodes", 0, "commit", str(part), *_]:
                refused.setdefault(position, set()).add(part)
    if not page:
        raise GitHubError(400, f"Could not {_ACTION}: the answer has no pull requests.", "Check GITHUB_GRAPHQL_URL.")
    return page, refused


def _ask(github: Connection, variables: dict[str, Any]) -> Any:
    lacking: set[str] = github.once("fields that the server lacks", set)
    while True:
        query = QUERY
        for name in lacking:
            query = query.replace(f" {name}", "")
        answer = github.query(_ACTION, query, repeatable=False, **variables)
        said = " ".join(str(error.get("message")) for error in value_at(answer, "errors") or ())
        refused = {name for name in _NEWER_FIELDS if f"'{name}'" in said}
        if refused <= lacking:
            return answer
        lacking |= refused


def _query_failure(error: dict[str, Any]) -> GitHubError:
    """GraphQL answers 200 to these. Its rate limit is its own, so that one does not stop the run's other calls."""
    message = f"Could not {_ACTION}: {str(error.get('message'))[:300].removesuffix('.')}."
    if error.get("type") in ("FORBIDDEN", "NOT_FOUND", "INSUFFICIENT_SCOPES"):
        return GitHubError(403, message, _PERMISSIONS)
    if error.get("type") in ("RATE_LIMITED", "RATE_LIMIT"):
        return GitHubError(403, message, "A later run reads it.")
    return GitHubError(502, message, "A later run reads it.")


def _add_pull(found: HeadsCi, node: dict[str, Any] | None, refused: set[str]) -> None:
    commits = value_at(node, "commits.nodes")
    commit = value_at(commits[-1], "commit") if commits else None
    if refused or (commits and not commit) or not value_at(node, "commits"):
        found.error = GitHubError(403, f"Could not {_ACTION}: GitHub refused part of it.", _PERMISSIONS)
    if not commit:
        return
    found.review_states[commit["oid"]] = review_state_in(node or {})
    found.events[commit["oid"]] = [_event(each) for each in value_at(node, "timelineItems.nodes") or () if each]
    if "status" not in refused:
        found.own_statuses[commit["oid"]] = _own_status(value_at(commit, "status.context"))
    if "statusCheckRollup" not in refused:
        found.runs[commit["oid"]] = _runs(commit)


def _event(node: dict[str, Any]) -> PullEvent:
    label = value_at(node, "label.name")
    return PullEvent(
        "labeled" if label else "head_ref_force_pushed", time_in(node, "createdAt"), label=(label or "").lower()
    )


def _own_status(status: dict[str, Any] | None) -> PostedStatus | None:
    if not status:
        return None
    return PostedStatus(status["state"].lower(), status["description"] or "", status["targetUrl"])


def _runs(commit: dict[str, Any]) -> CiRuns:
    contexts = value_at(commit, "statusCheckRollup.contexts") or {}
    listed = contexts.get("nodes", [])
    results = [_result(each) for each in listed if each and (each.get("name") or each.get("context"))]
    if contexts.get("totalCount", 0) > len(listed):  # what was not seen must not pass for green
        results.append(CiResult(f"those past the first {len(listed)}", 0, "pending", is_status=True))
    # Only the suites show a run that has no job, such as one that awaits approval.
    of_suites = [_workflow_run(suite) for suite in value_at(commit, "checkSuites.nodes") or () if suite]
    workflows = {run.id: run for run in (*of_suites, *(each.workflow for each in results)) if run}
    return CiRuns(tuple(results), tuple(workflows.values()))


def _result(node: dict[str, Any]) -> CiResult:
    if "context" in node:
        state = node["state"].lower().replace("expected", "pending")
        outcome, time = outcome_of("completed", state), time_in(node, "createdAt")
        return CiResult(
            node["context"], 0, outcome, is_status=True, url=node["targetUrl"], started_at=time, began_at=time
        )
    workflow, time = _workflow_run(node["checkSuite"]), time_in(node, "startedAt")
    return CiResult(
        name=node["name"],
        sequence=node["databaseId"] or 0,
        outcome=outcome_of(node["status"], node["conclusion"]),
        app_id=value_at(node, "checkSuite.app.databaseId"),
        workflow=workflow,
        is_running=node["status"] == "IN_PROGRESS",
        url=node["detailsUrl"],
        started_at=workflow.created_at if workflow else time,
        began_at=time,
        was_cancelled=node["conclusion"] == "CANCELLED",
    )


def _workflow_run(suite: dict[str, Any]) -> WorkflowRun | None:
    run = suite["workflowRun"]
    if not run:
        return None
    _, is_a_file, file = (run["workflow"].get("resourcePath") or "").partition("/actions/workflows/")
    return WorkflowRun(
        id=run["databaseId"],
        workflow_id=run["workflow"]["databaseId"],
        name=run["workflow"]["name"],
        event=run["event"],
        outcome=outcome_of(suite["status"], suite["conclusion"]),
        awaits_approval=suite["conclusion"] == "ACTION_REQUIRED",
        path=f".github/workflows/{file}" if is_a_file else None,
        created_at=time_in(run, "createdAt"),
        attempt=run.get("runAttempt"),
        # GraphQL does not say when a rerun began, which was no later than its last change.
        began_at=time_in(run, "createdAt" if run.get("runAttempt") == 1 else "updatedAt"),
    )
