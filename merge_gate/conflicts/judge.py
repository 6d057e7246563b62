"""Judges one piece of work against one base."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from merge_gate.adapters.git.output import unreadable
from merge_gate.conflicts.trial import Trial, find_conflicts, plain_conflict, shared_paths, try_merge
from merge_gate.directives.git_steps import first_commands
from merge_gate.model.conflict import Conflict
from merge_gate.model.facts import Base, RawConflict, Squashed, Work
from merge_gate.model.reports import TaskReport
from merge_gate.model.text import count, some_of, valid_unicode
from merge_gate.repository.ancestry import find_ancestor
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.directives.faults import Faults


@dataclass(frozen=True)
class Judgement:
    work: Work
    base: Base
    conflicts: Sequence[Conflict] = ()
    overlaps: Sequence[str] = ()
    directive: str | None = None
    directive_id: str | None = None
    squashed: Squashed | None = None
    is_only_the_base: bool = False

    def report_fields(self) -> dict[str, Any]:
        """The fields of `MergeReport`."""
        subject = self.work.capital_title
        message = f"{subject} merges cleanly into {self.base.name}."
        if self.is_only_the_base:
            message = f"{subject} has nothing that {self.base.name} lacks, so there was no work to judge."
        if self.conflicts:
            files = f"{count(len(self.conflicts), 'file')}: {some_of(each.file_path for each in self.conflicts)}"
            message = f"{subject} conflicts with {self.base.name} in {files}."
        return {
            "status": "conflict" if self.conflicts else "clean",
            "message": valid_unicode(message),
            "base": valid_unicode(self.base.name),
            "base_sha": self.base.sha,
            "head_sha": self.work.head_sha,
            "pull_request_number": self.work.pull_number,
            "task_directive": self.directive,
            "directive_id": self.directive_id,
            "next_commands": first_commands(self.work, self.base, self.squashed) if self.conflicts else [],
        }

    def as_task(self) -> TaskReport:
        priority = "critical" if self.conflicts else "standard"
        return TaskReport.model_validate(
            self.report_fields() | {"priority": priority, "affected_files": self.conflicts}
        )


def run_trial(
    workspace: Workspace, work: Work, base: Base, ancestor: str | None = None
) -> tuple[Trial, list[RawConflict]]:
    ancestor = ancestor or find_ancestor(workspace, work.commit, base.sha)
    trial = try_merge(workspace.scratch, work.commit, base.sha, ancestor)
    conflicts = find_conflicts(trial, trial.merge.unmerged)
    if not trial.merge.is_clean and not conflicts:
        raise unreadable("a conflict")
    return trial, conflicts


def judge(workspace: Workspace, work: Work, base: Base, *, strict: bool = False) -> Judgement:
    trial, conflicts = run_trial(workspace, work, base)
    conflicted = {path for conflict in conflicts for path in conflict.all_paths}
    overlaps = [path for path in shared_paths(trial.branch, trial.base) if path not in conflicted]
    if strict:
        conflicts += [plain_conflict(trial, path, "overlap") for path in overlaps]
    judgement = explain(workspace, work, base, trial, conflicts)
    return replace(judgement, overlaps=overlaps, is_only_the_base=trial.ancestor == work.commit)


def explain(
    workspace: Workspace,
    work: Work,
    base: Base,
    trial: Trial,
    conflicts: Sequence[RawConflict],
    refusal: "Faults | None" = None,
    *,
    is_shown: bool = True,
) -> Judgement:
    """Adds to bare conflicts all that an agent needs. `refusal` says why a resolution was not accepted.

    Unless the directive `is_shown`, nothing is searched for it.
    """
    workspace.config(base)  # also for a clean merge, which warns of its faults too
    if not conflicts:
        return Judgement(work, base)
    # Imported here, so that a clean merge does not wait for the code that reads and words a conflict.
    from merge_gate.conflicts.explanation import explanation

    explained = explanation(workspace, work, base, trial, conflicts, refusal, is_shown=is_shown)
    return Judgement(work, base, **explained._asdict())
