"""The merge that is to be resolved, and whose rules hold for it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from merge_gate.adapters.git.log import read_commits
from merge_gate.checks.merging import validator_for
from merge_gate.checks.recipes import Recipes, StepCommand
from merge_gate.checks.registry import Validator
from merge_gate.checks.trust import why_not_run
from merge_gate.conflicts.clashes.finding import clashes_of_merge
from merge_gate.conflicts.explanation import find_squashed
from merge_gate.conflicts.generated import with_regenerate_commands
from merge_gate.conflicts.judge import run_trial
from merge_gate.conflicts.trial import Side, Trial
from merge_gate.model.config import CONFIG_PATH, Config, path_matcher
from merge_gate.model.errors import did_you_mean
from merge_gate.model.facts import Base, Clash, RawConflict
from merge_gate.model.inputs import DEFAULT_ATTEMPTS, ChecksInput
from merge_gate.model.validation import BatchFailure, Check
from merge_gate.repository.ancestry import find_ancestor
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.landed.progress import read_progress
from merge_gate.repository.lineage import lineages, without_updates
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.rules.driver import RULE_NAMES

# It settles whole files, by leaving out the commits that the base has taken in by a squash.
LANDED_PARENT = "landed-parent"
# What a finding calls that side.
BRANCH = "the branch"


@dataclass(frozen=True)
class Options:
    # With `checks=["markers", "undone"]` nothing is built or tested. Its timeout holds for the agent too.
    checks: ChecksInput
    method: Literal["merge", "rebase"] = "merge"
    # None for the rules alone. The config's agent is not implied: see `chosen_agent`.
    agent: str | None = None
    attempts: int = DEFAULT_ATTEMPTS
    # Whether a person named the work with `--head`, which decides if its code may run.
    is_named: bool = False
    # False for a commit that is not to be kept, for which nobody should be asked for a key.
    may_sign: bool = True
    # False where nobody will edit what the rules leave, which then needs no markers.
    is_edited: bool = True
    # The failure of the head's own CI, with the failed job's log. The agent is to repair it.
    failed_ci: Check | None = None


@dataclass(frozen=True)
class Merge:
    workspace: Workspace
    target: Target
    options: Options
    validator: Validator
    config: Config
    # What `git merge` would meet.
    plain_trial: Trial
    plain_conflicts: Sequence[RawConflict]
    # The same, unless the commits up to `landed_up_to` are left out.
    trial: Trial
    conflicts: Sequence[RawConflict]
    landed_up_to: str | None

    @cached_property
    def clashes(self) -> list[Clash]:
        """Those of git's own merge, outside the files that it stopped on."""
        return self.clashes_in(self.trial.merge.tree, self.trial.merge.unmerged)

    def clashes_in(self, tree: str, unsearched: Collection[str] = ()) -> list[Clash]:
        sides = (self.trial.branch.commit, self.trial.base.commit)
        return clashes_of_merge(self.workspace.scratch, *sides, tree, self.workspace.context.warn, unsearched)

    @property
    def needs_resolving(self) -> bool:
        return bool(self.plain_conflicts or self.clashes)

    @property
    def has_only_failed_ci(self) -> bool:
        """A new head gets a new run of CI, so the old one's failure counts only where nothing else would change."""
        if isinstance(self.options.failed_ci, BatchFailure):  # that run was on the resolved tree already
            return True
        return bool(self.options.failed_ci) and not self.needs_resolving

    @cached_property
    def ancestor_before_updates(self) -> str:
        """A merge of the base into the branch hides what the base had done, though that may be what broke it."""
        if self._last_own_commit == self.trial.branch.commit:
            return self.trial.ancestor
        return find_ancestor(self.workspace, self._last_own_commit, self.trial.base.commit)

    @cached_property
    def _last_own_commit(self) -> str:
        head = self.trial.branch.commit
        return without_updates(read_commits(self.workspace.scratch, [head, f"^{self.trial.base.commit}"]), head)

    @cached_property
    def sides_before_updates(self) -> tuple[Side, Side]:
        """The branch's, then the base's."""
        scratch, start = self.workspace.scratch, self.ancestor_before_updates
        branch, base = (
            Side(tip, scratch.changes(start, tip, renames=True))
            for tip in (self._last_own_commit, self.trial.base.commit)
        )
        return branch, base

    @cached_property
    def sides(self) -> list[tuple[str, Side]]:
        """Each with its name. A branch that has merged the base in stands twice: before those merges, and after."""
        branch, base = self.sides_before_updates
        sides = [(BRANCH, branch), (self.target.base.name, base)]
        if branch.commit != self.trial.branch.commit:
            sides.append((BRANCH, self.trial.branch))
        return sides

    @cached_property
    def recipes(self) -> Recipes:
        return Recipes(self.workspace, self.validator.rules.sha, self.options.checks)

    def test_commands(self, tree: str) -> list[StepCommand]:
        """The build's commands, then the test's, even if the caller runs them later, as a batch does."""
        commands = self.recipes.commands(self.workspace.scratch.commit(tree))
        return [*commands["build"], *commands["test"]]

    @cached_property
    def why_code_may_not_run(self) -> str | None:
        return why_not_run(self.workspace, self.target.work, self.target.pull, is_named=self.options.is_named)


def start_merge(workspace: Workspace, target: Target, options: Options, rules: Base | None = None) -> Merge:
    """The base may be a commit that only the scratch repository has. `rules` is another one whose config holds."""
    work, base = target.work, target.base
    checks = options.checks
    if "markers" not in checks.checks:
        checks = checks.model_copy(update={"checks": ["markers", *checks.checks]})
    validator = validator_for(workspace, checks, Target(work, rules or base, target.pull), is_named=options.is_named)
    validator.fetch_history()
    config = workspace.sound_config(validator.rules)
    _warn_of_unknown_rules(workspace, config)
    plain_trial, plain_conflicts = run_trial(workspace, work, base)
    trial, conflicts = plain_trial, plain_conflicts
    landed_up_to = None
    if conflicts and _may_leave_out_landed(config, conflicts):
        landed_up_to = _landed_part(workspace, target, trial, conflicts)
    if landed_up_to:
        with_parent = with_landed(workspace.scratch, base.sha, [landed_up_to])
        trial, conflicts = run_trial(workspace, work, Base(base.name, with_parent))
    conflicts = with_regenerate_commands(conflicts, config.conflicts.regenerate)
    return Merge(
        workspace, target, options, validator, config, plain_trial, plain_conflicts, trial, conflicts, landed_up_to
    )


def chosen_agent(workspace: Workspace, base: Base, given: str | None) -> str | None:
    return given or workspace.sound_config(base).resolve.agent


def _landed_part(workspace: Workspace, target: Target, trial: Trial, conflicts: Sequence[RawConflict]) -> str | None:
    """A commit that holds all of the branch's work that the base has under other ids."""
    scratch, work, base = workspace.scratch, target.work, target.base.sha
    if len(read_commits(scratch, [work.commit, f"^{base}"])) < 2:
        return None
    if earlier := read_progress(workspace, base, lineages(scratch, base, [work.commit]))[work.commit].earlier:
        return with_landed(scratch, earlier[0], earlier[1:])
    squashed = find_squashed(scratch, work, base, trial, conflicts)
    return squashed.commit if squashed else None


def _may_leave_out_landed(config: Config, conflicts: Sequence[RawConflict]) -> bool:
    is_protected = path_matcher(config.resolve.never)
    is_enabled = config.resolve.rules is None or LANDED_PARENT in config.resolve.rules
    return is_enabled and not any(is_protected(conflict.path) for conflict in conflicts)


def _warn_of_unknown_rules(workspace: Workspace, config: Config) -> None:
    known = (*RULE_NAMES, LANDED_PARENT)
    for name in config.resolve.rules or ():
        if name not in known:
            hint = did_you_mean(name, known) or f" The rules are {', '.join(known)}."
            workspace.context.warn(f"{CONFIG_PATH} names the rule '{name}', which does not exist.{hint}")
