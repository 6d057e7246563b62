"""What every call returns: a report or a failure, never an exception."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, TypeAlias, TypeVar

from merge_gate.model.context import Context
from merge_gate.model.errors import COULD_NOT_JUDGE, Code, GateError
from merge_gate.model.json_model import Model
from merge_gate.model.spec import Report

ReportT = TypeVar("ReportT", bound=Report, covariant=True)


class ErrorInfo(Model):
    code: Code
    message: str
    recoverable: bool
    suggestion: str


def describe_error(error: GateError, context: Context) -> ErrorInfo:
    info = ErrorInfo(code=error.code, message=error.message, recoverable=error.recoverable, suggestion=error.suggestion)
    return context.redact(info)


@dataclass(frozen=True)
class Success(Generic[ReportT]):
    """The command reached a verdict, which may well be a blocking one."""

    data: ReportT
    success: Literal[True] = True
    # The report's JSON, where its brief form was asked for.
    brief: dict[str, Any] | None = field(default=None, repr=False)

    @property
    def exit_code(self) -> int:
        return self.data.exit_code

    @property
    def warnings(self) -> list[str]:
        return self.data.warnings

    def to_json(self) -> dict[str, Any]:
        return {"success": True, "data": self.brief or self.data.to_json()}


@dataclass(frozen=True)
class Failure:
    """The command could not judge."""

    error: ErrorInfo
    warnings: list[str] = field(default_factory=list)
    success: Literal[False] = False
    exit_code: ClassVar[int] = COULD_NOT_JUDGE

    def to_json(self) -> dict[str, Any]:
        envelope: dict[str, Any] = {"success": False, "error": self.error.to_json()}
        if self.warnings:
            envelope["warnings"] = self.warnings
        return envelope


Result: TypeAlias = Success[ReportT] | Failure
