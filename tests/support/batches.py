"""Pull requests that land in batches, on a base that requires a passed check and an up-to-date branch."""

import itertools
from collections import Counter

from tests.support.days import PullDay

WHOLE = "merge-gate/batch/main"


class BatchDay(PullDay):
    """Its CI runs in rounds. `conclusion` gets the names of the merged files, and the attempt."""

    def __init__(self, cli, project, github, folder):
        super().__init__(cli, project, github, folder)
        github.require_checks("test", strict=True)
        self.conclusion = lambda files, attempt: "failure" if "bad" in files else "success"
        self.passed_trees = {self.origin.sha("main^{tree}")}
        self.batches_tested = Counter()
        self._ids = itertools.count(1)

    def ready(self, *all_files, **details):
        """Each has passed its own CI, whatever it holds."""
        for files in all_files:
            self.open(files, **details)
            pull = self.github.pulls[max(self.github.pulls)]
            self.github.add_check(pull.number, "test", "success", run=next(self._ids))
            self.passed_trees.add(self.origin.sha(f"{pull.head_sha}^{{tree}}"))

    def land(self, *flags):
        tip = self.origin.sha("main")
        report = self.cli("land", "--all", "--only-label", "ship", "--batch-pr", *flags)
        assert self.origin.sha("main") == tip or self.origin.sha("main^{tree}") in self.passed_trees
        return report

    def run_ci(self):
        """Whether any ran. GitHub starts none for a pull request that conflicts."""
        has_run = False
        for pull in self.github.open_pulls():
            runs = [run for (sha, _), run in self.github.workflow_runs.items() if sha == pull.head_sha]
            queued = [run for run in runs if run["status"] == "queued"]
            tree = self.github.merged_tree(self.origin.sha(pull.base), pull.head_sha) if queued or not runs else None
            if tree:
                self._test(pull, tree, queued[0] if queued else {"id": next(self._ids), "run_attempt": 1})
                has_run = True
        return has_run

    def _test(self, pull, tree, run):
        checks = self.github.check_runs[pull.head_sha]
        checks[:] = [check for check in checks if check["status"] != "queued"]
        files = self.origin.git("ls-tree", "-r", "--name-only", tree).split()
        conclusion = self.conclusion(files, run["run_attempt"])
        check = self.github.add_check(pull.number, "test", conclusion, run=run["id"])
        self.github.logs[check["id"]] = b"FAILED test_cart.py::test_total"
        self.batches_tested[tree] += pull.branch.startswith(WHOLE)
        if conclusion == "success":
            self.passed_trees.add(tree)

    def finish(self, *flags):
        """Until CI has nothing left to test. Gives the number of its rounds."""
        for rounds in range(15):
            self.report = self.land(*flags)
            if not self.run_ci():
                return rounds
        raise AssertionError("it does not come to rest")

    def push_to_main(self, files):
        self.project.author.git("fetch", "-q")
        self.project.author.git("switch", "-q", "-C", "main", "origin/main")
        self.project.land(files)
        self.passed_trees.add(self.origin.sha("main^{tree}"))

    @property
    def modules(self):
        names = self.origin.git("ls-tree", "--name-only", "main", "src/").split()
        return "".join(name.removeprefix("src/").removesuffix(".txt") for name in names)

    @property
    def batches(self):
        return [pull for pull in self.github.pulls.values() if pull.branch.startswith(WHOLE)]

    @property
    def leftovers(self):
        branches = self.origin.git("for-each-ref", "--format=%(refname)", "refs/heads/merge-gate").split()
        return [*branches, *(pull.number for pull in self.batches if pull.state == "open")]
