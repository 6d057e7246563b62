"""Writes a resolution: to a new local branch, to the local branch itself, or to the remote's."""

from dataclasses import dataclass, replace
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.local_refs import create_branch
from merge_gate.adapters.git.remote import is_ref_name
from merge_gate.adapters.git.worktrees import Worktree, list_worktrees
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Base
from merge_gate.repository.bases import present_tip
from merge_gate.repository.dependency_bots import bot_of_head, how_to_ask
from merge_gate.repository.local_branches import move_branch, move_detached_head
from merge_gate.repository.pushing import Push, Refused, prepare_push, push_commit
from merge_gate.repository.revisions import remote_branch_in
from merge_gate.repository.signing import cannot_be_signed, requires_signatures, signed_copy, try_signing
from merge_gate.repository.target import Target
from merge_gate.repository.work import working_tree
from merge_gate.repository.workspace import Workspace

_WORKFLOWS = (
    "This push changes .github/workflows, which needs the `workflows` permission. A workflow's own GITHUB_TOKEN cannot "
    "have it: use an App's token that does, or a personal token with the `workflow` scope."
)


@dataclass(frozen=True)
class NewBranch:
    name: str
    # For the reflog.
    reason: str

    def write(self, workspace: Workspace, commit: str) -> str:
        checkout = workspace.require_checkout()
        workspace.context.stop_if_cancelled()
        create_branch(checkout, workspace.scratch, self.name, commit, workspace.inputs.remote, self.reason)
        return f"The new branch {self.name} is at {commit[:7]}."


@dataclass(frozen=True)
class LocalBranch:
    name: str
    expected: str

    def write(self, workspace: Workspace, commit: str) -> str:
        move_branch(workspace, self.name, commit, self.expected)
        return f"{self.name} is now at {commit[:7]}."


@dataclass(frozen=True)
class DetachedHead:
    worktree: Worktree

    def write(self, workspace: Workspace, commit: str) -> str:
        move_detached_head(workspace, self.worktree, commit)
        return f"HEAD is now at {commit[:7]}."


@dataclass(frozen=True)
class RemoteBranch:
    name: str
    # The lease: where it must still be. None for one that was never pushed.
    expected: str | None
    base: Base
    runs_hook: bool
    # True where the base requires signatures, and the user's git makes none.
    is_signed_by_github: bool = False

    def try_signing(self, workspace: Workspace) -> None:
        """Raises Refused before an agent works for nothing. It writes to GitHub, though to no branch."""
        if self.is_signed_by_github:
            try_signing(workspace, self.base.name, self.base.sha)

    def signed(self, workspace: Workspace, commit: str) -> str:
        """The commit that may be written. Raises Refused."""
        if not self.is_signed_by_github:
            return commit
        prepare_push(workspace, self._push(commit))
        return signed_copy(workspace, self.base.name, commit)

    def _push(self, commit: str) -> Push:
        return Push(commit, self.name, self.expected, self.base.sha, self.runs_hook)

    def write(self, workspace: Workspace, commit: str) -> str:
        try:
            push_commit(workspace, self._push(commit))
        except Refused as refusal:
            changes = workspace.scratch.changes(self.expected or self.base.sha, commit)
            has_workflows = any(change.path.startswith(".github/workflows/") for change in changes)
            if has_workflows and "workflow" in str(refusal).lower():
                raise Refused(f"{refusal} {_WORKFLOWS}") from None
            raise
        return f"Pushed {commit[:7]} to {self.name}."


# Its `write` says where the commit went, and raises Moved or Refused.
Destination = NewBranch | LocalBranch | DetachedHead | RemoteBranch


def require_new_branch(workspace: Workspace, name: str) -> None:
    if not is_ref_name(name) or name == "HEAD" or name.startswith((f"{workspace.inputs.remote}/", "refs/")):
        raise invalid_input(f"'{name}' is not a valid name for a branch.")
    if workspace.require_checkout().commit_of(f"refs/heads/{name}"):
        raise invalid_input(f"The branch {name} exists already, and is never overwritten.", "Choose a new name.")


def local_destination(workspace: Workspace, target: Target, head: str | None) -> Destination:
    """The local branch that is the target, or the detached worktree. `head` is the target as it was named."""
    worktree = _worktree_of(workspace, target, head)
    if worktree:
        _require_no_stopped_merge(workspace, worktree)
    names_the_remotes = head and remote_branch_in(head, workspace.inputs.remote)
    if target.own_branch and not names_the_remotes and _is_local_branch(workspace, target):
        return LocalBranch(target.own_branch, target.work.head_sha)
    if worktree and not worktree.branch:
        return DetachedHead(worktree)
    raise invalid_input(
        f"{target.work.capital_title} is not a local branch here, so the result has nowhere to go.",
        "Give --branch NEW, --push or --dry-run.",
    )


def warn_of_uncommitted_edits(workspace: Workspace, target: Target, head: str | None) -> None:
    """`pre-push` judges them, so it may see a conflict that the commits alone do not have."""
    checkout = workspace.checkout
    if head or target.work.pull_number or not (checkout and checkout.root) or checkout.unmerged():
        return
    if working_tree(workspace, checkout).source != "commit":
        workspace.context.warn("Uncommitted edits are no part of this resolution. Commit them first if they belong.")


def _worktree_of(workspace: Workspace, target: Target, head: str | None) -> Worktree | None:
    """Where the target is checked out. A commit that was named by its id is not, even if a worktree is at it."""
    checkout = workspace.checkout
    if not checkout:
        return None
    worktrees = [each for each in list_worktrees(checkout) if each.head == target.work.head_sha]
    if target.work.branch:
        return next((each for each in worktrees if each.branch == target.work.branch), None)
    folder = checkout.root if head in (None, "HEAD") else Path(str(head))
    return next((each for each in worktrees if folder and each.path.resolve() == folder.resolve()), None)


def _require_no_stopped_merge(workspace: Workspace, worktree: Worktree) -> None:
    """Git would refuse to move it only at the end, after an agent has worked for nothing."""
    checkout = Checkout.find(worktree.path, trusts_any_owner=workspace.context.trusts_any_owner)
    if not checkout:
        return
    if checkout.is_rebasing() or checkout.state_file("MERGE_HEAD") or checkout.unmerged():
        raise GateError(
            Code.UNFINISHED_MERGE,
            f"{worktree.path} is in the middle of a merge or a rebase.",
            "Finish or abort that first (`git status` says how), or give --branch NEW.",
        )


def remote_branch(
    workspace: Workspace, target: Target, *, runs_hook: bool = True, rewrites: bool = False
) -> RemoteBranch:
    """Ask before resolving, so that no agent works for a push that cannot happen. Raises Refused."""
    branch = _writable_branch(workspace, target, runs_hook=runs_hook)
    if workspace.committer.signs or not requires_signatures(workspace, target):
        return branch
    if rewrites:
        raise cannot_be_signed(target.base.name, "GitHub signs no rebased commit")
    if not workspace.github.login.endswith("[bot]"):
        raise cannot_be_signed(target.base.name, "GitHub signs only what is committed with an App's token")
    return replace(branch, is_signed_by_github=True)


def _writable_branch(workspace: Workspace, target: Target, *, runs_hook: bool) -> RemoteBranch:
    workspace.require_remote("--push")
    work, pull = target.work, target.pull
    if (pull and pull.is_fork) or work.push_remote:
        raise Refused("Its branch is in a fork, to which merge-gate never pushes. Its author can run `resolve` there.")
    if pull and not pull.is_open:
        raise Refused(f"{work.capital_title} is closed.")
    branch = _branch_to_push(workspace, target)
    if branch == target.base.name:
        raise Refused(f"{branch} is the base itself, which only `land` writes to.")
    _require_no_dependency_bot(workspace, target, branch)
    if work.pull_number or not _is_local_branch(workspace, target):
        return RemoteBranch(branch, work.head_sha, target.base, runs_hook)
    # A local branch may hold commits that were never pushed.
    tip = present_tip(workspace, branch)
    if tip and not workspace.scratch.is_ancestor(tip, work.head_sha):
        raise Refused(f"The remote's {branch} has moved: it has commits that the local one lacks. Pull them first.")
    return RemoteBranch(branch, tip, target.base, runs_hook)


def _require_no_dependency_bot(workspace: Workspace, target: Target, branch: str) -> None:
    opener = target.pull.author if target.pull else None
    if bot := bot_of_head(workspace.scratch, target.work.head_sha, branch, opener):
        how = how_to_ask(workspace.scratch, bot, target.work.head_sha)
        raise Refused(f"{bot.capitalize()} stops updating a branch that another has pushed to. {how}")


def _is_local_branch(workspace: Workspace, target: Target) -> bool:
    branch, checkout = target.own_branch, workspace.checkout
    return bool(branch and checkout and checkout.commit_of(f"refs/heads/{branch}") == target.work.head_sha)


def _branch_to_push(workspace: Workspace, target: Target) -> str:
    work = target.work
    if work.pull_number and not target.pull:
        # Without the API, only the remote's own branches tell a pull request from a fork's.
        branches = workspace.require_remote("--push").branches()
        names = [name for name, tip in branches.items() if tip == work.head_sha]
        if len(names) != 1:
            raise Refused(f"{work.capital_title} may be a fork's. Set GITHUB_TOKEN, so that its branch can be found.")
        return names[0]
    if not work.branch:
        raise invalid_input(f"--push needs a branch, and {work.title} is none.", "Name it with --head or --pr.")
    return work.branch
