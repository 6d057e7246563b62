"""What an install has read and written, and so which other trees it would have done the same for.

A lock does not say it all. An install may run a script, copy a local package or compile the project, and then it
depends on the sources too. No list could name every way, so the file system is asked which files were read.
"""

import filecmp
import os
import posixpath
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.git.output import FileChange
from merge_gate.checks.folders.listing import Listing, is_folder, is_unchanged, parents_of
from merge_gate.checks.toolchains import MAKEFILES, MANIFESTS
from merge_gate.conflicts.generated import LOCK_FILES

# An install depends on these wherever they are, and on their being absent.
_SETTINGS = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", ".pnpmfile.cjs", "bunfig.toml", "binding.gyp"),
    *("uv.toml", "poetry.toml", "MANIFEST.in", ".python-version", ".tool-versions", ".gitattributes"),
)
INSTALL_FILES = frozenset([*MANIFESTS, *LOCK_FILES, *_SETTINGS]) - {*MAKEFILES, "pytest.ini", "tox.ini"}
# Any install may read these, without caring what lies beside them.
_ABOUT_THE_PROJECT = re.compile(r"(?i)\.|readme|licen[cs]e|copying|notice|authors")
# What an install writes without compiling the project.
_DEPENDENCIES = re.compile(
    r"(^|/)(node_modules|\.yarn|\.pnp\.[^/]+|\.husky|[^/]*venv|[^/]+\.egg-info|__pycache__)(/|$)"
)
# In an editable install, setuptools lists here the packages that it found.
_LIST_OF_PACKAGES = re.compile(r"__editable__[^/]*_finder\.py$")
_LARGEST_SCRIPT = 200_000
_NEVER = 0


@dataclass(frozen=True)
class Installed:
    commit: str
    # What it read and what it wrote. All of that stays in the folder, and must stay as it is.
    kept: Listing
    # The folders that it found there.
    folders: Collection[str]
    # The folders in which one file more or less could change what it does.
    watched_folders: Collection[str]
    # False where it took only files, so that it does not miss a folder from which it read none.
    may_record_folders: bool
    # The file names in its commands. It may have used such a file without reading it.
    commanded: Collection[str]
    # The words of the scripts and manifests that it read. It may have asked whether such a file exists.
    named: Collection[str]
    # False where it seems to have installed outside the folder, where the next install takes its place.
    is_in_the_folder: bool

    def holds_for(self, changes: Iterable[FileChange], folders: Collection[str]) -> bool:
        """`changes` lead from its commit to another, which has these folders."""
        return not any(self._depends_on(change, folders) for change in changes)

    def is_intact(self, listing: Listing) -> bool:
        return all(is_unchanged(status, listing.get(path)) for path, status in self.kept.items())

    def _depends_on(self, change: FileChange, folders: Collection[str]) -> bool:
        name = posixpath.basename(change.path)
        if name in self.commanded or any(path in self.kept for path in (change.path, *parents_of(change.path))):
            return True
        if any(entry and entry.type_name == "submodule" for entry in (change.old, change.new)):
            return True
        if change.old and change.new:
            return False
        for folder in parents_of(change.path):
            if folder in self.watched_folders:
                return True
            if folder in self.folders and (folder in folders or not self.may_record_folders):
                break  # any other folder comes or goes with the file, and so changes the one above it
        # A first patch lies in a folder from which the install took nothing yet.
        return name in self.named or name.endswith(".patch")


def mark_as_unread(root: Path, listing: Listing) -> None:
    """Most file systems note a read only where the last one was long ago."""
    for path, status in listing.items():
        os.utime(root / path, ns=(_NEVER, status.st_mtime_ns), follow_symlinks=False)


def shows_reads(folder: Path) -> bool:
    """False on a file system that is mounted with `noatime` or `nodiratime`."""
    file = folder / "read"
    file.write_text("?")
    for path in (file, folder):
        os.utime(path, ns=(_NEVER, path.stat().st_mtime_ns))
    file.read_text()
    os.listdir(folder)
    return all(path.stat().st_atime_ns != _NEVER for path in (file, folder))


def observe(root: Path, commit: str, commands: Sequence[str], before: Listing, after: Listing) -> Installed | None:
    """`before` was marked as unread. None for an install that removed a file, which a checkout would bring back."""
    if not before.keys() <= after.keys():
        return None
    written = {path for path in after if path not in before or not is_unchanged(before[path], after[path])}
    folders = {path for path in before if is_folder(before[path])}
    opened = {path for path in before if after[path].st_atime_ns != _NEVER}
    read = (opened | _copied(root, before, after, written)) - folders
    commanded = _words("\n".join(commands))
    watched = opened & folders
    only_installs = all(_DEPENDENCIES.search(path) or posixpath.basename(path) in LOCK_FILES for path in written)
    if only_installs:
        # A package manager lists folders to find manifests and packages. It minds the rest only where it takes sources.
        watched &= {parent for path in read if _is_a_source(path, commanded) for parent in parents_of(path)}
    named = _words_in(root, {path: after[path] for path in read})
    lists_packages = any(map(_LIST_OF_PACKAGES.search, written))
    if lists_packages:
        named.add("__init__.py")
        watched |= {posixpath.dirname(path) for path in read}  # where a package without one may appear
    if "ls-files" in commanded | named:  # git lists folders from its index
        watched = folders
    return Installed(
        commit=commit,
        kept={path: after[path] for path in read | written},
        folders=folders,
        watched_folders=watched,
        may_record_folders=lists_packages or not only_installs,
        commanded=commanded,
        named=named,
        is_in_the_folder=_is_in_the_folder(written, commanded | named),
    )


def _copied(root: Path, before: Listing, after: Listing, written: Collection[str]) -> set[str]:
    """A file can be linked or cloned without being read."""
    by_name_and_size = defaultdict(list)
    for path in written:
        if stat.S_ISREG(after[path].st_mode) and after[path].st_size:
            by_name_and_size[posixpath.basename(path), after[path].st_size].append(root / path)
    copied = set()
    for path, status in before.items():
        # Among thousands of dependencies, some index.js has the size of the project's own.
        alike = by_name_and_size[posixpath.basename(path), status.st_size]
        if any(filecmp.cmp(root / path, other, shallow=False) for other in alike):
            copied.add(path)
    return copied


def _is_a_source(path: str, commanded: Collection[str]) -> bool:
    name = posixpath.basename(path)
    return not (name in INSTALL_FILES or name in commanded or _ABOUT_THE_PROJECT.match(name))


def _is_in_the_folder(written: Collection[str], words: Collection[str]) -> bool:
    if any(word in words for word in ("pip", "pip3")):
        return any(path.endswith("pyvenv.cfg") for path in written)
    return any(".egg-info" not in path for path in written)


def _words_in(root: Path, files: Listing) -> set[str]:
    words = set()
    for path, status in files.items():
        is_small_file = stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_SCRIPT
        if is_small_file and posixpath.basename(path) not in LOCK_FILES:
            words |= _words((root / path).read_text(errors="replace"))
    return words


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w.-]+", text))
