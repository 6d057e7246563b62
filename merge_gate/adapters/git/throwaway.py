"""A checkout of one commit, for a project's own commands to run in."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.scratch import Scratch


@contextmanager
def throwaway_worktree(scratch: Scratch, commit: str, checkout: Checkout | None) -> Iterator[Path]:
    """It has a repository of its own, so that git works in it and none of its config reaches our own git."""
    with tempfile.TemporaryDirectory(prefix="merge-gate-", ignore_cleanup_errors=True) as folder:
        root = Path(folder, "work")
        scratch.lend(root / ".git", commit)
        if checkout:  # many builds take their version from a tag
            tags = checkout.git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags/")
            (root / ".git/packed-refs").write_bytes(tags.stdout)
        git = scratch.git.with_environment(GIT_INDEX_FILE=str(root / ".git/index"), GIT_WORK_TREE=str(root))
        git.run("-C", str(root), "read-tree", "-u", "--reset", commit)
        yield root
