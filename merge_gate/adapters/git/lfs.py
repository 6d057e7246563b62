"""Replaces the Git LFS pointers in a checkout with their files."""

import hashlib
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from merge_gate.adapters.git.access import REMOTE
from merge_gate.adapters.git.checkout import read_config
from merge_gate.adapters.git.process import Git, terminated
from merge_gate.adapters.git.sources import Source

LARGEST_POINTER = 1024
POINTER = re.compile(rb"version https://\S+/spec/v1\s+oid sha256:([0-9a-f]{64})\s+size \d+\s*")
_FILTER = '[filter "lfs"]\n\tprocess = git-lfs filter-process\n\trequired = true\n'
# These would have git-lfs write to the user's store, or leave files out.
_IGNORED_KEYS = ("lfs.storage", "lfs.fetchinclude", "lfs.fetchexclude")
_ENDPOINT_KEYS = [f"remote.{REMOTE}.{key}" for key in ("pushurl", "lfsurl", "lfspushurl")]


def fill_in_lfs_files(source: Source, commit: str, root: Path) -> None:
    git = Git(root, source.scratch.git.environment).with_environment(GIT_DIR=str(root / ".git"))
    pointers = _find_pointers(git, root)
    if not pointers:
        return
    missing = _copy_files(pointers, lfs_stores(source), root)
    if missing:
        _fetch_files(source, commit, missing, root)
    if shutil.which("git-lfs"):  # so that git does not see the files as edited
        with (root / ".git/config").open("a") as config:
            config.write(_FILTER)
        git.run("update-index", "-z", "--stdin", stdin=terminated(pointers, "\0"))


def _find_pointers(git: Git, root: Path) -> dict[str, str]:
    """The id of the content that each path stands for."""
    pointers = {}
    for path in git.run("ls-files", "-z", ":(attr:filter=lfs)").fields:
        file = root / path
        if file.is_symlink() or not file.is_file() or file.stat().st_size > LARGEST_POINTER:
            continue
        if pointer := POINTER.fullmatch(file.read_bytes()):
            pointers[path] = pointer[1].decode()
    return pointers


def lfs_stores(source: Source) -> list[Path]:
    names = {"lfs", dict(source.user_config).get("lfs.storage", "lfs")}
    return [*(git_dir / name for git_dir in source.git_dirs for name in names), download_store(source)]


def download_store(source: Source) -> Path:
    """One for the whole run, so that a file is downloaded once."""
    return source.scratch.path / "lfs"


def stored_file(store: Path, oid: str) -> Path:
    return store / "objects" / oid[:2] / oid[2:4] / oid


def _copy_files(pointers: Mapping[str, str], stores: Sequence[Path], root: Path) -> dict[str, str]:
    """Returns the pointers whose content no store has."""
    missing = {}
    for path, oid in pointers.items():
        candidates = (stored_file(store, oid) for store in stores)
        if stored := next((file for file in candidates if _has_content(file, oid)), None):
            shutil.copyfile(stored, root / path)
        else:
            missing[path] = oid
    return missing


def _has_content(file: Path, oid: str) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == oid


def _fetch_files(source: Source, commit: str, missing: Mapping[str, str], root: Path) -> None:
    if not source.may_fetch or not source.url:
        why = "It is not on this machine, and fetching is off."
    elif not shutil.which("git-lfs"):
        why = "git-lfs is not installed here."
    else:
        why = _download(source, commit)
        missing = _copy_files(missing, [download_store(source)], root)
    if missing:
        raise source.cannot_check_out(
            f"the LFS file {source.path / next(iter(missing))}",
            why,
            "Install git-lfs and push the file's content, or run `git lfs fetch` for the branch and its base.",
        )


def _download(source: Source, commit: str) -> str:
    """Returns git-lfs's complaint."""
    git = lfs_git(source, commit, download_store(source))
    fetched = git.run("lfs", "fetch", "--include=", "--exclude=", REMOTE, commit, ok=None)
    return f"The remote did not serve it. {fetched.stderr.strip()[-500:]}"


def lfs_git(source: Source, commit: str, store: Path) -> Git:
    """A repository apart for git-lfs, which installs hooks and writes config. It keeps its files in `store`."""
    settings = [(key, value) for key, value in read_config(source.scratch.git) if key in _ENDPOINT_KEYS]
    for key, value in source.user_config:
        is_for_the_outermost = key == "lfs.url" and source.path != Path()
        if key.startswith("lfs.") and key not in _IGNORED_KEYS and not is_for_the_outermost:
            settings.append((key, value))
    # git-lfs reads objects itself, and does not follow a lender's own lenders.
    lenders = [source.scratch.path, *(git_dir for git_dir in source.git_dirs if (git_dir / "objects").is_dir())]
    scratch = source.new_scratch(source.url, lenders, settings)
    # A link, since git-lfs would apply an `lfs.storage` setting to a remote on this machine too.
    store.mkdir(exist_ok=True)
    (scratch.path / "lfs").symlink_to(store)
    (scratch.path / "HEAD").write_text(f"{commit}\n")  # git-lfs reads .lfsconfig from there
    return scratch.git
