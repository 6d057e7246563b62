"""Finds the base's tip, and where a branch that we write to stands now."""

import re

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.remote import Remote, is_ref_name
from merge_gate.model.errors import Code, GateError, did_you_mean, invalid_input
from merge_gate.model.facts import Base
from merge_gate.repository.ancestry import settle_history
from merge_gate.repository.workspace import Workspace

_UPSTREAM = "upstream"


def resolve_base(workspace: Workspace, name: str | None) -> Base:
    """A branch comes fresh from the remote, so a stale local copy never decides."""
    remote = workspace.remote
    base = _base_on_the_remote(workspace, remote, name) if remote else local_base(workspace, name)
    warn_if_upstream_is_ahead(workspace, base)
    return base


def _base_on_the_remote(workspace: Workspace, remote: Remote, name: str | None) -> Base:
    if name and OBJECT_ID.fullmatch(sha := name.lower()):
        if workspace.scratch.has_commit(sha) or remote.fetch([sha]):
            return Base.at(sha)
        raise _unknown(f"The commit {sha} is neither here nor on {remote.url}.")
    if name == f"{remote.name}/HEAD":
        name = None
    if not name and (default := remote.default_branch()):
        name, tip = default
        if workspace.checkout and workspace.scratch.has_commit(tip):
            return Base(name, tip, remote.name)
    return _fetched_base(workspace, remote, name or "main")


def branch_spellings(name: str, remote: str) -> list[str]:
    """The branch names that `name` may stand for, likeliest first."""
    short = re.sub(rf"^(refs/heads/|((refs/)?remotes/)?{re.escape(remote)}/|https?://\S+?/tree/)", "", name)
    return list(dict.fromkeys([short, name]))


def _fetched_base(workspace: Workspace, remote: Remote, name: str) -> Base:
    for branch in branch_spellings(name, remote.name):
        if tip := remote.fetch([f"refs/heads/{branch}"]).get(f"refs/heads/{branch}"):
            return Base(branch, tip, remote.name)
    if workspace.checkout and re.fullmatch("[0-9a-fA-F]{4,}", name) and (sha := workspace.checkout.commit_of(name)):
        return Base.at(sha)
    missing, (other, _, branch) = f"{remote.url} has no branch '{name}'.", name.partition("/")
    if branch and workspace.checkout and other in set(workspace.checkout.remote_names()) - {remote.name}:
        raise GateError(
            Code.UNKNOWN_REF, missing, f"For another remote's branch, give --remote {other} --base {branch}."
        )
    raise _unknown(missing + did_you_mean(name, remote.branches()))


def local_base(workspace: Workspace, name: str | None) -> Base:
    checkout, remote = workspace.require_checkout(), workspace.inputs.remote
    for revision in _local_spellings(name, remote):
        if sha := workspace.local_commit(revision):
            # An expression such as HEAD~2 would mean something else by the time an agent types it.
            ref = checkout.full_name(revision)
            return Base(re.sub("^refs/(heads|remotes|tags)/", "", ref), sha) if ref else Base.at(sha)
    hint = "" if checkout.commit_of("HEAD") else " HEAD has no commit yet."
    raise _unknown(f"The base '{name or 'main'}' is not a branch or commit of this repository.{hint}")


def _local_spellings(name: str | None, remote: str) -> list[str]:
    """In full, since git would take a tag of the same name before the branch."""
    local, tracking = "refs/heads/", f"refs/remotes/{remote}/"
    if not name:
        return [f"{tracking}HEAD", f"{tracking}main", f"{local}main", f"{tracking}master", f"{local}master"]
    if name == "HEAD" or OBJECT_ID.fullmatch(name) or not is_ref_name(name):
        return [name, tracking + name]
    return [local + name, f"refs/remotes/{name}", tracking + name, name]


def _unknown(message: str) -> GateError:
    return GateError(
        Code.UNKNOWN_REF, message, "Name the base with --base: a branch, a commit id or, with --no-fetch, any revision."
    )


def writable_base(workspace: Workspace, name: str | None) -> Base:
    """A branch of the remote or, with no remote, of the checkout. Its config is sound."""
    if workspace.has_no_remote:
        base = local_base(workspace, name)
        is_a_branch = workspace.require_checkout().commit_of(f"refs/heads/{base.name}") == base.sha
    else:
        workspace.require_remote("Writing to the base")
        base = resolve_base(workspace, name)
        is_a_branch = bool(base.remote)
    if not is_a_branch:
        raise invalid_input(f"The base must be a branch, and {base.name} is not one.")
    workspace.sound_config(base)
    return base


def warn_if_upstream_is_ahead(workspace: Workspace, base: Base) -> None:
    checkout = workspace.checkout
    if not checkout or base.is_a_commit or workspace.inputs.remote != "origin":
        return
    if _UPSTREAM not in checkout.remote_names():
        return
    branch = base.name.removeprefix("origin/")
    tip = _upstream_tip(checkout, branch, may_ask=not workspace.inputs.no_fetch)
    if not tip or (workspace.scratch.has_commit(tip) and workspace.scratch.is_ancestor(tip, base.sha)):
        return
    workspace.context.warn(
        f"{_UPSTREAM}/{branch} has commits that the base, origin's {branch}, lacks. "
        f"If the work is to land there, give --remote {_UPSTREAM}."
    )


def _upstream_tip(checkout: Checkout, branch: str, *, may_ask: bool) -> str | None:
    ref = f"refs/heads/{branch}"
    if may_ask:
        listed = checkout.git.run("ls-remote", _UPSTREAM, ref, ok=None)
        if listed.status == 0:
            return next((line.split()[0] for line in listed.lines if line.endswith(f"\t{ref}")), None)
    return checkout.commit_of(f"refs/remotes/{_UPSTREAM}/{branch}")


def present_tip(workspace: Workspace, branch: str) -> str | None:
    ref = f"refs/heads/{branch}"
    if workspace.has_no_remote:
        return workspace.require_checkout().commit_of(ref)
    return workspace.require_remote("Looking at a branch").fetch([ref]).get(ref)


def is_on_base(workspace: Workspace, commit: str, base: str, built_on: str) -> bool:
    """`built_on` is an older commit of the base, as far back as we must be able to see."""
    tip, scratch, remote = present_tip(workspace, base), workspace.scratch, workspace.remote
    if not tip:
        return False
    if remote and scratch.shallow_commits() and (scratch.has_commit(built_on) or remote.fetch([built_on])):
        settle_history(workspace, [tip, built_on])
    return scratch.has_commit(commit) and scratch.is_ancestor(commit, tip)
