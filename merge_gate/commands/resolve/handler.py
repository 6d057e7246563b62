from dataclasses import replace
from pathlib import Path
from typing import Any

from merge_gate.commands.resolve.spec import ResolveInput, ResolveReport
from merge_gate.directives.agent_task import TASK_FILE
from merge_gate.model.context import Context
from merge_gate.model.inputs import LandingInput
from merge_gate.model.text import count
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.repository.target import Target, target_to_resolve
from merge_gate.repository.workspace import Workspace, open_workspace
from merge_gate.resolving import writing
from merge_gate.resolving.engine import Blocked, Resolved, check_clean_merge, needs_repair, resolve_merge, untouched
from merge_gate.resolving.merge import Merge, Options, chosen_agent, start_merge
from merge_gate.resolving.prepared import FolderState, continue_from, prepare, read_state, require_empty_folder


def handle(inputs: ResolveInput, context: Context) -> ResolveReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        if inputs.branch:
            writing.require_new_branch(workspace, inputs.branch)
        if inputs.prepare:
            require_empty_folder(_folder(inputs, inputs.prepare))
        state = read_state(_folder(inputs, inputs.continue_)) if inputs.continue_ else None
        target = target_to_resolve(workspace, inputs.pr, inputs.head)
        writing.warn_of_uncommitted_edits(workspace, target, inputs.head)
        if not (inputs.push and target.pull and target.pull.is_open) or inputs.dry_run:
            return _resolve(workspace, inputs, target, state)
        from merge_gate.commands.resolve.telling import tell_unless_pushed, telling_of_errors

        with telling_of_errors(workspace, target):
            report = _resolve(workspace, inputs, target, state)
        tell_unless_pushed(workspace, inputs, target, report)
        return report


def _resolve(workspace: Workspace, inputs: ResolveInput, target: Target, state: FolderState | None) -> ResolveReport:
    merge = start_merge(workspace, target, _options(workspace, inputs, target, state))
    has_moved = state and state.head_sha != target.work.head_sha
    if not (merge.needs_resolving or has_moved) and (report := _report_if_clean(merge, inputs)):
        return report
    try:
        destination = _destination(merge, inputs)
    except Refused as refusal:
        return _blocked_report(merge, untouched(merge, str(refusal)))
    if inputs.prepare:
        return _prepare(merge, None if inputs.dry_run else _folder(inputs, inputs.prepare))
    if inputs.continue_ and state:
        result = continue_from(merge, _folder(inputs, inputs.continue_), state)
    else:
        result = resolve_merge(merge)
    if isinstance(result, Blocked) and result.error:
        raise result.error
    if isinstance(result, Blocked):
        return _blocked_report(merge, result)
    merge.validator.require_tests(result.validation)
    return _write(merge, result, None if inputs.dry_run else destination)


def _report_if_clean(merge: Merge, inputs: ResolveInput) -> ResolveReport | None:
    """Of a merge with no conflict and no clash. None if it needs a repair."""
    checked = check_clean_merge(merge, may_repair=bool(merge.options.agent or inputs.prepare or inputs.continue_))
    if checked and needs_repair(merge, checked):
        return None
    validation = checked.validation if checked else None
    if validation:
        merge.validator.require_tests(validation)
    message = f"{merge.target.work.capital_title} merges cleanly into {merge.target.base.name}. Nothing was written."
    return _report(merge, "clean", message, validation=validation)


def _folder(inputs: ResolveInput, name: str) -> Path:
    return Path(inputs.directory, name).absolute()


def _options(workspace: Workspace, inputs: ResolveInput, target: Target, state: FolderState | None) -> Options:
    method = inputs.method
    if state and "method" not in inputs.model_fields_set:
        method = state.method
    if inputs.push and method == "merge" and _lands_by_rebase(workspace, target):
        if "method" in inputs.model_fields_set:
            workspace.context.warn(f"{target.base.name} takes only a rebase, which drops what a merge has resolved.")
        else:
            method = "rebase"
    agent = None if state else chosen_agent(workspace, target.base, inputs.agent)
    options = Options(inputs, method, agent, inputs.attempts, is_named=bool(inputs.head), may_sign=not inputs.dry_run)
    if target.pull and (agent or inputs.prepare or state):
        from merge_gate.landing.ci.failure import failed_ci

        return replace(options, failed_ci=failed_ci(workspace, target))
    return options


def _lands_by_rebase(workspace: Workspace, target: Target) -> bool:
    if not target.pull:
        return False
    from merge_gate.landing.assemble.commits import landing_method

    return landing_method(workspace, LandingInput(), target.base, is_pull=True) == "rebase"


def _destination(merge: Merge, inputs: ResolveInput) -> writing.Destination | None:
    """It is asked for first, so that no agent works for a result that cannot be written."""
    workspace, target = merge.workspace, merge.target
    if inputs.push:
        rewrites = merge.options.method == "rebase"
        branch = writing.remote_branch(workspace, target, runs_hook=not inputs.no_verify, rewrites=rewrites)
        if (merge.options.agent or inputs.prepare) and not inputs.dry_run:
            branch.try_signing(workspace)
        return branch
    if inputs.branch:
        return writing.NewBranch(inputs.branch, "merge-gate resolve")
    if inputs.prepare or inputs.dry_run:
        return None
    return writing.local_destination(workspace, target, inputs.head)


def _prepare(merge: Merge, folder: Path | None) -> ResolveReport:
    prepared = prepare(merge, folder)
    if isinstance(prepared, Blocked):
        return _blocked_report(merge, prepared)
    left = f"{count(sum(not file.resolved_by for file in prepared.files), 'file')} left to edit"
    message = f"A folder would be prepared, with {left}. Nothing was written."
    task_file = None
    if folder:
        task_file = str(folder / TASK_FILE)
        message = f"Prepared {folder}, with {left}. Do what its {TASK_FILE} says, then run this with --continue."
    return _report(merge, "prepared", message, files=prepared.files, task_directive=prepared.task, task_file=task_file)


def _write(merge: Merge, resolved: Resolved, destination: writing.Destination | None) -> ResolveReport:
    """A dry run has no destination."""
    details: dict[str, Any] = {
        "files": resolved.files,
        "other_edits": resolved.other_edits,
        "findings": resolved.findings,
        "agent_runs": resolved.agent_runs,
        "validation": resolved.validation,
    }
    try:
        if isinstance(destination, writing.RemoteBranch):
            resolved = replace(resolved, commit=destination.signed(merge.workspace, resolved.commit))
        written = destination.write(merge.workspace, resolved.commit) if destination else None
    except (Moved, Refused) as refusal:
        message = f"The conflict of {merge.target.work.title} can be resolved, but the result could not be written."
        return _report(merge, "blocked", message, reasons=[str(refusal)], **details)
    if merge.target.pull and isinstance(destination, writing.RemoteBranch):
        from merge_gate.notify.resolutions import tell_of_push

        tell_of_push(merge.workspace, merge.target.pull, resolved.commit, resolved)
    files = count(len(resolved.files), "file")
    message = f"Resolved {files}. {written or 'Nothing was written.'}"
    if not resolved.validation.tested:
        message += " No test ran."
    commit = resolved.commit if written else None
    if commit and resolved.answer and merge.options.method == "merge":
        details["show_command"] = _show_command(merge, resolved)
    return _report(merge, "resolved", message, commit_sha=commit, tree_sha=resolved.tree, **details)


def _show_command(merge: Merge, resolved: Resolved) -> str | None:
    from merge_gate.landing.assemble.batch import by_the_agent
    from merge_gate.landing.change import AgentEdits
    from merge_gate.landing.review import command_that_shows

    return command_that_shows(merge.workspace, [AgentEdits(resolved.commit, by_the_agent(resolved.files))])


def _blocked_report(merge: Merge, blocked: Blocked) -> ResolveReport:
    return _report(
        merge,
        "blocked",
        f"{merge.target.work.capital_title} was not resolved. Nothing was written.",
        reasons=blocked.reasons,
        files=blocked.files,
        findings=blocked.findings,
        agent_runs=blocked.agent_runs,
        validation=blocked.validation,
        task_directive=blocked.directive(),
    )


def _report(merge: Merge, status: str, message: str, **fields: Any) -> ResolveReport:
    commits = {"base_sha": merge.target.base.sha, "head_sha": merge.target.work.head_sha}
    return ResolveReport.model_validate({"status": status, "message": message, **commits, **fields})
