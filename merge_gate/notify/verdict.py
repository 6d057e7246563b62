"""What one run has to say about one head, in the form that every way of telling it reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from merge_gate.conflicts.judge import Judgement
from merge_gate.directives.repair import failed_ci_directive, repair_directive, repair_id
from merge_gate.model.facts import Base, Work
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.reports import MergeReport
from merge_gate.model.text import count, some_of
from merge_gate.model.validation import Validation
from merge_gate.notify.comment_notes import Wait
from merge_gate.render.document import Block, Heading, Mono, Paragraph
from merge_gate.render.views import checks_view, directive_view, merge_view

# "ci" is a clean merge whose own checks on GitHub have failed.
Topic = Literal["conflict", "validation", "ci"]


def name_failures(checks: Sequence[str]) -> str:
    return f"Validation failed: {', '.join(checks)}"


@dataclass(frozen=True)
class Verdict:
    topic: Topic
    head_sha: str
    base: Base
    # Both None when it passed.
    directive: str | None
    directive_id: str | None
    ancestor: str | None
    summary: str
    view: list[Block]
    report: dict[str, Any]
    # True when it is about work that is on the base, whose pull request is closed and cannot move on.
    has_landed: bool = False
    # Of a validation: the checks that failed, and those that passed or only warned.
    failed: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    # True if the head's own checks on GitHub were read, and have passed.
    is_ci_green: bool = False
    # What decides whether an agent could help: the generated files that conflict, the head's own checks that failed,
    # and whether the base fails all that the validation did.
    generated_paths: tuple[str, ...] = ()
    red_checks: tuple[str, ...] = ()
    base_fails: bool = False
    # The landing's own words, if the repairs that it may push are used up.
    used_up: str | None = None
    # The head before this one, if we only brought that up to date to try its CI again.
    retried_head: str | None = None
    # What keeps it from landing. None if it has not opted in, or this run did not look.
    wait: Wait | None = None
    # True if it conflicts, and a landing settles that by itself.
    is_settled: bool = False

    @property
    def has_tried_the_merge(self) -> bool:
        """False for a head that was validated as it stands."""
        return self.topic != "validation" or "merge" in self.passed

    @property
    def is_a_conflict(self) -> bool:
        return self.topic == "conflict" and bool(self.directive)


def conflict_verdict(judgement: Judgement, report: MergeReport | None = None) -> Verdict:
    report = report or judgement.as_task()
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
        generated_paths=tuple(conflict.file_path for conflict in conflicts if conflict.regenerate_command),
    )


def settled_verdict(work: Work, base: Base) -> Verdict:
    """Nobody is sent to its conflict, so it is told as one that has none."""
    summary = "Its conflicts are settled when it lands"
    report = {"status": "waiting", **_task_fields(work, base, None, None)}
    return replace(conflict_verdict(Judgement(work, base)), summary=summary, report=report, is_settled=True)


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
    return Verdict(
        topic="validation",
        head_sha=head_sha,
        base=base,
        directive=report["taskDirective"],
        directive_id=report["directiveId"],
        ancestor="",  # the same for all, so that any push which fails again is a failed attempt
        summary=_validation_summary(validation),
        failed=failed,
        passed=tuple(check.name for check in validation.checks if check.status in ("passed", "warning")),
        view=view,
        report=report,
        has_landed=has_landed,
        base_fails=validation.base_fails,
    )


def fleet_validation_verdict(
    validation: Validation, work: Work, base: Base, flags: str, *, needs_the_rules: bool = False
) -> Verdict:
    """For a change that was validated among others, and so has no report of its own."""
    directive, directive_id = None, None
    if validation.failures:
        directive = repair_directive(validation, work, base, flags, needs_the_rules=needs_the_rules)
        directive_id = repair_id(validation)
    report = validation.to_json() | _task_fields(work, base, directive, directive_id)
    view = [Heading((f"Validation {validation.status} against ", Mono(base.name)), "bad"), *checks_view(validation)]
    return validation_verdict(validation, work.head_sha, base, report, view)


def failed_ci_verdict(checks: Sequence[tuple[str, str | None]], work: Work, base: Base) -> Verdict:
    """`checks` are the names and links of those that failed."""
    names = sorted(name for name, _ in checks)
    directive = failed_ci_directive(checks, work, base)
    directive_id = fingerprint("ci")  # the same for all, so that a second check that fails wakes no second agent
    return Verdict(
        topic="ci",
        head_sha=work.head_sha,
        base=base,
        directive=directive,
        directive_id=directive_id,
        ancestor="",
        summary="Merges cleanly",
        view=[Heading("Checks have failed", "bad"), Paragraph(Mono(some_of(names, 10))), *directive_view(directive)],
        report={"status": "failed", "failedChecks": names, **_task_fields(work, base, directive, directive_id)},
        red_checks=tuple(names),
    )


def _task_fields(work: Work, base: Base, directive: str | None, directive_id: str | None) -> dict[str, Any]:
    return {
        "pullRequestNumber": work.pull_number,
        "base": base.name,
        "baseSha": base.sha,
        "headSha": work.head_sha,
        "taskDirective": directive,
        "directiveId": directive_id,
    }


def _validation_summary(validation: Validation) -> str:
    if validation.failures:
        return name_failures([check.name for check in validation.failures])
    if validation.tested:
        return "Validation passed"
    return "Validation passed; no test ran"
