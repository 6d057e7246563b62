from dataclasses import replace

from merge_gate.checks.trust import why_not_run
from merge_gate.checks.validator import Validated, Validator
from merge_gate.commands.validate.spec import ValidateInput, ValidateReport
from merge_gate.commands.validate.view import verdict_view
from merge_gate.core.context import Context
from merge_gate.core.facts import Base, Pull, Work
from merge_gate.core.repair import repair_directive, repair_id
from merge_gate.core.text import valid_unicode
from merge_gate.merging.bases import resolve_base
from merge_gate.merging.pulls import find_pull
from merge_gate.merging.work import as_pull, head_or_working_tree, missing_pull, pull_head
from merge_gate.merging.workspace import Workspace, open_workspace


def handle(inputs: ValidateInput, context: Context) -> ValidateReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        pull = find_pull(workspace, inputs.pr, is_needed=not inputs.base)
        base_name = inputs.base or (pull.base if pull else None)
        base = resolve_base(workspace, base_name) if base_name or not inputs.all_files else None
        work = _work(workspace, inputs, pull)
        rules = base or Base("the head", work.commit)
        validator = Validator(workspace, inputs, rules)
        if validator.builder.steps:
            validator.refusal = why_not_run(workspace, work, pull, is_named=bool(inputs.head))
        if inputs.all_files:
            validated = Validated(validator.as_it_stands(work.commit))
        else:
            validated = validator.merged(work, pull.title if pull else "")
        report = _report(inputs, validated, work, base, context)
        if inputs.delivers and work.source == "commit":
            from merge_gate.delivery.courier import deliver_one
            from merge_gate.delivery.verdicts import conflict_verdict, validation_verdict

            if conflict := validated.conflict:
                verdict = conflict_verdict(conflict, conflict.as_task())
            else:
                verdict = validation_verdict(report, work.head_sha, rules, report.to_json(), verdict_view(report))
            deliver_one(workspace, inputs, verdict, pull)
        if inputs.exchange:
            from merge_gate.exchange.observing import conflict_problem, failure_problem, observe

            if validated.conflict:
                observe(workspace, inputs, [conflict_problem(validated.conflict)])
            else:
                against = base or resolve_base(workspace, None)
                subject = None if work.commit == against.sha else work
                flags = context.redact(inputs.as_flags())
                observe(workspace, inputs, [failure_problem(validated.validation, subject, against, flags)])
        return report


def _work(workspace: Workspace, inputs: ValidateInput, pull: Pull | None) -> Work:
    if inputs.head or not inputs.pr:
        work = replace(head_or_working_tree(workspace, inputs.head), pull_number=inputs.pr)
    elif found := pull_head(workspace, inputs.pr, pull):
        work = found
    else:
        raise missing_pull(inputs.pr)
    return as_pull(work, pull, workspace) if pull else work


def _report(
    inputs: ValidateInput, validated: Validated, work: Work, base: Base | None, context: Context
) -> ValidateReport:
    validation, directive, directive_id = validated.validation, None, None
    if validated.conflict:
        directive, directive_id = validated.conflict.directive, validated.conflict.directive_id
    elif validation.failures:
        flags = inputs.as_flags() + " --all-files" * inputs.all_files
        directive = context.redact(repair_directive(validation, work, None if inputs.all_files else base, flags))
        directive_id = repair_id(validation)
    by_status = {
        status: [each.name for each in validation.checks if each.status == status]
        for status in ("failed", "warning", "passed", "skipped")
    }
    summary = "; ".join(f"{status}: {', '.join(names)}" for status, names in by_status.items() if names)
    already = " The base was already failing." if any(check.base_fails for check in validation.checks) else ""
    return ValidateReport(
        status=validation.status,
        checks=validation.checks,
        message=f"{summary.capitalize()}.{already}",
        base=valid_unicode(base.name) if base else None,
        base_sha=base.sha if base else None,
        head_sha=work.head_sha,
        task_directive=directive,
        directive_id=directive_id,
    )
