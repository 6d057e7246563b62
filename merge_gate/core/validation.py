"""The result of checking a merged tree, and how a person sees it."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field

from merge_gate.core.document import Block, CodeBlock, Heading, Table
from merge_gate.core.json_model import Model
from merge_gate.core.models import Finding
from merge_gate.core.reports import findings_view
from merge_gate.core.spec import Note, notes_of
from merge_gate.core.text import count

CheckName = Literal["merge", "markers", "undone", "build", "test"]
MOST_FINDINGS = 1000


class Check(Model):
    name: CheckName
    status: Literal["passed", "failed", "warning", "skipped"]
    message: str = Field(default="", description="What happened, or why it was skipped.")
    findings: list[Finding] = []
    command: str | None = None
    exit_status: int | None = Field(default=None, description="Null if nothing ran, or after a timeout.")
    log: str = Field(default="", description="The end of the command's output.")
    base_fails: bool | None = Field(default=None, description="Whether the base fails too; null if it was not run.")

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


class Validation(Model):
    status: Literal["passed", "failed"]
    checks: list[Check]

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.status == "failed"]

    def status_of(self, name: CheckName) -> str:
        return next((check.status for check in self.checks if check.name == name), "skipped")

    def finding_notes(self) -> list[Note]:
        return [note for check in self.checks for note in notes_of(check.name, check.findings)]


def validation_of(checks: Sequence[Check]) -> Validation:
    return Validation(
        status="failed" if any(each.status == "failed" for each in checks) else "passed", checks=list(checks)
    )


def checks_view(validation: Validation | None) -> list[Block]:
    if not validation:
        return []
    checks = validation.checks
    blocks: list[Block] = [
        Table(("Check", "Result", "Note"), [(each.name, each.status, each.message) for each in checks])
    ]
    blocks += findings_view([finding for check in checks if not check.command for finding in check.findings])
    for check in validation.failures:
        if check.command:
            last_lines = "\n".join(check.log.rstrip().split("\n")[-40:])
            blocks += [Heading(f"The {check.name} log"), CodeBlock(f"$ {check.command}\n{last_lines}")]
    return blocks
