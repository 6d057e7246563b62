"""A batch at each stage of its life, to which a test can go back, and what must hold once later runs have ended it."""

import copy
import re

from tests.support.days import START, listed, plain

BATCHES = "merge-gate/batch/"
_STORED = ("pulls", "all_comments", "statuses", "check_runs", "workflow_runs", "reruns", "dispatches")
LAND = ["land", "--all", "--batch-pr", "--only-label", "ship", "--comment", "--delete-branch"]
MOST_RUNS = 8


class Stage:
    """Pull requests are ready, on a base that wants a pull request, a check and a branch that is up to date."""

    def __init__(self, cli, github, method, culprit=None):
        self.cli, self.github, self.origin, self.method = cli, github, github.origin, method
        self.arguments = [*LAND, "--method", method]
        # It passed its own CI, and fails in any batch.
        self._culprit = culprit
        self._members = dict(enumerate("abc" if culprit else "ab", 1))
        self._passed = set()
        self._unproved = []
        project = github.project
        project.start(START)
        for number, name in self._members.items():
            project.push(f"agent/{name}", listed(name), f"Add {name}", start="main")
            github.open_pull(number, f"agent/{name}", labels=["ship"])
            github.add_check(number, "test", "success", run=number)
        self._start = project.land(plain("earlier"))
        github.login = "autopilot[bot]"
        github.require_checks("test", strict=True)
        github.require_approvals(0)
        project.on_push = self._on_push

    def _on_push(self, branch):
        self.github.follow_branch(branch)
        if branch == "main" and self.origin.sha("main^{tree}") not in self._passed:
            self._unproved.append(self.github.tip("main"))

    def land(self):
        return self.cli(*self.arguments)

    def run_ci(self):
        """Ends the CI of each head that has none, or whose run was started again."""
        github = self.github
        for pull in github.open_pulls():
            checks = github.check_runs[pull.head_sha]
            if checks and checks[-1]["conclusion"]:
                continue
            run = checks.pop()["check_suite"]["id"] if checks else 100 + len(github.workflow_runs)
            tree = github.merged_tree(github.tip("main"), pull.head_sha)
            if self._culprit in self._modules(tree):
                github.fail_job(pull.number, "test", f"FAILED: {self._culprit}", run=run)
            else:
                github.add_check(pull.number, "test", "success", run=run)
                self._passed.add(tree)

    def advance(self, rounds):
        for _ in range(rounds):
            self.land()
            self.run_ci()

    def save(self):
        self._saved = copy.deepcopy({name: getattr(self.github, name) for name in _STORED})
        self._refs = self._read_refs()

    def restore(self):
        vars(self.github).update(copy.deepcopy(self._saved))
        commands = [f"delete {ref}\n" for ref in self._read_refs().keys() - self._refs.keys()]
        commands += [f"update {ref} {sha}\n" for ref, sha in self._refs.items()]
        self.origin.git("update-ref", "--stdin", stdin="".join(commands).encode())
        self.github.requests.clear()

    def _read_refs(self):
        return dict(
            row.split() for row in self.origin.git("for-each-ref", "--format=%(refname) %(objectname)").split("\n")
        )

    def _modules(self, tree):
        return re.findall(r"src/(\w+)\.txt", self.origin.git("ls-tree", "--name-only", tree, "src/"))

    @property
    def writing_steps(self):
        """The places, among the requests so far, of those that changed something."""
        writes = set(self.github.writes)
        requests = enumerate(self.github.requests)
        return [place for place, each in requests if str(each) in writes or each.path.endswith("/git-receive-pack")]

    @property
    def state(self):
        """All that a later run can see, less what differs only because of the time."""
        github = self.github
        pulls = [
            (pull.state, bool(pull.merge_sha), pull.body, pull.labels, github.bodies(pull.number))
            for pull in github.pulls.values()
        ]
        trees = self.origin.git("for-each-ref", "--format=%(refname) %(tree)")
        return trees, len(github.reruns), re.sub(r"\b[0-9a-f]{7,40}\b|\d\d:\d\d:\d\d", "", repr(pulls))

    def finish(self):
        """Runs and CI take turns until a run finds nothing to do."""
        for _ in range(MOST_RUNS):
            self.run_ci()
            self.github.requests.clear()
            outcome = self.land()
            assert outcome.code in (0, 1), outcome.stdout
            if not self.writing_steps:
                return
        raise AssertionError(f"It does not come to rest: {outcome.stdout}")

    def assert_finished(self):
        github, origin = self.github, self.origin
        landed = {number: name for number, name in self._members.items() if name != self._culprit}
        assert self._unproved == []
        assert self._modules("main") == [*landed.values(), "earlier"]
        assert sorted(origin.git("show", "main:CHANGELOG.md").splitlines()[5:]) == [
            f"- Add {name}" for name in landed.values()
        ]
        assert origin.git("rev-list", "--count", "--no-merges", f"{self._start}..main") == str(len(landed))
        assert [pull.number for pull in github.open_pulls()] == sorted(self._members.keys() - landed.keys())
        assert origin.git("branch", "--list", f"{BATCHES}*") == ""
        for number, name in self._members.items():
            self._assert_told_once(number, name)
        for pull in github.pulls.values():
            if pull.branch.startswith(BATCHES):
                assert github.bodies(pull.number) == []

    def _assert_told_once(self, number, name):
        bodies = self.github.bodies(number)
        ours = [body for body in bodies if body.startswith("<!-- merge-gate {")]
        assert len(ours) <= 1
        assert len(bodies) == len(set(bodies))
        if name == self._culprit:
            assert f"FAILED: {name}" in "".join(ours)
        elif not self.github.pulls[number].merge_sha:
            assert self.method != "merge"
            commit = self.origin.git("log", "--format=%H", "main", "--", f"src/{name}.txt")
            assert sum(commit[:7] in body for body in bodies if body not in ours) == 1


def opening(cli, github, method):
    return Stage(cli, github, method)


def landing(cli, github, method):
    stage = Stage(cli, github, method)
    stage.advance(1)
    return stage


def landing_by_its_pull(cli, github, method):
    github.takes_a_pushed_pull = False
    return landing(cli, github, method)


def splitting(cli, github, method):
    stage = Stage(cli, github, method, culprit="b")
    stage.advance(1)
    return stage


def blaming(cli, github, method):
    """The batch has failed twice, and one of its prefixes has passed."""
    stage = splitting(cli, github, method)
    stage.advance(1)
    return stage
