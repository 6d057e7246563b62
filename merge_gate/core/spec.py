"""What a command declares once. Flags, Action inputs and schemas all derive from it."""

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from merge_gate.core.errors import Code
from merge_gate.core.model import Model
from merge_gate.core.models import Conflict

PASSED, BLOCKED, COULD_NOT_JUDGE = 0, 1, 2

MarkT = TypeVar("MarkT")


@dataclass(frozen=True)
class Flag:
    """Marks how a field looks on the command line, where its name is not enough."""

    metavar: str | None = None
    short: str | None = None
    positional: bool = False


class Effect:
    """Marks an input that makes a command write somewhere or run a program."""


def mark_of(field: FieldInfo, kind: type[MarkT]) -> MarkT | None:
    return next((mark for mark in field.metadata if isinstance(mark, kind)), None)


class Input(Model):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None and str(value).strip()}


@dataclass(frozen=True)
class Note:
    """A remark on a place in a file, for the Action to annotate."""

    title: str
    message: str
    path: str
    lines: tuple[int, int] | None = None
    level: Literal["error", "warning"] = "error"


class Report(Model):
    warnings: list[str] = Field(default=[], description="What went wrong beside the verdict.")

    @property
    def exit_code(self) -> int:
        return PASSED

    def all_conflicts(self) -> list[Conflict]:
        return []

    def notes(self) -> list[Note]:
        return [
            Note(f"Merge conflict ({conflict.kind})", conflict.conflict_reason, conflict.file_path, lines)
            for conflict in self.all_conflicts()
            for lines in [conflict.hunks[0].visible_lines if conflict.hunks else None]
        ]


@dataclass(frozen=True)
class Spec:
    summary: str
    example: str
    input: type[Input]
    report: type[Report]
    errors: frozenset[Code]


ALWAYS_POSSIBLE = frozenset({Code.INVALID_INPUT, Code.FILE_WRITE_FAILED, Code.INTERRUPTED, Code.UNKNOWN_ERROR})
GIT_ERRORS = ALWAYS_POSSIBLE | {
    Code.NOT_A_REPOSITORY,
    Code.UNKNOWN_REF,
    Code.UNRELATED_HISTORIES,
    Code.HISTORY_INCOMPLETE,
    Code.REMOTE_UNREACHABLE,
    Code.UNSUPPORTED_GIT,
    Code.GIT_STATUS_FAILED,
    Code.GIT_FAILED,
}
GITHUB_ERRORS = frozenset({Code.GITHUB_API_ERROR, Code.RATE_LIMIT_EXCEEDED})
