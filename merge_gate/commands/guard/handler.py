from contextlib import suppress

from merge_gate.adapters.git.log import Commit
from merge_gate.checks.recipes import SCRIPT
from merge_gate.checks.validator import Validator
from merge_gate.commands.guard.inquiry import Inquiry
from merge_gate.commands.guard.spec import GuardInput, GuardReport
from merge_gate.commands.guard.view import verdict_view
from merge_gate.core.config import CONFIG_PATH
from merge_gate.core.context import Context
from merge_gate.core.directive import fingerprint
from merge_gate.core.errors import GateError
from merge_gate.core.facts import Base, Pull
from merge_gate.core.repair import broken_base_directive, repair_id
from merge_gate.delivery.courier import deliver_one
from merge_gate.delivery.verdicts import validation_verdict
from merge_gate.landing.publishing import Moved, Refused, push_to_base, warn_if_no_workflow_follows
from merge_gate.landing.remote_truth import writable_base
from merge_gate.merging.bases import resolve_base
from merge_gate.merging.work import revision_work
from merge_gate.merging.workspace import Workspace, open_workspace

ATTEMPTS = 3


def handle(inputs: GuardInput, context: Context) -> GuardReport:
    with open_workspace(inputs, context) as workspace:
        for attempt in range(1, ATTEMPTS + 1):
            base = (writable_base if inputs.revert else resolve_base)(workspace, inputs.base)
            workspace.sound_config(base)
            with suppress(Moved):
                report = _guard(workspace, inputs, base, is_last_attempt=attempt == ATTEMPTS)
                break
        pull = _culprits_pull(workspace, report, base) if inputs.delivers else None
        report = report.model_copy(update={"pull_request_number": pull.number if pull else None})
        head = report.culprit_sha or base.sha
        verdict = validation_verdict(
            report.validation, head, base, report.to_json(), verdict_view(report), has_landed=True
        )
        deliver_one(workspace, inputs, verdict, pull)
        if inputs.exchange and report.status == "failed":
            from merge_gate.exchange.observing import failure_problem, observe

            flags = context.redact(inputs.as_flags())
            observe(workspace, inputs, [failure_problem(report.validation, None, base, flags, report.culprit_sha)])
        return report


def _guard(workspace: Workspace, inputs: GuardInput, base: Base, *, is_last_attempt: bool) -> GuardReport:
    inquiry = Inquiry(
        Validator(workspace, inputs, base, is_on_the_base=True), revision_work(workspace, inputs.since).commit
    )
    validation = inquiry.validate(base.sha)
    if rules := [
        each.path for each in workspace.scratch.changes(inquiry.since, base.sha) if each.path in (CONFIG_PATH, SCRIPT)
    ]:
        workspace.context.warn(f"These commits changed {' and '.join(rules)}, and so perhaps what is tested.")
    report = GuardReport(
        status="passed", message=f"{base.name} passes.", base=base.name, base_sha=base.sha, validation=validation
    )
    if not validation.failures:
        if validation.status_of("test") != "passed" and "test" in inputs.checks:
            workspace.context.warn("No test ran, so the base is only known to pass the other checks.")
        return report
    found = inquiry.find_culprit(base.sha)
    culprit = found if isinstance(found, Commit) else None
    said, revert = f"{culprit.sha[:7]} broke it." if culprit else f"{found} Nothing was reverted.", None
    if culprit and inputs.revert:
        revert, outcome = _revert(inquiry, inputs, base, culprit, is_last_attempt=is_last_attempt)
        said += f" {outcome}"
    blamed = f'{culprit.sha} "{culprit.subject}"' if culprit else None
    return report.model_copy(
        update={
            "status": "reverted" if revert else "failed",
            "message": workspace.context.redact(f"{base.name} fails its checks. {said}"),
            "culprit_sha": culprit.sha if culprit else None,
            "revert_sha": revert,
            "task_directive": workspace.context.redact(
                broken_base_directive(validation, base, blamed, revert, inputs.as_flags())
            ),
            "directive_id": fingerprint(repair_id(validation), blamed, bool(revert)),
        }
    )


def _revert(
    inquiry: Inquiry, inputs: GuardInput, base: Base, culprit: Commit, *, is_last_attempt: bool
) -> tuple[str | None, str]:
    workspace = inquiry.validator.workspace
    revert, why_not = inquiry.passing_revert(base.sha, culprit)
    if not revert or inputs.dry_run:
        return None, f"Nothing was reverted. {why_not or 'Its revert passes, but this is a dry run.'}"
    try:
        push_to_base(workspace, revert, base)
    except Moved:
        if not is_last_attempt:
            raise
        return None, "Nothing was reverted, since the base kept moving."
    except (Refused, GateError) as error:  # the broken base stays the news
        workspace.context.warn(f"The revert could not be pushed. {error}")
        return None, "Its revert passes, but could not be pushed."
    warn_if_no_workflow_follows(workspace)
    return revert, f"It was reverted in {revert[:7]}."


def _culprits_pull(workspace: Workspace, report: GuardReport, base: Base) -> Pull | None:
    if not (report.culprit_sha and workspace.context.github_token):
        return None
    from merge_gate.adapters.github.landing import pull_that_brought

    try:
        return pull_that_brought(workspace.hub, report.culprit_sha, base.name)
    except GateError as error:
        workspace.context.warn(f"{error.message} {error.suggestion}")
        return None
