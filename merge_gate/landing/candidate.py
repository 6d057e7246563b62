"""One try at a landing, up to the moment before it is published."""

from dataclasses import dataclass

from merge_gate.checks.merging import Validated, failed_merge, validator_for
from merge_gate.checks.registry import Merged
from merge_gate.conflicts.judge import run_trial
from merge_gate.landing.landing_commit import CannotLand, landing_commit
from merge_gate.landing.method import landing_method
from merge_gate.landing.nothing_new import merged_pull, nothing_new
from merge_gate.landing.policy import why_not_unattended
from merge_gate.landing.pull_facts import judge_pull
from merge_gate.landing.readiness import Need, Readiness
from merge_gate.model.github import Method
from merge_gate.model.inputs import LandingInput
from merge_gate.model.text import some_of
from merge_gate.model.validation import Check, Validation
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Ready:
    # What was tested.
    commit: str
    validation: Validation
    method: Method


@dataclass(frozen=True)
class Blocked:
    reasons: list[str]
    validated: Validated | None = None


@dataclass(frozen=True)
class AlreadyLanded:
    commit: str


def examine(workspace: Workspace, options: LandingInput, target: Target) -> Ready | Blocked | AlreadyLanded:
    """Cheap refusals come before the build."""
    if target.pull and target.pull.merged_sha:
        earlier = merged_pull(workspace, target, target.pull.merged_sha)
        return AlreadyLanded(earlier.landed_in) if earlier.landed_in else Blocked(earlier.reasons)
    readiness = judge_pull(workspace, options, target)
    if readiness.need is Need.SKIP:
        return Blocked(readiness.texts)
    validator = validator_for(workspace, options, target, is_named=not target.pull)
    validator.fetch_history()
    trial, conflicts = run_trial(workspace, target.work, target.base)
    if nothing := nothing_new(workspace, target, trial):
        return AlreadyLanded(nothing.landed_in) if nothing.landed_in else Blocked(nothing.reasons)
    if conflicts:  # said even if it is not ready, since GitHub starts no check while it conflicts
        validated = failed_merge(validator, target, trial, conflicts)
        return Blocked([*objections(options, validated.validation, readiness), *readiness.texts], validated)
    if readiness.reasons:
        return Blocked(readiness.texts)
    if options.auto and (reason := _why_not_unattended(workspace, target, trial.merge.tree)):
        return Blocked([reason])
    method = landing_method(workspace, options, target.base, is_pull=bool(target.pull))
    try:
        commit = landing_commit(workspace, method, target, trial.merge.tree, may_sign=not options.dry_run)
    except CannotLand as obstacle:
        return Blocked([str(obstacle)])
    validation = validator.validate(Merged(commit, target.work.commit, target.base.sha, target.title))
    if reasons := objections(options, validation, readiness):
        return Blocked(reasons, Validated(validation))
    if readiness.green and not validation.tested:
        _warn_of_resting_on_checks(workspace, target, readiness)
    return Ready(commit, validation, method)


def _warn_of_resting_on_checks(workspace: Workspace, target: Target, readiness: Readiness) -> None:
    warn = workspace.context.warn
    warn(f"No test ran on the merged result, so this rests on these checks: {some_of(readiness.green, 10)}.")
    if not readiness.is_fresh:
        warn(f"The head lacks the tip of {target.base.name}, so they may be stale; --require-fresh would block it.")


def _why_not_unattended(workspace: Workspace, target: Target, tree: str) -> str | None:
    base = target.base
    paths = [change.path for change in workspace.scratch.changes(base.sha, tree)]
    return why_not_unattended(workspace.config(base).land.rule, target.own_branch, base.name, paths)


def objections(options: LandingInput, validation: Validation, readiness: Readiness) -> list[str]:
    """Why the merged result may not land."""
    needs_commands = not (readiness.green or options.allow_untested)
    reasons = []
    for check in validation.checks:
        if check.name == "undone" and check.findings:
            # `undone = "fail"` is the base's rule, which no flag of a landing overrides.
            if check.status == "failed" or not options.allow_undone:
                advice = "if that is meant, declare the revert or use --allow-undone."
                reasons.append(f"It has undone work; {advice} {_first_findings(check)}")
        elif check.status == "failed":
            reasons.append(f"The {check.name} check failed. {_first_findings(check)}")
        elif check.name == "build" and check.exit_status and needs_commands:
            reasons.append(f"The build could not run. {check.message} Correct its command, or give --allow-untested.")
    if needs_commands and not (validation.failures or validation.tested):
        reasons.append(_why_untested(validation, readiness))
    return reasons


def _why_untested(validation: Validation, readiness: Readiness) -> str:
    if readiness.stale:
        return readiness.stale.text
    test = validation.check("test")
    why = f" {test.message}" if test else ""
    return f"It is untested: no test ran, and no check is green.{why} Give --test, or --allow-untested."


def _first_findings(check: Check) -> str:
    findings = check.findings[:3]
    return " ".join(f"{each.file_path}: {each.message}" if each.file_path else each.message for each in findings)
