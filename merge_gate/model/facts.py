"""Facts pinned to commit ids, which decisions and wording are made from. Paths here are exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from merge_gate.model.conflict import CausingCommit, ClashKind, Kind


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

    @property
    def disputes_the_mode(self) -> bool:
        """Both sides added the path, with different modes."""
        return bool(not self.ancestor and self.branch and self.remote and self.branch.mode != self.remote.mode)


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
    source: Literal["commit", "working tree", "patch", "stash"] = "commit"
    # In a working tree: submodules that were not updated, and so are no part of the work.
    stale_submodules: tuple[str, ...] = ()
    # The path that the user gave for the patch.
    patch_file: str | None = None
    # False for a patch that a bare `git apply` would refuse or misread.
    is_plain_patch: bool = True
    session: str | None = None
    # Set when the checkout stopped in the middle of this git operation.
    stopped_in: str | None = None
    # The commit that CI reported, where that is not the head.
    failing_commit: str | None = None
    # A new branch for the fix, where it is not to be pushed to the work's own.
    task_branch: str | None = None
    # The worktree that has this work checked out, and its branch there.
    worktree: str | None = None
    local_branch: str | None = None

    @property
    def folder(self) -> str | None:
        """Where a directive's commands must run. None if the reader may be on another machine."""
        if self.task_branch or (self.pull_number and self.source == "commit"):
            return None
        return self.worktree

    @property
    def branch_to_be_on(self) -> str | None:
        """The branch that is checked out after a directive's first step, unless HEAD is then detached."""
        if self.task_branch:
            return self.task_branch
        if self.source == "commit":
            return self.branch
        return self.local_branch

    def own_name(self, purpose: str) -> str:
        """For a file or a branch that no other work's directive names."""
        return f"{purpose}-{self.commit[:8]}"

    @property
    def title(self) -> str:
        if self.source == "stash":
            return "the stash"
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
    # Of a marked hunk, this also covers the lines that git moved out of it.
    in_remote: LineRange


class FileRemoval(NamedTuple):
    """How a file left its path on one side."""

    commit: CausingCommit
    code_went_to: tuple[str, ...] = ()


Remover = Literal["branch", "base"]


class Use(NamedTuple):
    """A place in the merged result. Marker lines count as lines."""

    path: str
    line: int


@dataclass(frozen=True)
class RemovedName:
    name: str
    removed_by: Remover
    # The file that defined or imported it.
    path: str
    uses: tuple[Use, ...]
    # True if the file itself is gone, and `name` is what it was imported as.
    is_module: bool = False
    # The commit that removed it.
    commit: str | None = None
    # What it is called now, and the file that it is in now, where either has changed and can be told.
    new_name: str | None = None
    new_path: str | None = None

    def what_happened(self, remover: str) -> str:
        """A clause with `remover` as its subject, such as "main renamed it to `total` in commit 1a2b3c4"."""
        done = f"removed it from {self.path}"
        if self.new_name:
            done = f"renamed it to `{self.new_name}` in {self.new_path or self.path}"
        elif self.new_path:
            done = f"moved it from {self.path} to {self.new_path}"
        elif self.is_module:
            done = f"removed {self.path}"
        return f"{remover} {done}, in commit {self.commit[:7]}" if self.commit else f"{remover} {done}"


class MergeSides(NamedTuple):
    """Commit ids."""

    ancestor: str
    branch: str
    base: str


class Place(NamedTuple):
    """One side's part in a clash, in the merged result."""

    path: str
    # None where the file itself is that part.
    line: int | None = None
    text: str = ""
    commit: CausingCommit | None = None


@dataclass(frozen=True)
class Clash:
    """What git merges cleanly, and is wrong only because both sides are there."""

    kind: ClashKind
    name: str
    on_branch: Place
    on_base: Place
    # Of the merge that brought it about, which may be an earlier one of the base into the branch.
    sides: MergeSides
    # Of the one file that holds both parts, if there is one.
    versions: Stages = Stages()  # noqa: RUF009
    # Of a name.
    removal: RemovedName | None = None

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys((self.on_branch.path, self.on_base.path)))

    @property
    def is_a_double(self) -> bool:
        return self.kind in ("key", "definition")

    @property
    def identity(self) -> tuple[str, ...]:
        """It stays the same while lines move."""
        entry = self.on_branch.text if self.kind == "release" else ""
        return (self.kind, self.name, entry, *sorted(self.paths))


class Background(NamedTuple):
    """What helps to resolve a merge, and belongs to no one conflict."""

    branch_subjects: Sequence[str] = ()
    removed_names: Sequence[RemovedName] = ()
    clashes: Sequence[Clash] = ()


@dataclass(frozen=True)
class RawConflict:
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
    # The same as `git merge` marks them, which is often smaller than the lines that both sides changed.
    marked: tuple[RawHunk, ...] = ()
    causes: tuple[CausingCommit, ...] = ()
    removed_on_branch: FileRemoval | None = None
    removed_on_base: FileRemoval | None = None
    # In a lock file: what the branch added, removed or gave another version.
    packages: tuple[str, ...] = ()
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
