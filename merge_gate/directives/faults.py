"""Says why a result was not accepted."""

from collections.abc import Sequence
from dataclasses import dataclass

from merge_gate.directives.clashes import advice_for
from merge_gate.directives.sizing import Detail
from merge_gate.model.text import count, one_line, shorten
from merge_gate.model.validation import Check, Finding, Validation
from merge_gate.render.quoting import fenced, printable_lines


@dataclass(frozen=True)
class Faults:
    findings: Sequence[Finding]
    validation: Validation | None

    def __bool__(self) -> bool:
        return bool(self.describe(Detail()))

    def describe(self, detail: Detail) -> str:
        """Empty if nothing failed."""
        failures = self.validation.failures if self.validation else []
        of_checks = [finding for check in failures if not check.command for finding in check.findings]
        errors = [finding for finding in [*self.findings, *of_checks] if finding.level == "error"]
        lines = finding_lines(errors, detail)
        lines += advice_for(finding.clash for finding in errors if finding.clash)
        lines += [f"The {check.name} failed. {failed_command(check, detail)}" for check in failures if check.command]
        return "\n".join(lines)


def findings_shown(findings: Sequence[Finding], detail: Detail) -> Sequence[Finding]:
    return findings[: detail.list_items * 3]


def finding_lines(findings: Sequence[Finding], detail: Detail) -> list[str]:
    lines = [_finding_line(finding, detail) for finding in findings_shown(findings, detail)]
    if left_out := len(findings) - len(lines):
        lines.append(f"- and {count(left_out, 'more finding')}; `merge-gate validate` lists them")
    return lines


def _finding_line(finding: Finding, detail: Detail) -> str:
    message = finding.message.removesuffix(f" Restore it with: {finding.fix}")  # the fixes have a step of their own
    message = one_line(shorten(message, max(600 if finding.clash else 300, detail.log_bytes // 3)))
    if not finding.file_path or finding.clash:  # a clash names its places
        return f"- {message}"
    line = f":{finding.line}" if finding.line else ""
    return f"- {one_line(shorten(finding.file_path, 200))}{line}: {message}"


def failed_command(check: Check, detail: Detail) -> str:
    command = fenced(one_line(shorten(check.command or "", detail.log_bytes // 2)), "text")
    log = fenced(printable_lines(check.log[-detail.log_bytes :]), "text")
    return f"{one_line(check.message)} The command was:\n{command}\nIts log ends:\n{log}"
