"""Which checks run, under whose config, and what a skipped one means. Every command asks here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from merge_gate.adapters.git.log import read_graph
from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.trees import list_files
from merge_gate.checks.markers.findings import marker_findings
from merge_gate.checks.names import name_findings
from merge_gate.checks.undone.findings import RECENT_COMMITS, undone_findings
from merge_gate.model.config import CONFIG_PATH, ValidateConfig, path_matcher
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base
from merge_gate.model.inputs import ChecksInput, WritingInput
from merge_gate.model.validation import Check, Finding, Validation, validation_of, why_untested
from merge_gate.repository.landed.progress import read_progress
from merge_gate.repository.lineage import lineages
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.checks.building import Builder

_TOO_SHALLOW = "The clone is too shallow to look for undone work. Allow fetching, or run `git fetch --unshallow`."


@dataclass(frozen=True)
class Merged:
    """`commit` is what `head` made of `start`."""

    commit: str
    head: str
    start: str
    # The pull request's, which may declare a revert.
    title: str = ""
    # True where `commit` is a merge that an agent edited, which will be the branch's new head.
    is_edited: bool = False


@dataclass(frozen=True)
class Validator:
    workspace: Workspace
    options: ChecksInput
    # The commit whose config and script hold.
    rules: Base
    # Why the branch's code may not run, if it may not.
    refusal: str | None = None
    # True for commits that have landed, which are each built by their own rules.
    is_on_the_base: bool = False
    # False for a caller that keeps to git's verdict, and shows neither clashes nor removed names.
    compares_the_sides: bool = True

    @cached_property
    def builder(self) -> "Builder":
        from merge_gate.checks.building import Builder  # not at the top, since the hook builds nothing

        return Builder(self.workspace, self.options, None if self.is_on_the_base else self.rules.sha)

    @cached_property
    def _config(self) -> ValidateConfig:
        return self.workspace.config(self.rules).validation

    @cached_property
    def _is_too_shallow(self) -> bool:
        """Whether the clone ends among the commits that `undone` reads."""
        scratch = self.workspace.scratch
        edges = scratch.shallow_commits()
        if not edges:
            return False
        recent = read_graph(scratch, [self.rules.sha], f"--max-count={RECENT_COMMITS}")
        return any(node.sha in edges and scratch.stored_parents(node.sha) for node in recent)

    def fetch_history(self) -> None:
        """Call this before any ancestor is looked for, since a fetch with a depth can also shorten history."""
        workspace = self.workspace
        if self._runs("undone") and workspace.remote and workspace.scratch.shallow_commits():
            workspace.remote.deepen([self.rules.sha], RECENT_COMMITS + 1)

    def validate(self, merged: Merged, label: str) -> Validation:
        """`label` names the work in the progress."""
        merge, *content = self.check_content(merged, with_names=self.compares_the_sides)
        if clashes := self._clashes(merged):
            merge = Check.of("merge", [*clashes, *merge.findings])
        return verdict_of([merge, *content, *self.run_commands(merged.commit, merged.start, label)])

    def _clashes(self, merged: Merged) -> list[Finding]:
        """A landing has cleared these before it checks a change, and `guard` never reverts for one."""
        if self.is_on_the_base or not self.compares_the_sides:
            return []
        from merge_gate.checks.clashes import findings_of_merge  # not at the top, since the hook skips this

        return findings_of_merge(self.workspace, merged.head, merged.start, merged.commit, self.rules)

    def check_content(self, merged: Merged, *, with_names: bool = True) -> list[Check]:
        """The checks that only read files, and so run nothing from the repository. A removed name only warns here."""
        changes = self.workspace.scratch.changes(merged.start, merged.commit, renames=True)
        _, known_faults = self.workspace.read_config(self.rules.sha)
        findings = self._config_faults(merged.commit, changes, known_faults)
        # What has landed is judged by its tests, and never reverted on a reading of its code.
        if with_names and not self.is_on_the_base:
            findings += name_findings(self.workspace, merged.head, merged.start, merged.commit)
        checks = [Check.of("merge", findings)]
        if self._runs("markers"):
            checks.append(self._markers(changes, attributes_from=self.rules.sha))
        if self._runs("undone"):
            checks.append(self._undone(merged, changes))
        return checks

    def validate_as_it_stands(self, commit: str, only: Collection[str] | None = None) -> Validation:
        """`only` limits the checks of content to these paths."""
        listed = list_files(self.workspace.scratch, commit).items()
        files = [FileChange(path, path, None, entry) for path, entry in listed if only is None or path in only]
        faults = self._config_faults(commit, files, known=())
        checks = [Check.of("merge", faults) if faults else Check.skipped("merge", "The head is judged as it stands.")]
        if self._runs("markers"):
            checks.append(self._markers(files, attributes_from=commit))
        if self._runs("undone"):
            checks.append(Check.skipped("undone", "It needs a base."))
        return validation_of([*checks, *self.run_commands(commit, None, commit[:7])])

    def run_commands(self, commit: str, base: str | None, label: str) -> list[Check]:
        """The build and the tests. A failure is tried on `base` too."""
        self.workspace.config(self.rules)  # which warns if it is faulty
        if not self.options.runs_commands:
            return []
        if self.refusal:
            return [Check.skipped(step, self.refusal) for step in self.builder.steps]
        return self.builder.run(commit, base, label=label)

    def lacks_tests(self, validation: Validation) -> bool:
        """Whether it would pass with no test behind it, though the tests are among the chosen checks."""
        return self._runs("test") and not validation.failures and not validation.tested

    def require_tests(self, validation: Validation, *, detected_in: str | None = None) -> None:
        """Raises if tests were asked for and did not run. Those detected in `detected_in` count as asked for."""
        if not self.lacks_tests(validation):
            return
        if self._are_tests_asked_for() or (detected_in and self.builder.finds_tests(detected_in)):
            raise _tests_not_run(validation)

    def _are_tests_asked_for(self) -> bool:
        if self.options.test or self.options.names_its_checks:
            return True
        # A caller that may only judge has been set up never to run the base's commands, and reads `tested`.
        if not self.workspace.context.allows_effects:
            return False
        return self.builder.names_a_test(self.rules.sha)

    def _runs(self, name: str) -> bool:
        return name in self.options.checks

    def _config_faults(self, commit: str, changes: Sequence[FileChange], known: Sequence[str]) -> list[Finding]:
        if all(change.path != CONFIG_PATH for change in changes):
            return []
        _, faults = self.workspace.read_config(commit)
        new_faults = [fault for fault in faults if fault not in known]
        return [Finding(file_path=CONFIG_PATH, message=f"The config is faulty: {fault}") for fault in new_faults]

    def _markers(self, changes: Sequence[FileChange], attributes_from: str) -> Check:
        is_allowed = path_matcher(self._config.allow_markers)
        checked = [change for change in changes if not is_allowed(change.path)]
        return Check.of("markers", marker_findings(self.workspace.scratch, checked, attributes_from))

    def _undone(self, merged: Merged, changes: Sequence[FileChange]) -> Check:
        if self._config.undone == "off":
            return Check.skipped("undone", f"{CONFIG_PATH} turns it off.")
        scratch = self.workspace.scratch
        head = merged.commit if merged.is_edited else merged.head
        findings = undone_findings(scratch, head, merged.start, merged.commit, changes, merged.title)
        if findings:  # a branch may change its own earlier work, or bring that back after a revert
            lines = lineages(scratch, self.rules.sha, [merged.head])
            own = read_progress(self.workspace, self.rules.sha, lines)[merged.head].own_on_the_base
            findings = [finding for finding in findings if finding.commit_sha not in own]
        if not findings and self._is_too_shallow:
            self.workspace.context.warn(_TOO_SHALLOW)
            return Check.skipped("undone", _TOO_SHALLOW)
        # A base that says "fail" in so many words is not overruled by a flag.
        has_the_flag = isinstance(self.options, WritingInput) and self.options.allow_undone
        is_allowed = self._config.undone == "warn" or (has_the_flag and not self._config.undone)
        level = "warning" if is_allowed else "error"
        return Check.of("undone", [finding.model_copy(update={"level": level}) for finding in findings])


def verdict_of(checks: Sequence[Check]) -> Validation:
    """The `merge` check warns of removed names, which block unless a test has passed on the result."""
    validation = validation_of(checks)
    merge = validation.check("merge")
    if not merge or merge.status != "warning" or validation.tested:
        return validation
    errors = [finding.model_copy(update={"level": "error"}) for finding in merge.findings]
    return validation_of([merge.model_copy(update={"status": "failed", "findings": errors}), *checks[1:]])


def _tests_not_run(validation: Validation) -> GateError:
    message = f"The tests could not run, so there is no verdict. {why_untested(validation)}"
    test = validation.check("test")
    if test and test.command:
        message += f" The command was: {test.command}\n{test.log[-1000:]}".rstrip()
    if warned := [check.name for check in validation.checks if check.status == "warning"]:
        message += f"\nThese checks have warnings: {', '.join(warned)}."
    suggestion = "Run it where the tests can run, or leave them out with --checks markers,undone."
    return GateError(Code.TESTS_NOT_RUN, message, suggestion)
