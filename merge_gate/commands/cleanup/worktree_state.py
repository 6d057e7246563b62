"""What would be lost with a worktree."""

import os
from collections.abc import Sequence
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import Worktree, list_status, list_unwatched
from merge_gate.core.errors import GateError
from merge_gate.core.text import some_of

CACHES = frozenset(
    [
        "node_modules",
        "__pycache__",
        ".venv",
        "venv",
        ".tox",
        ".nox",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".gradle",
        ".next",
        ".nuxt",
        ".turbo",
        ".parcel-cache",
        ".eslintcache",
        ".coverage",
        ".DS_Store",
    ]
)
CACHE_ENDINGS = (".pyc", ".egg-info", ".tsbuildinfo")
OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
    "index.lock": "git command",
}


def branches_in_operations(checkout: Checkout) -> set[str]:
    """A rebase or a bisect detaches HEAD, so the list of worktrees does not show the branch that it will return to."""
    folders = [checkout.common_dir, *(checkout.common_dir / "worktrees").glob("*")]
    files = [
        folder / name
        for folder in folders
        for name in ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
    ]
    return {os.fsdecode(file.read_bytes()).strip().removeprefix("refs/heads/") for file in files if file.is_file()}


def why_keep_worktree(
    current: Checkout, worktree: Worktree, others: Sequence[Worktree], *, discard_ignored: bool
) -> str | None:
    path = worktree.path
    if not path.is_dir():
        return "Its folder is missing. It may only have moved (`git worktree repair`), so it is not pruned."
    if path.resolve() == current.root or Path.cwd().is_relative_to(path.resolve()):
        return "It is the current worktree."
    if worktree.is_main or worktree.is_locked:
        return "It is the main worktree." if worktree.is_main else "Its worktree is locked."
    if nested := [str(other.path) for other in others if other.path != path and other.path.is_relative_to(path)]:
        return f"It holds another worktree: {some_of(nested)}."
    try:
        checkout = Checkout.find(path, trusts_any_owner=current.trusts_any_owner)
        if not checkout or checkout.root != path.resolve() or checkout.common_dir != current.common_dir:
            return "Its folder is no longer this repository's worktree."
        return _why_keep_files(checkout, path, discard_ignored=discard_ignored)
    except GateError as error:
        return f"Its worktree could not be read. {error.message}"


def _why_keep_files(checkout: Checkout, root: Path, *, discard_ignored: bool) -> str | None:
    if operation := next((name for file, name in OPERATIONS.items() if (checkout.git_dir / file).exists()), None):
        return f"Its worktree is in the middle of a {operation}."
    found: dict[str, list[str]] = {"edits": [], "untracked files": [], "ignored files": []}
    for code, name in list_status(checkout):
        found[{"??": "untracked files", "!!": "ignored files"}.get(code, "edits")].append(name)
    found["ignored files"] = (
        [] if discard_ignored else [name for name in found["ignored files"] if not _is_cache(root / name)]
    )
    marked = list_unwatched(checkout)
    found["files whose edits git would not show"] = [name for name in marked if os.path.lexists(root / name)]
    held = "; ".join(f"{kind}: {some_of(names, 10)}" for kind, names in found.items() if names)
    hint = " --discard-ignored lets ignored files go." if found["ignored files"] else ""
    return f"Its worktree holds {held}.{hint}" if held else None


def _is_cache(path: Path) -> bool:
    is_known = path.name in CACHES or path.name.endswith(CACHE_ENDINGS) or (path / "CACHEDIR.TAG").is_file()
    # Some caches ignore themselves from inside, and are then listed file by file.
    is_inside_one = path.parent.name in CACHES or (path.parent / "CACHEDIR.TAG").is_file()
    return (is_known or (is_inside_one and not (path.parent / ".git").exists())) and not (path / ".git").exists()
