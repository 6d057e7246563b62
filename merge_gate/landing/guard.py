"""Validates the base's tip, finds the commit that broke it, and on request reverts that."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.checks.recipes import SCRIPT
from merge_gate.checks.registry import Merged, Validator
from merge_gate.checks.testers import LocalTester, first_failing
from merge_gate.landing.batches.batch import member_named_in, merges_a_batch
from merge_gate.landing.publish.branches import publish_to_base, warn_if_no_workflow_follows
from merge_gate.landing.publish.reverts import passing_revert
from merge_gate.model.config import CONFIG_PATH
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.inputs import ChecksInput
from merge_gate.model.urls import parse_repo
from merge_gate.model.validation import Check, Validation
from merge_gate.repository.ancestry import settle_history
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
    workspace: Workspace, options: ChecksInput, since: str, *, reverts: bool, is_dry_run: bool, runs_hook: bool
) -> Guarded:
    find_base = writable_base if reverts else resolve_base
    for _ in range(ATTEMPTS):
        base = find_base(workspace, workspace.inputs.base)
        workspace.sound_config(base)
        validator = Validator(workspace, options, base, is_on_the_base=True)
        start = find_revision(workspace, since).commit
        tester = LocalTester(validator.builder, start, partial(_check_content, validator, start))
        guarded = _examine(validator, tester)
        if not (reverts and guarded.culprit):
            return guarded
        with suppress(Moved):
            return _revert(workspace, tester, guarded, guarded.culprit, is_dry_run=is_dry_run, runs_hook=runs_hook)
    return guarded.adding("Nothing was reverted, since the base kept moving.")


def _check_content(validator: Validator, since: str, commit: str) -> list[Check]:
    return validator.check_content(Merged(commit, commit, since))


def _examine(validator: Validator, tester: LocalTester) -> Guarded:
    workspace, base, since = validator.workspace, validator.rules, tester.base
    validation = tester.validation(base.sha)
    changed = {change.path for change in workspace.scratch.changes(since, base.sha)}
    if rules := [path for path in (CONFIG_PATH, SCRIPT) if path in changed]:
        workspace.context.warn(f"These commits changed {' and '.join(rules)}, and so perhaps what is tested.")
    validator.require_tests(validation, detected_in=base.sha)
    if validator.lacks_tests(validation):
        workspace.context.warn("No test ran, so the base is only known to pass the other checks.")
    if not validation.failures:
        return Guarded(base, validation)
    if base.sha == since or any(check.base_fails for check in validation.failures):
        return Guarded(base, validation, f"It was already failing at {since[:7]}. Nothing was reverted.")
    if validator.builder.could_not_install(since):
        return Guarded(base, validation, f"{since[:7]} cannot be installed here, to compare. Nothing was reverted.")
    if settle_history(workspace, [base.sha, since]) != [since]:
        explanation = f"{since[:7]} is not in its history, which was perhaps rewritten. Nothing was reverted."
        return Guarded(base, validation, explanation)
    tips = _tips_since(workspace, base, since)
    place = first_failing(tester, None, [tip.sha for tip in tips]).culprit
    if place is None:
        return Guarded(base, validation, "The failure does not repeat, so a test may be flaky. Nothing was reverted.")
    return Guarded(base, validation, f"{tips[place].sha[:7]} broke it.", tips[place])


def _tips_since(workspace: Workspace, base: Base, since: str) -> list[Commit]:
    """What the base was after each step, oldest first, each with the step before it as its only parent.

    That is not always the first parent: `git pull` makes a merge whose second parent is the base. Where both parents
    are newer than `since`, only the subject that git wrote says which was the base. Each member of a batch is a step.
    """
    commits = read_commits(workspace.scratch, [base.sha, f"^{since}"], "--ancestry-path")
    url = workspace.remote.url if workspace.remote else ""
    steps = []
    tip = base.sha
    while tip != since:
        parents = [parent for parent in commits[tip].parents if parent == since or parent in commits]
        is_second = merges_the_base_in(commits[tip].subject, base.name, url) or merges_a_batch(commits[tip], commits)
        before = parents[-1] if is_second else parents[0]
        steps.append(commits[tip]._replace(parents=[before]))
        tip = before
    return steps[::-1]


def merges_the_base_in(subject: str, base: str, url: str) -> bool:
    """True for the merge of a `git pull`, or of `git merge main` on a branch. `url` is that of the base's remote."""
    name = re.escape(base)
    found = re.fullmatch(
        rf"Merge (?:branch '{name}'(?: of (?P<url>\S+))?|remote-tracking branch '(?:refs/remotes/)?[^/']+/{name}'"
        rf"|(?:branch )?'?(?:origin/)?{name}'?)(?: into .+)?",
        subject,
    )
    if not found:
        return False
    # A contributor's fork can have a branch of the same name.
    pulled, own = parse_repo(found["url"] or ""), parse_repo(url)
    return not (pulled and own and pulled.host and own.host) or pulled.slug.lower() == own.slug.lower()


def _revert(
    workspace: Workspace, tester: LocalTester, guarded: Guarded, culprit: Commit, *, is_dry_run: bool, runs_hook: bool
) -> Guarded:
    try:
        revert = passing_revert(workspace, tester, guarded.base.sha, [culprit], may_sign=not is_dry_run)
    except Refused as refusal:
        return guarded.adding(f"Nothing was reverted. {refusal}")
    if is_dry_run:
        return guarded.adding("Nothing was reverted. Its revert passes, but this is a dry run.")
    try:
        publish_to_base(workspace, revert, guarded.base, runs_hook=runs_hook)
    except (Refused, GateError) as error:  # the broken base is still what matters most
        workspace.context.stop_if_cancelled()
        workspace.context.warn(f"The revert could not be pushed. {error}")
        return guarded.adding("Its revert passes, but could not be pushed.")
    warn_if_no_workflow_follows(workspace)
    return replace(guarded, revert=revert).adding(f"It was reverted in {revert[:7]}.")


def culprits_pull(workspace: Workspace, guarded: Guarded) -> Pull | None:
    if not (guarded.culprit and workspace.context.github_token):
        return None
    try:
        # GitHub would name the batch. But a member's commit may also have been picked for another base.
        member = member_named_in(guarded.culprit.body)
        if member and (pull := workspace.github.pull(member[0])).base == guarded.base.name:
            return pull
        return workspace.github.pull_that_brought(guarded.culprit.sha, guarded.base.name)
    except GateError as error:
        workspace.context.warn(f"{error.message} {error.suggestion}")
        return None
