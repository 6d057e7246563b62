"""What the user's checkout shows of branches and worktrees: which are left alone, and what a landing leaves behind."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.log import read_graph
from merge_gate.adapters.git.worktrees import Worktree, list_refs, list_unsaved, list_worktrees, read_reflogs
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change, commits_after
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.landing.run import Request
from merge_gate.model.config import is_long_lived
from merge_gate.model.facts import Work
from merge_gate.model.text import count, shell_word, some_of
from merge_gate.repository.bases import branch_spellings
from merge_gate.repository.landed.progress import commits_made_in
from merge_gate.repository.workspace import Workspace

_WIP = re.compile(r"\bwip\b", re.IGNORECASE)
# What a reflog says of an amend and of a rebase.
_REWRITE = re.compile(r"commit \(amend\)|(pull .*|rebase.*) \(finish\)")


class LocalWork:
    def __init__(self, workspace: Workspace, request: Request, surveyed: Survey) -> None:
        self._workspace = workspace
        self._request = request
        self._base = surveyed.base
        self._changes = [change for change in surveyed.changes if not change.pull]

    def why_left_alone(self, change: Change) -> tuple[Reason, ...]:
        if is_a_worktree(change) and change.work.branch == self._base.name:
            return (Reason(Need.SKIP, Cause.NOT_MEANT_TO_LAND, "It has the base itself checked out."),)
        if text := self._why_long_lived(change) or self._why_withdrawn(change):
            return (Reason(Need.SKIP, Cause.NOT_MEANT_TO_LAND, text),)
        if is_a_worktree(change) and not self._request.head and (text := self._why_unfinished(change)):
            return (Reason(Need.SKIP, Cause.UNFINISHED, text),)
        return ()

    def why_outdated(self, change: Change) -> Reason | None:
        """If it would bring back what another branch has amended away. Only that one's reflog ties the two together."""
        if change.pull or len(change.own_commits) < 2:
            return None
        made_here = commits_made_in(self._reflogs.get(change.work.branch or "", ()))
        borrowed = [sha for sha in commits_after(change.commits, change.progress.earlier) if sha not in made_here]
        for branch, reflog in self._reflogs.items():
            made_there = commits_made_in(reflog) | {sha for sha, said in reflog if _REWRITE.match(said)}
            shared = next((sha for sha in borrowed if sha in made_there), None)
            if shared and branch != change.work.branch and self._was_rewritten(shared, reflog):
                name = change.work.branch or change.head
                rebase = " ".join(map(shell_word, ["git", "rebase", "--onto", branch, shared[:12], name]))
                text = (
                    f"It holds {shared[:7]}, which {branch} has since replaced with other content. "
                    f"Run `{rebase}` or, to land it as it is, give --allow-undone."
                )
                return Reason(Need.ACT, Cause.REVERTED, text)
        return None

    def warn_of_what_is_left_out(self) -> None:
        workspace, checkout = self._workspace, self._workspace.checkout
        if not (checkout and self._changes):
            return
        for change in self._changes:
            is_skipped_for_it = is_a_worktree(change) and not self._request.head
            if not is_skipped_for_it and (unsaved := uncommitted_files(checkout, self._worktrees, change.work)):
                workspace.context.warn(f"{unsaved}; they do not land.")
            pushed = self._last_seen(change)
            if pushed and pushed not in (change.head, *change.own_commits):
                self._warn_if_behind(change, pushed)
        if workspace.uses_own_remote and not workspace.has_no_remote:
            self._warn_of_unpushed_base()

    @cached_property
    def _worktrees(self) -> list[Worktree]:
        checkout = self._workspace.checkout
        return list_worktrees(checkout) if checkout else []

    @cached_property
    def _refs(self) -> dict[str, str]:
        workspace = self._workspace
        if not (workspace.checkout and workspace.uses_own_remote):
            return {}
        return list_refs(workspace.checkout, "refs/heads/", f"refs/remotes/{workspace.inputs.remote}/")

    @cached_property
    def _reflogs(self) -> dict[str, list[tuple[str, str]]]:
        """By local branch, the newest entry first."""
        checkout = self._workspace.checkout
        if not checkout:
            return {}
        return read_reflogs(checkout, (ref.removeprefix("refs/heads/") for ref in list_refs(checkout, "refs/heads/")))

    @cached_property
    def _remote_branches(self) -> Collection[str]:
        return self._workspace.require_remote("Looking at a branch").branches()

    def _last_seen(self, change: Change) -> str | None:
        """Where the remote had this local branch at the last fetch."""
        branch = change.work.branch
        if self._refs.get(f"refs/heads/{branch}") != change.work.head_sha:
            return None
        return self._refs.get(f"refs/remotes/{self._workspace.inputs.remote}/{branch}")

    def _was_rewritten(self, commit: str, reflog: Sequence[tuple[str, str]]) -> bool:
        """Whether its branch has lost it to an amend or a rebase, and some of its content with it."""
        scratch = self._workspace.scratch
        rewrites = [(new, old) for (new, said), (old, _) in pairwise(reflog) if _REWRITE.match(said)]
        if not rewrites or scratch.is_ancestor(commit, reflog[0][0]):
            return False
        for new, old in rewrites:
            if scratch.is_ancestor(commit, old) and not scratch.is_ancestor(commit, new):
                merged = scratch.merge(new, old)
                return not merged.is_clean or merged.tree != scratch.tree_of(new)
        return False

    def _why_long_lived(self, change: Change) -> str | None:
        branch, remote = change.work.branch, self._workspace.inputs.remote
        if self._request.head or not (branch and is_long_lived(branch, self._workspace.config(self._base))):
            return None
        if any(branch in branch_spellings(ref, remote) for ref in self._request.refs):
            return None
        return f"{branch} is a long-lived branch. To land it, name it in full with --refs."

    def _why_withdrawn(self, change: Change) -> str | None:
        """A local copy of a branch outlives its deletion on the remote. Commits that were never pushed are new work."""
        workspace, remote, last_seen = self._workspace, self._workspace.remote, self._last_seen(change)
        if not (remote and last_seen) or change.has_nothing_to_land or change.work.branch in self._remote_branches:
            return None
        deleted = f"{change.work.branch} has been deleted on {remote.name}."
        if workspace.scratch.is_ancestor(change.head, last_seen):
            return f"{deleted} To land it all the same, push it again or give its commit id."
        workspace.context.warn(f"{deleted} The local branch has newer commits, and was used.")
        return None

    def _why_unfinished(self, change: Change) -> str | None:
        workspace, work = self._workspace, change.work
        if work.commit != work.head_sha:
            paths = [each.path for each in workspace.scratch.changes(work.head_sha, work.commit)]
            return f"It has unsaved work ({some_of(paths) or 'a merge'}), and was left. Commit that, and land it again."
        if not work.branch:
            checkout = Checkout.find(Path(change.id), trusts_any_owner=workspace.context.trusts_any_owner)
            if checkout and (checkout.is_rebasing() or checkout.state_file("BISECT_START")):
                return "It is in the middle of a rebase or a bisection, and was left."
        advice = f"To land it all the same, give --head {shell_word(work.branch or change.id)}."
        for worktree in self._worktrees:
            if str(worktree.path) == change.id and worktree.is_main:
                return f"It is the main checkout, and was left. {advice}"
            if str(worktree.path) == change.id and worktree.is_locked:
                return f"It is locked, so its agent may still be at work. {advice}"
            if worktree.branch and not work.branch and worktree.head == work.commit:
                return f"It only has the commit of {worktree.branch} checked out, and was left."
        if change.last_commit and _WIP.search(change.last_commit.subject):
            return f"Its last commit says wip, so it was left. {advice}"
        return None

    def _warn_if_behind(self, change: Change, pushed: str) -> None:
        workspace, branch = self._workspace, change.work.branch
        if not workspace.scratch.is_ancestor(pushed, change.head):
            tracking = f"{workspace.inputs.remote}/{branch}"
            workspace.context.warn(f"{tracking} has commits that {branch} lacks; they do not land.")

    def _warn_of_unpushed_base(self) -> None:
        workspace, base = self._workspace, self._base
        local = self._refs.get(f"refs/heads/{base.name}")
        if not local or local == base.sha or any(local == change.head for change in self._changes):
            return
        unpushed = {node.sha for node in read_graph(workspace.scratch, [local, f"^{base.sha}"])}
        left = unpushed.difference(*(change.own_commits for change in self._changes))
        start = f"The local {base.name} has"
        if left:
            workspace.context.warn(f"{start} {count(len(left), 'unpushed commit')}, which will not be tested or land.")
        if held := unpushed - left:
            workspace.context.warn(
                f"{start} {count(len(held), 'unpushed commit')}, which will land as part of the work."
            )


def is_a_worktree(change: Change) -> bool:
    return Path(change.id).is_absolute()


def uncommitted_files(checkout: Checkout, worktrees: Iterable[Worktree], work: Work) -> str | None:
    """A clause that names the edited and untracked files in the branch's worktree, if it has any."""
    for worktree in worktrees:
        is_the_works = work.branch and (worktree.branch, worktree.head) == (work.branch, work.commit)
        if is_the_works and (paths := list_unsaved(checkout, worktree)):
            return f"{worktree.path} has files that are not committed ({some_of(paths)})"
    return None
