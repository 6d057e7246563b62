"""Sees when a conflict comes from commits that have already landed under other ids."""

from collections.abc import Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.facts import Clash, Squashed, Work
from merge_gate.merging.landed import landing_commits
from merge_gate.merging.trial import Trial

_MOST_COMMITS = 100


def find_squashed(scratch: Scratch, work: Work, base: str, trial: Trial, clashes: Sequence[Clash]) -> Squashed | None:
    """The newest commit of the branch up to which everything has landed, if that is part of the conflict."""
    if work.stopped_in or work.source == "patch" or all(clash.kind == "overlap" for clash in clashes):
        return None
    listed = scratch.git.run(
        "rev-list", "--first-parent", "--no-commit-header", "--format=%H %P", work.head_sha, f"^{base}"
    )
    rows = [line.split() for line in listed.lines]
    # After a merge of the base, replaying would repeat conflicts that the merge has settled.
    if not 1 < len(rows) <= _MOST_COMMITS or any(len(row) != 2 for row in rows):
        return None
    disputed, commits = (
        {path for clash in clashes for path in (clash.path, *clash.related_paths)},
        [row[0] for row in rows[1:]],
    )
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
