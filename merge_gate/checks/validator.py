"""Runs the checks on one merged result."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from merge_gate.adapters.git.output import Change
from merge_gate.adapters.git.trees import list_files
from merge_gate.checks.building import Builder
from merge_gate.checks.markers import marker_findings
from merge_gate.checks.undone import RECENT_COMMITS, undone_findings
from merge_gate.core.config import CONFIG_PATH, ValidateConfig
from merge_gate.core.facts import Base, Clash, Work
from merge_gate.core.inputs import ALL_CHECKS, ChecksInput
from merge_gate.core.models import Finding
from merge_gate.core.patterns import path_matcher
from merge_gate.core.validation import Check, Validation, validation_of
from merge_gate.merging.judge import Judgement, explain, run_trial
from merge_gate.merging.trial import Trial
from merge_gate.merging.workspace import Workspace


@dataclass(frozen=True)
class Validated:
    validation: Validation
    # One of the two is set: the commit that was checked, or why there is none.
    commit: str | None = None
    conflict: Judgement | None = None


@dataclass
class Validator:
    workspace: Workspace
    options: ChecksInput
    # The commit whose config and script hold.
    rules: Base
    # Why the branch's code may not run, if it may not.
    refusal: str | None = None
    # True for commits that have landed, which are each built by their own rules.
    is_on_the_base: bool = False

    @cached_property
    def _config(self) -> ValidateConfig:
        return self.workspace.config(self.rules).validation

    @cached_property
    def builder(self) -> Builder:
        return Builder(self.workspace, self.options, None if self.is_on_the_base else self.rules.sha)

    def trial(self, work: Work) -> tuple[Trial, list[Clash]]:
        workspace = self.workspace
        if "undone" in self.options.checks and workspace.remote and workspace.scratch.shallow_commits():
            workspace.remote.deepen([self.rules.sha], RECENT_COMMITS + 1)
        return run_trial(workspace, work, self.rules)

    def merged(
        self,
        work: Work,
        title: str = "",
        tried: tuple[Trial, list[Clash]] | None = None,
        make_commit: Callable[[str], str] | None = None,
    ) -> Validated:
        """The work merged into `rules`, its base. `make_commit` turns the merged tree into the commit to check."""
        workspace, base = self.workspace, self.rules
        trial, clashes = tried or self.trial(work)
        if clashes:
            conflict = explain(workspace, work, base, trial, clashes)
            findings = [Finding(file_path=each.file_path, message=each.conflict_reason) for each in conflict.conflicts]
            chosen = self.options.checks
            rest = [Check.skipped(name, "The branch does not merge.") for name in ALL_CHECKS if name in chosen]
            return Validated(validation_of([Check.of("merge", findings), *rest]), conflict=conflict)
        tree = trial.merge.tree
        commit = make_commit(tree) if make_commit else workspace.scratch.commit(tree, base.sha, work.commit)
        return Validated(self.result(commit, work.commit, title), commit)

    def result(self, commit: str, head: str, title: str = "", start: str | None = None) -> Validation:
        """`commit` is what `head` made of `start`, which is the base's tip unless given."""
        start = start or self.rules.sha
        changes = self.workspace.scratch.changes(start, commit, renames=True)
        checks = [Check.of("merge", self._config_findings(commit, changes)), *self._markers(changes)]
        checks += self._undone(head, start, commit, changes, title)
        return validation_of(checks + self._commands(commit, start))

    def combined(self, commit: str) -> Validation:
        """Several changes merged into the base. `undone` is left out, since it reads one branch's history."""
        changes = self.workspace.scratch.changes(self.rules.sha, commit, renames=True)
        return validation_of(self._markers(changes) + self._commands(commit, self.rules.sha))

    def as_it_stands(self, commit: str, only: Collection[str] | None = None) -> Validation:
        """`only` limits the checks of content to these paths."""
        listed = list_files(self.workspace.scratch, commit).items()
        files = [Change(path, path, None, entry) for path, entry in listed if only is None or path in only]
        faults = self._config_findings(commit, files, known=())
        checks = [Check.of("merge", faults) if faults else Check.skipped("merge", "The head is judged as it stands.")]
        checks += self._markers(files, commit)
        checks += [Check.skipped("undone", "It needs a base.")] * ("undone" in self.options.checks)
        return validation_of(checks + self._commands(commit, None))

    def _config_findings(
        self, commit: str, changes: Sequence[Change], known: Sequence[str] | None = None
    ) -> list[Finding]:
        if all(change.path != CONFIG_PATH for change in changes):
            return []
        known = self.workspace.read_config(self.rules.sha)[1] if known is None else known
        faults = [fault for fault in self.workspace.read_config(commit)[1] if fault not in known]
        return [Finding(file_path=CONFIG_PATH, message=f"The config is faulty: {fault}") for fault in faults]

    def _markers(self, changes: Sequence[Change], attributes_from: str | None = None) -> list[Check]:
        if "markers" not in self.options.checks:
            return []
        is_allowed = path_matcher(self._config.allow_markers)
        checked = [change for change in changes if not is_allowed(change.path)]
        return [
            Check.of("markers", marker_findings(self.workspace.scratch, checked, attributes_from or self.rules.sha))
        ]

    def _undone(self, head: str, start: str, commit: str, changes: Sequence[Change], title: str) -> list[Check]:
        if "undone" not in self.options.checks:
            return []
        if self._config.undone == "off":
            return [Check.skipped("undone", f"{CONFIG_PATH} turns it off.")]
        findings = undone_findings(self.workspace.scratch, head, start, commit, changes, title)
        level = "error" if self._config.undone == "fail" else "warning"
        return [Check.of("undone", [finding.model_copy(update={"level": level}) for finding in findings])]

    def _commands(self, commit: str, base: str | None) -> list[Check]:
        self.workspace.config(self.rules)  # which warns if it is faulty
        if self.refusal:
            return [Check.skipped(step, self.refusal) for step in self.builder.steps]
        return self.builder.run(commit, base)
