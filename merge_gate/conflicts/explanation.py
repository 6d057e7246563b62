"""Adds to bare conflicts all that an agent needs.

Each search is imported where it starts: many conflicts need none, and git can work while one loads.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import read_commits
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.threads import alongside
from merge_gate.conflicts.causes import with_causes, with_removals
from merge_gate.conflicts.generated import with_regenerate_commands
from merge_gate.conflicts.hunks import with_hunks
from merge_gate.conflicts.packages import with_packages
from merge_gate.conflicts.reporting import report_conflicts, too_large
from merge_gate.conflicts.trial import Trial
from merge_gate.directives.conflict import ConflictDirective, directive_id, stash_directive
from merge_gate.model.conflict import Conflict
from merge_gate.model.facts import Background, Base, Clash, RawConflict, Squashed, Stages, Work
from merge_gate.model.text import count, some_of
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.directives.faults import Faults

_MOST_SUBJECTS = 200
_MOST_COMMITS = 100
_MOST_FILES = 50


class Explanation(NamedTuple):
    conflicts: Sequence[Conflict]
    directive: str
    directive_id: str
    squashed: Squashed | None


def explanation(
    workspace: Workspace,
    work: Work,
    base: Base,
    trial: Trial,
    conflicts: Sequence[RawConflict],
    refusal: "Faults | None",
    settled: int | None = None,
    flags: str = "",
    *,
    is_shown: bool = True,
) -> Explanation:
    """`settled` and `flags` are given if `resolve` left these. A directive that is not shown gets no background."""
    scratch = workspace.scratch
    conflicts = with_regenerate_commands(conflicts, workspace.config(base).conflicts.regenerate)
    unread = too_large(scratch, conflicts)
    background = Background()
    # Tracing mostly waits for git, and the background is mostly our own work. In a batch, git has answered already.
    trace = partial(_traced, scratch, work, base, trial, conflicts, unread)
    with alongside(trace, is_quick=scratch.answers.are_kept) as tracing:
        if is_shown:
            background = read_background(workspace, work, trial)
            background = background._replace(clashes=_clashes_beside(workspace, work, trial))
    conflicts, unfollowed = tracing.result()
    past_limits = unread | unfollowed
    squashed = None
    if not past_limits and work.source != "stash":  # looking for a squash reads the patches of the same files
        squashed = find_squashed(scratch, work, base.sha, trial, conflicts)
    reported = report_conflicts(scratch, conflicts, base, trial.ancestor, unread, past_limits)
    cut = [each.file_path for each in reported if each.truncated]
    if cut:
        workspace.context.warn(
            f"Details were cut for size in {count(len(cut), 'conflicted file')}: {some_of(cut)}. "
            "The verdict and the list of files are complete."
        )
    if work.source == "stash":
        directive = stash_directive(conflicts, work, base, background)
    else:
        directive = ConflictDirective(conflicts, work, base, background, squashed, settled, refusal, flags).text()
    fingerprint = directive_id(_without_commit_ids(scratch, conflicts, base, unread))
    return Explanation(reported, directive, fingerprint, squashed)


def _traced(
    scratch: Scratch, work: Work, base: Base, trial: Trial, conflicts: Sequence[RawConflict], unread: Collection[str]
) -> tuple[list[RawConflict], set[str]]:
    """The conflicts with their lines and the commits behind them, and the paths whose history was too large."""
    conflicts = with_hunks(scratch, conflicts, unread)
    conflicts = with_packages(scratch, with_removals(scratch, conflicts, trial, work.commit, base.sha))
    return with_causes(scratch, conflicts, work.commit, base.sha)


def _without_commit_ids(
    scratch: Scratch, conflicts: Sequence[RawConflict], base: Base, unread: Collection[str]
) -> list[RawConflict]:
    """Git stages a file that both sides renamed and edited with markers that name the tips, which every push moves."""
    renamed = [each for each in conflicts if each.kind == "rename/rename" and each.path not in unread]
    blobs = scratch.read_blobs(entry.sha for each in renamed for entry in each.stages if entry and entry.is_file)
    marked = {sha for sha, blob in blobs.items() if base.sha.encode() in blob}
    stable = []
    for conflict in conflicts:
        if any(entry and entry.sha in marked for entry in conflict.stages):
            conflict = replace(conflict, stages=Stages(branch=conflict.on_branch, remote=conflict.on_base))
        stable.append(conflict)
    return stable


def read_background(
    workspace: Workspace, work: Work, trial: Trial, merged: str | None = None, title: str | None = None
) -> Background:
    """`merged` is the tree that the agent will edit, if not git's own. `title` is the pull request's."""
    from merge_gate.conflicts.names.removed import removed_names

    scratch = workspace.scratch
    if work.source == "stash":
        commits = list(read_commits(scratch, [work.commit], "--max-count=1").values())
    else:
        # The trial of a replayed commit has a stand-in for the base, which shares no history with the branch.
        own = read_commits(scratch, [work.head_sha, f"^{trial.base.commit}", f"^{trial.ancestor}"])
        commits = [commit for commit in own.values() if len(commit.parents) < 2]
    subjects = [title, *(commit.subject for commit in commits[:_MOST_SUBJECTS])]
    names = removed_names(scratch, trial.ancestor, trial.branch.commit, trial.base.commit, merged or trial.merge.tree)
    return Background(list(dict.fromkeys(filter(None, subjects))), names)


def _clashes_beside(workspace: Workspace, work: Work, trial: Trial) -> list[Clash]:
    from merge_gate.conflicts.clashes.finding import clashes_of_merge

    if work.source == "stash":
        return []
    # With more conflicted files than a directive shows, parsing each would cost many times the merge.
    unsearched = trial.merge.unmerged if len(trial.merge.unmerged) > _MOST_FILES else ()
    sides = (trial.branch.commit, trial.base.commit)
    return clashes_of_merge(workspace.scratch, *sides, trial.merge.tree, workspace.context.warn, unsearched)


def find_squashed(
    scratch: Scratch, work: Work, base: str, trial: Trial, conflicts: Sequence[RawConflict]
) -> Squashed | None:
    """The newest commit of the branch up to which everything has landed, if that is part of the conflict."""
    if work.stopped_in or work.source == "patch" or all(conflict.kind == "overlap" for conflict in conflicts):
        return None
    own = read_commits(scratch, [work.head_sha, f"^{base}"])
    # After a merge of the base, replaying would repeat conflicts that the merge has settled.
    if not 1 < len(own) <= _MOST_COMMITS or any(len(commit.parents) != 1 for commit in own.values()):
        return None
    disputed = {path for conflict in conflicts for path in conflict.all_paths}
    commits = list(own)[1:]
    diffs = diff_all(scratch, [(trial.ancestor, commit) for commit in commits])
    possible = []
    for commit, changes in zip(commits, diffs, strict=True):
        paths = {change.path for change in changes}
        # What has landed touched only files that the base touched too, which rules out most commits cheaply.
        if paths <= trial.base.touched.keys() and paths & disputed:
            possible.append(commit)
    if not possible:
        return None
    from merge_gate.repository.landed.progress import find_squashed_commit

    copy = find_squashed_commit(scratch, base, work.head_sha, possible)
    return Squashed(copy.commit, copy.landed_in) if copy else None
