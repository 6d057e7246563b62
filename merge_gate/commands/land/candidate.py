"""One try at a landing, up to the moment before it is published."""

from dataclasses import dataclass, field
from functools import partial

from merge_gate.adapters.git.authoring import author_commit
from merge_gate.adapters.git.log import read_commits
from merge_gate.adapters.git.worktrees import has_edits, list_worktrees
from merge_gate.checks.trust import why_not_run
from merge_gate.checks.validator import Validated, Validator
from merge_gate.commands.land.spec import LandInput
from merge_gate.core.ci_results import CiVerdict, weigh
from merge_gate.core.errors import invalid_input
from merge_gate.core.facts import Base, Pull, Work
from merge_gate.core.policy import why_not_unattended
from merge_gate.core.text import some_of
from merge_gate.landing.earlier import find_earlier_landing, has_reverts
from merge_gate.landing.remote_truth import present_tip, writable_base
from merge_gate.merging.work import as_pull, missing_pull, pull_head, revision_work
from merge_gate.merging.workspace import Workspace


@dataclass
class Candidate:
    base: Base
    work: Work
    pull: Pull | None
    reasons: list[str] = field(default_factory=list)
    validated: Validated | None = None
    # Set if the work is on the base already.
    landed_as: str | None = None

    @property
    def own_branch(self) -> str | None:
        return None if self.pull and self.pull.is_fork else self.work.branch


def locate(workspace: Workspace, inputs: LandInput) -> Candidate:
    if not inputs.pr:
        return Candidate(writable_base(workspace, inputs.base), _named_work(workspace, inputs.head or ""), None)
    if not workspace.context.github_token:
        raise invalid_input("Landing a pull request needs a token.", "Set GITHUB_TOKEN, or use --head.")
    pull = workspace.hub.pull(inputs.pr)
    base = writable_base(workspace, inputs.base or pull.base)
    if base.name != pull.base:
        raise invalid_input(f"PR #{pull.number} targets {pull.base}, not {base.name}.")
    work = pull_head(workspace, pull.number, pull) if pull.is_open else Work(pull.head_sha, pull.head_sha)
    if not work:
        raise missing_pull(pull.number)
    return Candidate(base, as_pull(work, pull, workspace), pull, landed_as=pull.merged_sha)


def _named_work(workspace: Workspace, head: str) -> Work:
    """A remote-tracking ref stands for the remote's branch, not for what was last fetched of it."""
    work, checkout = revision_work(workspace, head), workspace.checkout
    if not (work.branch and checkout):
        return work
    tracking = f"refs/remotes/{workspace.inputs.remote}/{work.branch}"
    if head != work.branch and checkout.full_name(head) == tracking:
        tip = present_tip(workspace, work.branch) or work.commit
        return Work(tip, tip, work.branch)
    pushed = checkout.commit_of(tracking)
    if pushed and pushed != work.commit and not workspace.scratch.is_ancestor(pushed, work.commit):
        workspace.context.warn(
            f"{tracking.removeprefix('refs/remotes/')} has commits that {work.branch} lacks; they do not land."
        )
    return work


def warn_of_uncommitted_edits(workspace: Workspace, work: Work) -> None:
    if not ((checkout := workspace.checkout) and work.branch):
        return
    for worktree in list_worktrees(checkout):
        if (worktree.branch, worktree.head) == (work.branch, work.commit) and has_edits(checkout, worktree):
            workspace.context.warn(f"{worktree.path} has edits that are not committed; they do not land.")


def pull_verdict(workspace: Workspace, pull: Pull, head_sha: str) -> CiVerdict:
    from merge_gate.adapters.github.landing import ci_results, needs_merge_queue

    if not pull.is_open or pull.is_draft:
        return CiVerdict([f"PR #{pull.number} is {'a draft' if pull.is_open else 'closed'}."], [])
    if needs_merge_queue(workspace.hub, pull.base):
        return CiVerdict([f"{pull.base} requires a merge queue; add the pull request to it."], [])
    return weigh(ci_results(workspace.hub, head_sha), workspace.context.run_id, workspace.context.job)


def examine(workspace: Workspace, inputs: LandInput, candidate: Candidate) -> None:
    """Fills in the candidate. Cheap refusals come before the build."""
    base, work, pull, scratch = candidate.base, candidate.work, candidate.pull, workspace.scratch
    ci = pull_verdict(workspace, pull, work.head_sha) if pull else CiVerdict([], [])
    if ci.reasons:
        candidate.reasons += ci.reasons
        return
    validator = Validator(workspace, inputs, base, why_not_run(workspace, work, pull, is_named=bool(inputs.head)))
    trial, clashes = validator.trial(work)
    adds_work = not clashes and trial.merge.tree != scratch.tree_of(base.sha)
    # Work that was squashed and then reverted merges as if it were new.
    may_have_landed = not adds_work or has_reverts(scratch, work.commit, base.sha)
    earlier = find_earlier_landing(scratch, work.commit, base.sha, trial.ancestor) if may_have_landed else None
    # Git counts a reverted merge's commits as merged. Any other work that adds nothing has been put back since.
    if earlier and earlier.reverted_in and (adds_work or clashes or trial.ancestor == work.commit):
        restore = "" if adds_work else f"merge {base.name}, revert that revert, "
        candidate.reasons.append(
            f"It landed in {earlier.commit[:7]} and was reverted in {earlier.reverted_in[:7]}. To land it again, "
            f"{restore}fix it and commit."
        )
        return
    if not adds_work and (earlier or not clashes):
        if earlier and not pull:
            candidate.landed_as = earlier.commit
        else:
            candidate.reasons.append(
                f"It adds nothing to {base.name}. If it has new commits, merge {base.name} and make them again."
            )
        return
    if inputs.auto and not clashes:
        paths = [change.path for change in scratch.changes(base.sha, trial.merge.tree)]
        if reason := why_not_unattended(workspace.config(base).land.rule, candidate.own_branch, base.name, paths):
            candidate.reasons.append(reason)
            return
    commit = None if pull else partial(_landing_commit, workspace, inputs.method, work, base)
    candidate.validated = validator.merged(work, pull.title if pull else "", (trial, clashes), commit)
    candidate.reasons += _objections(inputs, candidate.validated, ci)
    if not candidate.reasons and ci.green and candidate.validated.validation.status_of("test") != "passed":
        workspace.context.warn(
            f"No test ran on the merged result, so this rests on these checks: {some_of(ci.green, 10)}."
        )


def _objections(inputs: LandInput, validated: Validated, ci: CiVerdict) -> list[str]:
    validation, reasons = validated.validation, []
    for check in validation.checks:
        said = " ".join(
            f"{each.file_path}: {each.message}" if each.file_path else each.message for each in check.findings[:3]
        )
        if check.name == "undone" and check.findings:
            # `undone = "fail"` is the base's rule, which no flag of a landing overrides.
            if check.status == "failed" or not inputs.allow_undone:
                reasons.append(
                    f"It has undone work; if that is meant, declare the revert or use --allow-undone. {said}"
                )
        elif check.status == "failed":
            reasons.append(f"The {check.name} check failed. {said}")
        elif check.name == "build" and check.exit_status and not (ci.green or inputs.allow_untested):
            reasons.append(f"The build could not run. {check.message} Correct its command, or give --allow-untested.")
    if not (validation.failures or validation.status_of("test") == "passed" or ci.green or inputs.allow_untested):
        why = next((f" {check.message}" for check in validation.checks if check.name == "test"), "")
        reasons.append(f"It is untested: no test ran, and no check is green.{why} Give --test, or --allow-untested.")
    return reasons


def _landing_commit(workspace: Workspace, method: str, work: Work, base: Base, tree: str) -> str:
    write = partial(author_commit, workspace.scratch, workspace.user_config, tree)
    if method == "merge":
        return write([base.sha, work.commit], f"Merge {work.title} into {base.name}")
    commits = [
        each
        for each in read_commits(workspace.scratch, [work.commit, f"^{base.sha}"]).values()
        if len(each.parents) < 2
    ][::-1]
    name, email = workspace.scratch.git.run(
        "log", "-1", "--format=%an%n%ae", commits[0].sha if commits else work.commit
    ).lines
    message = "\n\n".join(f"{each.subject}\n\n{each.body}".strip() for each in commits) or f"Squash {work.title}"
    return write([base.sha], message, name=name, email=email)
