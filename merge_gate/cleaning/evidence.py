"""Whether each branch's work has landed: by GitHub's word where there is one, else by git's proof."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from merge_gate.adapters.git.log import read_graph
from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.worktrees import read_reflogs
from merge_gate.cleaning.items import Item
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.record import read_record
from merge_gate.model.text import count, some_of
from merge_gate.repository.ancestry import settle_history
from merge_gate.repository.landed.progress import Landing, commits_made_in, find_reverts, read_progress
from merge_gate.repository.lineage import lineages
from merge_gate.repository.workspace import Workspace

_RECENT_PULLS = 500
# The entries of a reflog that only add to the branch.
_ADDING = ("commit:", "commit (merge):", "cherry-pick:", "revert:", "merge ", "am:")
_MOST_REWRITES = 5

Reflog = list[tuple[str, str]]


class Evidence(NamedTuple):
    has_landed: bool
    reason: str


def gather_evidence(workspace: Workspace, base: Base, items: Sequence[Item]) -> dict[Item, Evidence]:
    scratch = workspace.scratch
    _deepen(workspace, base, items)
    trunk = {node.sha for node in read_graph(scratch, [base.sha], "--first-parent")}
    pulls = _merged_pulls(workspace, base)
    pull_heads = {pull.head_sha for pull in pulls}
    by_branch = read_reflogs(workspace.require_checkout(), (item.branch for item in items if item.branch))
    reflogs = {item: by_branch[item.branch or ""] for item in items}
    found = {}
    for item, reflog in reflogs.items():
        if _is_unused(item, reflog, is_on_trunk=item.head in trunk, is_a_pulls_head=item.head in pull_heads):
            found[item] = Evidence(False, "It has no work of its own yet.")
    used = {item: reflog for item, reflog in reflogs.items() if item not in found}
    for item, commit in _find_rewritten(workspace, base.sha, used, trunk).items():
        reason = f"It was rewritten, and no longer has all that landed in {commit[:7]}. {base.name} lacks that change."
        found[item] = Evidence(False, reason)
    merged = _pulls_that_hold(workspace, [item for item in items if item not in found], pulls)
    found |= _by_github(workspace, base, merged)
    return found | _by_history(workspace, base, [item for item in items if item not in found])


def _deepen(workspace: Workspace, base: Base, items: Sequence[Item]) -> None:
    if not workspace.scratch.shallow_commits():
        return
    try:
        settle_history(workspace, [base.sha, *{item.head for item in items}])
    except GateError as error:
        workspace.context.warn(f"Some branches may be kept for lack of history. {error.message}")


def _by_github(workspace: Workspace, base: Base, pulls: Mapping[Item, Pull]) -> dict[Item, Evidence]:
    """GitHub calls a pull request merged for ever, even after a revert, or a forced push that dropped it."""
    if not pulls:
        return {}
    history = {node.sha for node in read_graph(workspace.scratch, [base.sha])}
    merged_as = {
        item: pull.merged_sha for item, pull in pulls.items() if pull.merged_sha and pull.merged_sha in history
    }
    reverts = find_reverts(workspace, base.sha, {item.head: commit for item, commit in merged_as.items()})
    found = {}
    for item in merged_as:
        reason = f"PR #{pulls[item].number} was merged, and holds this commit."
        if pulls[item].head_sha == item.head:
            reason = f"PR #{pulls[item].number} was merged at this commit."
        found[item] = _noting_a_revert(Evidence(True, reason), reverts.get(item.head))
    return found


def _by_history(workspace: Workspace, base: Base, items: Sequence[Item]) -> dict[Item, Evidence]:
    lines = lineages(workspace.scratch, base.sha, {item.head for item in items})
    progress = read_progress(workspace, base.sha, lines)
    found = {}
    for item in items:
        if landing := progress[item.head].landing:
            found[item] = _noting_a_revert(_landed(workspace.scratch, base, item, landing), landing.reverted_in)
        else:
            own = count(len(lines[item.head].own), "commit")
            reason = f"{base.name} lacks work from its {own}, or has it only as part of a larger change."
            found[item] = Evidence(False, reason)
    return found


def _landed(scratch: Scratch, base: Base, item: Item, landing: Landing) -> Evidence:
    if landing.by_merge:
        return Evidence(True, f"Its commits are in {base.name}.")
    commit = landing.commit
    if dropped := _dropped_from(scratch, item.head, commit):
        reason = f"It landed in {commit[:7]}, but an agent dropped lines of {some_of(dropped)}, which only it has."
        return Evidence(False, reason)
    return Evidence(True, f"Squashed or rebased: {base.name} has all of its changes as of {commit[:7]}.")


def _dropped_from(scratch: Scratch, head: str, squash: str) -> list[str]:
    """The files of which the squash says that it drops lines, where those were the head's and not the base's."""
    message = os.fsdecode(scratch.objects.read([squash])[squash].content)
    dropped = {file.file_path for file in read_record(message) if file.dropped}
    if not dropped:
        return []
    merged = scratch.merge(squash, head)
    return sorted(dropped & {*merged.unmerged, *(change.path for change in scratch.changes(squash, merged.tree))})


def _noting_a_revert(evidence: Evidence, revert: str | None) -> Evidence:
    if not revert:
        return evidence
    return Evidence(False, f"{evidence.reason} That was reverted in {revert[:7]}, so it may be wanted again.")


def _is_unused(item: Item, reflog: Reflog, *, is_on_trunk: bool, is_a_pulls_head: bool) -> bool:
    """A new branch looks like one that was fast-forwarded into the base. Only its reflog tells them apart."""
    if not item.branch:
        return is_on_trunk
    if not is_on_trunk:
        return _was_started_on_another_branch(item, reflog)
    made = commits_made_in(reflog)
    was_rebased = bool(made) and reflog[0][1].startswith(("rebase", "pull --rebase"))
    return item.head not in made and not was_rebased and not is_a_pulls_head


def _was_started_on_another_branch(item: Item, reflog: Reflog) -> bool:
    """Only if it has not moved since, so that whatever has landed is that other branch's work."""
    if len(reflog) != 1:
        return False
    source = re.fullmatch("branch: Created from (.+)", reflog[0][1])
    if not source or source[1].endswith(f"/{item.branch}") or "pull/" in source[1]:
        return False
    # One that was made at a bare id is a copy of finished work, unless a worktree is waiting on it.
    return bool(item.worktree) or not OBJECT_ID.fullmatch(source[1])


def _merged_pulls(workspace: Workspace, base: Base) -> list[Pull]:
    if not (workspace.context.github_token and workspace.repo) or workspace.inputs.no_fetch:
        return []
    try:
        return workspace.github.merged_pulls(base.name, _RECENT_PULLS)
    except GateError as error:
        workspace.context.warn(f"Only git was asked. {error.message}")
        return []


def _pulls_that_hold(workspace: Workspace, items: Sequence[Item], pulls: Sequence[Pull]) -> dict[Item, Pull]:
    """A pull request of a branch's name may have gone on from its head, or be other work."""
    scratch = workspace.scratch
    by_head = {pull.head_sha: pull for pull in pulls}
    by_name = {pull.head_ref: pull for pull in reversed(pulls)}
    found = {item: by_head[item.head] for item in items if item.head in by_head}
    named = {item: by_name[item.branch] for item in items if item not in found and item.branch in by_name}
    try:
        if workspace.remote:
            workspace.remote.fetch([pull.git_ref for pull in named.values() if not scratch.has_commit(pull.head_sha)])
    except GateError as error:
        workspace.context.warn(error.message)
    for item, pull in named.items():
        if scratch.has_commit(pull.head_sha) and scratch.is_ancestor(item.head, pull.head_sha):
            found[item] = pull
    return found


def _find_rewritten(
    workspace: Workspace, base: str, reflogs: Mapping[Item, Reflog], trunk: Collection[str]
) -> dict[Item, str]:
    """Branches that were amended, reset or rebased to take back work that had landed. Only the reflog shows it.

    For each, the base's commit that landed what the branch no longer has.
    """
    old_tips = {item: _replaced_tips(reflog, trunk) for item, reflog in reflogs.items()}
    tips = {tip for replaced in old_tips.values() for tip in replaced}
    if not tips:
        return {}
    scratch = workspace.scratch
    progress = read_progress(workspace, base, lineages(scratch, base, tips))
    rewritten = {}
    for item, replaced in old_tips.items():
        for tip in replaced:
            landed = progress[tip].landing
            if landed and not _still_has(scratch, item.head, tip, landed.commit):
                rewritten[item] = landed.commit
    return rewritten


def _replaced_tips(reflog: Reflog, trunk: Collection[str]) -> list[str]:
    tips = [old for (_, why), (old, _) in pairwise(reflog) if not why.startswith(_ADDING) and old not in trunk]
    return tips[:_MOST_REWRITES]


def _still_has(scratch: Scratch, head: str, old_tip: str, landed_in: str) -> bool:
    if scratch.is_ancestor(landed_in, head) or not scratch.merge_bases(head, old_tip):
        return True  # it was built on the landing, or is other work under the same name
    merged = scratch.merge(head, old_tip)
    return merged.is_clean and merged.tree == scratch.tree_of(head)
