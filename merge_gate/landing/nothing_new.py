"""Work that is not to be merged: it has landed, it was reverted, it holds nothing, or it was withdrawn."""

from dataclasses import dataclass, field

from merge_gate.conflicts.trial import Trial
from merge_gate.landing.left_out import uncommitted_files
from merge_gate.repository.landed import (
    MergeEffect,
    TriedMerge,
    earlier_landings,
    merge_effect,
    never_had_commits,
    revert_of_pull,
)
from merge_gate.repository.remote_branches import is_on_base
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class NothingNew:
    """Either the commit in which the work landed, or why it is blocked."""

    landed_in: str | None = None
    reasons: list[str] = field(default_factory=list)


def nothing_new(workspace: Workspace, target: Target, trial: Trial) -> NothingNew | None:
    scratch, base, head = workspace.scratch, target.base, target.work.commit
    effect = merge_effect(trial.merge.tree if trial.merge.is_clean else None, scratch.tree_of(base.sha))
    landed = earlier_landings(scratch, base.sha, [TriedMerge(head, trial.ancestor, effect)]).get(head)
    if landed and landed.reverted_in:
        restore = "" if effect is MergeEffect.ADDS_WORK else f"merge {base.name}, revert that revert, "
        history = f"It landed in {landed.commit[:7]} and was reverted in {landed.reverted_in[:7]}."
        return NothingNew(reasons=[f"{history} To land it again, {restore}fix it and commit."])
    if landed and not target.pull:
        if landed.by_merge and (reason := _why_it_holds_no_work(workspace, target, landed.commit)):
            return NothingNew(reasons=[reason])
        return NothingNew(landed_in=landed.commit)
    if landed or effect is MergeEffect.ADDS_NOTHING:
        advice = f"If it has new commits, merge {base.name} and make them again."
        return NothingNew(reasons=[f"It adds nothing to {base.name}. {advice}"])
    if reason := why_withdrawn(workspace, target):
        return NothingNew(reasons=[reason])
    return None


def merged_pull(workspace: Workspace, target: Target, merged: str) -> NothingNew:
    """GitHub calls a pull request merged for ever, whatever has happened to the base since."""
    base, advice = target.base, "To land it again, open a new pull request."
    if not is_on_base(workspace, merged, base.name, merged):
        return NothingNew(reasons=[f"It was merged as {merged[:7]}, which is no longer on {base.name}. {advice}"])
    if revert := revert_of_pull(workspace.scratch, base.sha, target.work.head_sha, merged):
        return NothingNew(reasons=[f"It landed in {merged[:7]} and was reverted in {revert[:7]}. {advice}"])
    return NothingNew(landed_in=merged)


def _why_it_holds_no_work(workspace: Workspace, target: Target, landed_in: str) -> str | None:
    """For a head that is in the base, which an empty branch is too."""
    checkout, work, base = workspace.checkout, target.work, target.base
    if not (checkout and work.branch and checkout.commit_of(f"refs/heads/{work.branch}") == work.commit):
        return None
    empty = f"It has no commit that {base.name} lacks"
    is_unused = never_had_commits(checkout, work.branch, base.name)
    unsaved = uncommitted_files(checkout, work)
    if unsaved and (is_unused or landed_in == work.commit):
        return f"{empty}, and {unsaved}. Commit them, and land it again."
    if is_unused:
        return f"{empty}, and never had one. The work may be on another branch."
    return None


def why_withdrawn(workspace: Workspace, target: Target) -> str | None:
    """A local copy of a branch outlives its deletion on the remote. Commits that were never pushed are new work."""
    checkout, remote, work = workspace.checkout, workspace.remote, target.work
    if target.pull or not (checkout and remote and work.branch and workspace.uses_own_remote):
        return None
    last_seen = checkout.commit_of(f"refs/remotes/{remote.name}/{work.branch}")
    if not last_seen or work.branch in remote.branches():
        return None
    deleted = f"{work.branch} has been deleted on {remote.name}."
    if workspace.scratch.is_ancestor(work.commit, last_seen):
        return f"{deleted} To land it all the same, push it again or give its commit id."
    workspace.context.warn(f"{deleted} The local branch has newer commits, and was used.")
    return None
