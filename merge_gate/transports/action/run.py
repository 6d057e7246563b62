"""One run of the Action: inputs and event in, outputs and exit status out."""

import os
from contextlib import suppress
from pathlib import Path

from merge_gate.adapters.files import inside, write_atomically
from merge_gate.catalog import Command, find_command
from merge_gate.core.context import Context
from merge_gate.core.errors import GateError
from merge_gate.core.result import Failure
from merge_gate.core.spec import BLOCKED, COULD_NOT_JUDGE, PASSED, Report
from merge_gate.core.text import to_json_text
from merge_gate.transports.action.event import Event
from merge_gate.transports.action.inputs import DEFAULTS, SECRET_INPUTS, input_name, read_inputs, read_own_inputs
from merge_gate.transports.action.outputs import publish_failure, publish_report, publish_skip
from merge_gate.transports.call import as_failure, call, unwind_on_termination


def main() -> int:
    unwind_on_termination()
    context = Context.from_environment(os.environ)
    context.trusts_any_owner = True
    for name, secret in read_inputs(SECRET_INPUTS).items():
        setattr(context, name, secret)
    try:
        return _run(context)
    except (Exception, KeyboardInterrupt) as error:
        with suppress(OSError):  # the annotation comes first, so a full disk is still named in the log
            publish_failure(as_failure(error, context))
        return COULD_NOT_JUDGE


def _run(context: Context) -> int:
    # Imported here, where a missing git becomes an error like any other.
    from merge_gate.transports.action.routing import ROUTING_INPUTS, Router, Skipped

    own, event = read_own_inputs(), Event.read(os.environ)
    context.event_pull_number = event.get("pull_request.number")
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").absolute()
    directory = workspace / read_inputs(["directory"]).get("directory", ".")
    output_path = inside(workspace, own.output_file) if own.output_file else None
    try:
        if own.paused and event.name == "schedule":
            raise Skipped("Scheduled runs are paused.")
        route = Router(event, read_inputs(ROUTING_INPUTS), directory, context).route(own.mode)
    except Skipped as reason:
        publish_skip(str(reason))
        return PASSED

    command = find_command(route.command)
    fields = command.spec.input.model_fields
    implied = {name: value for name, value in (DEFAULTS | route.from_event).items() if name in fields}
    result = call(command, implied | read_inputs(fields) | {"directory": str(directory)}, context, input_name)
    if isinstance(result, Failure):
        publish_failure(result)
        return COULD_NOT_JUDGE
    report, output_file = result.data, own.output_file
    if output_path:
        try:
            write_atomically(output_path, (to_json_text(report.to_json(), indent=2) + "\n").encode())
        except GateError as error:
            report, output_file = report.model_copy(update={"warnings": [*report.warnings, error.message]}), None
    publish_report(report, command.view(report), output_file)
    return _exit_code(report, command, own.fail_on_conflict)


def _exit_code(report: Report, command: Command, fail_on_conflict: bool | None) -> int:
    fails = command.fails_step if fail_on_conflict is None else fail_on_conflict
    if report.all_conflicts():
        return BLOCKED if fails else PASSED
    return report.exit_code if fails or command.fails_step else PASSED
