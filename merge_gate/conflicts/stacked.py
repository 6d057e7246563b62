"""Sees when a conflict comes from commits that have already landed under other ids."""

from collections.abc import Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import read_graph
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.trial import Trial
from merge_gate.model.facts import RawConflict, Squashed, Work
from merge_gate.repository.landed.progress import find_squashed_commit

_MOST_COMMITS = 100


def find_squashed(
    scratch: Scratch, work: Work, base: str, trial: Trial, conflicts: Sequence[RawConflict]
) -> Squashed | None:
    """The newest commit of the branch up to which everything has landed, if that is part of the conflict."""
    if work.stopped_in or work.source == "patch" or all(conflict.kind == "overlap" for conflict in conflicts):
        return None
    nodes = read_graph(scratch, [work.head_sha, f"^{base}"], "--first-parent")
    # After a merge of the base, replaying would repeat conflicts that the merge has settled.
    if not 1 < len(nodes) <= _MOST_COMMITS or any(len(node.parents) != 1 for node in nodes):
        return None
    disputed = {path for conflict in conflicts for path in conflict.all_paths}
    commits = [node.sha for node in nodes[1:]]
    diffs = diff_all(scratch, [(trial.ancestor, commit) for commit in commits])
    possible = []
    for commit, changes in zip(commits, diffs, strict=True):
        paths = {change.path for change in changes}
        # What has landed touched only files that the base touched too, which rules out most commits cheaply.
        if paths <= trial.base.touched.keys() and paths & disputed:
            possible.append(commit)
    copy = find_squashed_commit(scratch, base, work.head_sha, possible) if possible else None
    return Squashed(copy.commit, copy.landed_in) if copy else None
