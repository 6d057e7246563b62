"""Says what a landing of a branch leaves behind in the user's checkout."""

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import list_unsaved, list_worktrees
from merge_gate.model.facts import Base, Work
from merge_gate.model.text import count, some_of
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


def warn_of_work_left_out(workspace: Workspace, target: Target) -> None:
    checkout, work = workspace.checkout, target.work
    if not checkout:
        return
    if unsaved := uncommitted_files(checkout, work):
        workspace.context.warn(f"{unsaved}; they do not land.")
    if not workspace.uses_own_remote or workspace.has_no_remote:
        return
    _warn_of_unpushed_base(workspace, checkout, target)
    if work.branch:
        tracking = f"{workspace.inputs.remote}/{work.branch}"
        pushed = checkout.commit_of(f"refs/remotes/{tracking}")
        if pushed and pushed != work.commit and not workspace.scratch.is_ancestor(pushed, work.commit):
            workspace.context.warn(f"{tracking} has commits that {work.branch} lacks; they do not land.")


def uncommitted_files(checkout: Checkout, work: Work) -> str | None:
    """A clause that names the edited and untracked files in the branch's worktree, if it has any."""
    for worktree in list_worktrees(checkout):
        is_the_works = work.branch and (worktree.branch, worktree.head) == (work.branch, work.commit)
        if is_the_works and (paths := list_unsaved(checkout, worktree)):
            return f"{worktree.path} has files that are not committed ({some_of(paths)})"
    return None


def warn_if_base_needs_pull(workspace: Workspace, base: Base, published: str) -> None:
    checkout = workspace.checkout
    if not checkout or not workspace.uses_own_remote or workspace.context.trusts_any_owner:
        return
    local = checkout.commit_of(f"refs/heads/{base.name}")
    if base.remote and local and local != published:
        workspace.context.warn(f"The local {base.name} is now behind {base.ref}. Run `git pull` on it.")


def _warn_of_unpushed_base(workspace: Workspace, checkout: Checkout, target: Target) -> None:
    base, git = target.base, workspace.scratch.git
    local = checkout.commit_of(f"refs/heads/{base.name}")
    if not local or local in (base.sha, target.work.commit):
        return
    unpushed = set(git.run("rev-list", local, f"^{base.sha}").lines)
    if not unpushed:
        return
    left = set(git.run("rev-list", local, f"^{base.sha}", f"^{target.work.commit}").lines)
    start = f"The local {base.name} has"
    if left:
        workspace.context.warn(f"{start} {count(len(left), 'unpushed commit')}, which will not be tested or land.")
    if held := unpushed - left:
        workspace.context.warn(f"{start} {count(len(held), 'unpushed commit')}, which will land as part of the work.")
