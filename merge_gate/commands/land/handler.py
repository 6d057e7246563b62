from contextlib import suppress

from merge_gate.checks.trust import why_not_run
from merge_gate.checks.validator import Validator
from merge_gate.commands.land.candidate import Candidate, examine, locate, pull_verdict, warn_of_uncommitted_edits
from merge_gate.commands.land.spec import LandInput, LandReport
from merge_gate.core.context import Context
from merge_gate.core.errors import GateError
from merge_gate.core.repair import repair_directive
from merge_gate.core.validation import Validation
from merge_gate.landing.follow_ups import finish
from merge_gate.landing.publishing import Moved, Refused, merge_by_api, push_to_base, warn_if_no_workflow_follows
from merge_gate.landing.records import Journal, new_landing, start_journal
from merge_gate.landing.remote_truth import is_on_base
from merge_gate.merging.workspace import Workspace, open_workspace


def handle(inputs: LandInput, context: Context) -> LandReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        candidate = locate(workspace, inputs)
        if inputs.head:
            warn_of_uncommitted_edits(workspace, candidate.work)
        landing = new_landing(
            remote=workspace.inputs.remote,
            repo=workspace.repo if inputs.pr else inputs.repo,
            pull_request_number=inputs.pr,
            delete_branch=inputs.delete_branch,
            label=inputs.label if inputs.pr else None,
        )
        with start_journal(None if inputs.dry_run else workspace.checkout, landing) as journal:
            try:
                report = _land(workspace, inputs, candidate, journal)
            except GateError as error:
                # Once publishing has begun, only the remote knows how it ended.
                _close(journal, context, error.message, may_have_published=journal.landing.state == "in_progress")
                raise
            if report.status == "blocked":
                _close(journal, context, " ".join(report.reasons), may_have_published=False)
            return report.model_copy(update={"landing_id": None if inputs.dry_run else landing.id})


def _close(journal: Journal, context: Context, reason: str, *, may_have_published: bool) -> None:
    try:
        if not journal.landing.is_finished:
            journal.move_to("needs_reconcile" if may_have_published else "failed", reason=context.redact(reason))
    except GateError as error:
        context.warn(f"The landing's record could not be closed. {error.message} Run `merge-gate reconcile`.")


def _land(workspace: Workspace, inputs: LandInput, candidate: Candidate, journal: Journal) -> LandReport:
    for attempt in range(inputs.attempts):
        candidate = locate(workspace, inputs) if attempt else candidate
        with suppress(Moved):
            return _try_once(workspace, inputs, candidate, journal)
    candidate.reasons.append(f"The base or the head moved during each of {inputs.attempts} attempts; try again later.")
    return _report(workspace, inputs, candidate, "blocked")


def _try_once(workspace: Workspace, inputs: LandInput, candidate: Candidate, journal: Journal) -> LandReport:
    if not candidate.landed_as:
        examine(workspace, inputs, candidate)
    if not (candidate.reasons or candidate.landed_as or inputs.dry_run):
        candidate.reasons += _look_again(workspace, inputs, candidate)
    if candidate.reasons:
        return _report(workspace, inputs, candidate, "blocked")
    if inputs.dry_run:
        return _report(workspace, inputs, candidate, "landed" if candidate.landed_as else "ready", candidate.landed_as)
    base, commit = candidate.base, candidate.validated.commit if candidate.validated else None
    journal.move_to(
        "in_progress",
        base=base.name,
        base_sha=base.sha,
        branch=candidate.own_branch,
        head_sha=candidate.work.head_sha,
        candidate_sha=None if candidate.pull else commit,
        merged_sha=candidate.landed_as,
    )
    if not (merged := candidate.landed_as):
        try:
            if candidate.pull:
                merged = merge_by_api(workspace, journal.landing, inputs.method)
            else:
                push_to_base(workspace, merged := commit or "", base, journal.lock)
        except Refused as refusal:
            candidate.reasons.append(str(refusal))
            return _report(workspace, inputs, candidate, "blocked")
        warn_if_no_workflow_follows(workspace)
    report = _report(workspace, inputs, candidate, "landed", merged)
    if candidate.pull and commit:
        report = _check_what_landed(workspace, inputs, candidate, report, merged, commit)
    return report.model_copy(update={"actions": finish(workspace, journal, merged)})


def _look_again(workspace: Workspace, inputs: LandInput, tested: Candidate) -> list[str]:
    """Tests take a while. Meanwhile anything may have moved, and a check may have failed."""
    now = locate(workspace, inputs)
    if (now.base, now.work.commit, now.landed_as) != (tested.base, tested.work.commit, None):
        raise Moved
    return pull_verdict(workspace, now.pull, now.work.commit).reasons if now.pull else []


def _check_what_landed(
    workspace: Workspace, inputs: LandInput, candidate: Candidate, report: LandReport, merged: str, tested: str
) -> LandReport:
    """The API pins the head, but nothing pins the base."""
    base, scratch, warn = candidate.base, workspace.scratch, workspace.context.warn
    try:
        if not is_on_base(workspace, merged, base.name, base.sha):
            workspace.require_remote("Landing").fetch([merged])
        is_on_tested_base = inputs.method == "rebase" or scratch.first_parent(merged) == base.sha
        if is_on_tested_base and scratch.tree_of(merged) == scratch.tree_of(tested):
            return report
        warn(f"{base.name} moved just before the merge, so what landed is not what was tested. It was validated again.")
        refusal = why_not_run(workspace, candidate.work, candidate.pull)
        validation: Validation = Validator(workspace, inputs, base, refusal).result(merged, merged)
    except GateError as error:
        warn(f"The work has landed, but we could not check that {base.name} stood still. {error.message}")
        return report
    reasons = [f"What landed fails its checks. Run `merge-gate guard --since {base.sha}`."] * bool(validation.failures)
    return report.model_copy(update={"validation": validation, "reasons": reasons})


def _report(
    workspace: Workspace, inputs: LandInput, candidate: Candidate, status: str, merged: str | None = None
) -> LandReport:
    base, work, validated, directive = candidate.base, candidate.work, candidate.validated, None
    if validated and validated.conflict:
        directive = validated.conflict.directive
    elif validated and validated.validation.failures:
        directive = workspace.context.redact(repair_directive(validated.validation, work, base, inputs.as_flags()))
    said = {
        "blocked": f"was not landed on {base.name}",
        "ready": f"is ready to land on {base.name}",
        "landed": f"{'was already on' if candidate.landed_as else 'landed on'} {base.name} as {(merged or '')[:7]}",
    }
    return LandReport.model_validate(
        {
            "status": status,
            "message": workspace.context.redact(f"{work.capital_title} {said[status]}."),
            "reasons": [workspace.context.redact(reason) for reason in candidate.reasons],
            "merged_sha": merged,
            "base_sha": base.sha,
            "head_sha": work.head_sha,
            "validation": validated and validated.validation,
            "task_directive": directive,
        }
    )
