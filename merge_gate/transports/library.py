"""One function per command. Each takes its input model or that model's fields, and never raises or prints."""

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
from merge_gate.commands.scan.spec import ScanInput, ScanReport
from merge_gate.commands.tasks.spec import TasksInput, TasksReport
from merge_gate.commands.validate.spec import ValidateInput, ValidateReport
from merge_gate.core.context import Context
from merge_gate.core.errors import Code, invalid_input
from merge_gate.core.models import Cause, Conflict, Finding, Hunk
from merge_gate.core.reports import TaskReport as FormatCiReport
from merge_gate.core.result import ErrorInfo, Failure, ReportT, Result, Success
from merge_gate.core.validation import Check, Validation
from merge_gate.transports.call import InputT, as_failure, call

__all__ = [
    "Cause",
    "Check",
    "CleanupInput",
    "CleanupReport",
    "Code",
    "Conflict",
    "DemoInput",
    "DemoReport",
    "ErrorInfo",
    "Failure",
    "Finding",
    "FormatCiInput",
    "FormatCiReport",
    "GuardInput",
    "GuardReport",
    "Hunk",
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
    "Result",
    "ScanInput",
    "ScanReport",
    "Success",
    "TasksInput",
    "TasksReport",
    "ValidateInput",
    "ValidateReport",
    "Validation",
    "cleanup",
    "demo",
    "format_ci",
    "guard",
    "init",
    "land",
    "pre_push",
    "rebaseline",
    "reconcile",
    "scan",
    "tasks",
    "validate",
]


class Function(Generic[InputT, ReportT]):
    def __init__(self, name: str) -> None:
        self._command = COMMANDS[name]
        self.__name__ = name.replace("-", "_")
        self.__doc__ = self._command.spec.summary

    def __call__(self, inputs: InputT | Mapping[str, Any] | None = None, /, **fields: Any) -> Result[ReportT]:
        context = Context.from_environment(os.environ)
        if inputs is not None and fields:
            return as_failure(invalid_input("Give an input object or keywords, not both."), context)
        return cast(Result[ReportT], call(self._command, fields if inputs is None else inputs, context))


pre_push = Function[PrePushInput, PrePushReport]("pre-push")
format_ci = Function[FormatCiInput, FormatCiReport]("format-ci")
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
