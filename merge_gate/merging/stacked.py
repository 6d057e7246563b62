"""Sees when a conflict comes from commits that have already landed under other ids."""

from collections.abc import Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import read_graph
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.facts import Clash, Squashed, Work
from merge_gate.merging.landed import landing_commits
from merge_gate.merging.trial import Trial

_MOST_COMMITS = 100


def find_squashed(scratch: Scratch, work: Work, base: str, trial: Trial, clashes: Sequence[Clash]) -> Squashed | None:
    """The newest commit of the branch up to which everything has landed, if that is part of the conflict."""
    if work.stopped_in or work.source == "patch" or all(clash.kind == "overlap" for clash in clashes):
        return None
    nodes = read_graph(scratch, [work.head_sha, f"^{base}"], "--first-parent")
    # After a merge of the base, replaying would repeat conflicts that the merge has settled.
    if not 1 < len(nodes) <= _MOST_COMMITS or any(len(node.parents) != 1 for node in nodes):
        return None
    disputed, commits = {path for clash in clashes for path in clash.all_paths}, [node.sha for node in nodes[1:]]
    # What has landed touched only files that the base touched too, which rules out most commits cheaply.
    possible = [
        commit
        for commit, changes in zip(
            commits, diff_all(scratch, [(trial.ancestor, each) for each in commits]), strict=True
        )
        if all(change.path in trial.base.touched for change in changes)
        and any(change.path in disputed for change in changes)
    ]
    landed = landing_commits(scratch, base, dict.fromkeys(possible, trial.ancestor))
    return next((Squashed(commit, landed[commit]) for commit in possible if commit in landed), None)
