"""What the checks have found in a merged tree."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import Field, computed_field

from merge_gate.model.conflict import ClashKind, Note
from merge_gate.model.json_model import Model
from merge_gate.model.text import count

CheckName = Literal["merge", "markers", "undone", "build", "test"]
MOST_FINDINGS = 1000


class Finding(Model):
    file_path: str | None = None
    line: int | None = None
    commit_sha: str | None = None
    message: str
    level: Literal["error", "warning"] = "error"
    fix: str | None = Field(default=None, description="A command that puts it right, where there is one.")
    clash: ClashKind | None = Field(default=None, description="Its kind, if it is a clash between the two sides.")


def notes_of(title: str, findings: Iterable[Finding]) -> list[Note]:
    notes = []
    for finding in findings:
        if finding.file_path:
            lines = (finding.line, finding.line) if finding.line else None
            notes.append(Note(title, finding.message, finding.file_path, lines, finding.level))
    return notes


class Check(Model):
    name: CheckName
    status: Literal["passed", "failed", "warning", "skipped"]
    message: str = Field(default="", description="What happened, or why it was skipped.")
    findings: list[Finding] = []
    command: str | None = None
    exit_status: int | None = Field(default=None, description="Null if nothing ran, or after a timeout.")
    log: str = Field(default="", description="The end of the command's output.")
    base_fails: bool | None = Field(default=None, description="Whether the base fails too; null if it was not run.")
    conflicted_paths: list[str] = Field(default=[], description="Of the merge check: the paths that conflict.")

    @classmethod
    def of(cls, name: CheckName, findings: Sequence[Finding]) -> Self:
        if not findings:
            return cls(name=name, status="passed")
        cut = f", of which the first {MOST_FINDINGS:,} are listed" if len(findings) > MOST_FINDINGS else ""
        return cls(
            name=name,
            status="failed" if any(finding.level == "error" for finding in findings) else "warning",
            message=f"{count(len(findings), 'finding')}{cut}.",
            findings=list(findings[:MOST_FINDINGS]),
        )

    @classmethod
    def skipped(cls, name: CheckName, reason: str) -> Self:
        return cls(name=name, status="skipped", message=reason)

    def adding(self, sentences: str) -> Self:
        """For a build or a test, whose one finding is its message."""
        message = self.message + sentences
        findings = [finding.model_copy(update={"message": message}) for finding in self.findings]
        return self.model_copy(update={"message": message, "findings": findings})


class BatchFailure(Check):
    """CI's failure on the merged result, with its conflicts settled, and not on the pull request's own head."""


class Validation(Model):
    status: Literal["passed", "failed"]
    checks: list[Check]

    @computed_field(description="Whether a test ran and passed.")  # type: ignore[prop-decorator]
    @property
    def tested(self) -> bool:
        return self.status_of("test") == "passed"

    @property
    def conflicted_paths(self) -> list[str]:
        return [path for check in self.checks for path in check.conflicted_paths]

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.status == "failed"]

    @property
    def base_fails(self) -> bool:
        """Whether it has failed, and the base fails each of those checks too."""
        return bool(self.failures) and all(check.base_fails for check in self.failures)

    @property
    def fails_for_a_removed_name(self) -> bool:
        """Of the merge check's other findings, a clash has a kind, and a conflict or a faulty config has no line."""
        findings = [finding for check in self.failures if check.name == "merge" for finding in check.findings]
        return any(finding.line and finding.level == "error" and not finding.clash for finding in findings)

    def check(self, name: CheckName) -> Check | None:
        return next((check for check in self.checks if check.name == name), None)

    def status_of(self, name: CheckName) -> str:
        check = self.check(name)
        return check.status if check else "skipped"

    def notes(self) -> list[Note]:
        return [note for check in self.checks for note in notes_of(check.name, check.findings)]


def validation_of(checks: Sequence[Check]) -> Validation:
    has_failed = any(check.status == "failed" for check in checks)
    return Validation(status="failed" if has_failed else "passed", checks=list(checks))


def why_untested(validation: Validation) -> str:
    test = validation.check("test")
    return test.message if test else "The tests are not among the chosen checks."
