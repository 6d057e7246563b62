"""The project's CI as a tester. Its memory is the open batches, and a question that they leave open starts another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from merge_gate.checks.testers import Answer
from merge_gate.landing.batches.batch import Batch
from merge_gate.landing.batches.verdicts import Result, Verdict


@dataclass
class CiTester:
    """It goes by trees, since a batch that was put on a new tip has new commits. No verdict may be pending."""

    verdicts: Mapping[Batch, Verdict]
    # The trees that have failed somewhere else: as the base's tip, or in a finished batch.
    failed_elsewhere: Sequence[str] = ()
    at_once: int = 3
    # What it was asked and could not answer.
    to_test: list[str] = field(default_factory=list)
    to_repeat: list[str] = field(default_factory=list)

    def known(self, commit: str) -> Answer | None:
        if any(verdict.result is Result.PASSED for verdict in self._verdicts_on(commit)):
            return Answer.PASSED
        return Answer.FAILED if self._failures(commit) else None

    def answer(self, commit: str) -> Answer:
        if known := self.known(commit):
            return known
        self.to_test.append(commit)
        return Answer.PENDING

    def repeat(self, commit: str) -> Answer:
        if self._failures(commit) > 1:
            return Answer.FAILED
        if commit not in self.to_repeat:
            self.to_repeat.append(commit)
        return Answer.PENDING

    def batch_of(self, tree: str) -> Batch | None:
        return next((batch for batch in self.verdicts if batch.tree == tree), None)

    def _verdicts_on(self, tree: str) -> list[Verdict]:
        return [verdict for batch, verdict in self.verdicts.items() if batch.tree == tree]

    def _failures(self, tree: str) -> int:
        failed = [verdict for verdict in self._verdicts_on(tree) if verdict.result is Result.FAILED]
        return sum(1 + verdict.has_repeated for verdict in failed) + self.failed_elsewhere.count(tree)
