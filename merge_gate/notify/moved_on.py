"""Whether a verdict is still about the present head and base of a pull request, and a newer one if not."""

from merge_gate.conflicts.judge import judge, run_trial
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base, Work
from merge_gate.model.github import Pull
from merge_gate.notify.verdict import Verdict, conflict_verdict
from merge_gate.repository.work import as_pull
from merge_gate.repository.workspace import Workspace


class MovedOn(Exception):
    """The pull request is no longer what was judged. `base` is None when git could not be asked."""

    def __init__(self, head_sha: str, base: Base | None) -> None:
        self.head_sha = head_sha
        self.base = base


def require_current(workspace: Workspace, verdict: Verdict, pull: Pull) -> None:
    """Raises MovedOn."""
    if verdict.has_landed:
        return
    head, base = _present_tips(workspace, pull)
    if head != verdict.head_sha:
        raise MovedOn(head, base)
    if base and base.sha != verdict.base.sha and _is_outdated(workspace, verdict, base):
        raise MovedOn(head, base)


def _is_outdated(workspace: Workspace, verdict: Verdict, base: Base) -> bool:
    """A validation is too costly to repeat for every landing. Only its claim of a clean merge is checked again."""
    if verdict.topic == "conflict":
        return True
    claims_a_merge = verdict.topic == "ci" or (verdict.has_tried_the_merge and not verdict.directive)
    return claims_a_merge and bool(run_trial(workspace, Work(verdict.head_sha, verdict.head_sha), base)[1])


def judge_again(workspace: Workspace, verdict: Verdict, pull: Pull, moved: MovedOn) -> Verdict | None:
    if not moved.base or (verdict.topic == "validation" and moved.head_sha != verdict.head_sha):
        return None
    if verdict.wait and verdict.wait.opt_in and not verdict.directive:
        return None  # only a landing knows whether a new conflict needs anyone, and the push starts one
    judgement = judge(workspace, as_pull(Work(moved.head_sha, moved.head_sha), pull, workspace), moved.base)
    return conflict_verdict(judgement, judgement.as_task())


def _present_tips(workspace: Workspace, pull: Pull) -> tuple[str, Base | None]:
    """The pull request's head and its base, as the remote has them at this moment."""
    remote = workspace.remote
    if not remote:
        return pull.head_sha, None
    base_ref = f"refs/heads/{pull.base}"
    own_ref = f"refs/heads/{pull.head_ref}"
    refs = [base_ref, pull.git_ref]
    if not pull.is_fork:
        refs.append(own_ref)
    try:
        tips = remote.look_again(refs)
    except GateError as error:
        workspace.context.warn(f"Could not look at PR #{pull.number} again before writing. {error.message}")
        return pull.head_sha, None
    head = tips.get(pull.git_ref, pull.head_sha)
    # The pull request's ref follows a push to its branch only after a moment.
    if not pull.is_fork and tips.get(own_ref, head) != head:
        is_branch_behind = pull.git_ref in tips and workspace.scratch.is_ancestor(tips[own_ref], head)
        if not is_branch_behind:
            head = tips[own_ref]
    if base_ref not in tips:
        return head, None
    return head, Base(pull.base, tips[base_ref], remote.name)
