"""Validates the base's tip, and on request reverts the commit that broke it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from merge_gate.adapters.git.log import Commit
from merge_gate.checks.recipes import SCRIPT
from merge_gate.checks.registry import Validator
from merge_gate.landing.culprit import CulpritSearch
from merge_gate.landing.left_out import warn_if_base_needs_pull
from merge_gate.landing.publishing import publish_to_base, warn_if_no_workflow_follows
from merge_gate.model.config import CONFIG_PATH
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.inputs import ChecksInput
from merge_gate.model.validation import Validation
from merge_gate.repository.bases import resolve_base, writable_base
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.repository.revisions import find_revision
from merge_gate.repository.workspace import Workspace

ATTEMPTS = 3


@dataclass(frozen=True)
class Guarded:
    base: Base
    validation: Validation
    # Of a base that fails: who broke it, and what was done.
    explanation: str = ""
    culprit: Commit | None = None
    revert: str | None = None

    def adding(self, sentence: str) -> "Guarded":
        return replace(self, explanation=f"{self.explanation} {sentence}")


def guard_base(
    workspace: Workspace, options: ChecksInput, since: str, *, reverts: bool, is_dry_run: bool, runs_hook: bool = True
) -> Guarded:
    find_base = writable_base if reverts else resolve_base
    for _ in range(ATTEMPTS):
        base = find_base(workspace, workspace.inputs.base)
        workspace.sound_config(base)
        validator = Validator(workspace, options, base, is_on_the_base=True)
        search = CulpritSearch(validator, find_revision(workspace, since).commit)
        guarded = _examine(search, base)
        if not (reverts and guarded.culprit):
            return guarded
        with suppress(Moved):
            return _revert(search, guarded, guarded.culprit, is_dry_run=is_dry_run, runs_hook=runs_hook)
    return guarded.adding("Nothing was reverted, since the base kept moving.")


def _examine(search: CulpritSearch, base: Base) -> Guarded:
    workspace = search.validator.workspace
    validation = search.validate(base.sha)
    changed = {change.path for change in workspace.scratch.changes(search.since, base.sha)}
    if rules := [path for path in (CONFIG_PATH, SCRIPT) if path in changed]:
        workspace.context.warn(f"These commits changed {' and '.join(rules)}, and so perhaps what is tested.")
    search.validator.require_tests(validation, detected_in=base.sha)
    if search.validator.lacks_tests(validation):
        workspace.context.warn("No test ran, so the base is only known to pass the other checks.")
    if not validation.failures:
        return Guarded(base, validation)
    found = search.find_culprit(base.sha)
    if isinstance(found, Commit):
        return Guarded(base, validation, f"{found.sha[:7]} broke it.", found)
    return Guarded(base, validation, f"{found} Nothing was reverted.")


def _revert(search: CulpritSearch, guarded: Guarded, culprit: Commit, *, is_dry_run: bool, runs_hook: bool) -> Guarded:
    workspace = search.validator.workspace
    revert, why_not = search.passing_revert(guarded.base.sha, culprit, may_sign=not is_dry_run)
    if not revert:
        return guarded.adding(f"Nothing was reverted. {why_not}")
    if is_dry_run:
        return guarded.adding("Nothing was reverted. Its revert passes, but this is a dry run.")
    try:
        publish_to_base(workspace, revert, guarded.base, runs_hook=runs_hook)
    except (Refused, GateError) as error:  # the broken base is still what matters most
        workspace.context.stop_if_cancelled()
        workspace.context.warn(f"The revert could not be pushed. {error}")
        return guarded.adding("Its revert passes, but could not be pushed.")
    warn_if_no_workflow_follows(workspace)
    warn_if_base_needs_pull(workspace, guarded.base, revert)
    return replace(guarded, revert=revert).adding(f"It was reverted in {revert[:7]}.")


def culprits_pull(workspace: Workspace, guarded: Guarded) -> Pull | None:
    if not (guarded.culprit and workspace.context.github_token):
        return None
    from merge_gate.adapters.github.landing import pull_that_brought

    try:
        return pull_that_brought(workspace.github, guarded.culprit.sha, guarded.base.name)
    except GateError as error:
        workspace.context.warn(f"{error.message} {error.suggestion}")
        return None
