"""Has GitHub sign a commit of ours, for a base where one unsigned commit would bar a pull request for good."""

from collections.abc import Sequence

from merge_gate.adapters.git.log import read_commits
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.errors import GateError
from merge_gate.repository.pushing import Refused, what_the_remote_said
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


def requires_signatures(workspace: Workspace, target: Target) -> bool:
    if not (workspace.has_github and target.base.remote):
        return False
    try:
        return workspace.github.rules.of(target.base.name).requires_signatures
    except GateError as error:
        if target.pull:
            raise
        # A branch can be pushed without the API, and may have no pull request at all.
        workspace.context.warn(f"Whether {target.base.name} requires signed commits is not known. {error.message}")
        return False


def cannot_be_signed(base_name: str, why: str) -> Refused:
    return Refused(
        f"{base_name} requires signed commits, and {why}. Its author must resolve it with a git that signs "
        "(commit.gpgsign), or a maintainer must give merge-gate a signing key."
    )


def try_signing(workspace: Workspace, base_name: str, base_sha: str) -> None:
    """Not every server signs, and only trying shows it. The commit that this makes is on no branch. Raises Refused."""
    tree = workspace.scratch.tree_of(base_sha)
    workspace.github.once("signs", lambda: _signed(workspace, base_name, "Try signing", tree, [base_sha]))


def signed_copy(workspace: Workspace, base_name: str, commit: str) -> str:
    """With the same tree, parents and message. Raises Refused."""
    scratch, remote = workspace.scratch, workspace.require_remote("Signing a commit")
    ours = read_commits(scratch, [f"{commit}^!"])[commit]
    tree = scratch.tree_of(commit)
    with remote.holding(commit) as pushed:
        if pushed.status:
            said = what_the_remote_said(workspace, pushed) or pushed.describe()
            raise Refused(f"The remote did not take the commit that it was to sign: {said}")
        signed = _signed(workspace, base_name, f"{ours.subject}\n\n{ours.body}".strip(), tree, ours.parents)
    is_fetched = bool(remote.look_again([signed]))
    if not is_fetched or scratch.tree_of(signed) != tree or scratch.stored_parents(signed) != set(ours.parents):
        raise cannot_be_signed(base_name, "the commit that GitHub signed could not be shown to be ours")
    return signed


def _signed(workspace: Workspace, base_name: str, message: str, tree: str, parents: Sequence[str]) -> str:
    try:
        signed = workspace.github.make_signed_commit(message, tree, parents)
    except GitHubError as error:
        if error.recoverable:
            raise
        raise cannot_be_signed(base_name, f"GitHub made none. {error.message.removesuffix('.')}") from None
    if not signed:
        raise cannot_be_signed(base_name, "GitHub does not sign what this token commits")
    return signed
