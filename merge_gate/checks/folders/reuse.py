"""Gives a run one folder for each distinct set of locks and manifests, so that each set is installed once.

For the next tree, all is removed but what the install read and wrote, and the caches. Then the tree is checked out.
"""

import os
import posixpath
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from merge_gate.adapters.git.plain_checkout import read_files
from merge_gate.adapters.git.throwaway import check_out, copy_tags, refresh_index, temporary_folder_outside
from merge_gate.adapters.git.trees import list_files
from merge_gate.checks.folders.caches import find_bytecode, find_compiled_crates
from merge_gate.checks.folders.copies import Copies, put_copies
from merge_gate.checks.folders.installed import INSTALL_FILES, Installed, mark_as_unread, observe, shows_reads
from merge_gate.checks.folders.isolation import Isolation, users_worktrees
from merge_gate.checks.folders.listing import is_folder, list_folder, remove_all_but, with_parents
from merge_gate.model.facts import Entry
from merge_gate.repository.store import key_of
from merge_gate.repository.workspace import Workspace

# Each may hold a gigabyte of dependencies.
MOST_FOLDERS = 4
_SECOND = 10**9


@dataclass
class CommandFolder:
    workspace: Workspace
    isolation: Isolation
    removal: ExitStack
    # When the commands of the run's last tree had ended, in nanoseconds.
    last_used: int = 0
    installed: Installed | None = None
    # `.git/config` as the install left it, since an install may set a git user or a folder of hooks.
    _git_config: bytes = b""
    _cached_files: Collection[str] = ()

    @property
    def root(self) -> Path:
        return self.isolation.merged

    def clear_for(self, commit: str) -> None:
        """Afterwards `installed` says whether the last install still holds."""
        scratch = self.workspace.scratch
        listing, files = list_folder(self.root), list_files(scratch, commit)
        kept = find_compiled_crates(self.root, listing)
        self._cached_files = [path for path in kept if not is_folder(listing[path])]
        folders = with_parents(map(posixpath.dirname, files))
        installed = self.installed
        if (
            installed
            and installed.is_intact(listing)
            and installed.holds_for(scratch.changes(installed.commit, commit), folders)
        ):
            kept |= with_parents(installed.kept)
            kept |= find_bytecode(listing, lambda path: path in installed.kept or self._holds(path, files.get(path)))
            # uv builds the project again if `src` is a new folder.
            kept |= {path for path in folders if path in listing and is_folder(listing[path])}
        else:
            self.installed = None
        remove_all_but(self.root, listing, kept)
        shutil.rmtree(self.isolation.temporary_files, ignore_errors=True)

    def _holds(self, path: str, entry: Entry | None) -> bool:
        """Whether the file in the folder is the same as the tree's entry."""
        found = read_files(self.root, [path])
        return any(Entry(each.mode, self.workspace.scratch.blob_id(each.content)) == entry for each in found)

    def fill(self, commit: str, copies: Copies) -> None:
        workspace = self.workspace
        source = workspace.source(self.isolation.worktrees, may_fetch=not workspace.inputs.no_fetch)
        check_out(source, commit, self.root)
        if workspace.checkout:
            copy_tags(workspace.checkout, self.root)
        put_copies(self.root, copies)
        if self.installed:
            (self.root / ".git/config").write_bytes(self._git_config)

    def install(self, commit: str, commands: Sequence[str], run: Callable[[], bool]) -> None:
        """`run` runs those commands, and says whether they passed."""
        if not shows_reads(self.isolation.folder):
            run()
            return
        listing = list_folder(self.root)
        skipped = {path for path in listing if posixpath.basename(path) == ".git"}
        skipped.update(self._cached_files)
        paths = [path for path in listing if path not in skipped and ".git" not in path.split("/")]
        self._keep_git_from_reading(paths)
        before = {path: (self.root / path).lstat() for path in paths}
        mark_as_unread(self.root, before)
        if run():
            try:
                self._git_config = (self.root / ".git/config").read_bytes()
                self.installed = observe(self.root, commit, commands, before, list_folder(self.root, skipped))
            except OSError:
                self.installed = None  # what cannot be read cannot be vouched for

    def _keep_git_from_reading(self, paths: Collection[str]) -> None:
        """Many installs ask `git status` for a version, and git reads each file of the same second as its index."""
        # To a cache outside the folder, the files must still be newer than what the last tree built.
        next_second = (self.last_used // _SECOND + 1) * _SECOND
        time.sleep(max(0, next_second - time.time_ns()) / _SECOND)
        last_second = time.time_ns() // _SECOND * _SECOND - 1
        for path in paths:
            os.utime(self.root / path, ns=(last_second, last_second), follow_symlinks=False)
        refresh_index(self.workspace.scratch, self.root)


@dataclass
class CommandFolders:
    workspace: Workspace
    # The one that was used last comes last.
    _by_key: dict[str, CommandFolder] = field(default_factory=dict)

    def holding(self, commit: str, copies: Copies, install: object = None) -> CommandFolder:
        """A folder with this commit in it. `install` has the install's commands and variables, if there is one."""
        key = key_of(install, sorted(copies), install and self._install_files(commit))
        last_used = time.time_ns() if self._by_key else 0
        folder = self._by_key.pop(key, None)
        if folder:
            try:
                folder.clear_for(commit)
            except OSError:  # a test may leave what we cannot remove
                folder.removal.close()
                folder = None
        self._make_room(for_an_install=bool(install))
        self._by_key[key] = folder = folder or self._new_folder()
        folder.last_used = last_used
        folder.fill(commit, copies)
        return folder

    def _install_files(self, commit: str) -> object:
        files = list_files(self.workspace.scratch, commit)
        return [(path, entry) for path, entry in files.items() if posixpath.basename(path) in INSTALL_FILES]

    def _make_room(self, *, for_an_install: bool) -> None:
        for key, folder in list(self._by_key.items()):
            is_displaced = for_an_install and folder.installed and not folder.installed.is_in_the_folder
            if is_displaced or len(self._by_key) >= MOST_FOLDERS:
                self._by_key.pop(key).removal.close()

    def _new_folder(self) -> CommandFolder:
        workspace = self.workspace
        worktrees = users_worktrees(workspace.checkout)
        removal = workspace.at_the_end.enter_context(ExitStack())
        parent = removal.enter_context(temporary_folder_outside(worktrees))
        return CommandFolder(workspace, Isolation(workspace.checkout, worktrees, parent / "work", parent), removal)


def folders_of(workspace: Workspace) -> CommandFolders:
    folders: CommandFolders = workspace.scratch.known.setdefault(("folders",), CommandFolders(workspace))
    return folders
