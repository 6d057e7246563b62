"""The branches and worktrees that `cleanup` looks at."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import Worktree, list_refs
from merge_gate.model.errors import did_you_mean, invalid_input


@dataclass(frozen=True)
class Item:
    """A branch, a worktree, or a branch in its worktree."""

    head: str
    branch: str | None
    worktree: Worktree | None

    @property
    def name(self) -> str:
        if self.branch:
            return self.branch
        assert self.worktree
        return str(self.worktree.path)


def list_items(checkout: Checkout, worktrees: Sequence[Worktree]) -> list[Item]:
    # The head of a branch that has no commit yet is all zeros.
    items = [Item(each.head, each.branch, each) for each in worktrees if each.head.strip("0")]
    checked_out = {worktree.branch for worktree in worktrees}
    for ref, sha in list_refs(checkout, "refs/heads/").items():
        branch = ref.removeprefix("refs/heads/")
        if branch not in checked_out:
            items.append(Item(sha, branch, None))
    return items


def named_items(items: Sequence[Item], names: Sequence[str], directory: Path) -> list[Item]:
    """All of them if there are no names. A worktree's path counts from `directory`."""
    if not names:
        return list(items)
    named = {item for name in names for item in _find(items, name, directory)}
    return [item for item in items if item in named]


def _find(items: Sequence[Item], name: str, directory: Path) -> list[Item]:
    """A branch wins over a folder of the same name, which can still be given as ./NAME."""
    by_branch = [item for item in items if item.branch == name.removeprefix("refs/heads/")]
    if by_branch:
        return by_branch
    path = (directory / os.path.expanduser(name)).resolve()
    by_path = [item for item in items if item.worktree and item.worktree.path.resolve() == path]
    if by_path:
        return by_path
    near = did_you_mean(name, [item.name for item in items])
    raise invalid_input(
        f"'{name}' is neither a local branch nor a worktree's path.{near}",
        "Nothing was removed. `merge-gate cleanup` lists them all.",
    )
