"""Reads what the branch meant, and the edits that a merge needs outside its markers."""

from merge_gate.adapters.git.log import read_commits
from merge_gate.conflicts.names.removed import removed_names
from merge_gate.conflicts.trial import Trial
from merge_gate.model.facts import Background, Work
from merge_gate.repository.workspace import Workspace

_MOST_SUBJECTS = 200


def read_background(
    workspace: Workspace, work: Work, trial: Trial, merged: str | None = None, title: str | None = None
) -> Background:
    """`merged` is the tree that the agent will edit, if not git's own. `title` is the pull request's."""
    scratch = workspace.scratch
    if work.source == "stash":
        commits = read_commits(scratch, [work.commit], "--max-count=1")
    else:
        revisions = [work.head_sha, f"^{trial.base.commit}", f"^{trial.ancestor}"]
        commits = read_commits(scratch, revisions, "--no-merges", f"--max-count={_MOST_SUBJECTS}")
    subjects = [title, *(commit.subject for commit in commits.values())]
    names = removed_names(scratch, trial.ancestor, trial.branch.commit, trial.base.commit, merged or trial.merge.tree)
    return Background(list(dict.fromkeys(filter(None, subjects))), names)
