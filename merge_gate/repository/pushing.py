"""Pushes a commit to a branch of the remote, with all that the user's own `git push` would do around it."""

import re
import shutil
from dataclasses import dataclass

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.lfs_upload import new_pointers, not_served, upload
from merge_gate.adapters.git.local_refs import handed_over, tracking_ref
from merge_gate.adapters.git.process import Finished
from merge_gate.adapters.git.push_hook import PushHook
from merge_gate.adapters.git.submodules import why_unpublished
from merge_gate.adapters.git.worktrees import list_worktrees
from merge_gate.model.errors import Code, GateError
from merge_gate.model.text import some_of
from merge_gate.repository.attributes import read_attribute
from merge_gate.repository.bases import is_on_base, present_tip
from merge_gate.repository.workspace import Workspace

HAS_MOVED = "has moved since it was judged. Run it again."


class Moved(Exception):
    """The base or the head is no longer what passed. Nothing was published."""


class Refused(Exception):
    """A rule or a hook said no, and the message says why. Nothing was published."""


@dataclass(frozen=True)
class Push:
    commit: str
    branch: str
    # The lease: where the branch must still be. None for a branch that must not exist yet.
    expected: str | None
    # The base's tip. What `commit` changes from there is the work, whose hook, submodules and LFS files count.
    base: str
    runs_hook: bool = True


def push_commit(workspace: Workspace, push: Push, lock: int | None = None) -> None:
    """Returns once the remote has it. Raises Moved, Refused, or GateError where the remote could not be asked.

    The lease allows a rewrite, so a commit for the base must descend from `expected`. Git holds `lock` while it pushes.
    """
    remote = workspace.require_remote("Pushing")
    prepare_push(workspace, push)
    pushed = remote.push(push.commit, push.branch, push.expected, lock)
    if pushed.status:
        _raise_unless_it_arrived(workspace, push, pushed)
    move_tracking_ref(workspace, push.branch, push.commit)


def prepare_push(workspace: Workspace, push: Push) -> None:
    """All that must happen before the commit leaves this machine. Raises Refused."""
    workspace.context.stop_if_cancelled()
    if reason := why_submodules_block(workspace, push.base, push.commit):
        raise Refused(reason)
    if push.runs_hook:
        _run_hook(workspace, push)
    _upload_lfs_files(workspace, push)
    workspace.context.stop_if_cancelled()


def what_the_remote_said(workspace: Workspace, failed: Finished) -> str:
    lines = re.findall(r"(?m)^remote: *(.*\S)", failed.stderr) + re.findall(r"rejected\] (.*)", failed.text)
    return workspace.context.redact_log(" ".join(lines))[-2000:]


def why_hook_may_not_run(workspace: Workspace, base: str, commit: str) -> str | None:
    """Work must neither choose the code that runs with the user's credentials, nor turn off its own check."""
    checkout = _users_checkout(workspace)
    if not checkout:
        return None
    changed = [change.path for change in workspace.scratch.changes(base, commit)]
    worktrees = [worktree.path for worktree in list_worktrees(checkout)]
    if files := PushHook.of(checkout).files_among(changed, worktrees):
        return (
            f"It changes the pre-push hook ({some_of(files)}), which was not run. Review that, then give --no-verify."
        )
    return None


def why_submodules_block(workspace: Workspace, base: str, commit: str) -> str | None:
    """A submodule commit that its remote lacks breaks every clone."""
    changes = workspace.scratch.changes(base, commit)
    links = {each.path: each.new.sha for each in changes if each.new and each.new.type_name == "submodule"}
    if not (links and workspace.remote):
        return None
    return why_unpublished(workspace.source(), commit, links)


def move_tracking_ref(workspace: Workspace, branch: str, commit: str) -> None:
    """The commit is published by now, so a failure only warns."""
    checkout, remote = _users_checkout(workspace), workspace.inputs.remote
    if not checkout or not (ref := tracking_ref(checkout, remote, branch)):
        return
    try:
        with handed_over(checkout, workspace.scratch, commit, remote):
            checkout.git.run("update-ref", "-m", "update by push", ref, commit)
    except GateError as error:
        workspace.context.warn(f"{remote}/{branch} could not be updated; run `git fetch`. {error.message}")


def _users_checkout(workspace: Workspace) -> Checkout | None:
    """None in the Action, whose workspace may hold a hook that a branch installed in an earlier step."""
    if workspace.context.trusts_any_owner or workspace.has_no_remote or not workspace.uses_own_remote:
        return None
    return workspace.checkout


def _run_hook(workspace: Workspace, push: Push) -> None:
    checkout, remote = _users_checkout(workspace), workspace.inputs.remote
    if not checkout:
        return
    if reason := why_hook_may_not_run(workspace, push.base, push.commit):
        raise Refused(reason)
    hook = PushHook.of(checkout)
    if not hook.exists:
        return
    with handed_over(checkout, workspace.scratch, push.commit, remote):
        ran = hook.run(remote, push.commit, push.branch, push.expected)
    if ran.status != 0:
        ending = "ran out of time" if ran.status is None else f"exited with {ran.status}"
        said = workspace.context.redact_log(ran.output).strip()[-2000:]
        raise Refused(f"The pre-push hook refused the push to {push.branch}: it {ending}. {said}".strip())


def _upload_lfs_files(workspace: Workspace, push: Push) -> None:
    scratch = workspace.scratch
    pointers = new_pointers(scratch, [push.commit, f"^{push.base}"])
    if not pointers:
        return
    source = workspace.source()
    elsewhere = upload(source, push.commit, pointers)
    # A file that only looks like a pointer, as a test's fixture may, has no content anywhere.
    filters = read_attribute(scratch, push.commit, [pointer.path for pointer in elsewhere], "filter")
    needed = [pointer for pointer in elsewhere if filters.get(pointer.path) == "lfs"]
    if not needed:
        return
    if not shutil.which("git-lfs"):
        workspace.context.warn(
            "git-lfs is not installed here, so we could not check that the remote has the LFS files."
        )
    elif missing := not_served(source, push.commit, needed):
        raise Refused(
            f"The LFS content of {some_of([pointer.path for pointer in missing])} is not here, and the remote did not "
            "serve it. Run `git lfs push` where it was committed."
        )


def _raise_unless_it_arrived(workspace: Workspace, push: Push, failed: Finished) -> None:
    # A connection can break after the remote has taken the push, and one of several push URLs can fail alone.
    if is_on_base(workspace, push.commit, push.branch, push.base):
        workspace.context.warn(f"The push arrived, though git reported a failure. {failed.describe()}")
        return
    has_lost_the_lease = "(stale info)" in failed.text or "cannot lock ref" in failed.stderr
    if has_lost_the_lease or present_tip(workspace, push.branch) != push.expected:
        raise Moved(f"The remote's {push.branch} {HAS_MOVED}")
    if "[remote rejected]" in failed.text:
        raise Refused(f"The remote refused the push to {push.branch}: {what_the_remote_said(workspace, failed)}")
    suggestion = "Check the push URL, and that the credentials may push (in a workflow, `contents: write`)."
    raise GateError(
        Code.GIT_FAILED, f"Could not push to {push.branch}. {failed.describe()}", suggestion, recoverable=True
    )
