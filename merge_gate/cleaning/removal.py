"""Removes what `cleanup` found to have landed, one branch or worktree at a time."""

from dataclasses import dataclass, replace

from merge_gate.adapters.files import return_to_owner
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import delete_branch, list_worktrees, remove_worktree
from merge_gate.adapters.signals import signals_deferred
from merge_gate.cleaning.items import Item
from merge_gate.cleaning.safety import Safety
from merge_gate.cleaning.verdicts import Verdict
from merge_gate.model.context import Context
from merge_gate.model.errors import GateError


@dataclass
class Removal:
    checkout: Checkout
    context: Context
    # Kept up to date, so that they are true whenever the run stops.
    verdicts: list[Verdict]
    discard_ignored: bool
    was_interrupted: bool = False

    def run(self) -> None:
        try:
            try:
                self._remove_all()
            finally:
                return_to_owner(self.checkout.common_dir)
        except KeyboardInterrupt:
            self.was_interrupted = True

    def _remove_all(self) -> None:
        for position, verdict in enumerate(self.verdicts):
            if not verdict.may_go:
                continue
            if self.context.is_cancelled():
                self.was_interrupted = True
                return
            # Git that is stopped halfway leaves half a worktree, which then looks edited.
            with signals_deferred():
                self.verdicts[position] = self.remove(verdict)

    def remove(self, verdict: Verdict) -> Verdict:
        item = verdict.item
        try:
            why = self.why_keep(item)
            if why:
                return Verdict(item, False, why)
            if item.worktree:
                remove_worktree(self.checkout, item.worktree)
            if item.branch:
                delete_branch(self.checkout, item.branch, item.head)
        except (GateError, OSError) as error:
            self.context.warn(f"Could not remove {item.name}. {error}")
            if item.worktree and not item.worktree.path.exists():
                return replace(verdict, reason=f"Its worktree was removed, but not the branch. {verdict.reason}")
            return verdict
        return replace(verdict, is_removed=True)

    def why_keep(self, item: Item) -> str | None:
        """Time has passed since the judging, so everything is looked at again."""
        worktrees = list_worktrees(self.checkout)
        if item.worktree:
            has_changed = item.worktree not in worktrees
        else:
            has_changed = self.checkout.commit_of(f"refs/heads/{item.branch}") != item.head
        if has_changed:
            return "It has changed since it was judged."
        return Safety(self.checkout, self.context, worktrees, self.discard_ignored).why_keep(item)
