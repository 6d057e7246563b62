"""Makes the commit that the base will move to, by the method that holds there."""

from collections.abc import Sequence

from merge_gate.adapters.git.authoring import read_authored
from merge_gate.landing.assemble.squash_message import squash_message
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import METHODS, Method
from merge_gate.model.inputs import LandingInput
from merge_gate.model.text import some_of
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.pushing import Refused
from merge_gate.repository.replaying import Stop, replay_commits
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


def landing_method(workspace: Workspace, options: LandingInput, base: Base, *, is_pull: bool) -> Method:
    """The flag's, else the config's, else the first that the repository allows."""
    if chosen := options.method or workspace.config(base).land.method:
        return chosen
    if not (workspace.repo and workspace.context.github_token and base.remote):
        return "merge"
    from merge_gate.adapters.github.rules import allowed_methods, base_rules

    try:
        allowed = allowed_methods(workspace.github) & base_rules(workspace.github, base.name).methods
    except GateError as error:
        if is_pull:
            raise
        # A push needs no API, and the remote refuses one that breaks its rules.
        workspace.context.warn(f"{error.message} So it lands as a merge; give --method to choose.")
        return "merge"
    return next((method for method in METHODS if method in allowed), "merge")


def landing_commit(
    workspace: Workspace, method: str, target: Target, tree: str, below: Sequence[str], trailer: str, *, may_sign: bool
) -> str:
    """`tree` is the work merged into the base. The commits up to those in `below` have landed. Raises Refused."""
    scratch, work, base = workspace.scratch, target.work, target.base
    if method == "rebase":
        return _rebased(workspace, target, tree, below, may_sign=may_sign)
    if method == "merge":
        message = f"Merge {work.title} into {base.name}\n\n{trailer}"
        return workspace.committer.commit(tree, [base.sha, work.commit], message, may_sign=may_sign)
    commits = read_authored(scratch, [work.commit, *(f"^{sha}" for sha in (base.sha, *below))])
    squash = squash_message(commits, f"Squash {work.title}", trailer=trailer)
    return workspace.committer.commit(tree, [base.sha], squash.message, author=squash.author, may_sign=may_sign)


def _rebased(workspace: Workspace, target: Target, tree: str, below: Sequence[str], *, may_sign: bool) -> str:
    base = target.base
    after = with_landed(workspace.scratch, base.sha, below)
    replayed = replay_commits(workspace, target.work.commit, base.sha, after=after, may_sign=may_sign)
    advice = f"Rebase it onto {base.name} yourself, or give --method merge or squash."
    if isinstance(replayed, Stop):
        paths = some_of(replayed.merge.unmerged)
        raise Refused(f"It merges, but its commit {replayed.commit.sha[:7]} alone conflicts in {paths}. {advice}")
    # A rebase drops merge commits, and with them whatever was edited in one.
    if differing := [change.path for change in workspace.scratch.changes(tree, replayed)]:
        raise Refused(f"A rebase would not give what a merge gives: {some_of(differing)} would differ. {advice}")
    return replayed
