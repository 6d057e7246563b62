"""The refs and worktrees of the user's repository."""

from pathlib import Path
from typing import NamedTuple

from merge_gate.adapters.git.checkout import Checkout


class Worktree(NamedTuple):
    path: Path
    head: str
    branch: str | None
    is_locked: bool
    is_main: bool


def list_worktrees(checkout: Checkout) -> list[Worktree]:
    listed = checkout.git.run("worktree", "list", "--porcelain", "-z").text
    worktrees = []
    for position, record in enumerate(filter(None, listed.split("\0\0"))):
        details = dict(line.partition(" ")[::2] for line in record.split("\0"))
        if "bare" not in details:
            branch = details["branch"].removeprefix("refs/heads/") if "branch" in details else None
            head = details.get("HEAD", "")
            worktrees.append(Worktree(Path(details["worktree"]), head, branch, "locked" in details, position == 0))
    return worktrees


def list_refs(checkout: Checkout, *prefixes: str) -> dict[str, str]:
    """Each ref's commit. Symbolic refs only repeat another, and are left out."""
    form = "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname) %(*objectname)%(end)"
    rows = (line.split(" ") for line in checkout.git.run("for-each-ref", form, *prefixes).lines if line)
    return {ref: peeled or sha for ref, sha, peeled in rows}


def read_reflog(checkout: Checkout, branch: str) -> list[tuple[str, str]]:
    """Each id that the branch has had and why, newest first. Empty where git keeps no log."""
    listed = checkout.git.run(
        "log", "-g", "--no-show-signature", "--format=%H %gs", f"refs/heads/{branch}", "--", ok=None
    )
    return [line.partition(" ")[::2] for line in listed.lines]


def remove_worktree(checkout: Checkout, worktree: Worktree) -> None:
    """Never forced, so git has the last word."""
    checkout.git.run("worktree", "remove", str(worktree.path))


def delete_branch(checkout: Checkout, branch: str, tip: str) -> None:
    """Only while it is still at `tip`."""
    checkout.git.run("update-ref", "--no-deref", "-d", f"refs/heads/{branch}", tip)
    if any(key.startswith(f"branch.{branch}.") for key, _ in checkout.config):
        checkout.git.run("config", "--remove-section", f"branch.{branch}", ok=None)


def list_status(checkout: Checkout) -> list[tuple[str, str]]:
    """Git's two-letter code and the path of all that is edited, untracked or ignored."""
    options = ("--no-renames", "--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none")
    return [(entry[:2], entry[3:]) for entry in checkout.git.run("status", "--porcelain", "-z", *options).fields]


def has_edits(checkout: Checkout, worktree: Worktree) -> bool:
    """To tracked files. False where the worktree cannot be read."""
    status = ("status", "--porcelain", "--untracked-files=no")
    return bool(checkout.git.run("-C", str(worktree.path), *status, ok=None).stdout)


def list_unwatched(checkout: Checkout) -> list[str]:
    """The files marked assume-unchanged or skip-worktree, which git does not look at."""
    return [entry[2:] for entry in checkout.git.run("ls-files", "-v", "-z").fields if entry[0] != "H"]
