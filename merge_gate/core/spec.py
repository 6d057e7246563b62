"""What a command declares once. Flags, Action inputs and schemas all derive from it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from merge_gate.core.errors import Code
from merge_gate.core.json_model import Model
from merge_gate.core.models import Conflict, Finding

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
        plain = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in given.items()}
        return {name: value for name, value in plain.items() if value is not None and str(value).strip()}


@dataclass(frozen=True)
class Note:
    """A remark on a place in a file, for the Action to annotate."""

    title: str
    message: str
    path: str
    lines: tuple[int, int] | None = None
    level: Literal["error", "warning"] = "error"


def notes_of(title: str, findings: Iterable[Finding]) -> list[Note]:
    return [
        Note(title, each.message, each.file_path, (each.line, each.line) if each.line else None, each.level)
        for each in findings
        if each.file_path
    ]


class Report(Model):
    warnings: list[str] = Field(default=[], description="What went wrong beside the verdict.")

    @property
    def exit_code(self) -> int:
        return PASSED

    def all_conflicts(self) -> list[Conflict]:
        return []

    def jobs(self) -> list[dict[str, Any]]:
        """The rows of the Action's `matrix` output."""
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
    # Tells a model when to call the command, and what to do with the answer. Without it there is no MCP tool.
    advice: str | None = None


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
SOURCE_ERRORS = frozenset(
    {Code.UNFINISHED_MERGE, Code.FILE_READ_FAILED, Code.PATCH_DOES_NOT_APPLY, Code.SESSION_QUERY_FAILED}
)
