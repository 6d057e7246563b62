"""One function per command. Each takes its input model or its fields, never raises, and prints only with `debug`."""

import os
from collections.abc import Mapping
from typing import Any, Generic, cast

from merge_gate.catalog import COMMANDS
from merge_gate.commands.cleanup.spec import CleanupInput, CleanupReport
from merge_gate.commands.demo.spec import DemoInput, DemoReport
from merge_gate.commands.format_ci.spec import FormatCiInput
from merge_gate.commands.guard.spec import GuardInput, GuardReport
from merge_gate.commands.init.spec import InitInput, InitReport
from merge_gate.commands.land.spec import LandInput, LandReport
from merge_gate.commands.pre_push.spec import PrePushInput, PrePushReport
from merge_gate.commands.rebaseline.spec import RebaselineInput, RebaselineReport
from merge_gate.commands.reconcile.spec import ReconcileInput, ReconcileReport
from merge_gate.commands.resolve.spec import ResolveInput, ResolveReport
from merge_gate.commands.scan.spec import ScanInput, ScanReport
from merge_gate.commands.tasks.spec import TasksInput, TasksReport
from merge_gate.commands.validate.spec import ValidateInput, ValidateReport
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, invalid_input
from merge_gate.model.reports import TaskReport
from merge_gate.model.result import Failure, ReportT, Result, Success
from merge_gate.render.brief import brief_result
from merge_gate.transports.call import InputT, as_failure, call
from merge_gate.transports.logs import debug_log

__all__ = [
    "CleanupInput",
    "CleanupReport",
    "Code",
    "DemoInput",
    "DemoReport",
    "Failure",
    "FormatCiInput",
    "GuardInput",
    "GuardReport",
    "InitInput",
    "InitReport",
    "LandInput",
    "LandReport",
    "PrePushInput",
    "PrePushReport",
    "RebaselineInput",
    "RebaselineReport",
    "ReconcileInput",
    "ReconcileReport",
    "ResolveInput",
    "ResolveReport",
    "Result",
    "ScanInput",
    "ScanReport",
    "Success",
    "TaskReport",
    "TasksInput",
    "TasksReport",
    "ValidateInput",
    "ValidateReport",
    "cleanup",
    "demo",
    "format_ci",
    "guard",
    "init",
    "land",
    "pre_push",
    "rebaseline",
    "reconcile",
    "resolve",
    "scan",
    "tasks",
    "validate",
]


class Function(Generic[InputT, ReportT]):
    def __init__(self, name: str) -> None:
        self._command = COMMANDS[name]
        self.__name__ = self._command.python_name
        self.__doc__ = self._command.spec.summary

    def __call__(
        self,
        inputs: InputT | Mapping[str, Any] | None = None,
        /,
        *,
        debug: bool = False,
        brief: bool = False,
        **fields: Any,
    ) -> Result[ReportT]:
        context = Context.from_environment(os.environ)
        if inputs is not None and fields:
            return as_failure(invalid_input("Give an input object or keywords, not both."), context)
        given = fields if inputs is None else inputs
        with debug_log(context, wanted=debug):
            result = cast(Result[ReportT], call(self._command, given, context))
        if brief:
            return brief_result(result, "Call it without brief for the rest.")
        return result


pre_push = Function[PrePushInput, PrePushReport]("pre-push")
format_ci = Function[FormatCiInput, TaskReport]("format-ci")
resolve = Function[ResolveInput, ResolveReport]("resolve")
rebaseline = Function[RebaselineInput, RebaselineReport]("rebaseline")
scan = Function[ScanInput, ScanReport]("scan")
validate = Function[ValidateInput, ValidateReport]("validate")
land = Function[LandInput, LandReport]("land")
guard = Function[GuardInput, GuardReport]("guard")
reconcile = Function[ReconcileInput, ReconcileReport]("reconcile")
cleanup = Function[CleanupInput, CleanupReport]("cleanup")
tasks = Function[TasksInput, TasksReport]("tasks")
init = Function[InitInput, InitReport]("init")
demo = Function[DemoInput, DemoReport]("demo")
