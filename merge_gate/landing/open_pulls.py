"""What stands in the way of each open pull request, as far as a listing and one query of CI can tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from merge_gate.landing.ci.jobs import Job, workflow_jobs
from merge_gate.landing.ci.results import OwnRun
from merge_gate.landing.policy import Demands, demands_of
from merge_gate.landing.readiness import Cause, PullFacts, Reason, judge_readiness, reasons_in_the_pull
from merge_gate.model.github import STATUS_CONTEXT, CiResult, CiRuns
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.open_changes import OpenChange
from merge_gate.repository.workspace import Workspace

_KEEP_IT_OUT = (Cause.DRAFT, Cause.HOLD, Cause.CHECK_FAILED)
_NOT_GREEN = (Cause.CHECK_FAILED, Cause.CHECK_UNFINISHED, Cause.WORKFLOW_UNAPPROVED)


@dataclass(frozen=True)
class Obstacles:
    reasons: tuple[Reason, ...] = ()
    # The failed checks by name, each with its link if it has one.
    failed_checks: tuple[tuple[str, str | None], ...] = ()
    # True only if its CI was read, has finished, and some of it has passed.
    is_green: bool = False

    @property
    def against_landing(self) -> list[str]:
        """The reasons that time alone does not clear."""
        return [reason.text for reason in self.reasons if reason.cause in _KEEP_IT_OUT]


def find_obstacles(
    workspace: Workspace, changes: Sequence[OpenChange], ci_by_head: Mapping[str, CiRuns]
) -> dict[str, Obstacles]:
    """By id. It makes no API call."""
    context = workspace.context
    own_run = OwnRun(context.run_id, context.job, context.workflow_name)
    jobs_by_base: dict[str, tuple[Job, ...]] = {}
    found = {}
    for change in changes:
        pull, base = change.target.pull, change.target.base
        if not pull:
            continue
        pull = replace(pull, is_in_native_stack=False)  # only `land` is stopped by one of GitHub's own stacks
        demands = demands_of(LandingInput(), workspace.config(base).land)
        ci = ci_by_head.get(change.target.work.head_sha)
        if not ci:
            found[change.id] = Obstacles(reasons_in_the_pull(pull, demands))
            continue
        if ci.results and base.sha not in jobs_by_base:
            jobs_by_base[base.sha] = workflow_jobs(workspace.scratch, [base.sha])
        facts = PullFacts(pull, ci=ci, jobs=jobs_by_base.get(base.sha, ()), own_run=own_run)
        found[change.id] = obstacles_in(facts, demands)
    return found


def obstacles_in(facts: PullFacts, demands: Demands) -> Obstacles:
    """Our own status is left out. It may speak of a conflict that is gone, and is about to be brought up to date."""
    others = replace(facts.ci, results=tuple(each for each in facts.ci.results if not is_our_status(each)))
    readiness = judge_readiness(replace(facts, ci=others), replace(demands, require_fresh=False))
    links = {each.name: each.url for each in others.results if each.outcome == "failed"}
    failed = [name for reason in readiness.reasons if reason.cause is Cause.CHECK_FAILED for name in reason.names]
    return Obstacles(
        reasons=readiness.reasons,
        failed_checks=tuple((name, links.get(name)) for name in failed),
        is_green=bool(readiness.green) and not any(reason.cause in _NOT_GREEN for reason in readiness.reasons),
    )


def is_our_status(result: CiResult) -> bool:
    return result.is_status and result.name.lower() == STATUS_CONTEXT
