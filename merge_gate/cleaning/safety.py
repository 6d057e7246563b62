"""What would be lost, or who would be disturbed, if a branch or a worktree went."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.local_refs import is_being_rewritten
from merge_gate.adapters.git.worktrees import Worktree
from merge_gate.adapters.processes import Process, list_processes
from merge_gate.cleaning.contents import why_keep_contents
from merge_gate.cleaning.items import Item
from merge_gate.model.context import Context
from merge_gate.model.errors import GateError
from merge_gate.model.text import some_of


@dataclass
class Safety:
    """One look at the repository and the machine's processes. A later look needs a new one."""

    checkout: Checkout
    context: Context
    worktrees: Sequence[Worktree]
    discard_ignored: bool

    def why_keep(self, item: Item) -> str | None:
        if item.worktree and (why := self._why_keep_worktree(item.worktree)):
            return why
        if not item.branch:
            return None
        if is_being_rewritten(self.checkout, item.branch):
            return "A worktree is in the middle of a rebase or a bisect of it."
        if any(each.branch == item.branch and each != item.worktree for each in self.worktrees):
            return "Another worktree has it checked out."
        return None

    def _why_keep_worktree(self, worktree: Worktree) -> str | None:
        if not worktree.path.is_dir():
            return "Its folder is missing. It may only have moved (`git worktree repair`), so it is not pruned."
        root = worktree.path.resolve()
        if root == self.checkout.root or Path.cwd().is_relative_to(root):
            return "It is the current worktree."
        if worktree.is_main:
            return "It is the main worktree."
        if worktree.is_locked:
            return "Its worktree is locked."
        others = [each.path for each in self.worktrees if each.path != worktree.path]
        nested = [str(path) for path in others if path.is_relative_to(worktree.path)]
        if nested:
            return f"It holds another worktree: {some_of(nested)}."
        try:
            return self._why_in_use(root) or self._why_keep_contents(root)
        except (GateError, OSError) as error:
            return f"Its worktree could not be read. {error}"

    def _why_keep_contents(self, root: Path) -> str | None:
        checkout = Checkout.find(root, trusts_any_owner=self.checkout.trusts_any_owner)
        if not checkout or checkout.root != root or checkout.common_dir != self.checkout.common_dir:
            return "Its folder is no longer this repository's worktree."
        return why_keep_contents(checkout, root, discard_ignored=self.discard_ignored)

    @cached_property
    def _processes(self) -> list[Process]:
        return list_processes()

    def _why_in_use(self, root: Path) -> str | None:
        try:
            processes = self._processes
        except OSError as error:
            return f"This machine's processes cannot be seen, and one may be using its worktree. {error}"
        users = [_named(process) for process in processes if process.is_in(root)]
        if users:
            return f"Its worktree is in use by a process: {some_of(users)}."
        # Other users' processes are hidden on nearly every machine, and seldom work in this user's folders.
        owner = root.stat().st_uid
        hidden = [_named(process) for process in processes if process.paths is None and process.user_id == owner]
        if hidden:
            self.context.warn(f"Could not see whether these processes are using a worktree: {some_of(hidden)}.")
        if self.context.trusts_any_owner:
            self.context.warn("Could not see whether a process outside the Action's container is using a worktree.")
        return None


def _named(process: Process) -> str:
    return f"{process.name} (pid {process.pid})"
