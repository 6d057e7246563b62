"""Tests a batch once and, if it fails, finds the change to blame by halving."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from merge_gate.checks.building import Builder
from merge_gate.checks.recipes import read_script
from merge_gate.checks.registry import why_untested
from merge_gate.model.facts import Base
from merge_gate.model.inputs import ChecksInput
from merge_gate.model.validation import Validation, validation_of
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Verdict:
    validation: Validation
    # If it failed, the place of the first commit that does. None where the base itself fails.
    culprit: int | None = None


class Tester:
    """One for a whole run, so that no later batch tests a tree again."""

    def __init__(self, workspace: Workspace, options: ChecksInput) -> None:
        self._workspace = workspace
        self._options = options
        # By the config and the script that they go by.
        self._builders: dict[tuple[str, bytes | None], Builder] = {}
        self._builder_of: dict[str, Builder] = {}
        self._passed: set[str] = set()
        self._repeated: set[str] = set()
        # By the base's name, why tests that seemed to be there did not run.
        self._untestable: dict[str, str] = {}

    @property
    def runs(self) -> int:
        return sum(builder.test_runs for builder in self._builders.values())

    def expects_tests(self, base: Base, commit: str) -> bool:
        """It runs nothing."""
        if "test" not in self._options.checks or base.name in self._untestable:
            return False
        return self._builder(base).finds_tests(commit)

    def expect_no_tests(self, base: Base, untested: Validation) -> None:
        self._untestable[base.name] = why_untested(untested)

    def why_none(self, base: Base) -> str:
        if "test" not in self._options.checks:
            return why_untested(validation_of([]))
        return self._untestable.get(base.name, "No test command is set, and none was detected.")

    def test(self, base: Base, commit: str) -> Validation:
        validation = validation_of(self._builder(base).run(commit, base.sha))
        if not validation.failures:
            self._passed.add(commit)
        return validation

    def test_batch(self, base: Base, commits: Sequence[str]) -> Verdict:
        """`commits` are the base after each change."""

        def fails(commit: str) -> bool:
            return bool(self.test(base, commit).failures)

        while fails(commits[-1]):
            if fails(base.sha) and self.fails_again(base, base.sha):
                return Verdict(self.test(base, base.sha))
            sound = max((place + 1 for place, commit in enumerate(commits) if commit in self._passed), default=0)
            culprit = bisect_left(commits, True, sound, len(commits) - 1, key=fails)
            if self.fails_again(base, commits[culprit]):
                return Verdict(self.test(base, commits[culprit]), culprit)
        return Verdict(self.test(base, commits[-1]))

    def fails_again(self, base: Base, commit: str) -> bool:
        """For a commit that has failed. The second result stands from now on."""
        tree = self._workspace.scratch.tree_of(commit)
        self._builder(base).run(commit, None, again=tree not in self._repeated)
        self._repeated.add(tree)
        if self.test(base, commit).failures:
            return True
        self._workspace.context.warn("A failure did not repeat, so nobody was blamed for it. A test may be flaky.")
        return False

    def _builder(self, base: Base) -> Builder:
        if base.sha not in self._builder_of:
            workspace = self._workspace
            rules = (repr(workspace.config(base).validation), read_script(workspace.scratch, base.sha))
            builder = self._builders.setdefault(rules, Builder(workspace, self._options, base.sha))
            self._builder_of[base.sha] = builder
        return self._builder_of[base.sha]
