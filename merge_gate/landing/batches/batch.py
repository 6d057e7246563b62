"""A batch, as its branch shows it. Anyone who can push can write such a branch, so nothing here is yet believed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from merge_gate.adapters.git.authoring import Authored, read_authored
from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.model.facts import Base
from merge_gate.model.github import BATCH_BRANCHES, Pull
from merge_gate.repository.ancestry import settle_history
from merge_gate.repository.workspace import Workspace

BatchState = Literal["testing", "landed", "failed", "dropped"]
_MEMBER = re.compile(r"(?m)^Batch-Member: (\d{1,9}) ([0-9a-f]{40,64})\s*\Z")
_PART = re.compile(r"\.part-[0-9a-f]{12}(-again)?\Z")


class Member(NamedTuple):
    number: int
    head: str
    # The batch's commit for it.
    commit: Authored
    tree: str


@dataclass(frozen=True, eq=False)
class Batch:
    branch: str
    head: str
    tree: str
    # Those that have not landed, in order. With none, it tests the base alone.
    members: Sequence[Member]
    # The commit under them. Empty if the branch is no batch of ours.
    start: str
    # None where a run was stopped before it had opened one, or after it had closed it.
    pull: Pull | None = None

    @property
    def is_whole(self) -> bool:
        """False for one that repeats another, or only the first members of it."""
        return not _PART.search(self.branch)

    @property
    def has_landed(self) -> bool:
        return self.start == self.head

    @property
    def name(self) -> str:
        return f"#{self.pull.number}" if self.pull else self.branch

    def require_pull(self) -> Pull:
        """Each batch that stays open has one."""
        assert self.pull
        return self.pull


def whole_branch(base: str) -> str:
    """A base has one whole batch at a time, so pushing this branch is the lock between two runs."""
    return f"{BATCH_BRANCHES}{base}"


def part_branch(base: str, tree: str, *, is_a_repeat: bool) -> str:
    return f"{whole_branch(base)}.part-{tree[:12]}{'-again' if is_a_repeat else ''}"


def base_of(branch: str) -> str | None:
    """None for a branch that is no batch's."""
    if not branch.startswith(BATCH_BRANCHES):
        return None
    return _PART.sub("", branch.removeprefix(BATCH_BRANCHES))


def member_trailer(number: int, head: str) -> str:
    return f"Batch-Member: {number} {head}"


def member_named_in(message: str) -> tuple[int, str] | None:
    """The number and the head."""
    found = _MEMBER.search(message)
    return (int(found[1]), found[2]) if found else None


def merges_a_batch(commit: Commit, commits: Mapping[str, Commit]) -> bool:
    """As the merge of a batch's pull request does. The members have then landed one by one under its second parent."""
    if len(commit.parents) != 2:
        return False
    base, below = commit.parents
    while below in commits and below != base and member_named_in(commits[below].body):
        below = next(iter(commits[below].parents), "")
    return below == base


def landings_lacking_in(workspace: Workspace, base: Base, head: str) -> list[Commit]:
    """The base's own line of commits, the latest first, with each batch as its members."""
    commits = read_commits(workspace.scratch, [base.sha, f"^{head}"])
    landings = []
    commit = commits.get(base.sha)
    while commit:
        if merges_a_batch(commit, commits):
            commit = commits[commit.parents[1]]
        landings.append(commit)
        commit = commits.get(commit.parents[0]) if commit.parents else None
    return landings


def read_batch(workspace: Workspace, base: Base, branch: str, head: str, pull: Pull | None) -> Batch:
    scratch = workspace.scratch
    if scratch.shallow_commits():
        settle_history(workspace, [base.sha, head])
    tree = scratch.tree_of(head)
    commits = read_authored(scratch, [head, f"^{base.sha}"], "--no-max-parents", "--first-parent")
    if not commits:
        return Batch(branch, head, tree, [], head, pull)
    members = []
    for commit in commits:
        if named := member_named_in(commit.message):
            members.append(Member(*named, commit, scratch.tree_of(commit.sha)))
    start = next(iter(commits[0].parents), "")
    tests_the_base = start and len(commits) == 1 and tree == scratch.tree_of(start)
    is_ours = len(members) == len(commits) or tests_the_base
    return Batch(branch, head, tree, members, start if is_ours else "", pull)
