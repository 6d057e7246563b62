"""Gives what a run has done its public form."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from merge_gate.adapters.git.trees import readable_diff
from merge_gate.checks.merging import failed_merge
from merge_gate.commands.land.spec import BatchOfPulls, LandAllReport, LandedChange, LandReport
from merge_gate.landing.change import Change, Failed, Landed, State, Testing
from merge_gate.landing.reasons import Cause, conflicts_with, deciding, has_cause, next_step
from merge_gate.landing.review import revert_command, show_command
from merge_gate.landing.run import Run
from merge_gate.landing.tell import directive_for_base
from merge_gate.model.result import describe_error
from merge_gate.model.text import count, shorten, some_of
from merge_gate.model.validation import Validation

if TYPE_CHECKING:
    from merge_gate.notify.fixing import Fixing

_LONGEST_DIFF = 50_000


def report_of_one(run: Run) -> LandReport:
    (change,) = run.changes.values()
    state, validation = change.state, change.state.validation or run.validation
    directive = change.judgement.directive if change.judgement else None
    reasons = [reason.text for reason in state.reasons]
    if isinstance(state, Failed) or change.has_only_a_clash:
        directive = change.directive
    elif change.judgement and change.judgement.conflicts and not _is_resolved(state):
        validation = failed_merge(run.options, change.judgement)
        reasons = list(dict.fromkeys([conflicts_with(change.target.base).text, *reasons]))
    record = run.records.open.get(change.id)
    if not has_cause(state.reasons, Cause.BASE_FAILS):
        reasons += _run_reasons(run)
    return LandReport(
        status="blocked" if state.status == "skipped" else state.status,
        message=" ".join([_message_of_one(change, validation), *run.remarks]),
        reasons=reasons,
        merged_sha=_merged_sha(change),
        landing_id=record.landing.id if record and not run.options.dry_run else None,
        base_sha=change.target.base.sha,
        head_sha=change.work.head_sha,
        files=list(state.files),
        validation=validation,
        actions=_actions(change),
        task_directive=_base_directive(run) or directive,
        test_runs=run.testers.runs,
        agent_runs=run.agent_runs,
        agent_diff=_agent_diff(run),
        show_command=show_command(run),
        revert_command=revert_command(run),
    )


def report_of_all(run: Run, fixing: Mapping[int, "Fixing"]) -> LandAllReport:
    changes = sorted(run.changes.values(), key=lambda change: not change.has_landed_now)
    statuses = {change.state.status for change in changes}
    reasons = _run_reasons(run)
    if reasons:
        statuses.add("blocked")
    broken = [each.validation for each in run.broken_bases.values()]
    return LandAllReport(
        status=next((status for status in ("blocked", "waiting", "ready") if status in statuses), "landed"),
        message=" ".join([_summary(run), *run.remarks, *reasons]),
        reasons=reasons,
        merged_sha=_merged_sha(run.landed_now[-1]) if run.landed_now else None,
        validation=broken[-1] if broken else run.validation,
        task_directive=_base_directive(run),
        test_runs=run.testers.runs,
        agent_runs=run.agent_runs,
        agent_diff=_agent_diff(run),
        show_command=show_command(run),
        revert_command=revert_command(run),
        error=describe_error(run.agent_error, run.workspace.context) if run.agent_error else None,
        changes=[_change(change, fixing) for change in changes],
        batches=[
            BatchOfPulls(
                pull_request_number=number, head_sha=batch.head, members=list(batch.members), state=batch.state
            )
            for number, batch in sorted(run.batches.items())
        ],
    )


def _change(change: Change, fixing: Mapping[int, "Fixing"]) -> LandedChange:
    state = change.state
    number = change.pull.number if change.pull else None
    fields = {"task_directive": change.directive, **next_step(state.reasons)._asdict()}
    if number and number in fixing:
        fields |= fixing[number].fields()
        if state.reasons and deciding(state.reasons).cause in (Cause.AGENT_FAILED, Cause.REPAIRS_USED_UP):
            fields |= {**next_step(state.reasons)._asdict(), "needs_agent": False}
    return LandedChange(
        id=change.id,
        status=state.status,
        author=change.author,
        branch=change.work.local_branch,
        pull_request_number=number,
        base=change.target.base.name,
        head_sha=change.work.head_sha or None,
        merged_sha=_merged_sha(change),
        reasons=[reason.text for reason in state.reasons],
        files=list(state.files),
        validation=state.validation,
        actions=_actions(change),
        **fields,
    )


def _is_resolved(state: State) -> bool:
    """Its resolution has been or would be pushed, and waits for checks or an approval."""
    return isinstance(state, Testing) or bool(state.files and has_cause(state.reasons, Cause.APPROVAL_OUTDATED))


def _agent_diff(run: Run) -> str | None:
    """Only for a dry run, which keeps no commit that could show it."""
    if not run.options.dry_run:
        return None
    diffs = []
    for _, resolved in run.agent_work.values():
        if not isinstance(resolved, State) and resolved.given:
            diffs.append(shorten(readable_diff(run.workspace.scratch, resolved.given, resolved.tree), _LONGEST_DIFF))
    return "".join(diffs) or None


def _merged_sha(change: Change) -> str | None:
    return change.state.commit if isinstance(change.state, Landed) else None


def _actions(change: Change) -> list[str]:
    return list(change.state.actions) if isinstance(change.state, Landed) else []


def _run_reasons(run: Run) -> list[str]:
    """What is wrong with a base or with the run, and so with no one change."""
    reasons = [broken.text for broken in run.broken_bases.values()]
    if run.error:
        reasons.append(f"The run stopped early. {run.error.message} {run.error.suggestion}")
    return reasons


def _base_directive(run: Run) -> str | None:
    broken = list(run.broken_bases.values())
    return directive_for_base(run, broken[0]) if broken else None


def _message_of_one(change: Change, validation: Validation | None) -> str:
    subject, base, state = change.work.capital_title, change.target.base.name, change.state
    if not isinstance(state, Landed):
        return f"{subject} was not landed on {base}."
    untested = ""
    if validation and not validation.tested:
        green = change.readiness.green
        untested = f" No test ran here; it rests on {some_of(green, 10)}." if green else " No test ran."
    if not state.commit:
        return f"{subject} is ready to land on {base}.{untested}"
    verb = "landed on" if state.is_new else "was already on"
    return f"{subject} {verb} {base} as {state.commit[:7]}.{untested}"


def _summary(run: Run) -> str:
    if not run.changes:
        return "There is no change to land."
    numbers: Counter[str] = Counter()
    for change in run.changes.values():
        is_earlier = change.state.status == "landed" and not change.has_landed_now
        numbers["landed before" if is_earlier else change.state.status] += 1
    states = ("landed", "ready", "landed before", "blocked", "waiting", "skipped")
    listed = ", ".join(f"{numbers[state]} {state}" for state in states if numbers[state])
    cost = f"{count(run.testers.runs, 'test run')} and {count(run.agent_runs, 'agent run')}"
    return f"Of {count(len(run.changes), 'change')}: {listed}. It took {cost}."
