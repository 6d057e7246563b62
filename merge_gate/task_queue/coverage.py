"""Which problems need not be raised again."""

from collections import defaultdict

from merge_gate.task_queue.problems import Problem
from merge_gate.task_queue.store import Record


class ByRoot:
    """Our records, looked up by the root cause of their problem."""

    def __init__(self, records: list[Record]) -> None:
        self._records: dict[tuple[str, ...], list[tuple[Record, Problem]]] = defaultdict(list)
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if record.problem:
            for root in record.problem.roots:
                self._records[root].append((record, record.problem))

    def like(self, problem: Problem) -> list[tuple[Record, Problem]]:
        return [found for root in problem.roots for found in self._records.get(root, ())]


class Dismissed:
    """A rejection holds while the substance is the same; a taken issue, until a head moves."""

    def __init__(self, rejections: list[Record], taken: list[Record]) -> None:
        self._rejected = ByRoot(rejections)
        self._taken = ByRoot(taken)
        # A person's own feedback file may give no more than the fingerprint.
        self._fingerprints = {record.text("fingerprint") for record in rejections if not record.problem}

    def covers(self, problem: Problem) -> bool:
        return (
            problem.fingerprint in self._fingerprints
            or any(problem.is_the_same_as(other) for _, other in self._rejected.like(problem))
            or any(problem.heads <= other.heads for _, other in self._taken.like(problem))
        )
