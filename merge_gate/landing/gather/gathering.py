"""Finds the changes that a run is about, as they are at this moment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from merge_gate.landing.assess.landed import assess_closed
from merge_gate.landing.assess.local import is_a_worktree
from merge_gate.landing.assess.policy import demands_of, lacks_label, reasons_in_the_pull
from merge_gate.landing.change import Change, as_change
from merge_gate.landing.gather.stacks import follow_parent, is_from_a_base
from merge_gate.landing.reasons import after_parents
from merge_gate.landing.run import Request, Run
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.bases import branch_spellings, resolve_base, writable_base
from merge_gate.repository.open_changes import named_refs, open_pulls, pull_changes, require_token_for_pulls, worktrees
from merge_gate.repository.target import head_to_publish, pull_as_target, read_pull_to_publish
from merge_gate.repository.workspace import Workspace


def gather_to_scan(workspace: Workspace, request: Request) -> list[Change]:
    """It writes nothing, so a pull request stays on the base that it has."""
    if request.takes_pulls:
        return list(map(as_change, open_pulls(workspace, request.only_label)))
    if request.only_label:
        workspace.context.warn("--only-label was ignored: refs and worktrees have no labels.")
    return _refs_and_worktrees(workspace, request, resolve_base(workspace, workspace.inputs.base))


def gather_to_land(run: Run) -> list[Change]:
    """Those that this run has landed are left out."""
    workspace, request = run.workspace, run.request
    if request.pr:
        changes = [_named_pull(run, request.pr)]
    elif request.head:
        changes = [Change(request.head, head_to_publish(workspace, request.head))]
    elif request.takes_pulls:
        changes = _open_pulls(run)
    else:
        base = writable_base(workspace, workspace.inputs.base)
        changes = _refs_and_worktrees(workspace, request, base)
        changes = [change for change in changes if not (is_a_worktree(change) and change.work.branch == base.name)]
    for change in changes:
        base = change.target.base
        change.target = replace(change.target, base=run.imagined_bases.get(base.name, base))
    return [change for change in changes if not run.has_landed(change.id)]


def other_changes(
    workspace: Workspace, request: Request, gathered: Sequence[Change], group: Sequence[Change]
) -> list[Change]:
    """The open changes outside this group, whose commits its members may hold."""
    others = [change for change in gathered if change not in group]
    if request.takes_pulls and (request.pr or request.only_label or workspace.inputs.base):
        known = {change.id for change in gathered}
        # Unless a base or one of them was named, they have all just been listed.
        github = workspace.github
        listed = github.open_pulls() if request.pr or workspace.inputs.base else github.pulls_as_last_listed
        pulls = [pull for pull in listed if f"#{pull.number}" not in known]
        demands = demands_of(LandingInput(), workspace.config(group[0].target.base).land)
        for change, pull in zip(map(as_change, pull_changes(workspace, pulls)), pulls, strict=True):
            if reasons := (*lacks_label(pull, request.only_label), *reasons_in_the_pull(pull, demands)):
                change.hold(*reasons)
            others.append(change)
    return others


def _refs_and_worktrees(workspace: Workspace, request: Request, base: Base) -> list[Change]:
    found = named_refs(workspace, request.refs, base) if request.refs else []
    if request.worktrees:
        found += worktrees(workspace, base)
    return list(map(as_change, found))


def _named_pull(run: Run, number: int) -> Change:
    workspace = run.workspace
    pull = follow_parent(workspace, read_pull_to_publish(workspace, number), is_dry_run=run.options.dry_run)
    change = Change(f"#{number}", pull_as_target(workspace, pull))
    if not pull.is_open:
        assess_closed(workspace, change, pull)
    elif pull.base != pull.default_branch:
        _hold_if_stacked(workspace, change, _parents_by_branch(workspace, workspace.github.open_pulls()))
    return change


def _open_pulls(run: Run) -> list[Change]:
    workspace = run.workspace
    require_token_for_pulls(workspace)
    listed = workspace.github.open_pulls()
    pulls = [pull for pull in listed if not run.has_landed(f"#{pull.number}")]
    # Until GitHub shows these as merged, what is stacked on them cannot be told where to go.
    about_to_close = [] if run.options.dry_run else [pull for pull in listed if run.has_landed(f"#{pull.number}")]
    _assess_those_closed_meanwhile(run, pulls)
    parents = _parents_by_branch(workspace, [*pulls, *about_to_close])
    pulls = [pull if pull.base in parents else _where_it_lands(run, pull) for pull in pulls]
    if any(pull.is_just_retargeted for pull in pulls):
        parents = _parents_by_branch(workspace, [*pulls, *about_to_close])
    if workspace.inputs.base:
        pulls = _leading_to(writable_base(workspace, workspace.inputs.base).name, pulls, parents)
    changes = list(map(as_change, pull_changes(workspace, pulls)))
    for change, pull in zip(changes, pulls, strict=True):
        if reasons := lacks_label(pull, run.request.only_label):
            change.hold(*reasons)
            change.is_judged = False
        elif change.is_queued:
            _hold_if_stacked(workspace, change, parents)
    return changes


def _hold_if_stacked(workspace: Workspace, change: Change, parents: Mapping[str, Pull]) -> None:
    """It would land in its parent's branch. Only `--base` asks for that."""
    branch = change.target.base.name
    if branch in parents and branch not in branch_spellings(workspace.inputs.base or "", workspace.inputs.remote):
        change.hold(after_parents([f"#{parents[branch].number}"]))


def _parents_by_branch(workspace: Workspace, pulls: Sequence[Pull]) -> dict[str, Pull]:
    """The pull requests that others are stacked on."""
    bases = {pull.base for pull in pulls}
    targeted = [pull for pull in pulls if pull.head_ref in bases and not pull.is_fork]
    return {pull.head_ref: pull for pull in targeted if not is_from_a_base(workspace, pull)}


def _where_it_lands(run: Run, pull: Pull) -> Pull:
    if pull.is_draft or lacks_label(pull, run.request.only_label):
        return pull
    if run.options.dry_run:  # GitHub knows nothing of what a dry run would have landed
        for parent in run.landed_now:
            if parent.pull and parent.target.own_branch == pull.base and not is_from_a_base(run.workspace, parent.pull):
                return replace(pull, base=parent.target.base.name, is_just_retargeted=True)
    return follow_parent(run.workspace, pull, is_dry_run=run.options.dry_run)


def _leading_to(base: str, pulls: Sequence[Pull], parents: Mapping[str, Pull]) -> list[Pull]:
    """Those that target the base, and the stacks on them."""
    bases = {base}
    while True:
        chosen = [pull for pull in pulls if pull.base in bases]
        heads = {pull.head_ref for pull in chosen if pull.head_ref in parents and not pull.is_fork}
        if heads <= bases:
            return chosen
        bases |= heads


def _assess_those_closed_meanwhile(run: Run, still_open: Sequence[Pull]) -> None:
    numbers = {pull.number for pull in still_open}
    for change in run.changes.values():
        if change.pull and change.pull.is_open and not change.has_landed and change.pull.number not in numbers:
            pull = run.workspace.github.pull(change.pull.number)
            if not pull.is_open:
                assess_closed(run.workspace, change, pull)
