from merge_gate.checks.merging import Validated, validate_merge, validator_for
from merge_gate.commands.validate.spec import ValidateInput, ValidateReport
from merge_gate.commands.validate.view import verdict_view
from merge_gate.directives.repair import repair_directive, repair_id
from merge_gate.model.context import Context
from merge_gate.model.validation import Validation
from merge_gate.repository.bases import resolve_base
from merge_gate.repository.target import Target, target_as_it_stands, target_to_judge
from merge_gate.repository.workspace import Workspace, open_workspace


def handle(inputs: ValidateInput, context: Context) -> ValidateReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        find_target = target_as_it_stands if inputs.all_files else target_to_judge
        target = find_target(workspace, inputs.pr, inputs.head)
        validator = validator_for(workspace, inputs, target, is_named=bool(inputs.head))
        if inputs.all_files:
            validated = Validated(validator.validate_as_it_stands(target.work.commit))
        else:
            validated = validate_merge(validator, target)
        validator.require_tests(validated.validation)
        if not inputs.all_files and target.work.commit == target.base.sha:
            context.warn(f"The work is {target.base.name} itself, so only the base was checked.")
        report = _report(inputs, validated, target)
        if inputs.delivers and target.work.source == "commit":
            _deliver(workspace, inputs, validated, target, report)
        if inputs.exchange:
            _observe(workspace, inputs, validated, target)
        return report


def _has_a_base(inputs: ValidateInput, target: Target) -> bool:
    return not inputs.all_files or bool(inputs.base or target.pull)


def _report(inputs: ValidateInput, validated: Validated, target: Target) -> ValidateReport:
    validation = validated.validation
    directive, directive_id = _directive(inputs, validated, target)
    base = target.base if _has_a_base(inputs, target) else None
    return ValidateReport(
        status=validation.status,
        checks=validation.checks,
        message=_message(validation),
        base=base.name if base else None,
        base_sha=base.sha if base else None,
        head_sha=target.work.head_sha,
        task_directive=directive,
        directive_id=directive_id,
    )


def _directive(inputs: ValidateInput, validated: Validated, target: Target) -> tuple[str | None, str | None]:
    """Its text and its id."""
    if validated.conflict:
        return validated.conflict.directive, validated.conflict.directive_id
    validation = validated.validation
    if not validation.failures:
        return None, None
    if inputs.all_files:
        directive = repair_directive(validation, target.work, None, f"{inputs.as_flags()} --all-files")
    else:
        directive = repair_directive(validation, target.work, target.base, inputs.as_flags())
    return directive, repair_id(validation)


def _message(validation: Validation) -> str:
    groups = []
    for status in ("failed", "warning", "passed", "skipped"):
        if names := [check.name for check in validation.checks if check.status == status]:
            groups.append(f"{status}: {', '.join(names)}")
    message = f"{'; '.join(groups).capitalize()}."
    if any(check.base_fails for check in validation.checks):
        message += " The base was already failing."
    if not validation.failures and not validation.tested:
        message += " No test ran."
    return message


def _deliver(
    workspace: Workspace, inputs: ValidateInput, validated: Validated, target: Target, report: ValidateReport
) -> None:
    from merge_gate.notify.notification import deliver_one
    from merge_gate.notify.verdict import conflict_verdict, validation_verdict

    if conflict := validated.conflict:
        verdict = conflict_verdict(conflict, conflict.as_task())
    else:
        verdict = validation_verdict(report, target.work.head_sha, target.base, report.to_json(), verdict_view(report))
    deliver_one(workspace, inputs, verdict, target.pull)


def _observe(workspace: Workspace, inputs: ValidateInput, validated: Validated, target: Target) -> None:
    from merge_gate.task_queue.observing import conflict_problem, failure_problem, observe

    if validated.conflict:
        observe(workspace, inputs, [conflict_problem(validated.conflict)])
        return
    base = target.base if _has_a_base(inputs, target) else resolve_base(workspace, None)
    work = None if target.work.commit == base.sha else target.work
    if inputs.all_files and work:  # triage checks only what a branch changes, and would close the issue unfixed
        workspace.context.warn("With --all-files, only the base itself gets an event.")
        return
    observe(workspace, inputs, [failure_problem(validated.validation, work, base, inputs.as_flags())])
