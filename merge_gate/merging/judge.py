"""Judges one piece of work against one base."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from merge_gate.adapters.git.output import unreadable
from merge_gate.core.directive import directive_id, write_directive
from merge_gate.core.facts import Base, Clash, Squashed, Work
from merge_gate.core.generated import regenerate_commands
from merge_gate.core.git_steps import first_commands
from merge_gate.core.models import Conflict
from merge_gate.core.reports import TaskReport
from merge_gate.core.text import count, some_of, valid_unicode
from merge_gate.merging.ancestry import find_ancestor
from merge_gate.merging.causes import with_causes
from merge_gate.merging.conflicts import to_conflicts, too_large
from merge_gate.merging.hunks import with_hunks
from merge_gate.merging.kinds import find_clashes, plain_clash
from merge_gate.merging.stacked import find_squashed
from merge_gate.merging.trial import Trial, try_merge
from merge_gate.merging.workspace import Workspace


@dataclass(frozen=True)
class Judgement:
    work: Work
    base: Base
    conflicts: Sequence[Conflict] = ()
    overlaps: Sequence[str] = ()
    directive: str | None = None
    directive_id: str | None = None
    squashed: Squashed | None = None

    def report_fields(self) -> dict[str, Any]:
        """The fields of `MergeReport`."""
        subject = self.work.capital_title
        message = f"{subject} merges cleanly into {self.base.name}."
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


def run_trial(workspace: Workspace, work: Work, base: Base, ancestor: str | None = None) -> tuple[Trial, list[Clash]]:
    ancestor = ancestor or find_ancestor(workspace, work.commit, base.sha)
    trial = try_merge(workspace.scratch, work.commit, base.sha, ancestor)
    clashes = find_clashes(trial, trial.merge.unmerged)
    if not trial.merge.is_clean and not clashes:
        raise unreadable("a conflict")
    return trial, clashes


def judge(
    workspace: Workspace, work: Work, base: Base, *, strict: bool = False, ancestor: str | None = None
) -> Judgement:
    trial, clashes = run_trial(workspace, work, base, ancestor)
    conflicted = {path for clash in clashes for path in clash.all_paths}
    overlaps = [path for path in trial.shared_paths() if path not in conflicted]
    if strict:
        clashes += [plain_clash(trial, path, "overlap") for path in overlaps]
    return replace(explain(workspace, work, base, trial, clashes), overlaps=[valid_unicode(path) for path in overlaps])


def explain(workspace: Workspace, work: Work, base: Base, trial: Trial, clashes: Sequence[Clash]) -> Judgement:
    """Adds to bare clashes all that an agent needs."""
    config, scratch = workspace.config(base), workspace.scratch
    if not clashes:
        return Judgement(work, base)
    on_both_sides = [each.path for each in clashes if each.on_base and each.kind in ("content", "add/add", "binary")]
    commands = regenerate_commands(on_both_sides, config.conflicts.regenerate)
    clashes = [
        replace(clash, regenerate=commands[clash.path]) if clash.path in commands else clash for clash in clashes
    ]
    unread = too_large(scratch, clashes)
    clashes, unfollowed = with_causes(scratch, with_hunks(scratch, clashes, unread), work.commit, base.sha)
    # Looking for a squash reads the patches of the same files.
    squashed = None if unread or unfollowed else find_squashed(scratch, work, base.sha, trial, clashes)
    conflicts = to_conflicts(scratch, clashes, base, trial.ancestor, unread, unread | unfollowed)
    if cut := [each.file_path for each in conflicts if each.truncated]:
        workspace.context.warn(
            f"Details were cut for size in {count(len(cut), 'conflicted file')}: {some_of(cut)}. "
            "The verdict and the list of files are complete."
        )
    return Judgement(
        work,
        base,
        conflicts,
        directive=write_directive(clashes, work, base, trial.ancestor, squashed),
        directive_id=directive_id(clashes),
        squashed=squashed,
    )
