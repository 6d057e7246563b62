"""Reads the conflict of a checkout in which a merge, squash, rebase, cherry-pick or stash pop has stopped."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.conflicts.judge import Judgement, explain
from merge_gate.conflicts.trial import Trial, find_conflicts, try_merge
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base, Stages
from merge_gate.repository.ancestry import find_ancestor
from merge_gate.repository.bases import branch_spellings
from merge_gate.repository.work import as_pull, branch_of, branches_at, folder_to_name, work_at
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.model.github import Pull

_MOST_STASHES = 50


@dataclass(frozen=True)
class OperationSide:
    """One side of the stopped operation."""

    # The commit that git was merging, and the tip of the line of work that it belongs to.
    commit: str
    tip: str
    name: str | None


@dataclass(frozen=True)
class Operation:
    name: str
    here: OperationSide
    incoming: OperationSide


def judge_stopped(
    workspace: Workspace,
    unmerged: Mapping[str, Stages],
    base_name: str | None,
    number: int | None,
    pull: Pull | None,
    sha: str | None,
) -> Judgement:
    checkout = workspace.require_checkout()
    operation = _read_operation(workspace, checkout)
    if not operation:
        return _judge_stash(workspace, unmerged, base_name)
    if base_name:
        base_name = branch_spellings(base_name, workspace.inputs.remote)[0]
    head_sha = sha
    if pull and not sha:
        head_sha = pull.head_sha
    if _here_is_base(workspace, operation, base_name, head_sha):
        on_base = operation.here
        on_branch = operation.incoming
        unmerged = _with_sides_swapped(unmerged)
    else:
        on_base = operation.incoming
        on_branch = operation.here

    base = _base_at(workspace, on_base, base_name)
    work = work_at(workspace, on_branch.tip, on_branch.name and f"refs/heads/{on_branch.name}")
    work = replace(work, pull_number=number, stopped_in=operation.name)
    if sha:
        work = replace(work, failing_commit=checkout.commit_of(sha) or sha)

    ancestor = _ancestor(workspace, work.commit, base.sha)
    if operation.name in ("rebase", "cherry-pick"):  # git merges a replayed commit against its own parent
        parent = checkout.commit_of(f"{operation.incoming.commit}^") or ancestor
        trial = replace(_try_from(workspace, parent, on_branch.commit, on_base.commit), ancestor=ancestor)
    else:
        trial = try_merge(workspace.scratch, on_branch.commit, on_base.commit, ancestor)
    if pull:
        work = as_pull(work, pull, workspace)
    return explain(workspace, work, base, trial, find_conflicts(trial, unmerged))


def _base_at(workspace: Workspace, side: OperationSide, given_name: str | None) -> Base:
    checkout = workspace.require_checkout()
    remote = workspace.inputs.remote
    name = given_name or side.name
    if not name:
        return Base.at(side.tip)
    has_remote = checkout.setting(f"remote.{remote}.url")
    if has_remote and (given_name or checkout.commit_of(f"refs/remotes/{remote}/{name}")):
        return Base(name, side.tip, remote)
    return Base(name, side.tip, None)


def _try_from(workspace: Workspace, parent: str, branch: str, base: str) -> Trial:
    scratch = workspace.scratch
    root = scratch.commit(scratch.tree_of(parent))
    on_branch = scratch.commit(scratch.tree_of(branch), root)
    on_base = scratch.commit(scratch.tree_of(base), root)
    return try_merge(scratch, on_branch, on_base, parent)


def _ancestor(workspace: Workspace, branch: str, base: str) -> str:
    """The conflict is a fact already, so history that cannot be fetched must not hide it."""
    try:
        return find_ancestor(workspace, branch, base)
    except GateError as error:
        visible = workspace.scratch.merge_bases(branch, base)
        if not visible:
            raise
        workspace.context.warn(f"The ancestor and the causes come from incomplete history. {error.message}")
        return visible[0]


def _read_operation(workspace: Workspace, checkout: Checkout) -> Operation | None:
    state = checkout.state_file
    head, head_ref = checkout.head()
    if not head:
        return None

    def side_at(commit: str, ref: str | None = None) -> OperationSide:
        name = branch_of(ref, workspace) or next(iter(branches_at(workspace, commit)), None)
        return OperationSide(commit, commit, name)

    here = side_at(head, head_ref)
    if merging := state("MERGE_HEAD"):
        return Operation("merge", here, side_at(merging.split()[-1]))
    for folder in ("rebase-merge", "rebase-apply"):
        onto = state(f"{folder}/onto")
        if onto and (picked := checkout.commit_of("REBASE_HEAD")):
            rebased = side_at(state(f"{folder}/orig-head") or picked, state(f"{folder}/head-name"))
            return Operation("rebase", replace(side_at(onto), commit=head), replace(rebased, commit=picked))
    if picked := checkout.commit_of("CHERRY_PICK_HEAD"):
        return Operation("cherry-pick", here, side_at(picked))
    if squashed := re.search(r"(?m)^commit ([0-9a-f]{40,64})", state("SQUASH_MSG") or ""):
        return Operation("merge --squash", here, side_at(squashed[1]))
    return None


def _judge_stash(workspace: Workspace, unmerged: Mapping[str, Stages], base_name: str | None) -> Judgement:
    """The stash is the work, and what is checked out is its base."""
    checkout = workspace.require_checkout()
    head, head_ref = checkout.head()
    stash = _applied_stash(workspace, unmerged)
    if not head or not stash:
        raise GateError(
            Code.UNFINISHED_MERGE,
            f"The checkout has unmerged paths ({', '.join(list(unmerged)[:3])}), but not from a merge, squash, rebase, "
            "cherry-pick or stash, so there is no base to explain them by. A revert or a patch may have left them.",
            "Resolve them with `git status` as your guide, or abort that operation.",
        )
    here = work_at(workspace, head, head_ref)
    work = replace(here, commit=stash, source="stash", stopped_in="stash pop", branch=None)
    work = replace(work, worktree=folder_to_name(workspace, checkout.root))
    is_on_a_base = here.branch in _likely_base_names(workspace, base_name)
    if not is_on_a_base and workspace.inputs.remote in checkout.remote_names():
        work = replace(work, branch=here.branch, push_remote=here.push_remote or workspace.inputs.remote)
    stashed_on = workspace.scratch.first_parent(stash)
    trial = _try_from(workspace, stashed_on, stash, head)
    return explain(workspace, work, Base("HEAD", head), trial, find_conflicts(trial, _with_sides_swapped(unmerged)))


def _applied_stash(workspace: Workspace, unmerged: Mapping[str, Stages]) -> str | None:
    """`git stash pop` leaves no note of its stash. This is the newest that fits every unmerged file."""
    checkout = workspace.require_checkout()
    if checkout.commit_of("REVERT_HEAD") or not checkout.commit_of("refs/stash"):
        return None
    options = ("--walk-reflogs", f"--max-count={_MOST_STASHES}")
    scratch = workspace.scratch
    for stash in checkout.git.run("rev-list", *options, "refs/stash", "--").lines:
        changes = scratch.changes(scratch.first_parent(stash), stash)
        stashed = {change.new for change in changes}  # None stands for a deletion
        if all(stages.remote in stashed for stages in unmerged.values()):
            return stash
    return None


def _with_sides_swapped(unmerged: Mapping[str, Stages]) -> dict[str, Stages]:
    return {path: Stages(each.ancestor, each.remote, each.branch) for path, each in unmerged.items()}


def _here_is_base(workspace: Workspace, operation: Operation, base_name: str | None, head_sha: str | None) -> bool:
    """Either side may be checked out. The evidence is tried from strongest to weakest."""
    checkout = workspace.require_checkout()
    remote = workspace.inputs.remote
    head = checkout.commit_of(head_sha) if head_sha else None
    if head in (operation.here.tip, operation.incoming.tip):
        return head == operation.incoming.tip
    for name in _likely_base_names(workspace, base_name):
        if name in (operation.here.name, operation.incoming.name):
            return name == operation.here.name
        for revision in (f"refs/remotes/{remote}/{name}", name):
            tip = checkout.commit_of(revision)
            if not tip:
                continue
            has_here = workspace.scratch.is_ancestor(operation.here.tip, tip)
            has_incoming = workspace.scratch.is_ancestor(operation.incoming.tip, tip)
            if has_here != has_incoming:
                return has_here
    # People merge the base into their branch, but rebase, squash and pick onto the base.
    return operation.name != "merge"


def _likely_base_names(workspace: Workspace, given_name: str | None) -> list[str]:
    if given_name:
        return [given_name]
    remote_head = workspace.require_checkout().full_name(f"refs/remotes/{workspace.inputs.remote}/HEAD")
    return [name for name in (branch_of(remote_head, workspace), "main", "master") if name]
