"""The state of work that is not to be merged: it has landed, it was reverted, or it holds nothing."""

from dataclasses import replace

from merge_gate.adapters.git.worktrees import list_worktrees
from merge_gate.landing.assess.local import is_a_worktree, uncommitted_files
from merge_gate.landing.assess.policy import Demands, reasons_in_the_pull
from merge_gate.landing.batches.landed import landed_commit
from merge_gate.landing.change import Change, Held, Landed, State
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.model.github import Pull
from merge_gate.model.text import some_of
from merge_gate.repository.bases import is_on_base, present_tip
from merge_gate.repository.landed.progress import Landing, find_reverts, never_had_commits
from merge_gate.repository.workspace import Workspace


def state_by_history(workspace: Workspace, change: Change) -> State:
    base, landing = change.target.base.name, change.progress.landing
    if earlier := change.progress.reverted:
        advice = f"Merge {base}, revert that revert and commit. To land it as it is, give --allow-undone."
        return _reverted("Work that it builds on", earlier, advice)
    if paths := change.progress.brought_back:
        text = (
            f"Its merge of {base} brought back what was taken out after its work had landed: {some_of(paths)}. "
            "Take that out again and commit or, if it is meant, give --allow-undone."
        )
        return Held([Reason(Need.ACT, Cause.REVERTED, text)])
    if landing and landing.reverted_in:
        restore = f"merge {base}, revert that revert, " if landing.by_merge else ""
        return _reverted("It", landing, f"To land it again, {restore}fix it and commit.")
    text = f"It adds nothing to {base}. If it has new commits, merge {base} and make them again."
    if landing and not change.pull:
        why_empty = _why_it_holds_no_work(workspace, change, landing)
        if not why_empty:
            return Landed(commit=landing.commit, is_new=False)
        text = why_empty
    return Held([Reason(Need.SKIP, Cause.NOTHING_NEW, text)])


def assess_closed(workspace: Workspace, change: Change, pull: Pull) -> None:
    """GitHub calls a pull request merged for ever, whatever has happened to the base since."""
    change.target = replace(change.target, pull=pull)
    change.is_judged = False
    base, merged = pull.base, landed_commit(workspace, pull)
    advice = "To land it again, open a new pull request."
    if not merged:
        change.hold(*reasons_in_the_pull(pull, Demands()))
    elif not is_on_base(workspace, merged, base, merged):
        text = f"It was merged as {merged[:7]}, which is no longer on {base}. {advice}"
        change.hold(Reason(Need.ACT, Cause.REVERTED, text))
    elif reverts := find_reverts(workspace, present_tip(workspace, base) or merged, {pull.head_sha: merged}):
        change.state = _reverted("It", Landing(merged, by_merge=False, reverted_in=reverts[pull.head_sha]), advice)
    else:
        change.state = Landed(commit=merged, is_new=False)


def _reverted(subject: str, landing: Landing, advice: str) -> Held:
    assert landing.reverted_in
    text = f"{subject} landed in {landing.commit[:7]} and was reverted in {landing.reverted_in[:7]}. {advice}"
    return Held([Reason(Need.ACT, Cause.REVERTED, text)])


def _why_it_holds_no_work(workspace: Workspace, change: Change, landing: Landing) -> str | None:
    """A branch that was fast-forwarded into the base looks like one that is still empty."""
    checkout, work, base = workspace.checkout, change.work, change.target.base
    if not checkout or landing.commit != change.head:
        return None
    if is_a_worktree(change) and not work.branch:
        return "It has no work of its own yet."
    if not (work.branch and checkout.commit_of(f"refs/heads/{work.branch}") == work.commit):
        return None
    empty = f"It has no commit that {base.name} lacks"
    if unsaved := uncommitted_files(checkout, list_worktrees(checkout), work):
        return f"{empty}, and {unsaved}. Commit them, and land it again."
    if never_had_commits(checkout, work.branch, base.name):
        return f"{empty}, and never had one. The work may be on another branch."
    return None
