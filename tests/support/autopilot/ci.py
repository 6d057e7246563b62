"""The project's own CI. It takes a while, and tests a pull request's merge with its base."""

from dataclasses import dataclass

PATH = ".github/workflows/tests.yml"
WORKFLOW = """\
name: C/C++ CI
on:
  pull_request:
  push:
    branches: [main]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: make test
"""
CHECK = "test"


def failure_of(files):
    """The log of a tree that fails, else None. `left` and `right` are two modules that each pass alone."""
    if "bad" in files:
        return "FAILED: bad is in the tree"
    if {"src/left.txt", "src/right.txt"} <= files:
        return "FAILED: src/left.txt and src/right.txt define the same name"
    return None


@dataclass
class CiRun:
    # None on the base.
    number: int | None
    tree: str
    attempt: int
    start: float
    end: float | None = None
    has_passed: bool = False


class ProjectCi:
    def __init__(self, github, timeline, minutes):
        self._github, self._timeline, self._minutes = github, timeline, minutes
        self.runs = []
        # Each is given a CiRun as it ends.
        self.is_flaky = self.hangs = lambda run: False

    def start(self, number, tree, attempt, on_end):
        """`on_end` is given the conclusion and the log."""
        run = CiRun(number, tree, attempt, self._timeline.minute)
        self.runs.append(run)

        def end():
            if self.hangs(run):
                return
            log = failure_of(set(self._github.origin.git("ls-tree", "-r", "--name-only", tree).splitlines()))
            log = log or ("FAILED: connection reset" if self.is_flaky(run) else None)
            run.end, run.has_passed = self._timeline.minute, not log
            on_end("failure" if log else "success", log)

        self._timeline.after(self._minutes, end)

    def has_passed(self, tree):
        """On a pull request, and so before it could reach the base."""
        return any(run.has_passed for run in self.runs if run.tree == tree and run.number)

    def between(self, start, end):
        return [run for run in self.runs if run.number and run.end and start <= run.start and run.end <= end]


def count_rounds(runs):
    """The most runs of which each began after the one before had ended."""
    rounds, free_at = 0, 0
    for run in sorted(runs, key=lambda run: run.end):
        if run.start >= free_at:
            rounds, free_at = rounds + 1, run.end
    return rounds
