"""Reads the facts that decide whether a pull request is ready."""

from merge_gate.landing.ci.jobs import workflow_jobs
from merge_gate.landing.ci.results import OwnRun
from merge_gate.landing.policy import demands_of
from merge_gate.landing.readiness import PullFacts, Readiness, judge_readiness, reasons_in_the_pull
from merge_gate.model.github import Pull
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.ancestry import find_ancestor
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


def judge_pull(workspace: Workspace, options: LandingInput, target: Target) -> Readiness:
    """Work that has no pull request has nothing in its way, and no green check."""
    if not target.pull:
        return Readiness()
    demands = demands_of(options, workspace.config(target.base).land)
    if reasons := reasons_in_the_pull(target.pull, demands):
        return Readiness(reasons)
    return judge_readiness(read_facts(workspace, target, target.pull), demands)


def read_facts(workspace: Workspace, target: Target, pull: Pull) -> PullFacts:
    """Four API calls, and a fifth the first time that a check has passed. The base's rules are read once a run."""
    from merge_gate.adapters.github.checks import ci_runs, last_base_change, reviews
    from merge_gate.adapters.github.rules import base_rules

    github, context = workspace.github, workspace.context
    head, tip = target.work.head_sha, target.base.sha
    ci = ci_runs(github, head)
    base_changed_at = None
    if not pull.is_just_retargeted and any(each.outcome == "passed" for each in ci.results):
        base_changed_at = last_base_change(github, pull)
    has_jobs = ci.workflows or any(each.is_a_job for each in ci.results)
    return PullFacts(
        pull=pull,
        rules=base_rules(github, pull.base),
        ci=ci,
        reviews=reviews(github, pull.number),
        holds_base_tip=find_ancestor(workspace, head, tip) == tip,
        base_changed_at=base_changed_at,
        jobs=workflow_jobs(workspace.scratch, [head, tip]) if has_jobs else (),
        own_run=OwnRun(context.run_id, context.job, context.workflow_name),
    )
