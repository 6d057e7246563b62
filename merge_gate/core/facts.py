"""Facts pinned to commit ids, which decisions and wording are made from. Paths here are exact."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from merge_gate.core.models import Cause, Kind


class Entry(NamedTuple):
    """A file in a tree."""

    mode: str
    sha: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def type_name(self) -> str:
        return {"120000": "symbolic link", "160000": "submodule"}.get(self.mode, "file")


class Stages(NamedTuple):
    """The three versions that git holds for an unmerged path."""

    ancestor: Entry | None = None
    branch: Entry | None = None
    remote: Entry | None = None


@dataclass(frozen=True)
class Base:
    name: str
    sha: str
    # Set when `name` is a branch that was fetched from this remote.
    remote: str | None = None

    @classmethod
    def at(cls, sha: str) -> Self:
        return cls(sha[:7], sha)

    @property
    def is_a_commit(self) -> bool:
        """And so no branch."""
        return self == self.at(self.sha)

    @property
    def ref(self) -> str:
        """What to call it in a user's clone."""
        if self.remote:
            return f"{self.remote}/{self.name}"
        return self.sha if self.is_a_commit else self.name


@dataclass(frozen=True)
class Pull:
    number: int
    title: str
    base: str
    head_ref: str
    head_sha: str
    head_repo: str | None  # None once a fork is deleted
    is_fork: bool
    is_open: bool
    is_draft: bool
    labels: frozenset[str]
    merged_sha: str | None = None

    @property
    def git_ref(self) -> str:
        return pull_ref(self.number)


def pull_ref(number: int) -> str:
    return f"refs/pull/{number}/head"


@dataclass(frozen=True)
class Work:
    """The branch, whatever its source, as one commit."""

    commit: str
    # The newest commit that exists outside our scratch repository.
    head_sha: str
    branch: str | None = None
    pull_number: int | None = None
    fork: str | None = None
    # The remote that the user's git pushes the branch to, where that is not the base's.
    push_remote: str | None = None
    source: Literal["commit", "working tree", "patch"] = "commit"
    # In a working tree: submodules that were not updated, and so are no part of the work.
    stale_submodules: tuple[str, ...] = ()
    patch_file: str = "../work.patch"
    # False for a patch that a bare `git apply` would refuse or misread.
    is_plain_patch: bool = True
    session: str | None = None
    # Set when the checkout stopped in the middle of this git operation.
    stopped_in: str | None = None
    # The commit that CI reported, where that is not the head.
    failing_commit: str | None = None
    # A new branch for the fix, where it is not to be pushed to the work's own.
    task_branch: str | None = None

    @property
    def title(self) -> str:
        if self.pull_number:
            return f"PR #{self.pull_number}"
        if self.session:
            return f"session {self.session}"
        if self.branch:
            return f"branch {self.branch}"
        return f"commit {self.head_sha[:7]}" if self.source == "commit" else f"the {self.source}"

    @property
    def capital_title(self) -> str:
        return self.title[0].upper() + self.title[1:]


class Squashed(NamedTuple):
    """The branch's commits up to `commit` are on the base, under other ids, as of `landed_in`."""

    commit: str
    landed_in: str


class LineRange(NamedTuple):
    """Zero-based, and `stop` is not included. An empty range is the gap before `start`."""

    start: int
    stop: int


class RawHunk(NamedTuple):
    branch: bytes
    ancestor: bytes
    remote: bytes
    in_branch: LineRange
    in_remote: LineRange


@dataclass(frozen=True)
class Clash:
    """One path that git could not merge. `Conflict` is its public form."""

    path: str
    kind: Kind
    stages: Stages
    # What each side's own tree has at `path`; a rename makes that differ from the stages.
    on_branch: Entry | None
    on_base: Entry | None
    # In a rename: where the file was, and where each side has it.
    old_path: str | None = None
    branch_path: str | None = None
    base_path: str | None = None
    hunks: tuple[RawHunk, ...] = ()
    causes: tuple[Cause, ...] = ()
    regenerate: str | None = None
    merges_by_union: bool = False

    @property
    def related_paths(self) -> list[str]:
        names = dict.fromkeys((self.old_path, self.branch_path, self.base_path))
        return [name for name in names if name and name != self.path]

    @property
    def all_paths(self) -> list[str]:
        return [self.path, *self.related_paths]

    @property
    def shadow(self) -> Entry | None:
        """The base's version of this file, which a rename on the branch leaves under its old name."""
        return self.on_base or (self.stages.remote if self.kind in ("content", "binary") else None)


WORKFLOW_BOT = "github-actions[bot]"


class Comment(NamedTuple):
    id: int
    author: str
    body: str
    url: str
