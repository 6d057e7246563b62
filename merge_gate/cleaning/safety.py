"""What would be lost, or who would be disturbed, if a branch or a worktree went."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.local_refs import is_being_rewritten
from merge_gate.adapters.git.worktrees import (
    Worktree,
    existing_refs,
    has_stash,
    list_all_commits,
    list_index,
    list_status,
    list_unpushed_commits,
    submodule_git_dirs,
)
from merge_gate.adapters.processes import Process, list_processes
from merge_gate.checks.folders.caches import CACHES, is_named_as_a_cache
from merge_gate.checks.folders.copies import is_only_a_copy
from merge_gate.checks.folders.listing import with_parents
from merge_gate.cleaning.items import Item
from merge_gate.model.context import Context
from merge_gate.model.errors import GateError
from merge_gate.model.text import some_of

_OPERATION_FILES = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
    "index.lock": "git command",
}
# Git keeps these as refs, which are files in only one of its formats.
_OPERATION_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_IGNORED = "ignored files"
_STATUS_KINDS = {"??": "untracked files", "!!": _IGNORED}

# The kind of thing that would be lost, and its name.
_Loss = tuple[str, str]


@dataclass
class Safety:
    """One look at the repository and the machine's processes. A later look needs a new one."""

    checkout: Checkout
    context: Context
    worktrees: Sequence[Worktree]
    discard_ignored: bool
    # The config's `copy`.
    copied: Sequence[str]

    def why_keep(self, item: Item) -> str | None:
        if item.worktree and (why := self._why_keep_worktree(item.worktree)):
            return why
        if not item.branch:
            return None
        if is_being_rewritten(self.checkout, item.branch):
            return "A worktree is in the middle of a rebase or a bisect of it."
        if any(each.branch == item.branch and each != item.worktree for each in self.worktrees):
            return "Another worktree has it checked out."
        return None

    def _why_keep_worktree(self, worktree: Worktree) -> str | None:
        if not worktree.path.is_dir():
            return "Its folder is missing. It may only have moved (`git worktree repair`), so it is not pruned."
        root = worktree.path.resolve()
        if root == self.checkout.root or Path.cwd().is_relative_to(root):
            return "It is the current worktree."
        if worktree.is_main:
            return "It is the main worktree."
        if worktree.is_locked:
            return "Its worktree is locked."
        others = [each.path for each in self.worktrees if each.path != worktree.path]
        nested = [str(path) for path in others if path.is_relative_to(worktree.path)]
        if nested:
            return f"It holds another worktree: {some_of(nested)}."
        try:
            return self._why_in_use(root) or self._why_keep_files(root)
        except (GateError, OSError) as error:
            return f"Its worktree could not be read. {error}"

    def _why_keep_files(self, root: Path) -> str | None:
        """What a worktree and its submodules hold that exists nowhere else."""
        checkout = Checkout.find(root, trusts_any_owner=self.checkout.trusts_any_owner)
        if not checkout or checkout.root != root or checkout.common_dir != self.checkout.common_dir:
            return "Its folder is no longer this repository's worktree."
        operation = _operation_in(checkout, checkout.git_dir)
        if operation:
            return f"Its worktree is in the middle of a {operation}."
        found: dict[str, list[str]] = {}
        for kind, name in [*_in_files(checkout, root, ""), *_in_submodule_repositories(checkout)]:
            if not (kind == _IGNORED and self._is_only_a_copy(root, name)):
                found.setdefault(kind, []).append(name)
        if self.discard_ignored:
            found.pop(_IGNORED, None)
        if not found:
            return None
        held = "; ".join(f"{kind}: {some_of(names, 10)}" for kind, names in found.items())
        if _IGNORED in found:
            return f"Its worktree holds {held}. --discard-ignored lets ignored files go."
        return f"Its worktree holds {held}."

    def _is_only_a_copy(self, root: Path, name: str) -> bool:
        """The original must be in a checkout that is never removed: the main one, or the one that we run in."""
        originals = [each.path for each in self.worktrees if each.is_main or each.path == self.checkout.root]
        return any(is_only_a_copy(root, name, original, self.copied) for original in originals)

    @cached_property
    def _processes(self) -> list[Process]:
        return list_processes()

    def _why_in_use(self, root: Path) -> str | None:
        try:
            processes = self._processes
        except OSError as error:
            return f"This machine's processes cannot be seen, and one may be using its worktree. {error}"
        users = [_named(process) for process in processes if process.is_in(root)]
        if users:
            return f"Its worktree is in use by a process: {some_of(users)}."
        # Other users' processes are hidden on nearly every machine, and seldom work in this user's folders.
        owner = root.stat().st_uid
        hidden = [_named(process) for process in processes if process.paths is None and process.user_id == owner]
        if hidden:
            self.context.warn(f"Could not see whether these processes are using a worktree: {some_of(hidden)}.")
        if self.context.is_in_a_container:
            self.context.warn("Could not see whether a process outside the Action's container is using a worktree.")
        return None


def _named(process: Process) -> str:
    return f"{process.name} (pid {process.pid})"


def _operation_in(checkout: Checkout, git_dir: Path) -> str | None:
    if refs := existing_refs(checkout, git_dir, list(_OPERATION_REFS)):
        return _OPERATION_REFS[refs[0]]
    return next((name for file, name in _OPERATION_FILES.items() if (git_dir / file).exists()), None)


def _in_files(checkout: Checkout, root: Path, prefix: str) -> Iterator[_Loss]:
    """`prefix` is a submodule's place in the worktree, with its slash."""
    index = list_index(checkout)
    tracked_folders = {root / folder for folder in with_parents(os.path.dirname(entry.path) for entry in index)}
    for code, name in list_status(checkout):
        if code != "!!" or not _is_cache(root / name, tracked_folders):
            yield _STATUS_KINDS.get(code, "edits"), prefix + name
    for entry in index:
        if entry.is_unwatched and os.path.lexists(root / entry.path):
            yield "files whose edits git would not show", prefix + entry.path
        if entry.is_submodule:
            yield from _in_submodule(checkout, root / entry.path, prefix + entry.path)


def _is_cache(path: Path, tracked_folders: Collection[Path]) -> bool:
    """A folder with tracked files is source, whatever its name, and so is a repository."""
    if path in tracked_folders or (path / ".git").exists():
        return False
    if _is_marked_as_cache(path) or is_named_as_a_cache(path.name):
        return True
    # Some caches ignore themselves from inside, and are then listed file by file.
    folder = path.parent
    return _is_marked_as_cache(folder) and folder not in tracked_folders and not (folder / ".git").exists()


def _is_marked_as_cache(path: Path) -> bool:
    return path.name in CACHES or (path / "CACHEDIR.TAG").is_file()


def _in_submodule(parent: Checkout, folder: Path, shown: str) -> Iterator[_Loss]:
    if folder.is_symlink() or not folder.is_dir():  # the parent's status shows that
        return
    checkout = None
    if (folder / ".git").exists():
        checkout = Checkout.find(folder, trusts_any_owner=parent.trusts_any_owner)
    if not checkout or checkout.root != folder:
        # Git does not look into this folder at all.
        for name in sorted(os.listdir(folder)):
            yield "files in an uninitialised submodule's folder", f"{shown}/{name}"
        return
    yield from _in_files(checkout, folder, f"{shown}/")
    if checkout.git_dir.is_relative_to(folder):  # it was cloned in place
        for git_dir in [checkout.git_dir, *submodule_git_dirs(checkout.git_dir)]:
            yield from _in_repository(parent, git_dir, shown, parent.common_dir / "modules" / shown)


def _in_submodule_repositories(checkout: Checkout) -> Iterator[_Loss]:
    """Each worktree has its own clones of the submodules, also of those that it no longer checks out."""
    for git_dir in submodule_git_dirs(checkout.git_dir):
        place = git_dir.relative_to(checkout.git_dir)
        yield from _in_repository(checkout, git_dir, str(place.relative_to("modules")), checkout.common_dir / place)


def _in_repository(checkout: Checkout, git_dir: Path, shown: str, main_copy: Path) -> Iterator[_Loss]:
    """`main_copy` is where the main worktree would have its clone of the same submodule."""
    operation = _operation_in(checkout, git_dir)
    if operation:
        yield f"a submodule in the middle of a {operation}", shown
    if any((git_dir / "worktrees").glob("*")):
        yield "a submodule that has worktrees of its own", shown
    if has_stash(checkout, git_dir):
        yield "a submodule's stash", shown
        return
    commits = list_unpushed_commits(checkout, git_dir)
    if commits and main_copy.is_dir() and not main_copy.is_relative_to(checkout.git_dir):
        elsewhere = list_all_commits(checkout, main_copy)
        commits = [commit for commit in commits if commit not in elsewhere]
    for commit in commits:
        yield "a submodule's unpushed commits", f"{commit[:7]} in {shown}"
