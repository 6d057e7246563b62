"""Turns a local ref or a working tree into one commit."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree
from merge_gate.adapters.threads import alongside
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Entry, Work
from merge_gate.model.text import some_of
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.model.github import Pull


def work_at(workspace: Workspace, sha: str, ref: str | None) -> Work:
    """`ref` is the full name by which the checkout knows this commit."""
    branch = branch_of(ref, workspace)
    if not workspace.checkout or not branch or ref != f"refs/heads/{branch}":
        return Work(sha, sha, branch)
    pushed_to = workspace.checkout.push_remote(branch)
    if pushed_to == workspace.inputs.remote:
        pushed_to = None
    worktree = folder_to_name(workspace, workspace.worktree_of_branch.get(branch))
    return Work(sha, sha, branch, push_remote=pushed_to, worktree=worktree, local_branch=branch)


def folder_to_name(workspace: Workspace, folder: Path | None) -> str | None:
    """A runner's folders are gone by the time that an agent reads its directive."""
    if not folder or workspace.context.run_id or workspace.context.trusts_any_owner:
        return None
    return str(folder)


def branch_of(ref: str | None, workspace: Workspace) -> str | None:
    prefixes = ("refs/heads/", f"refs/remotes/{workspace.inputs.remote}/")
    return next((ref.removeprefix(prefix) for prefix in prefixes if ref and ref.startswith(prefix)), None)


def branches_at(workspace: Workspace, commit: str) -> list[str]:
    checkout = workspace.checkout
    if not checkout or not checkout.commit_of(commit):
        return []
    refs = checkout.git.run("for-each-ref", "--format=%(refname)", f"--points-at={commit}").lines
    return sorted({name for ref in refs if (name := branch_of(ref, workspace)) and name != "HEAD"})


def working_tree(workspace: Workspace, checkout: Checkout) -> Work:
    """What `git add -A && git commit` would make, a merge in progress included."""
    with alongside(checkout.unmerged) as listing:
        head, ref = checkout.head()
    if not head:
        raise invalid_input("HEAD has no commit yet.", "Commit first, or name a branch with --head.")
    committed = work_at(workspace, head, ref)
    if not checkout.root:
        return committed
    if unmerged := listing.result():
        raise GateError(
            Code.UNFINISHED_MERGE,
            f"The checkout has unmerged paths: {some_of(unmerged)}.",
            "Resolve and `git add` them, or run `merge-gate format-ci` to get a directive for them.",
        )
    if checkout.is_rebasing():
        workspace.context.warn("A rebase is in progress, so the commits that it has yet to replay were not judged.")
    scratch = workspace.scratch
    tree = checkout.snapshot_tree(scratch.path)
    if stale := _stale_submodules(scratch, checkout, head, tree) if (checkout.root / ".gitmodules").exists() else {}:
        workspace.context.warn(
            f"Left out {some_of(stale)}, which seems to need `git submodule update`. If it is meant, `git add` it."
        )
        tree = edit_tree(scratch, tree, stale)
    merging = (checkout.state_file("MERGE_HEAD") or "").split()
    if not merging and tree == scratch.tree_of(head):
        return committed
    commit = scratch.commit(tree, head, *merging)
    worktree = folder_to_name(workspace, checkout.root)
    return replace(committed, commit=commit, source="working tree", stale_submodules=tuple(stale), worktree=worktree)


def _stale_submodules(scratch: Scratch, checkout: Checkout, head: str, tree: str) -> dict[str, Entry | None]:
    """A pull or a switch leaves a submodule's folder where it was, which looks like an edit."""
    return {
        change.path: change.old
        for change in scratch.changes(head, tree)
        if change.new and change.new.type_name == "submodule" and checkout.is_left_behind(change.path, change.new.sha)
    }


def as_pull(work: Work, pull: Pull, workspace: Workspace) -> Work:
    """The same work, knowing where its fix is to be pushed."""
    if not pull.head_repo:  # its fork was deleted
        return replace(work, pull_number=pull.number, branch=None, fork=None)
    fork = f"{workspace.context.server_url}/{pull.head_repo}" if pull.is_fork else None
    return replace(work, pull_number=pull.number, branch=pull.head_ref, fork=fork)
