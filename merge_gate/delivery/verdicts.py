"""A judgement, as something to deliver."""

from merge_gate.core.reports import MergeReport, merge_view
from merge_gate.core.standing import Verdict
from merge_gate.core.text import count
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
