"""Finds the heads that some work has parted from. A parent may have gone on before it landed."""

import re
from collections.abc import Collection, Iterable, Mapping

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import read_changes, read_graph
from merge_gate.adapters.git.worktrees import list_refs
from merge_gate.model.urls import pull_ref
from merge_gate.repository.ancestry import settle_history
from merge_gate.repository.landed.stretch import Stretch
from merge_gate.repository.landed.trailers import named_heads
from merge_gate.repository.lineage import Lineage
from merge_gate.repository.workspace import Workspace

_MOST_FETCHED = 50
# A branch that has gone on by more commits is a line of its own, such as a trunk, and its diffs would take minutes.
_FARTHEST = 100
# The subject that GitHub gives a squash.
_PULL_NUMBER = re.compile(r"\(#(\d+)\)$")


def find_relatives(
    workspace: Workspace, stretch: Stretch, lines: Mapping[str, Lineage], known: Iterable[str]
) -> set[str]:
    """Other heads that hold some of these heads' commits, but not their last. `known` are some that have landed."""
    scratch = workspace.scratch
    lower = {sha for head, line in lines.items() for sha in line.own if sha != head}
    if not (lower and stretch.commits):
        return set()
    landed = {sha for commit in stretch.commits.values() for sha in named_heads(commit.body)}
    landed.update(known)
    landed |= _fetch_squashed_heads(workspace, stretch, lower)
    tips = set(landed)
    if workspace.checkout:
        tips.update(list_refs(workspace.checkout, "refs/heads/", "refs/remotes/").values())
    tips -= stretch.own.keys()
    if not tips:
        return set()
    # For each commit that holds some of the work, how many commits it has gone on by.
    distances = dict.fromkeys(lower, 0)
    for node in read_graph(scratch, [*tips, f"^{stretch.base}"], "--ignore-missing", "--topo-order", "--reverse"):
        if below := [distances[parent] for parent in node.parents if parent in distances]:
            distances.setdefault(node.sha, max(below) + 1)
    return {sha for sha in tips & distances.keys() if sha in landed or distances[sha] <= _FARTHEST}


def _fetch_squashed_heads(workspace: Workspace, stretch: Stretch, lower: Collection[str]) -> set[str]:
    """Those that this clone may lack. Only those whose landing touches the same files are fetched."""
    scratch = workspace.scratch
    if not workspace.remote:
        return set()
    named = {sha: head for sha, commit in stretch.commits.items() for head in named_heads(commit.body)}
    refs = {sha: head for sha, head in named.items() if not scratch.has_commit(head)}
    for sha, commit in stretch.commits.items():
        # The branch may be gone, but GitHub keeps a ref for each pull request.
        if workspace.repo and (number := _PULL_NUMBER.search(commit.subject)):
            refs[sha] = pull_ref(int(number[1]))
    if not refs:
        return set()
    pairs = [(stretch.own[sha].parents[0], sha) for sha in lower if len(stretch.own[sha].parents) == 1]
    paths = {change.path for changes in diff_all(scratch, pairs) for change in changes}
    touching = read_changes(scratch, stretch.revisions, paths, "--no-merges") if paths else []
    wanted = [refs[sha] for sha, _ in touching if sha in refs][:_MOST_FETCHED]
    if not wanted:
        return set()
    # With HEAD, since a shallow fetch fails if it finds nothing at all.
    heads = {sha for ref, sha in workspace.remote.fetch([*wanted, "HEAD"]).items() if ref != "HEAD"}
    if scratch.shallow_commits():
        settle_history(workspace, [stretch.base, *heads, *lower])
    return heads
