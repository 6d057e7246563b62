"""A repository that has set up the autopilot, the work that arrives in it, and what became of that."""

import os

from tests.support.autopilot import ci
from tests.support.autopilot.actions import Actions
from tests.support.autopilot.events import Events
from tests.support.autopilot.runner import USES, Runner
from tests.support.autopilot.timeline import Timeline
from tests.support.days import START
from tests.support.repos import Executable, Repo

CI_MINUTES = 10
LABEL = "automerge"
ONE_AT_A_TIME = {"batch-pr": "false"}
# It keeps the lines of both sides of a conflict, and renames the second of two modules that clash.
CLAUDE = """#!/bin/sh
echo >> {log}
sed -i -e '/^|||||||/,/^=======/d' -e '/^[<>]\\{{7\\}}/d' limit*.txt
if grep -q 'define the same name' "$MERGE_GATE_TASK_FILE" && test -e src/right.txt; then
    mv src/right.txt src/right-renamed.txt
fi
"""
LONGEST_DAY_MINUTES = 24 * 60


class Day:
    """Its base wants a pull request, a passed check and a branch that is up to date. Nobody may bypass that."""

    def __init__(self, action, cli, github, clock, patch, files=None):
        self.github, self.project, self.origin = github, github.project, github.origin
        github.login = "autopilot[bot]"
        github.require_checks(ci.CHECK, strict=True)
        github.require_approvals(0)
        self._install_agent(patch)
        workflows = self._set_up(cli, START | (files or {}))
        # The timer strikes at set minutes, so each day begins on the hour.
        clock.time = clock.time.replace(minute=0, second=0)
        self.timeline = Timeline(clock)
        self.ci = ci.ProjectCi(github, self.timeline, CI_MINUTES)
        self.runner = Runner(action, github, self.timeline)
        self.actions = Actions(github, self.ci, self.runner, workflows)
        self._events = Events(github)
        self.numbers = {}
        # By name, the minute at which its work reached the base.
        self.landed = {}
        # Commits that the base moved to although their tree had not passed.
        self.unproved = []
        self.began = self.agent_runs = 0
        self.project.on_push = self._on_push

    def _install_agent(self, patch):
        folder = Repo(self.project.folder / "programs")
        self._agent_log = folder.path / "started"
        folder.write({"claude": Executable(CLAUDE.format(log=self._agent_log)), "started": ""})
        patch.setenv("PATH", str(folder), prepend=os.pathsep)

    def _set_up(self, cli, files):
        author = self.project.author
        self.project.start(files | {ci.PATH: ci.WORKFLOW})
        report = cli("init", "-C", author, "--autopilot", "--agent", "claude", "--uses", USES)
        self.project.land({}, "Set up the autopilot")
        return {path: author.read(path) for path in (ci.PATH, *(file["path"] for file in report["files"]))}

    def _on_push(self, branch):
        self.github.follow_branch(branch)
        if branch == "main" and not self.ci.has_passed(self.origin.sha("main^{tree}")):
            self.unproved.append(self.github.tip("main"))

    def read(self, path):
        return self.origin.git("show", f"main:{path}") + "\n"

    def open(self, name, files, base="main", **details):
        """From the base as it is now. Its work is known by the file src/NAME.txt, or one whose name starts so."""
        self.project.author.git("fetch", "-q", "origin", base)
        self.project.push(name, files, f"Add {name}", start="FETCH_HEAD")
        number = self.numbers[name] = max(self.github.pulls, default=0) + 1
        pull = self.github.open_pull(number, name, base, **{"title": f"Add {name}", **details})
        if "labels" not in details:
            self.github.label(number, LABEL)
        return pull

    def begin(self, **inputs):
        """Once the CI of what is open has ended, the autopilot is switched on, with these inputs changed."""
        self.run()
        self.began = self.timeline.minute
        self.runner.inputs = inputs
        self.actions.is_autopilot_on = True
        self.actions.raise_event("workflow_dispatch", {})

    def run(self, patience=0, until=lambda: False):
        """Until nothing is under way. While a pull request is open, the timer gets `patience` minutes to move it."""
        self._look()
        while not until() and not self._is_at_rest(patience):
            assert self.timeline.minute < LONGEST_DAY_MINUTES, "It does not come to rest."
            if whole_minute := self.timeline.step():
                self.actions.strike(whole_minute)
            else:
                self._look()

    def run_with_nothing_new(self):
        self.run()
        self.actions.raise_event("workflow_dispatch", {})
        count = len(self.runs)
        self.run()
        return self.runs[count]

    def _is_at_rest(self, patience):
        if not self.timeline.is_empty:
            return False
        last_write = max((run.minute for run in self.runs if run.writes), default=self.began)
        return not self.github.open_pulls() or self.timeline.minute >= last_write + patience

    def _look(self):
        for name, event in self._events.new():
            if name == "push":
                self._note_landings()
            self.actions.raise_event(name, event)
        self.actions.start_reruns()
        self.agent_runs = len(self._agent_log.read_text())

    def _note_landings(self):
        for path in self.origin.git("ls-tree", "--name-only", "main", "src/").split():
            self.landed.setdefault(
                path.removeprefix("src/").removesuffix(".txt").partition("-")[0], self.timeline.minute
            )

    @property
    def runs(self):
        return self.runner.runs

    @property
    def still_open(self):
        return [pull.branch for pull in self.github.open_pulls()]

    @property
    def woken(self):
        return [dispatch["client_payload"]["headRef"] for dispatch in self.github.dispatches]

    @property
    def ci_runs(self):
        """On pull requests, from the autopilot's start to the last landing."""
        return self.ci.between(self.began, max(self.landed.values(), default=0))

    @property
    def rounds(self):
        return ci.count_rounds(self.ci_runs)

    @property
    def most_calls_in_an_hour(self):
        hours = ([each for each in self.runs if run.minute <= each.minute < run.minute + 60] for run in self.runs)
        return max(sum(each.calls for each in hour) for hour in hours)
