"""What it means when GitHub refuses to merge a pull request, and who must act. Only its words tell the cases apart."""

import re

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.change import Change
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause, refused
from merge_gate.landing.run import Run
from merge_gate.model.github import Pull

# GitHub says these for some seconds after a push or another merge, while it works out whether this one merges.
_PASSING = re.compile(
    r"(?i)base branch was modified|mergeab|merge conflict|(can't|cannot) be rebased|already in progress|try again"
)
# A check that passed on a head which lacks the tip is "expected" again, where a branch must be up to date.
_WANTS_THE_TIP = re.compile(r"(?i)status checks?\b.*\bexpected|out of date|not up[ -]to[ -]date")
# After this many, with nothing landed, it is the token and not the pull requests.
_MOST_REFUSALS = 3


class MergeRefused(Exception):
    """For a reason that is about this pull request. Nothing was published."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.text)
        self.reason = reason


def may_pass(failure: GitHubError) -> bool:
    return failure.status == 409 or (failure.status == 405 and bool(_PASSING.search(failure.message)))


def wants_the_tip(failure: GitHubError, now: Pull) -> bool:
    return failure.status == 405 and (now.merge_state == "behind" or bool(_WANTS_THE_TIP.search(failure.message)))


def explained(run: Run, change: Change, failure: GitHubError) -> MergeRefused | GitHubError:
    """What to raise: a refusal of this pull request, or the error itself if no other would fare better."""
    said = failure.message
    if failure.status in (405, 422):
        return MergeRefused(refused(said))
    if failure.status == 409:
        return MergeRefused(refused(f"{said} Its head has not moved. Push to it, or close and reopen it."))
    if failure.status >= 500 and not run.request.names_one and not _may_merge_nothing(run, change):
        return MergeRefused(Reason(Need.ACT, Cause.MERGE_REFUSED, f"{said} Each run tries again. Or merge it by hand."))
    if failure.status not in (403, 404) or failure.is_rate_limit:
        return failure
    if "stacked" in said.lower():
        return MergeRefused(refused(f"{said} PR {change.id} is in one of GitHub's own stacks; merge it on GitHub."))
    if "workflow" in said.lower() or changes_a_workflow(change):
        return MergeRefused(lacks_workflows_permission(said))
    if _may_merge_nothing(run, change):
        return failure
    return MergeRefused(Reason(Need.ACT, Cause.MERGE_REFUSED, f"{said} {failure.suggestion} Or merge it by hand."))


def changes_a_workflow(change: Change) -> bool:
    return any(each.path.startswith(".github/workflows/") for each in change.diff)


def lacks_workflows_permission(said: str) -> Reason:
    advice = "A change to a workflow also needs the `workflows` permission. Grant that, or merge it by hand."
    return Reason(Need.ACT, Cause.NOT_PERMITTED, f"{said} {advice}")


def _may_merge_nothing(run: Run, change: Change) -> bool:
    """One refusal among many pull requests proves nothing, and must not keep the others from being told."""
    if run.landed_now:
        return False
    others = [each for each in run.changes.values() if each is not change]
    refusals = 1 + sum(has_cause(each.state.reasons, Cause.MERGE_REFUSED) for each in others)
    is_the_last = not any(each.is_queued for each in others)
    return run.request.names_one or refusals >= _MOST_REFUSALS or (refusals > 1 and is_the_last)
