"""Finds where a member of a batch has landed. After a squash, GitHub shows its pull request only as closed."""

from merge_gate.adapters.git.log import read_commits
from merge_gate.landing.batches.batch import member_named_in
from merge_gate.model.github import Pull
from merge_gate.repository.ancestry import settle_history
from merge_gate.repository.landed.progress import read_progress
from merge_gate.repository.lineage import lineages
from merge_gate.repository.workspace import Workspace


def commit_that_names(workspace: Workspace, base: str, number: int, head: str) -> str | None:
    """Anyone can type the trailer, so believe this only of work that history shows to have landed."""
    commits = read_commits(workspace.scratch, [base, f"^{head}"])
    return next((sha for sha, commit in commits.items() if member_named_in(commit.body) == (number, head)), None)


def landed_commit(workspace: Workspace, pull: Pull) -> str | None:
    """Of one that is closed. History alone would not do: it also shows a duplicate, or an emptied one, as landed."""
    if pull.merged_sha or not workspace.remote:
        return pull.merged_sha
    base_ref, head = f"refs/heads/{pull.base}", pull.head_sha
    tips = workspace.remote.fetch([base_ref, pull.git_ref])
    if base_ref not in tips or tips.get(pull.git_ref) != head:
        return None
    base = tips[base_ref]
    settle_history(workspace, [base, head])
    commit = commit_that_names(workspace, base, pull.number, head)
    if commit and read_progress(workspace, base, lineages(workspace.scratch, base, [head]))[head].landing:
        return commit
    return None
