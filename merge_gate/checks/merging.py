"""Merges one piece of work into its base, and validates the result."""

from dataclasses import dataclass

from merge_gate.checks.registry import Merged, Validator
from merge_gate.checks.trust import why_not_run
from merge_gate.conflicts.judge import Judgement, explain, run_trial
from merge_gate.model.inputs import ALL_CHECKS, ChecksInput
from merge_gate.model.validation import Check, Finding, Validation, validation_of
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Validated:
    validation: Validation
    # Set if the work does not merge.
    conflict: Judgement | None = None


def validator_for(workspace: Workspace, options: ChecksInput, target: Target, *, is_named: bool) -> Validator:
    """It runs the target's code only where that is safe. `is_named` says that a person gave it with `--head`."""
    if not options.runs_commands:
        return Validator(workspace, options, target.base)
    refusal = why_not_run(workspace, target.work, target.pull, is_named=is_named)
    return Validator(workspace, options, target.base, refusal)


def validate_merge(validator: Validator, target: Target, *, shows_directive: bool = True) -> Validated:
    workspace, work, base = validator.workspace, target.work, target.base
    validator.fetch_history()
    trial, conflicts = run_trial(workspace, work, base)
    if conflicts:
        judgement = explain(workspace, work, base, trial, conflicts, is_shown=shows_directive)
        return Validated(failed_merge(validator.options, judgement), judgement)
    commit = workspace.scratch.commit(trial.merge.tree, base.sha, work.commit)
    return Validated(validator.validate(Merged(commit, work.commit, base.sha, target.title), work.title))


def failed_merge(options: ChecksInput, judgement: Judgement) -> Validation:
    findings = [Finding(file_path=each.file_path, message=each.conflict_reason) for each in judgement.conflicts]
    paths = [each.file_path for each in judgement.conflicts]
    merge = Check.of("merge", findings).model_copy(update={"conflicted_paths": paths})
    skipped = [Check.skipped(name, "The branch does not merge.") for name in ALL_CHECKS if name in options.checks]
    return validation_of([merge, *skipped])
