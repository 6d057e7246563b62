"""A checkout of one commit, for a project's own commands to run in."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from merge_gate.adapters.git.scratch import Scratch


@contextmanager
def throwaway_worktree(scratch: Scratch, commit: str) -> Iterator[Path]:
    """It has a repository of its own, so that git works in it and none of its config reaches our own git."""
    with tempfile.TemporaryDirectory(prefix="merge-gate-", ignore_cleanup_errors=True) as folder:
        root = Path(folder, "work")
        scratch.lend(root / ".git", commit)
        git = scratch.git.with_environment(GIT_INDEX_FILE=str(root / ".git/index"), GIT_WORK_TREE=str(root))
        git.run("-C", str(root), "read-tree", "-u", "--reset", commit)
        yield root
