"""The handler and the report of `land --all`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from merge_gate.adapters.git.log import read_commits
from merge_gate.commands.land.spec import LandAllReport, LandedChange, LandInput
from merge_gate.landing.batch.outcomes import Outcome, Result
from merge_gate.landing.batch.run import land_all
from merge_gate.landing.batch.state import Request
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError
from merge_gate.model.text import count, valid_unicode
from merge_gate.notify.supervision import Fixing
from merge_gate.notify.unlanded_pulls import supervise_landing
from merge_gate.repository.workspace import Workspace, open_workspace


def handle_all(inputs: LandInput, context: Context) -> LandAllReport:
    request = Request(inputs.refs, inputs.worktrees, inputs.only_label, inputs.agent, inputs.max)
    options = inputs.model_copy(update={"require_fresh": True})
    with open_workspace(inputs, context, for_pulls=request.takes_pulls) as workspace:
        result = land_all(workspace, options, request)
        fixing = _supervise(workspace, inputs, result) if request.takes_pulls else {}
        changes = [_change(outcome, context) for outcome in result.outcomes]
        authors = _authors(workspace, result.outcomes)
    with_next_steps = [
        change.model_copy(update={"author": authors.get(outcome.id), **_next_step(outcome, result, fixing)})
        for change, outcome in zip(changes, result.outcomes, strict=True)
    ]
    return _report(result, with_next_steps, context)


def _supervise(workspace: Workspace, inputs: LandInput, result: Result) -> dict[int, Fixing]:
    """What has landed must be reported, whatever happens here."""
    context = workspace.context
    try:
        return supervise_landing(workspace, inputs, result, context.redact(inputs.as_flags()))
    except GateError as error:
        if error.code is Code.INTERRUPTED:
            raise
        context.warn(f"The pull requests that are left were not all told. {error.message}")
        return {}


def _authors(workspace: Workspace, outcomes: Sequence[Outcome]) -> dict[str, str | None]:
    """By id: who opened the pull request, or else wrote the last commit."""
    authors = {outcome.id: outcome.pull.author for outcome in outcomes if outcome.pull}
    heads = {outcome.id: outcome.target.work.head_sha for outcome in outcomes if outcome.target and not outcome.pull}
    commits = read_commits(workspace.scratch, list(heads.values()), "--no-walk") if heads else {}
    return authors | {change_id: commits[head].author for change_id, head in heads.items()}


def _next_step(outcome: Outcome, result: Result, fixing: Mapping[int, Fixing]) -> dict[str, Any]:
    """The fields that say what a change waits for, and who must act."""
    if outcome.is_done:
        return {}
    if outcome.pull and outcome.pull.number in fixing:
        return fixing[outcome.pull.number].fields()
    if outcome.status != "blocked":
        return {}
    if result.directive:
        return {"must_act": "maintainer", "waits_for": "a repair of the base"}
    if outcome.conflicts or (outcome.validation and outcome.validation.failures):
        return {"must_act": "agent", "waits_for": "a fix"}
    return {"must_act": "author"}


def _report(result: Result, changes: list[LandedChange], context: Context) -> LandAllReport:
    statuses = {outcome.status for outcome in result.outcomes}
    if result.reasons:
        statuses.add("blocked")
    published = [outcome.merged_sha for outcome in result.outcomes if outcome.has_landed_now]
    return LandAllReport(
        status=next((status for status in ("blocked", "waiting", "ready") if status in statuses), "landed"),
        message=context.redact(" ".join([_summary(result), *result.remarks, *result.reasons])),
        reasons=[context.redact(reason) for reason in result.reasons],
        merged_sha=published[-1] if published else None,
        validation=result.validation,
        task_directive=result.directive and context.redact(result.directive),
        test_runs=result.test_runs,
        agent_runs=result.agent_runs,
        changes=changes,
    )


def _summary(result: Result) -> str:
    if not result.outcomes:
        return "There is no change to land."
    numbers = Counter(map(_state, result.outcomes))
    states = ("landed", "ready", "landed before", "blocked", "waiting", "skipped")
    listed = ", ".join(f"{numbers[state]} {state}" for state in states if numbers[state])
    cost = f"{count(result.test_runs, 'test run')} and {count(result.agent_runs, 'agent run')}"
    return f"Of {count(len(result.outcomes), 'change')}: {listed}. It took {cost}."


def _state(outcome: Outcome) -> str:
    if outcome.status == "landed" and not outcome.has_landed_now:
        return "landed before"
    return outcome.status


def _change(outcome: Outcome, context: Context) -> LandedChange:
    return LandedChange(
        id=valid_unicode(outcome.id),
        status=outcome.status,
        pull_request_number=outcome.pull.number if outcome.pull else None,
        base=valid_unicode(outcome.base_name),
        head_sha=outcome.target.work.head_sha if outcome.target else None,
        merged_sha=outcome.merged_sha,
        reasons=[context.redact(reason) for reason in outcome.reasons],
        files=list(outcome.files),
        validation=outcome.validation,
        actions=[context.redact(action) for action in outcome.actions],
        task_directive=outcome.directive and context.redact(outcome.directive),
    )
