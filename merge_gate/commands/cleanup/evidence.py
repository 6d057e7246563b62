"""Whether each branch's work has landed: by GitHub's word where there is one, else by git's proof."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.log import read_graph, read_reverts
from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.worktrees import Worktree, read_reflog
from merge_gate.core.errors import GateError
from merge_gate.core.facts import Base, Pull
from merge_gate.core.text import count
from merge_gate.merging.ancestry import settle_history
from merge_gate.merging.landed import landing_commits
from merge_gate.merging.lineage import lineages
from merge_gate.merging.workspace import Workspace

RECENT_PULLS = 500


@dataclass(frozen=True)
class Item:
    """A branch, a worktree, or a branch in its worktree."""

    head: str
    branch: str | None
    worktree: Worktree | None


class Evidence(NamedTuple):
    has_landed: bool
    reason: str
    landed_in: str | None = None


def gather_evidence(workspace: Workspace, base: Base, items: Sequence[Item]) -> dict[Item, Evidence]:
    scratch, checkout = workspace.scratch, workspace.require_checkout()
    if scratch.shallow_commits():
        try:
            settle_history(workspace, [base.sha, *{item.head for item in items}])
        except GateError as error:
            workspace.context.warn(f"Some branches may be kept for lack of history. {error.message}")
    trunk = {node.sha for node in read_graph(scratch, [base.sha], "--first-parent")}
    pulls = _merged_pulls(workspace, base)
    pull_heads = {pull.head_sha for pull in pulls}
    found = {
        item: Evidence(False, "It has no work of its own yet.")
        for item in items
        if _is_unused(checkout, item, is_on_trunk=item.head in trunk, is_a_pulls_head=item.head in pull_heads)
    }
    found |= _by_pull_requests(workspace, [item for item in items if item not in found], pulls)
    rest = [item for item in items if item not in found]
    lines = lineages(scratch, base.sha, {item.head for item in rest})
    landed = landing_commits(
        scratch, base.sha, {head: line.ancestors[0] for head, line in lines.items() if line.own and line.ancestors}
    )
    for item in rest:
        if not (own := lines[item.head].own):
            found[item] = Evidence(True, f"Its commits are in {base.name}.")
        elif commit := landed.get(item.head):
            found[item] = Evidence(
                True, f"Squashed or rebased: {base.name} has all of its changes as of {commit[:7]}.", commit
            )
        else:
            found[item] = Evidence(False, f"{base.name} lacks work from its {count(len(own), 'commit')}.")
    reverts = read_reverts(scratch, [base.sha]) if any(each.landed_in for each in found.values()) else None
    for item, evidence in found.items():
        if reverts and evidence.landed_in and (revert := reverts.of(evidence.landed_in)):
            found[item] = evidence._replace(reason=f"{evidence.reason} That was reverted in {revert[:7]}.")
    return found


def _is_unused(checkout: Checkout, item: Item, *, is_on_trunk: bool, is_a_pulls_head: bool) -> bool:
    """A new branch looks like one that was fast-forwarded into the base. Only its reflog tells them apart."""
    if not item.branch:
        return is_on_trunk
    entries = read_reflog(checkout, item.branch)
    made = [sha for sha, said in entries if re.match(r"commit|cherry-pick|revert|am\b", said)]
    if not is_on_trunk:  # it may have been started on another branch, whose work then landed
        source = re.fullmatch("branch: Created from (.+)", entries[0][1]) if len(entries) == 1 else None
        if not source or source[1].endswith(f"/{item.branch}") or "pull/" in source[1]:
            return False
        # One that was made at a bare id is a copy of finished work, unless a worktree is waiting on it.
        return bool(item.worktree) or not OBJECT_ID.fullmatch(source[1])
    was_rebased = bool(made) and entries[0][1].startswith(("rebase", "pull --rebase"))
    return item.head not in made and not was_rebased and not is_a_pulls_head


def _merged_pulls(workspace: Workspace, base: Base) -> list[Pull]:
    if not (workspace.context.github_token and workspace.repo) or workspace.inputs.no_fetch:
        return []
    from merge_gate.adapters.github.landing import merged_pulls

    try:
        return merged_pulls(workspace.hub, base.name, RECENT_PULLS)
    except GateError as error:
        workspace.context.warn(f"Only git was asked. {error.message}")
        return []


def _by_pull_requests(workspace: Workspace, items: Sequence[Item], pulls: Sequence[Pull]) -> dict[Item, Evidence]:
    by_head = {pull.head_sha: pull for pull in pulls}
    by_name = {pull.head_ref: pull for pull in reversed(pulls)}
    found = {
        item: Evidence(
            True, f"PR #{by_head[item.head].number} was merged at this commit.", by_head[item.head].merged_sha
        )
        for item in items
        if item.head in by_head
    }
    named = {
        item: by_name[item.branch] for item in items if item not in found and item.branch and item.branch in by_name
    }
    try:
        if workspace.remote:
            workspace.remote.fetch(
                [pull.git_ref for pull in named.values() if not workspace.scratch.has_commit(pull.head_sha)]
            )
    except GateError as error:
        workspace.context.warn(error.message)
    for item, pull in named.items():
        if workspace.scratch.has_commit(pull.head_sha) and workspace.scratch.is_ancestor(item.head, pull.head_sha):
            found[item] = Evidence(True, f"PR #{pull.number} was merged, and holds this commit.", pull.merged_sha)
    return found
