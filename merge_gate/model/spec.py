"""What a command declares once. Flags, Action inputs and schemas all derive from it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from merge_gate.model.conflict import Conflict, Note
from merge_gate.model.errors import BLOCKED, COULD_NOT_JUDGE, PASSED, Code
from merge_gate.model.event import FromEvent, Occasion, nothing_from_event
from merge_gate.model.json_model import Model

_BLOCKING_STATUSES = ("blocked", "conflict", "markers", "failed", "reverted", "unfinished")

MarkT = TypeVar("MarkT")


@dataclass(frozen=True)
class Flag:
    """Marks how a field looks on the command line, where its name is not enough."""

    metavar: str | None = None
    short: str | None = None
    positional: bool = False


class Effect:
    """Marks an input that makes a command write somewhere or run a program."""


def mark_of(info: FieldInfo, kind: type[MarkT]) -> MarkT | None:
    return next((mark for mark in info.metadata if isinstance(mark, kind)), None)


class Input(Model):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        kept = {}
        for name, value in given.items():
            if isinstance(value, os.PathLike):
                value = os.fspath(value)
            if value is not None and str(value).strip():
                kept[name] = value
        return kept

    def _require_at_most_one(self, *fields: str) -> None:
        if sum(bool(getattr(self, name)) for name in fields) > 1:
            *others, last = (f"`{name.removesuffix('_')}`" for name in fields)
            raise ValueError(f"give only one of {', '.join(others)} and {last}")


def _note_of_conflict(conflict: Conflict) -> Note:
    lines = conflict.hunks[0].visible_lines if conflict.hunks else None
    return Note(f"Merge conflict ({conflict.kind})", conflict.conflict_reason, conflict.file_path, lines)


class Report(Model):
    warnings: list[str] = Field(default=[], description="What went wrong beside the verdict.")
    cut: str | None = Field(
        default=None,
        exclude_if=lambda cut: cut is None,
        description="Only in a report that was cut: what is missing, and how to get it.",
    )

    def to_json(self) -> dict[str, Any]:
        """The verdict comes first, for a reader who sees only the start."""
        data = super().to_json()
        return {key: data[key] for key in ("status", "message") if key in data} | data

    @property
    def exit_code(self) -> int:
        """A status means the same in every command."""
        return BLOCKED if getattr(self, "status", None) in _BLOCKING_STATUSES else PASSED

    @property
    def step_may_pass(self) -> bool:
        """Whether the Action's `fail-on-conflict: false` excuses what was found."""
        return bool(self.conflict_files()) and self.exit_code != COULD_NOT_JUDGE

    def all_conflicts(self) -> list[Conflict]:
        return []

    def conflict_files(self) -> list[str]:
        """The path of each conflict, so a path that conflicts in two changes is here twice."""
        return [conflict.file_path for conflict in self.all_conflicts()]

    def jobs(self) -> list[dict[str, Any]]:
        """The rows of the Action's `matrix` output."""
        return []

    def notes(self) -> list[Note]:
        return [_note_of_conflict(conflict) for conflict in self.all_conflicts()]


@dataclass(frozen=True)
class Spec:
    summary: str
    example: str
    input: type[Input]
    report: type[Report]
    errors: frozenset[Code]
    # Tells a model when to call the command, and what to do with the answer. Without it there is no MCP tool.
    advice: str | None = None
    # What the Action fills in when `mode` names this command.
    from_event: FromEvent = nothing_from_event
    # When `mode: auto` means this command, and what the Action fills in then.
    occasions: Mapping[Occasion, FromEvent] = field(default_factory=dict)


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
