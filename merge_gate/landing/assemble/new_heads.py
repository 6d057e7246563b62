"""Whether a pull request needs a new head before GitHub merges it, and whether it may be given one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from merge_gate.landing.change import Change
from merge_gate.landing.prove.evidence import Requirements
from merge_gate.landing.reasons import Cause, Reason, refused
from merge_gate.model.facts import Base
from merge_gate.model.github import Method
from merge_gate.model.text import shell_word
from merge_gate.repository.dependency_bots import bot_of_head, how_to_ask
from merge_gate.repository.pushing import Refused
from merge_gate.repository.replaying import replay_commits
from merge_gate.repository.signing import requires_signatures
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
            return is_rewritten(self.workspace, change, self.method)
        as_github_sees_it = self.base.sha
        if earlier and self.method == "merge":
            as_github_sees_it = earlier[-1].joined
        elif earlier:
            as_github_sees_it = self.workspace.scratch.commit(earlier[-1].tree, self.base.sha)
        return self.merge(as_github_sees_it, change) != tree

    def why_not_rewritten(self, change: Change, conflict: Reason | None, *, needs_push: bool) -> list[Reason]:
        workspace, name = self.workspace, self.base.name
        # GitHub's update comes a moment later, so it serves only a head that waits for its checks anyway.
        is_an_update = needs_push and not conflict and self.needs.new_head_needs_checks(change)
        if is_an_update and is_updated_by_github(workspace, change, self.method):
            return []
        if needs_push:
            rewrites = is_rewritten(workspace, change, self.method, is_resolved=bool(conflict))
            try:
                remote_branch(workspace, change.target, rewrites=rewrites)
            except Refused as refusal:
                if conflict:
                    return [replace(conflict, cause=Cause.REFUSED), refused(str(refusal))]
                if change.needs_resolving or not _is_anothers_branch(workspace, change):
                    return [refused(f"It needs to be brought up to date with {name}."), refused(str(refusal))]
                return [refused(how_to_update(workspace, change, rewrites=rewrites))]
        if conflict and change.refusal:
            return [replace(conflict, cause=Cause.REFUSED), refused(change.refusal)]
        return []


def is_updated_by_github(workspace: Workspace, change: Change, method: Method) -> bool:
    """Whether GitHub is to make its new head. GitHub can write to a fork and sign, but makes only a plain merge."""
    if change.needs_resolving or change.progress.earlier or change.holds_base_tip:
        return False
    may_not_push = _is_anothers_branch(workspace, change) or requires_signatures(workspace, change.target)
    return may_not_push and not is_rewritten(workspace, change, method)


def is_rewritten(workspace: Workspace, change: Change, method: Method, *, is_resolved: bool = False) -> bool:
    """Whether its new head must be a rebase. GitHub's drops each merge commit, and all that only that commit has."""
    if method != "rebase":
        return False
    if is_resolved or change.needs_resolving or change.progress.earlier:
        return True
    if all(len(commit.parents) < 2 for commit in change.commits.values()):
        return False
    replayed = replay_commits(workspace, change.head, change.target.base.sha, may_sign=False)
    return not isinstance(replayed, str) or workspace.scratch.tree_of(replayed) != change.merged_tree


def _bot_of(workspace: Workspace, change: Change) -> str | None:
    pull = change.require_pull()
    return bot_of_head(workspace.scratch, change.last_own_commit, pull.head_ref, pull.author)


def _is_anothers_branch(workspace: Workspace, change: Change) -> bool:
    """A fork's or a dependency bot's, to which we never push."""
    return bool(change.pull and (change.pull.is_fork or _bot_of(workspace, change)))


def how_to_update(workspace: Workspace, change: Change, *, rewrites: bool = False) -> str:
    """For one with no conflict, to which `resolve` would do nothing."""
    name = change.target.base.name
    opening = f"It needs to be brought up to date with {name}."
    if bot := _bot_of(workspace, change):
        return f"{opening} {how_to_ask(workspace.scratch, bot, change.head)}"
    source = f"{shell_word(f'{workspace.context.server_url}/{workspace.repo}')} {shell_word(name)}"
    if rewrites:
        return f"{opening} Its author can run `git pull --rebase {source}` on the branch, and force-push."
    return f"{opening} Its author can run `git pull --no-rebase {source}` on the branch, and push."
