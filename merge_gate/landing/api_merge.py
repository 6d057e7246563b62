"""Merges a pull request that has passed, through the API."""

import re
import time
from collections.abc import Sequence

from merge_gate.adapters.git.authoring import read_authored
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.policy import demands_of
from merge_gate.landing.pull_facts import judge_pull
from merge_gate.landing.readiness import reasons_in_the_pull
from merge_gate.landing.squash_message import squash_message
from merge_gate.model.github import Method, Pull
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.repository.remote_branches import present_tip
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

PAUSE_SECONDS = (0.5, 1.0, 2.0, 4.0)
# GitHub says these for a few seconds after a push or another merge, while it works out whether this one merges.
_PASSING_REFUSAL = re.compile("base branch was modified|not mergeable|already in progress|try again", re.IGNORECASE)


def merge_by_api(
    workspace: Workspace,
    options: LandingInput,
    target: Target,
    method: Method,
    message: str | None = None,
    *,
    is_just_pushed: bool = False,
) -> str:
    """With the head pinned, so that branch protection holds and no later push slips in. Returns what landed.

    `is_just_pushed` says that the head is a resolution of ours, whose tree has passed.
    """
    from merge_gate.adapters.github.landing import merge_pull

    pull, head = target.pull, target.work.head_sha
    assert pull
    if method == "squash" and not message:
        message = pull_squash_message(workspace, target)
    pauses = iter(PAUSE_SECONDS)
    while True:
        workspace.context.stop_if_cancelled()
        try:
            if merged := merge_pull(workspace.github, pull.number, head, method, message):
                return merged
            said = f"GitHub took the merge of PR #{pull.number}, but does not show it."
            failure = GitHubError(0, said, "Run it again.")
        except GitHubError as error:
            failure = error
        may_lag = is_just_pushed and failure.status == 409
        pause = next(pauses, None) if may_lag or _may_pass(failure) else None
        if pause is not None:
            time.sleep(pause)
        now = workspace.github.pull(pull.number)
        if now.merged_sha and now.head_sha == head:  # the answer was lost after the merge was made
            return now.merged_sha
        if pause is None:
            raise _explained(failure, pull)
        if is_just_pushed:
            _require_still_wanted(workspace, options, target, now)
        else:
            _require_still_ready(workspace, options, target, now)


def pull_squash_message(
    workspace: Workspace, target: Target, *, below: Sequence[str] = (), trailer: str | None = None
) -> str:
    """GitHub's own would inherit a commit's `[skip ci]`. The commits up to those in `below` are left out."""
    pull = target.pull
    assert pull
    commits = read_authored(workspace.scratch, [target.work.commit, *(f"^{sha}" for sha in (target.base.sha, *below))])
    squash = squash_message(commits, f"Squash {pull.head_ref}", pull.title, trailer)
    number = f" (#{pull.number})"
    return f"{squash.subject.removesuffix(number)}{number}\n\n{squash.body}"


def _may_pass(failure: GitHubError) -> bool:
    return failure.status == 405 and bool(_PASSING_REFUSAL.search(failure.message))


def _require_still_ready(workspace: Workspace, options: LandingInput, tested: Target, now: Pull) -> None:
    base = tested.base
    if (now.head_sha, now.base) != (tested.work.head_sha, base.name) or present_tip(workspace, base.name) != base.sha:
        raise Moved
    readiness = judge_pull(workspace, options, Target(tested.work, base, now))
    if readiness.reasons:
        raise Refused(" ".join(readiness.texts))


def _require_still_wanted(workspace: Workspace, options: LandingInput, tested: Target, now: Pull) -> None:
    """GitHub takes a moment to see a push, and the checks that the push starts are not waited for."""
    base = tested.base
    if now.base != base.name or present_tip(workspace, base.name) != base.sha:
        raise Moved
    if present_tip(workspace, now.head_ref) != tested.work.head_sha:
        raise Moved
    if reasons := reasons_in_the_pull(now, demands_of(options, workspace.config(base).land)):
        raise Refused(" ".join(reason.text for reason in reasons))


def _explained(failure: GitHubError, pull: Pull) -> Exception:
    if failure.status == 409:
        return Moved()
    if failure.status == 403 and "stacked" in failure.message.lower():
        return Refused(f"{failure.message} PR #{pull.number} is in one of GitHub's own stacks; merge it on GitHub.")
    if failure.status in (405, 422):
        return Refused(failure.message)
    return failure
