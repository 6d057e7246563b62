"""One run of the Action: inputs and event in, outputs and exit status out."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from merge_gate.adapters.files import inside, write_atomically
from merge_gate.catalog import Command
from merge_gate.model.context import Context
from merge_gate.model.errors import BLOCKED, COULD_NOT_JUDGE, PASSED, GateError
from merge_gate.model.event import Skipped
from merge_gate.model.github import CONFLICT_LABEL
from merge_gate.model.result import Failure, Result
from merge_gate.model.spec import Report
from merge_gate.render.quoting import to_json_text
from merge_gate.transports.action.inputs import (
    SECRET_INPUTS,
    OwnInputs,
    for_fields,
    input_name,
    read_inputs,
    unused_input_warnings,
)
from merge_gate.transports.action.outputs import publish_failure, publish_report, publish_skip
from merge_gate.transports.call import as_failure, call, parse_input, unwind_on_termination
from merge_gate.transports.logs import logs_shown
from merge_gate.transports.streams import replace_closed_streams

# Unlike the command line, a workflow tells the pull request.
_DEFAULTS = {"comment": "true", "label": CONFLICT_LABEL}


def main(*, is_in_a_container: bool = False) -> int:
    replace_closed_streams()
    context = Context.from_environment(os.environ)
    unwind_on_termination(context)
    context.trusts_any_owner = True
    context.is_in_a_container = is_in_a_container
    try:
        given = read_inputs()
        for name, secret in for_fields(SECRET_INPUTS, given).items():
            setattr(context, name, secret)
        own = parse_input(OwnInputs, for_fields(OwnInputs.model_fields, given), input_name)
        with logs_shown(context, debugs=own.debug, may_draw=False):
            return _run(own, given, context)
    except (Exception, KeyboardInterrupt) as error:
        with suppress(OSError):  # the annotation comes first, so a full disk is still named in the log
            publish_failure(as_failure(error, context))
        return COULD_NOT_JUDGE


def _run(own: OwnInputs, given: Mapping[str, str], context: Context) -> int:
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").absolute()
    output_path = inside(workspace, own.output_file) if own.output_file else None
    try:
        command, result = _route_and_call(own, given, workspace, context)
    except Skipped as reason:
        publish_skip(str(reason))
        return PASSED
    if isinstance(result, Failure):
        publish_failure(result)
        return COULD_NOT_JUDGE

    report = result.data
    output_file = own.output_file
    if output_path:
        try:
            write_atomically(output_path, (to_json_text(report.to_json(), indent=2) + "\n").encode())
        except GateError as error:
            report = report.model_copy(update={"warnings": [*report.warnings, error.message]})
            output_file = None
    publish_report(report, command.view(report), output_file, is_brief=own.brief)
    fail_on_conflict = command.fails_step if own.fail_on_conflict is None else own.fail_on_conflict
    return _exit_code(report, fail_on_conflict=fail_on_conflict)


def _route_and_call(
    own: OwnInputs, given: Mapping[str, str], workspace: Path, context: Context
) -> tuple[Command, Result[Report]]:
    # Imported here, where a missing git becomes an error like any other.
    from merge_gate.transports.action.workflow import CurrentRun, read_event, route, skip_our_batch

    event = read_event(os.environ)
    context.event_pull_number = event.get("pull_request.number")
    if own.paused and event.name == "schedule":
        raise Skipped("Scheduled runs are paused.")
    directory = workspace / given.get("working-directory", ".")
    run = CurrentRun(event, given, directory, context)
    command, from_event = route(own.mode, run)
    if own.paused and command.name == "land":
        raise Skipped("Landing is paused.")
    skip_our_batch(command, run)
    for warning in unused_input_warnings(command, given):
        context.warn(warning)

    fields = command.spec.input.model_fields
    inputs = {**from_event(run), **for_fields(fields, {**_DEFAULTS, **given}), "directory": str(directory)}
    return command, call(command, inputs, context, input_name)


def _exit_code(report: Report, *, fail_on_conflict: bool) -> int:
    if not fail_on_conflict and report.step_may_pass:
        return PASSED
    if report.exit_code == PASSED and report.conflict_files():  # a formatter passes whenever it has a report
        return BLOCKED
    return report.exit_code
