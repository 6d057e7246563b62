"""The one error that our code raises, and the exit statuses."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

PASSED, BLOCKED, COULD_NOT_JUDGE = 0, 1, 2


class Code(StrEnum):
    INVALID_INPUT = "INVALID_INPUT"
    INVALID_CONFIG = "INVALID_CONFIG"
    NOT_A_REPOSITORY = "NOT_A_REPOSITORY"
    UNKNOWN_REF = "UNKNOWN_REF"
    UNRELATED_HISTORIES = "UNRELATED_HISTORIES"
    HISTORY_INCOMPLETE = "HISTORY_INCOMPLETE"
    REMOTE_UNREACHABLE = "REMOTE_UNREACHABLE"
    UNSUPPORTED_GIT = "UNSUPPORTED_GIT"
    UNFINISHED_MERGE = "UNFINISHED_MERGE"
    NO_UNMERGED_FILES = "NO_UNMERGED_FILES"
    PATCH_DOES_NOT_APPLY = "PATCH_DOES_NOT_APPLY"
    SESSION_QUERY_FAILED = "SESSION_QUERY_FAILED"
    COMMAND_FAILED = "COMMAND_FAILED"
    TESTS_NOT_RUN = "TESTS_NOT_RUN"
    AGENT_FAILED = "AGENT_FAILED"
    MISSING_EXTRA = "MISSING_EXTRA"
    GIT_STATUS_FAILED = "GIT_STATUS_FAILED"
    GIT_FAILED = "GIT_FAILED"
    GITHUB_API_ERROR = "GITHUB_API_ERROR"
    RATE_LIMIT_EXCEEDED = "RATE_LIMIT_EXCEEDED"
    FILE_READ_FAILED = "FILE_READ_FAILED"
    FILE_WRITE_FAILED = "FILE_WRITE_FAILED"
    INTERRUPTED = "INTERRUPTED"
    UNKNOWN_ERROR = "UNKNOWN_ERROR"


class GateError(Exception):
    """We could not judge. `recoverable` means that the same call may work later."""

    def __init__(self, code: Code, message: str, suggestion: str, *, recoverable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.suggestion = suggestion
        self.recoverable = recoverable


def invalid_input(message: str, suggestion: str = "Correct the input and run it again.") -> GateError:
    return GateError(Code.INVALID_INPUT, message, suggestion)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about an unknown name, or nothing when no known name is near."""
    from difflib import get_close_matches

    return "".join(f" Did you mean '{near}'?" for near in get_close_matches(name.lower(), list(known), 1, 0.7))


def explain_validation(error: "ValidationError", names: dict[str, str]) -> str:
    """Says which fields are wrong, as `names` spells them, also where a message names one between backticks.

    Values are left out, since one may be a secret.
    """
    problems = []
    for problem in error.errors():
        where = ".".join(names.get(str(part), str(part)) for part in problem["loc"])
        what = problem["msg"].removeprefix("Value error, ")
        what = what.replace("Input should be", "expected").replace("Field required", "it is required")
        what = re.sub(r"`(\w+)`", lambda field: names.get(field[1], field[0]), what)
        problems.append(f"{where}: {what}" if where else what)
    return "; ".join(problems)
