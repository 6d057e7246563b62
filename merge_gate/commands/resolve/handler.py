from pathlib import Path

from merge_gate.commands.resolve import reports
from merge_gate.commands.resolve.spec import ResolveInput, ResolveReport
from merge_gate.model.context import Context
from merge_gate.repository.pushing import Refused
from merge_gate.repository.target import Target, target_to_resolve
from merge_gate.repository.workspace import Workspace, open_workspace
from merge_gate.resolving import writing
from merge_gate.resolving.engine import Blocked, Resolved, resolve_merge, untouched
from merge_gate.resolving.merge import Merge, Options, chosen_agent, start_merge
from merge_gate.resolving.prepared import State, continue_from, prepare, read_state, require_empty_folder


def handle(inputs: ResolveInput, context: Context) -> ResolveReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        if inputs.branch:
            writing.require_new_branch(workspace, inputs.branch)
        if inputs.prepare:
            require_empty_folder(_folder(inputs, inputs.prepare))
        state = read_state(_folder(inputs, inputs.continue_)) if inputs.continue_ else None
        target = target_to_resolve(workspace, inputs.pr, inputs.head)
        writing.warn_of_uncommitted_edits(workspace, target, inputs.head)
        merge = start_merge(workspace, target, _options(workspace, inputs, target, state))
        has_moved = state and state.head_sha != target.work.head_sha
        if not merge.plain_conflicts and not has_moved:
            return reports.clean_report(merge)
        try:
            destination = _destination(workspace, inputs, target)
        except Refused as refusal:
            return reports.blocked_report(merge, untouched(merge, str(refusal)))
        if inputs.prepare:
            return _prepare(merge, None if inputs.dry_run else _folder(inputs, inputs.prepare))
        if inputs.continue_ and state:
            result = continue_from(merge, _folder(inputs, inputs.continue_), state)
        else:
            result = resolve_merge(merge)
        if isinstance(result, Blocked):
            return reports.blocked_report(merge, result)
        merge.validator.require_tests(result.validation)
        return _write(merge, result, None if inputs.dry_run else destination)


def _folder(inputs: ResolveInput, name: str) -> Path:
    return Path(inputs.directory, name).absolute()


def _options(workspace: Workspace, inputs: ResolveInput, target: Target, state: State | None) -> Options:
    method = inputs.method
    if state and "method" not in inputs.model_fields_set:
        method = state.method
    agent = None if state else chosen_agent(workspace, target.base, inputs.agent)
    return Options(inputs, method, agent, inputs.attempts, is_named=bool(inputs.head), may_sign=not inputs.dry_run)


def _destination(workspace: Workspace, inputs: ResolveInput, target: Target) -> writing.Destination | None:
    """It is asked for first, so that no agent works for a result that cannot be written."""
    if inputs.push:
        return writing.remote_branch(workspace, target, runs_hook=not inputs.no_verify)
    if inputs.branch:
        return writing.NewBranch(inputs.branch, "merge-gate resolve")
    if inputs.prepare or inputs.dry_run:
        return None
    return writing.local_destination(workspace, target, inputs.head)


def _prepare(merge: Merge, folder: Path | None) -> ResolveReport:
    result = prepare(merge, folder)
    if isinstance(result, Blocked):
        return reports.blocked_report(merge, result)
    return reports.prepared_report(merge, result, folder)


def _write(merge: Merge, result: Resolved, destination: writing.Destination | None) -> ResolveReport:
    if not destination:
        return reports.resolved_report(merge, result, None)
    try:
        return reports.resolved_report(merge, result, destination.write(merge.workspace, result.commit))
    except Refused as refusal:
        return reports.unwritten_report(merge, result, str(refusal))
