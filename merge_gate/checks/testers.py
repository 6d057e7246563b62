"""A tester says whether a commit passes. One search, with one policy for flaky tests, works over any of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

from merge_gate.checks.building import Builder, builds_of
from merge_gate.checks.recipes import read_script
from merge_gate.checks.registry import verdict_of
from merge_gate.model.facts import Base
from merge_gate.model.inputs import ChecksInput
from merge_gate.model.validation import Check, Validation
from merge_gate.repository.workspace import Workspace


class Answer(Enum):
    PASSED = auto()
    FAILED = auto()
    # Its tests have started elsewhere, and a later run will know.
    PENDING = auto()


class Tester(Protocol):
    # How many commits it can test in the time of one.
    at_once: int

    def answer(self, commit: str) -> Answer: ...

    def repeat(self, commit: str) -> Answer:
        """For a commit that has failed. The second answer stands from now on."""

    def known(self, commit: str) -> Answer | None:
        """From memory, at no cost."""


class Search(NamedTuple):
    answer: Answer
    # After a failure, the place of the first commit that fails. None if the start fails already.
    culprit: int | None = None


def first_failing(tester: Tester, start: str | None, commits: Sequence[str]) -> Search:
    """Tests the last commit and, if that fails, narrows it down. Only a failure that repeats is blamed.

    Each commit builds on the one before it, and the first on `start`. A start of None is taken to pass.
    """
    while (answer := tester.answer(commits[-1])) is Answer.FAILED:
        known = list(map(tester.known, commits))
        good = max((place for place, each in enumerate(known) if each is Answer.PASSED), default=-1)
        if good < 0 and start and (answer := confirmed(tester, start)) is not Answer.PASSED:
            return Search(answer)
        bad = next(
            (place for place in range(good + 1, len(commits)) if known[place] is Answer.FAILED), len(commits) - 1
        )
        while bad - good > 1:
            answers = {place: tester.answer(commits[place]) for place in _between(good, bad, tester.at_once)}
            if Answer.PENDING in answers.values():
                tester.repeat(commits[bad])  # in the same wait, since it may be flaky
                return Search(Answer.PENDING)
            good = max((place for place in answers if answers[place] is Answer.PASSED), default=good)
            bad = min((place for place in answers if place > good), default=bad)
        if (answer := tester.repeat(commits[bad])) is not Answer.PASSED:
            return Search(answer, bad if answer is Answer.FAILED else None)
    return Search(answer)


def _between(good: int, bad: int, most: int) -> list[int]:
    """The places that cut the suspects into equal parts. The last part is never the longest."""
    parts = most + 1
    places = {good + math.ceil((bad - good) * part / parts) for part in range(1, parts)}
    return sorted(places - {bad})


def confirmed(tester: Tester, commit: str) -> Answer:
    """A failure is repeated before it counts."""
    answer = tester.answer(commit)
    return tester.repeat(commit) if answer is Answer.FAILED else answer


@dataclass
class LocalTester:
    """Builds and tests on this machine, each tree once."""

    builder: Builder
    # The commit that a failure is tried on too.
    base: str
    # The checks that run no command, where they are not made apart.
    check_content: Callable[[str], list[Check]] = lambda commit: []
    # What progress calls each commit.
    labels: dict[str, str] = field(default_factory=dict)
    # By tree.
    passed: set[str] = field(default_factory=set)
    at_once: int = 1

    def search(self, start: str, commits: Sequence[str]) -> Search:
        """Where an earlier run found a culprit among these commits, that one is tried first."""
        has_failed = self.builder.has_failed_before
        if has_failed(commits[-1]):
            suspect = next(place for place, commit in enumerate(commits) if has_failed(commit))
            failures = self.validation(commits[suspect]).failures
            if failures and not any(check.base_fails for check in failures):
                if suspect:
                    self.answer(commits[suspect - 1])  # its pass is remembered, which leaves nothing to halve
                found = first_failing(self, start, commits[: suspect + 1])
                if found.answer is Answer.FAILED:
                    return found
        return first_failing(self, start, commits)

    def validation(self, commit: str) -> Validation:
        label = self.labels.get(commit, commit[:7])
        return verdict_of([*self.check_content(commit), *self.builder.run(commit, self.base, label=label)])

    def answer(self, commit: str) -> Answer:
        if self.validation(commit).failures:
            return Answer.FAILED
        self.passed.add(self._tree_of(commit))
        return Answer.PASSED

    def repeat(self, commit: str) -> Answer:
        is_only_commands = all(check.command for check in self.validation(commit).failures)
        if is_only_commands:
            self.builder.run(commit, None, again=True, label=f"{self.labels.get(commit, commit[:7])}, again")
        answer = self.answer(commit)
        if answer is Answer.PASSED:
            self.builder.workspace.context.warn(
                "A failure did not repeat, so nobody was blamed for it. A test may be flaky."
            )
        return answer

    def known(self, commit: str) -> Answer | None:
        return Answer.PASSED if self._tree_of(commit) in self.passed else None

    def _tree_of(self, commit: str) -> str:
        return self.builder.workspace.scratch.tree_of(commit)


class LocalTesters:
    """For a whole run, so that no tree is tested again after the base has moved."""

    def __init__(self, workspace: Workspace, options: ChecksInput) -> None:
        self._workspace = workspace
        self._options = options
        # By the config and the script that they go by.
        self._testers: dict[tuple[str, bytes | None], LocalTester] = {}
        # By the base's name, why tests that seemed to be there did not run.
        self.untestable: dict[str, str] = {}

    @property
    def runs(self) -> int:
        return builds_of(self._workspace).test_runs

    def on(self, base: Base) -> LocalTester:
        """It serves this base until the next call."""
        workspace = self._workspace
        rules = (repr(workspace.config(base).validation), read_script(workspace.scratch, base.sha))
        if rules not in self._testers:
            self._testers[rules] = LocalTester(Builder(workspace, self._options, base.sha), base.sha)
        tester = self._testers[rules]
        tester.base = tester.builder.rules_from = base.sha
        tester.labels[base.sha] = base.name
        return tester
