"""Whether a pull request needs a new head before GitHub merges it, and whether it may be given one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from merge_gate.landing.change import Change
from merge_gate.landing.prove.evidence import Requirements
from merge_gate.landing.reasons import Cause, Reason, refused
from merge_gate.model.facts import Base
from merge_gate.model.github import Method
from merge_gate.repository.pushing import Refused
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.writing import remote_branch

if TYPE_CHECKING:
    from merge_gate.landing.assemble.batch import Step


@dataclass(frozen=True)
class NewHeads:
    workspace: Workspace
    base: Base
    method: Method
    needs: Requirements
    # The tree of a change's merge into a commit. None for a conflict.
    merge: Callable[[str, Change], str | None]

    def needs_push(self, change: Change, earlier: Sequence["Step"], tree: str | None, *, has_work_below: bool) -> bool:
        if not change.pull:
            return False
        holds_the_tip = change.holds_base_tip and not earlier
        if not tree or (self.needs.must_hold_the_tip(change) and not holds_the_tip):
            return True
        if not has_work_below:
            return False
        as_github_sees_it = self.base.sha
        if earlier and self.method == "merge":
            as_github_sees_it = earlier[-1].joined
        elif earlier:
            as_github_sees_it = self.workspace.scratch.commit(earlier[-1].tree, self.base.sha)
        return self.merge(as_github_sees_it, change) != tree

    def why_not_rewritten(self, change: Change, conflict: Reason | None, *, needs_push: bool) -> list[Reason]:
        need = refused(f"It needs {self.base.name} merged into it.")
        if conflict:
            need = replace(conflict, cause=Cause.REFUSED)
        if needs_push:
            try:
                remote_branch(self.workspace, change.target)
            except Refused as refusal:
                return [need, refused(str(refusal))]
        if conflict and change.refusal:
            return [need, refused(change.refusal)]
        # GitHub's rebase drops our merge commit, and with it all that only that commit has.
        if needs_push and self.method == "rebase" and (conflict or change.progress.earlier):
            return [
                need,
                refused("GitHub's rebase would drop a resolution. Rebase it, or give --method merge or squash."),
            ]
        return []
