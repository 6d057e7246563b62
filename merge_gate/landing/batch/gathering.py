"""Finds the changes that a run is about, as they are at this moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.log import read_graph
from merge_gate.adapters.git.worktrees import list_refs, list_worktrees
from merge_gate.landing.batch.outcomes import Obstacle, Outcome
from merge_gate.landing.batch.state import Run
from merge_gate.landing.left_out import uncommitted_files
from merge_gate.landing.nothing_new import why_withdrawn
from merge_gate.landing.stacks import follow_parent, is_from_a_base
from merge_gate.model.branches import is_long_lived
from merge_gate.model.errors import Code, invalid_input
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.text import some_of
from merge_gate.repository.bases import branch_spellings, writable_base
from merge_gate.repository.open_changes import OpenChange, UnknownChange, pull_changes, worktrees
from merge_gate.repository.refs import named_refs
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Gathered:
    id: str
    target: Target
    # What keeps it from landing, whatever its commits hold.
    obstacle: Obstacle | None = None
    # False for a change that is only named. It is not merged, though it may be another's parent.
    is_judged: bool = True

    @property
    def head(self) -> str:
        return self.target.work.head_sha


def gather(run: Run) -> list[Gathered]:
    """A change whose head cannot be had is recorded, and left out."""
    gathered = _pulls(run) if run.request.takes_pulls else _refs_and_worktrees(run)
    return [_on_the_imagined_base(run, each) for each in gathered if not run.is_done(each.id)]


def _on_the_imagined_base(run: Run, change: Gathered) -> Gathered:
    base = run.imagined_bases.get(change.target.base.name, change.target.base)
    return replace(change, target=replace(change.target, base=base))


def _known(run: Run, changes: Sequence[OpenChange | UnknownChange]) -> list[OpenChange]:
    for change in changes:
        if isinstance(change, UnknownChange) and not run.is_done(change.id):
            reasons = [f"{change.error.message} {change.error.suggestion}"]
            outcome = Outcome(change.id, "blocked", change.base_name, None, change.pull, reasons)
            if change.error.code is Code.UNFINISHED_MERGE or (change.pull and not _has_opted_in(run, change.pull)):
                outcome = replace(outcome, status="skipped")
            run.record(outcome)
    return [change for change in changes if isinstance(change, OpenChange)]


def _pulls(run: Run) -> list[Gathered]:
    workspace = run.workspace
    if not workspace.context.github_token:
        raise invalid_input("Landing pull requests needs a token.", "Set GITHUB_TOKEN, or give --refs or --worktrees.")
    pulls = [pull for pull in workspace.github.open_pulls() if not run.is_done(f"#{pull.number}")]
    _record_those_closed_meanwhile(run, pulls)
    by_branch = _parents_by_branch(workspace, pulls)
    pulls = [pull if pull.base in by_branch else _where_it_lands(run, pull) for pull in pulls]
    if any(pull.is_just_retargeted for pull in pulls):
        by_branch = _parents_by_branch(workspace, pulls)
    if workspace.inputs.base:
        pulls = _leading_to(writable_base(workspace, workspace.inputs.base).name, pulls, by_branch)
    gathered = []
    for change in _known(run, pull_changes(workspace, pulls)):
        pull = change.target.pull
        assert pull
        if not _has_opted_in(run, pull):
            obstacle = Obstacle("skipped", [f"It lacks the label {run.request.only_label}."])
            gathered.append(Gathered(change.id, change.target, obstacle, is_judged=False))
        elif parent := by_branch.get(pull.base):
            gathered.append(Gathered(change.id, change.target, after_parents([f"#{parent.number}"])))
        else:
            gathered.append(Gathered(change.id, change.target))
    return gathered


def after_parents(ids: Sequence[str]) -> Obstacle:
    return Obstacle("waiting", [f"It builds on {some_of(ids)}, which must land first."])


def _parents_by_branch(workspace: Workspace, pulls: Sequence[Pull]) -> dict[str, Pull]:
    """The pull requests that others are stacked on."""
    bases = {pull.base for pull in pulls}
    targeted = [pull for pull in pulls if pull.head_ref in bases and not pull.is_fork]
    return {pull.head_ref: pull for pull in targeted if not is_from_a_base(workspace, pull)}


def _has_opted_in(run: Run, pull: Pull) -> bool:
    label = run.request.only_label
    return not label or label.lower() in pull.labels


def _where_it_lands(run: Run, pull: Pull) -> Pull:
    if pull.is_draft or not _has_opted_in(run, pull):
        return pull
    if run.options.dry_run:  # GitHub knows nothing of what a dry run would have landed
        for parent in run.landed_now:
            is_its_parent = parent.target and parent.target.own_branch == pull.base
            if is_its_parent and parent.pull and not is_from_a_base(run.workspace, parent.pull):
                return replace(pull, base=parent.base_name, is_just_retargeted=True)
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


def _record_those_closed_meanwhile(run: Run, still_open: Sequence[Pull]) -> None:
    numbers = {pull.number for pull in still_open}
    for outcome in list(run.outcomes.values()):
        if outcome.is_done or not outcome.pull or not outcome.pull.is_open or outcome.pull.number in numbers:
            continue
        pull = run.workspace.github.pull(outcome.pull.number)
        if pull.merged_sha:
            run.record(Outcome(outcome.id, "landed", pull.base, outcome.target, pull, merged_sha=pull.merged_sha))
        elif not pull.is_open:
            run.record(Outcome(outcome.id, "skipped", pull.base, outcome.target, pull, ["It has been closed."]))


def _refs_and_worktrees(run: Run) -> list[Gathered]:
    workspace, request = run.workspace, run.request
    base = writable_base(workspace, workspace.inputs.base)
    in_worktrees = _worktrees(run, base) if request.worktrees else []
    unsaved = {
        f"refs/heads/{each.target.work.branch}": each.obstacle for each in in_worktrees if each.target.work.branch
    }
    refs = _known(run, named_refs(workspace, request.refs, base)) if request.refs else []
    gathered = []
    for change in refs:
        obstacle = unsaved.get(change.id)
        if reason := _why_not_meant_to_land(run, change.target):
            obstacle = Obstacle("skipped", [reason])
        gathered.append(Gathered(change.id, change.target, obstacle, is_judged=not obstacle))
    return [*gathered, *in_worktrees]


def _worktrees(run: Run, base: Base) -> list[Gathered]:
    gathered = []
    for change in _known(run, worktrees(run.workspace, base)):
        work = change.target.work
        if work.branch == base.name:
            continue
        reason = _why_not_meant_to_land(run, change.target) or _why_unfinished(run.workspace, change)
        saved = replace(change.target, work=replace(work, commit=work.head_sha, source="commit"))
        obstacle = Obstacle("skipped", [reason]) if reason else None
        gathered.append(Gathered(change.id, saved, obstacle, is_judged=not obstacle))
    return gathered


def _why_not_meant_to_land(run: Run, target: Target) -> str | None:
    branch = target.work.branch
    if not (branch and is_long_lived(branch, run.workspace.config(target.base))):
        return None
    if any(branch in branch_spellings(ref, run.workspace.inputs.remote) for ref in run.request.refs):
        return None
    return f"{branch} is a long-lived branch. To land it, name it in full with --refs."


def _why_unfinished(workspace: Workspace, worktree: OpenChange) -> str | None:
    work = worktree.target.work
    if work.commit != work.head_sha:
        paths = [change.path for change in workspace.scratch.changes(work.head_sha, work.commit)]
        return f"It has unsaved work ({some_of(paths) or 'a merge'}), and was left. Commit that, and land it again."
    if work.branch:
        return None
    checkout = Checkout.find(Path(worktree.id), trusts_any_owner=workspace.context.trusts_any_owner)
    if checkout and (checkout.is_rebasing() or checkout.state_file("BISECT_START")):
        return "It is in the middle of a rebase or a bisection, and was left."
    # A landed head is a merge's second parent, or is not in the base at all.
    trunk = read_graph(workspace.scratch, [worktree.target.base.sha], "--first-parent")
    if any(node.sha == work.head_sha for node in trunk):
        return "It has no work of its own yet."
    return None


def why_left_alone(workspace: Workspace, targets: Mapping[str, Target]) -> dict[str, str]:
    """By id, the branches that the remote has deleted. It also warns of unsaved files beside a branch."""
    checkout = workspace.checkout
    local = {each: target for each, target in targets.items() if not target.pull and target.work.branch}
    if not (checkout and local):
        return {}
    checked_out = {worktree.branch for worktree in list_worktrees(checkout)}
    for change_id, target in local.items():
        is_a_ref_in_use = change_id.startswith("refs/heads/") and target.work.branch in checked_out
        if is_a_ref_in_use and (unsaved := uncommitted_files(checkout, target.work)):
            workspace.context.warn(f"{unsaved}; they do not land.")
    if not workspace.remote:
        return {}
    prefix = f"refs/remotes/{workspace.remote.name}/"
    gone = {ref.removeprefix(prefix) for ref in list_refs(checkout, prefix)} - workspace.remote.branches().keys()
    reasons = {each: why_withdrawn(workspace, target) for each, target in local.items() if target.work.branch in gone}
    return {change_id: reason for change_id, reason in reasons.items() if reason}
