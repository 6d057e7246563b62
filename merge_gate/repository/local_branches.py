"""Moves a branch of the user's repository, and its files wherever it is checked out."""

from merge_gate.adapters.files import make_folder
from merge_gate.adapters.git.local_refs import handed_over, is_being_rewritten, move_with_files
from merge_gate.adapters.git.process import Finished
from merge_gate.adapters.git.worktrees import Worktree, list_worktrees
from merge_gate.adapters.locks import locked
from merge_gate.repository.pushing import HAS_MOVED, Moved, Refused
from merge_gate.repository.workspace import Workspace


def move_branch(workspace: Workspace, branch: str, commit: str, expected: str) -> None:
    """As `git merge --ff-only` would or, for a commit that does not descend from `expected`, `git switch -C`.

    Raises Moved if the branch is no longer at `expected`, and Refused if unsaved work is in the way.
    """
    checkout, ref = workspace.require_checkout(), f"refs/heads/{branch}"
    workspace.context.stop_if_cancelled()
    is_fast_forward = workspace.scratch.is_ancestor(expected, commit)
    # Git moves a worktree's files before its branch, so two of our runs must take turns.
    lock = checkout.common_dir / "merge-gate" / "branches.lock"
    make_folder(lock)
    with handed_over(checkout, workspace.scratch, commit, workspace.inputs.remote), locked(lock, wait=True):
        if is_being_rewritten(checkout, branch):
            raise Refused(f"{branch} is being rebased or bisected. Finish that first.")
        worktree = next((each for each in list_worktrees(checkout) if each.branch == branch), None)
        if checkout.commit_of(ref) != expected:
            raise Moved(f"{branch} {HAS_MOVED}")
        workspace.context.stop_if_cancelled()
        if worktree:
            moved = move_with_files(checkout, worktree, commit, is_fast_forward=is_fast_forward)
        else:
            moved = checkout.git.run("update-ref", "-m", "merge-gate", ref, commit, expected, ok=None)
        if moved.status == 0:
            return
        if checkout.commit_of(ref) != expected:
            raise Moved(f"{branch} {HAS_MOVED}")
    if not worktree:
        raise moved.error()
    raise _in_the_way(branch, worktree, moved)


def move_detached_head(workspace: Workspace, worktree: Worktree, commit: str) -> None:
    """The same for a worktree that is on no branch. It must still be as `worktree` says."""
    checkout = workspace.require_checkout()
    is_fast_forward = workspace.scratch.is_ancestor(worktree.head, commit)
    with handed_over(checkout, workspace.scratch, commit, workspace.inputs.remote):
        if worktree not in list_worktrees(checkout):
            raise Moved(f"HEAD {HAS_MOVED}")
        workspace.context.stop_if_cancelled()
        moved = move_with_files(checkout, worktree, commit, is_fast_forward=is_fast_forward)
    if moved.status:
        raise _in_the_way("HEAD", worktree, moved)


def _in_the_way(name: str, worktree: Worktree, moved: Finished) -> Refused:
    said = " ".join(moved.stderr.split())[-2000:]
    return Refused(f"{name} is checked out in {worktree.path}, where git would not move it: {said}")
