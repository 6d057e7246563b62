"""Hands commits from the scratch repository to the user's, and points refs there at them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from merge_gate.adapters.files import return_to_owner
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.process import Finished
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.worktrees import Worktree

_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
# The files in which git notes the branch that a rebase or a bisection will return to.
_RETURNS_TO = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


@contextmanager
def handed_over(checkout: Checkout, scratch: Scratch, commit: str, remote: str) -> Iterator[None]:
    """Copies the commit's objects, and no ref. All that is written meanwhile goes to the repository's owner."""
    try:
        # The scratch copy of a partial clone lacks blobs too, and so cannot serve what came from the remote.
        if checkout.setting(f"remote.{remote}.promisor"):
            fetched = scratch.git.run("for-each-ref", "--format=%(objectname)", "refs/fetched/").lines
            if fetched:
                checkout.git.run(*_FETCH, remote, *fetched, ok=None)
        scratch.git.run("update-ref", "refs/heads/handed-over", commit)
        checkout.git.run(
            "-c", "protocol.file.allow=always", *_FETCH, "--update-shallow", str(scratch.path), "handed-over"
        )
        yield
    finally:
        return_to_owner(checkout.common_dir)


def create_branch(checkout: Checkout, scratch: Scratch, name: str, commit: str, remote: str, reason: str) -> None:
    """Writes the objects and the one ref, which must be new. `reason` goes into the reflog."""
    with handed_over(checkout, scratch, commit, remote):
        checkout.git.run("update-ref", "-m", reason, f"refs/heads/{name}", commit, "")


def tracking_ref(checkout: Checkout, remote: str, branch: str) -> str | None:
    """None where the remote's refspecs leave the branch out, as in a bare or single-branch clone."""
    ref = f"refs/heads/{branch}"
    for key, refspec in checkout.config:
        source, _, destination = refspec.removeprefix("+").partition(":")
        if key != f"remote.{remote}.fetch" or not destination.startswith("refs/remotes/"):
            continue
        start, star, end = source.partition("*")
        if ref == source:
            return destination
        if star and ref.startswith(start) and ref.endswith(end):
            return destination.replace("*", ref.removeprefix(start).removesuffix(end))
    return None


def is_being_rewritten(checkout: Checkout, branch: str) -> bool:
    """Whether any worktree is rebasing or bisecting it. Git lists such a worktree as detached."""
    git_dirs = [checkout.common_dir, *checkout.common_dir.glob("worktrees/*")]
    notes = (git_dir / name for git_dir in git_dirs for name in _RETURNS_TO)
    names = [note.read_text(errors="surrogateescape").strip() for note in notes if note.is_file()]
    return branch in names or f"refs/heads/{branch}" in names


def move_with_files(checkout: Checkout, worktree: Worktree, commit: str, *, is_fast_forward: bool) -> Finished:
    """Git refuses, and changes nothing, if an edit, an untracked file or an ignored one is in the way."""
    command = ["merge", "--ff-only", "--no-squash", "--no-autostash"]
    if not is_fast_forward:
        # `reset --keep` would drop what is staged, and overwrite ignored files.
        where = ["--force-create", worktree.branch] if worktree.branch else ["--detach"]
        # A post-checkout hook that fails would make a finished move look refused.
        command = ["-c", f"core.hooksPath={os.devnull}", "switch", *where]
    git = checkout.git.with_environment(GIT_REFLOG_ACTION="merge-gate")
    return git.run("-C", str(worktree.path), *command, "--no-overwrite-ignore", "--quiet", commit, ok=None)
