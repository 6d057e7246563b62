"""A judgement, as something to deliver."""

from typing import Any

from merge_gate.core.document import Block
from merge_gate.core.facts import Base
from merge_gate.core.reports import MergeReport, merge_view
from merge_gate.core.standing import Verdict, name_failures
from merge_gate.core.text import count
from merge_gate.core.validation import Validation
from merge_gate.merging.judge import Judgement


def conflict_verdict(judgement: Judgement, report: MergeReport) -> Verdict:
    conflicts = judgement.conflicts
    return Verdict(
        topic="conflict",
        head_sha=judgement.work.head_sha,
        base=judgement.base,
        directive=judgement.directive,
        directive_id=judgement.directive_id,
        ancestor=conflicts[0].base_commit_sha if conflicts else None,
        # No names: a status refuses some characters that a branch or a path may hold.
        summary=f"Conflicts with the base in {count(len(conflicts), 'file')}" if conflicts else "Merges cleanly",
        view=merge_view(report),
        report=report.to_json(),
    )


def validation_verdict(
    validation: Validation,
    head_sha: str,
    base: Base,
    report: dict[str, Any],
    view: list[Block],
    *,
    has_landed: bool = False,
) -> Verdict:
    failed = tuple(check.name for check in validation.failures)
    untested = "" if validation.status_of("test") == "passed" else "; no test ran"
    return Verdict(
        topic="validation",
        head_sha=head_sha,
        base=base,
        directive=report["taskDirective"],
        directive_id=report["directiveId"],
        ancestor="",  # the same for all, so that any push which fails again is a failed attempt
        summary=name_failures(failed) if failed else f"Validation passed{untested}",
        failed=failed,
        passed=tuple(check.name for check in validation.checks if check.status in ("passed", "warning")),
        view=view,
        report=report,
        has_landed=has_landed,
    )
