"""Writes the command line's report, and then takes the steps that had to wait for it."""

import os
import sys
from collections.abc import Callable

from merge_gate.adapters.signals import signals_deferred
from merge_gate.model.context import Context
from merge_gate.model.errors import GateError
from merge_gate.model.spec import COULD_NOT_JUDGE
from merge_gate.render.quoting import printable_lines
from merge_gate.transports.streams import write_stderr


def deliver(print_report: Callable[[], None], exit_code: int, context: Context) -> int:
    if not context.after_report:
        print_report()
        return exit_code
    stdout = os.fstat(sys.stdout.fileno())
    print_report()
    # A pipe whose reader has gone is swapped for the null device.
    if not os.path.samestat(stdout, os.fstat(sys.stdout.fileno())):
        write_stderr("error: Nobody read the report, so nothing was changed.\n")
        return COULD_NOT_JUDGE
    already_shown = len(context.warnings)
    try:
        with signals_deferred():
            for step in context.after_report:
                step()
    except KeyboardInterrupt:  # it came too late to stop anything
        pass
    except (GateError, OSError) as error:
        write_stderr(printable_lines(context.redact(f"error: Do not act on the report. {error}\n")))
        return COULD_NOT_JUDGE
    for warning in context.warnings[already_shown:]:
        write_stderr(printable_lines(f"warning: {warning}\n"))
    return exit_code
