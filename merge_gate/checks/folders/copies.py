"""The ignored files of the user's checkout that `copy` names, such as `.env`."""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from merge_gate.adapters.git.worktrees import list_ignored, list_worktrees
from merge_gate.model.config import path_matcher
from merge_gate.model.errors import Code, GateError
from merge_gate.model.secrets import secret_values
from merge_gate.repository.workspace import Workspace

# For each path in the tree, the user's file.
Copies = Mapping[str, Path]


def find_copies(workspace: Workspace, patterns: Sequence[str]) -> Copies:
    """The secrets in them are hidden from now on, like those of the environment."""
    key = ("copies", *patterns)
    if patterns and key not in workspace.scratch.known:
        found = dict(_matching(ignored_files(workspace), patterns))
        workspace.context.secrets += _secrets_of(found)
        workspace.scratch.known[key] = found
    copies: Copies = workspace.scratch.known.get(key, {})
    return copies


def ignored_files(workspace: Workspace) -> Copies:
    """A folder that is ignored as a whole ends in a slash. A new worktree has none, so the main one's count too."""
    checkout = workspace.checkout
    if not (checkout and checkout.root):
        return {}
    roots = [each.path for each in list_worktrees(checkout) if each.is_main and each.path != checkout.root]
    return {path: root / path for root in (*roots, checkout.root) for path in list_ignored(checkout, root)}


def fingerprint_of(copies: Copies) -> list[tuple[str, str]]:
    digests = []
    for path, source in sorted(copies.items()):
        try:
            digests.append((path, _digest(source, source.stat().st_ctime_ns)))
        except OSError as error:
            raise _unreadable(source, error) from error
    return digests


@cache
def _digest(source: Path, changed_at: int) -> str:
    """Each tree asks again, and a copy may be a large database. `changed_at` makes an edited file a new question."""
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def put_copies(root: Path, copies: Copies) -> None:
    """Never over what the tree has, and through none of its links, which could lead anywhere."""
    for path, source in copies.items():
        copy = root / path
        is_blocked = any(each.is_symlink() or each.is_file() for each in copy.parents[: path.count("/")])
        if is_blocked or os.path.lexists(copy):
            continue
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)
        except OSError as error:
            raise _unreadable(source, error) from error


def is_only_a_copy(worktree: Path, name: str, original: Path, patterns: Sequence[str]) -> bool:
    """Whether `copy` names this ignored file, or each file of this folder, and the checkout `original` has the same."""
    matches = path_matcher(patterns)
    start = worktree / name
    files = [start]
    if start.is_dir() and not start.is_symlink():
        files = [file for file in start.rglob("*") if file.is_symlink() or not file.is_dir()]
    for file in files:
        path = file.relative_to(worktree)
        other = (original / path).resolve()
        # The checkout's own may be a link into this worktree.
        if not matches(str(path)) or other.is_relative_to(worktree) or not (other.exists() and file.exists()):
            return False
        if file.resolve() != other and not filecmp.cmp(file, other, shallow=False):
            return False
    return bool(files)


def _matching(ignored: Copies, patterns: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """An ignored folder, such as node_modules, is searched only if a pattern names it."""
    matches = path_matcher(patterns)
    named = {part for pattern in patterns for part in pattern.split("/")}
    for path, source in ignored.items():
        if source.is_file() and matches(path):
            yield path, source
        elif source.is_dir() and (source.name in named or matches(path)):
            for file in source.rglob("*"):
                inner = Path(path, file.relative_to(source))
                if file.is_file() and ".git" not in inner.parts and matches(str(inner)):
                    yield str(inner), file


def _secrets_of(copies: Copies) -> list[str]:
    from dotenv.parser import parse_stream  # which, unlike `dotenv_values`, prints no complaints

    secrets = []
    for path, source in copies.items():
        if "env" not in source.name.lower() and source.name not in (".npmrc", ".dev.vars"):
            continue
        try:
            with source.open(encoding="utf-8-sig", errors="replace") as file:
                settings = list(parse_stream(file))
        except OSError as error:
            raise _unreadable(Path(path), error) from error
        secrets += secret_values({each.key: each.value for each in settings if each.key and each.value})
    return secrets


def _unreadable(file: Path, error: OSError) -> GateError:
    message = f"`copy` names {file}, which could not be copied: {error.strerror}."
    return GateError(Code.TESTS_NOT_RUN, message, "Check its permissions, or take it out of `copy`.")
