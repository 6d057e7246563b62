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
        good, bad = _known_bounds(tester, commits)
        if good < 0 and start:
            on_start = confirmed(tester, start)
            if on_start is not Answer.PASSED:
                return Search(on_start)
        while bad - good > 1:
            answers = {place: tester.answer(commits[place]) for place in _between(good, bad, tester.at_once)}
            if Answer.PENDING in answers.values():
                tester.repeat(commits[bad])  # in the same wait, since it may be flaky
                return Search(Answer.PENDING)
            good = max((place for place in answers if answers[place] is Answer.PASSED), default=good)
            bad = min((place for place in answers if place > good), default=bad)
        repeated = tester.repeat(commits[bad])
        if repeated is Answer.FAILED:
            return Search(repeated, culprit=bad)
        if repeated is Answer.PENDING:
            return Search(repeated)
        # That failure was flaky, so the search goes on after it.
    return Search(answer)


def _known_bounds(tester: Tester, commits: Sequence[str]) -> tuple[int, int]:
    """From memory, the place of the last commit that passes, or -1, and of the first after it that fails."""
    known = [tester.known(commit) for commit in commits]
    good = max((place for place, answer in enumerate(known) if answer is Answer.PASSED), default=-1)
    failing = [place for place, answer in enumerate(known) if answer is Answer.FAILED and place > good]
    return good, min(failing, default=len(commits) - 1)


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
    # A failure is tried on this commit too, to say whose it is.
    base: str
    # The checks that only read files, if the caller wants them in each answer.
    check_content: Callable[[str], list[Check]] = lambda commit: []
    # What progress calls each commit.
    labels: dict[str, str] = field(default_factory=dict)
    # The trees that have passed.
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
        content = self.check_content(commit)
        return verdict_of([*content, *self.builder.run(commit, self.base, label=self._label_of(commit))])

    def answer(self, commit: str) -> Answer:
        if self.validation(commit).failures:
            return Answer.FAILED
        self.passed.add(self._tree_of(commit))
        return Answer.PASSED

    def repeat(self, commit: str) -> Answer:
        is_only_commands = all(check.command for check in self.validation(commit).failures)
        if is_only_commands:
            self.builder.run(commit, None, again=True, label=f"{self._label_of(commit)}, again")
        answer = self.answer(commit)
        if answer is Answer.PASSED:
            self.builder.workspace.context.warn(
                "A failure did not repeat, so nobody was blamed for it. A test may be flaky."
            )
        return answer

    def known(self, commit: str) -> Answer | None:
        return Answer.PASSED if self._tree_of(commit) in self.passed else None

    def _label_of(self, commit: str) -> str:
        return self.labels.get(commit, commit[:7])

    def _tree_of(self, commit: str) -> str:
        return self.builder.workspace.scratch.tree_of(commit)


class LocalTesters:
    """For a whole run, so that no tree is tested again after the base has moved."""

    def __init__(self, workspace: Workspace, options: ChecksInput) -> None:
        self._workspace = workspace
        self._options = options
        # By the config and the script that they go by.
        self._testers: dict[tuple[str, bytes | None], LocalTester] = {}

    @property
    def runs(self) -> int:
        return builds_of(self._workspace).test_runs

    def on(self, base: Base) -> LocalTester:
        """Bases with the same test rules share a tester, which serves the one that was last asked for."""
        workspace = self._workspace
        rules = (repr(workspace.config(base).validation), read_script(workspace.scratch, base.sha))
        if rules not in self._testers:
            self._testers[rules] = LocalTester(Builder(workspace, self._options, base.sha), base.sha)
        tester = self._testers[rules]
        tester.base = tester.builder.rules_from = base.sha
        tester.labels[base.sha] = base.name
        return tester
