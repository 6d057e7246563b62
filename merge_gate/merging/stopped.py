"""Reads the conflict of a checkout in which a merge, squash, rebase or cherry-pick has stopped."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.errors import Code, GateError
from merge_gate.core.facts import Base, Pull, Stages
from merge_gate.merging.ancestry import find_ancestor
from merge_gate.merging.bases import branch_spellings
from merge_gate.merging.judge import Judgement, explain
from merge_gate.merging.kinds import find_clashes
from merge_gate.merging.trial import try_merge
from merge_gate.merging.work import as_pull, branch_of, branches_at, work_at
from merge_gate.merging.workspace import Workspace


@dataclass(frozen=True)
class Party:
    """One side of the stopped operation."""

    # The commit that git was merging, and the tip of the line of work that it belongs to.
    commit: str
    tip: str
    name: str | None


@dataclass(frozen=True)
class Operation:
    name: str
    here: Party
    incoming: Party

    @property
    def replays_a_commit(self) -> bool:
        return self.name in ("rebase", "cherry-pick")


def judge_stopped(
    workspace: Workspace,
    unmerged: Mapping[str, Stages],
    base_name: str | None,
    number: int | None,
    pull: Pull | None,
    sha: str | None,
) -> Judgement:
    checkout, scratch = workspace.require_checkout(), workspace.scratch
    operation = _read_operation(workspace, checkout, unmerged)
    base_name = branch_spellings(base_name, workspace.inputs.remote)[0] if base_name else None
    here_is_base = _here_is_base(workspace, operation, base_name, sha or (pull.head_sha if pull else None))
    on_base, on_branch = (operation.here, operation.incoming)[:: 1 if here_is_base else -1]
    if here_is_base:
        unmerged = {path: Stages(each.ancestor, each.remote, each.branch) for path, each in unmerged.items()}

    name = base_name or on_base.name
    has_remote = name and checkout.setting(f"remote.{workspace.inputs.remote}.url")
    is_on_remote = has_remote and (base_name or checkout.commit_of(f"refs/remotes/{workspace.inputs.remote}/{name}"))
    base = Base(name or on_base.tip[:7], on_base.tip, workspace.inputs.remote if is_on_remote else None)
    failing = sha and (checkout.commit_of(sha) or sha)
    work = work_at(workspace, on_branch.tip, on_branch.name and f"refs/heads/{on_branch.name}")
    work = replace(work, pull_number=number, stopped_in=operation.name, failing_commit=failing)

    ancestor = _ancestor(workspace, work.commit, base.sha)
    sides, merged_from = [on_branch.commit, on_base.commit], ancestor
    if operation.replays_a_commit:  # git merges a replayed commit against its own parent
        merged_from = checkout.commit_of(f"{operation.incoming.commit}^") or ancestor
        root = scratch.commit(scratch.tree_of(merged_from))
        sides = [scratch.commit(scratch.tree_of(side), root) for side in sides]
    trial = replace(try_merge(scratch, sides[0], sides[1], merged_from), ancestor=ancestor)
    return explain(
        workspace, as_pull(work, pull, workspace) if pull else work, base, trial, find_clashes(trial, unmerged)
    )


def _ancestor(workspace: Workspace, branch: str, base: str) -> str:
    """The conflict is a fact already, so history that cannot be fetched must not hide it."""
    try:
        return find_ancestor(workspace, branch, base)
    except GateError as error:
        if not (visible := workspace.scratch.merge_bases(branch, base)):
            raise
        workspace.context.warn(f"The ancestor and the causes come from incomplete history. {error.message}")
        return visible[0]


def _read_operation(workspace: Workspace, checkout: Checkout, unmerged: Mapping[str, Stages]) -> Operation:
    state = checkout.state_file
    head = checkout.commit_of("HEAD") or ""

    def party(commit: str, ref: str | None = None) -> Party:
        return Party(commit, commit, branch_of(ref, workspace) or next(iter(branches_at(workspace, commit)), None))

    here = party(head, checkout.full_name("HEAD"))
    if merging := state("MERGE_HEAD"):
        return Operation("merge", here, party(merging.split()[-1]))
    for folder in ("rebase-merge", "rebase-apply"):
        if (onto := state(f"{folder}/onto")) and (picked := state("REBASE_HEAD")):
            rebased = party(state(f"{folder}/orig-head") or picked, state(f"{folder}/head-name"))
            return Operation("rebase", replace(party(onto), commit=head), replace(rebased, commit=picked))
    if picked := state("CHERRY_PICK_HEAD"):
        return Operation("cherry-pick", here, party(picked))
    if squashed := re.search(r"(?m)^commit ([0-9a-f]{40,64})", state("SQUASH_MSG") or ""):
        return Operation("merge --squash", here, party(squashed[1]))
    raise GateError(
        Code.UNFINISHED_MERGE,
        f"The checkout has unmerged paths ({', '.join(list(unmerged)[:3])}), but not from a merge, squash, rebase or "
        "cherry-pick, so there is no base to explain them by. A stash, a revert or a patch may have left them.",
        "Resolve them with `git status` as your guide, or abort that operation.",
    )


def _here_is_base(workspace: Workspace, operation: Operation, base_name: str | None, head_sha: str | None) -> bool:
    """Either side may be checked out. The evidence is tried from strongest to weakest."""
    checkout, remote = workspace.require_checkout(), workspace.inputs.remote
    here, incoming = operation.here, operation.incoming
    head_sha = head_sha and checkout.commit_of(head_sha)
    if head_sha in (here.tip, incoming.tip):
        return head_sha == incoming.tip
    default = branch_of(checkout.full_name(f"refs/remotes/{remote}/HEAD"), workspace)
    for name in [base_name] if base_name else filter(None, (default, "main", "master")):
        if name in (here.name, incoming.name):
            return name == here.name
        for tip in filter(None, map(checkout.commit_of, (f"refs/remotes/{remote}/{name}", name))):
            if (answer := _only_one_is_in(workspace.scratch, operation, tip)) is not None:
                return answer
    # People merge the base into their branch, but rebase, squash and pick onto the base.
    return operation.name != "merge"


def _only_one_is_in(scratch: Scratch, operation: Operation, base_tip: str) -> bool | None:
    here, incoming = (scratch.is_ancestor(party.tip, base_tip) for party in (operation.here, operation.incoming))
    return here if here != incoming else None
