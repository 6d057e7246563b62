from merge_gate.commands.guard.spec import GuardInput, GuardReport
from merge_gate.commands.guard.view import verdict_view
from merge_gate.directives.repair import broken_base_directive, repair_id
from merge_gate.landing.guard import Guarded, culprits_pull, guard_base
from merge_gate.model.context import Context
from merge_gate.model.fingerprint import fingerprint
from merge_gate.notify.notification import deliver_one
from merge_gate.notify.verdict import validation_verdict
from merge_gate.repository.workspace import open_workspace


def handle(inputs: GuardInput, context: Context) -> GuardReport:
    with open_workspace(inputs, context) as workspace:
        guarded = guard_base(
            workspace,
            inputs,
            inputs.since,
            reverts=inputs.revert,
            is_dry_run=inputs.dry_run,
            runs_hook=not inputs.no_verify,
        )
        base = guarded.base
        pull = culprits_pull(workspace, guarded) if inputs.delivers else None
        report = _report(guarded, inputs, pull.number if pull else None)
        head = report.culprit_sha or base.sha
        view = verdict_view(report)
        verdict = validation_verdict(report.validation, head, base, report.to_json(), view, has_landed=True)
        deliver_one(workspace, inputs, verdict, pull)
        if inputs.exchange and report.status == "failed":
            from merge_gate.task_queue.observing import failure_problem, observe

            problem = failure_problem(report.validation, None, base, inputs.as_flags(), report.culprit_sha)
            observe(workspace, inputs, [problem])
        return report


def _report(guarded: Guarded, inputs: GuardInput, pull_number: int | None) -> GuardReport:
    base, validation, culprit = guarded.base, guarded.validation, guarded.culprit
    if not validation.failures:
        message = f"{base.name} passes."
        if not validation.tested:
            message = f"No test ran on {base.name}. The other checks found nothing."
        return GuardReport(status="passed", message=message, base=base.name, base_sha=base.sha, validation=validation)
    blamed = f'{culprit.sha} "{culprit.subject}"' if culprit else None
    directive = broken_base_directive(validation, base, blamed, guarded.revert, inputs.as_flags())
    return GuardReport(
        status="reverted" if guarded.revert else "failed",
        message=f"{base.name} fails its checks. {guarded.explanation}",
        base=base.name,
        base_sha=base.sha,
        validation=validation,
        culprit_sha=culprit.sha if culprit else None,
        revert_sha=guarded.revert,
        pull_request_number=pull_number,
        task_directive=directive,
        directive_id=fingerprint(repair_id(validation), blamed, bool(guarded.revert)),
    )
