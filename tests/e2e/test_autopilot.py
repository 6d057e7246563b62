"""The workflow that `init --autopilot` writes, run for each event that a day of thirty pull requests raises."""

import json
import re
from collections import Counter
from datetime import timedelta

import pytest
from ruamel.yaml import YAML

from merge_gate.model.clock import now
from tests.support.days import AGENT, START, disputed, listed, locked, plain
from tests.support.repos import Repo

# Two modules that each pass alone.
TEST = "! { test -e src/left.txt && test -e src/right.txt; }"
CI = "name: Tests\non: [pull_request]\n"


class Day:
    """Plays GitHub's events, the project's CI, and the agents that a dispatch starts."""

    def __init__(self, action, cli, project, github, monkeypatch):
        self.action, self.cli, self.project, self.github, self.origin = action, cli, project, github, project.origin
        github.login = "autopilot[bot]"
        config = START[".merge-gate.toml"] + f"[validate]\ntest = '{TEST}'\n"
        project.start(START | {".merge-gate.toml": config, "other.txt": "old\n", ".github/workflows/tests.yml": CI})
        clone = project.clone()
        written, *_ = cli("init", "-C", clone, "--autopilot", "--uses", "acme/merge-gate@v1")["files"]
        self.workflow = YAML(typ="safe").load(clone.path / written["path"])
        self.time = now()
        monkeypatch.setattr("merge_gate.notify.notifier.now", lambda: self.time)
        self.numbers = {}
        self.silent = set()
        self.agent_runs = Counter()
        self.runs = []
        self._checked = set()
        self._answered = 0

    def open(self, name, files, base="main", **details):
        number = self.numbers[name] = len(self.numbers) + 1
        self.project.push(name, files, f"Add {name}", start=base)
        self.github.open_pull(number, name, base, labels=["automerge"], **details)

    def raise_event(self, name):
        assert name.replace("schedule", "workflow_call") in self.workflow["on"]
        given = self.workflow["jobs"]["land"]["steps"][-1]["with"] | {"escalate": "@acme/leads"}
        values = {"steps.app.outputs.token": self.github.token, "vars.MERGE_GATE_PAUSED": ""}
        inputs = {key: re.sub(r"\$\{\{ (.+) \}\}", lambda found: values[found[1]], str(given[key])) for key in given}
        event = {"ref": "refs/heads/main", "after": self.origin.sha("main")} if name == "push" else {}
        if name == "workflow_run":
            event = {"action": "completed", "workflow_run": {"name": "Tests", "conclusion": "success"}}
        run = self.action(name, event, **inputs)
        assert (run.code, run.warnings) == (0, ""), run.log
        self.runs.append(run)
        return run

    def run_ci(self):
        """Whether any ran. GitHub starts none for a pull request that conflicts."""
        has_run = False
        for number in self.open_pulls():
            pull = self.github.pull_json(number)
            head = pull["head"]["sha"]
            if head not in self._checked and self.origin.run("merge-tree", pull["base"]["ref"], head).returncode == 0:
                self._checked.add(head)
                self.github.add_check(number, "test", "success")
                has_run = True
        return has_run

    def run_agents(self):
        for dispatch in self.github.dispatches[self._answered :]:
            payload = dispatch["client_payload"]
            self.agent_runs[payload["headRef"]] += 1
            if payload["headRef"] in self.silent:
                continue
            if payload["taskDirective"].startswith("VALIDATION FAILED"):
                self._fix_the_pair(payload["headRef"])
            else:
                fixed = self.cli("resolve", "--pr", payload["pullRequestNumber"], "--agent", AGENT, "--push")
                assert fixed["status"] == "resolved", "an agent was woken for a fix that is obsolete"
        self._answered = len(self.github.dispatches)

    def _fix_the_pair(self, branch):
        self.project.push(branch, {f"src/{branch}.txt": None, f"src/{branch}-renamed.txt": "x\n"})

    def open_pulls(self):
        return [number for number in self.github.pulls if self.github.pull_json(number)["state"] == "open"]

    def run_until_nothing_changes(self):
        events = ["workflow_dispatch"]
        quiet_schedules = 0
        while quiet_schedules < 2:
            assert len(self.runs) < 60, "it does not come to rest"
            tip, writes = self.origin.sha("main"), len(self.github.writes)
            if not events:
                self.time += timedelta(hours=4)
            event = events[0] if events else "schedule"  # one concurrency group keeps only one waiting run
            self.raise_event(event)
            quiet_schedules = quiet_schedules + 1 if event == "schedule" and len(self.github.writes) == writes else 0
            self.run_agents()
            events = ["workflow_run"] * self.run_ci() + ["push"] * (self.origin.sha("main") != tip)


@pytest.fixture
def day(action, cli, project, github, monkeypatch):
    return Day(action, cli, project, github, monkeypatch)


def test_the_workflow_follows_the_repositorys_own_checks(day):
    triggers = day.workflow["on"]
    assert triggers["push"]["branches"] == ["main"]
    assert triggers["workflow_run"]["workflows"] == ["Tests", "merge-gate relay"]


def test_with_an_agent_it_also_writes_the_workflow_that_answers(cli, tmp_path):
    Repo(tmp_path).git("init", "-q")
    report = cli("init", "-C", tmp_path, "--autopilot", "--agent", "codex", "--uses", "acme/merge-gate@v1")
    assert [file["path"].rpartition("/")[2] for file in report["files"]] == [
        "merge-gate-autopilot.yml",
        "merge-gate-relay.yml",
        "merge-gate-timer.yml",
        "merge-gate-agent.yml",
    ]
    assert "No workflow that checks pull requests" in report["warnings"][0]


def test_a_workflow_with_a_malformed_trigger_is_passed_over(cli, tmp_path):
    Repo(tmp_path).git("init", "-q")
    Repo(tmp_path).write({".github/workflows/odd.yml": "on: true\n"})
    report = cli("init", "-C", tmp_path, "--autopilot", "--uses", "acme/merge-gate@v1")
    assert "No workflow that checks pull requests" in report["warnings"][0]


def test_only_the_fix_that_can_land_next_is_asked_for(day):
    for name in ("first", "second", "third"):
        day.open(name, disputed(name))
    day.run_ci()
    run = day.raise_event("workflow_run")
    assert [job["pr"] for job in json.loads(run.outputs["matrix"])["include"]] == [2]
    assert [each["client_payload"]["pullRequestNumber"] for each in day.github.dispatches] == [2]
    assert [len(day.github.bodies(number)) for number in (1, 2, 3)] == [0, 1, 1]
    assert [change["mustAct"] for change in run.report["changes"]] == ["nobody", "agent", "nobody"]
    assert "#2 to land, then a fix" in run.summary.replace("\\", "").replace("\u200b", "")


def test_thirty_pull_requests(day):
    for index in range(10):
        day.open(f"listed{index}", listed(f"listed{index}"))
    for index in range(5):
        day.open(f"locked{index}", locked(f"locked{index}"))
    for index in range(4):
        day.open(f"disputed{index}", disputed(f"disputed{index}") | listed(f"disputed{index}"))
    for name in ("plain0", "plain1", "plain2", "left", "right"):
        day.open(name, plain(name))
    day.open("parent", listed("parent"))
    day.open("child", plain("child"), base="parent")
    day.open("grandchild", plain("grandchild"), base="child")
    day.open("draft", disputed("draft"), draft=True)
    day.open("quick", {"other.txt": "quick\n"})
    day.open("silent", {"other.txt": "silent\n"})
    day.silent.add("silent")
    assert len(day.numbers) == 30
    day.run_ci()

    day.run_until_nothing_changes()

    assert day.open_pulls() == [day.numbers["draft"], day.numbers["silent"]]
    assert day.agent_runs == {"disputed1": 1, "disputed2": 1, "disputed3": 1, "right": 1, "silent": 3}
    main = day.project.clone()
    landed = set(day.numbers) - {"draft", "silent", "quick", "right"} | {"right-renamed"}
    assert {path.stem for path in (main.path / "src").iterdir()} == landed
    entries = [f"- Add {name}" for name in day.numbers if name.startswith(("listed", "disputed", "parent"))]
    assert sorted(main.read("CHANGELOG.md").splitlines()[5:]) == sorted(entries)
    assert main.read("deps.lock") == "a 1\n" + "".join(f"locked{index} 1\n" for index in range(5))
    assert sorted(main.read("limit.txt").splitlines()) == [f"limit = disputed{index}" for index in range(4)]
    told = [body for number in day.github.pulls for body in day.github.bodies(number) if "@acme/leads" in body]
    assert told == day.github.bodies(day.numbers["silent"])[1:]
    assert len(told) == 1
    assert "Landed on" in day.github.bodies(day.numbers["right"])[0]
    print(f"{len(day.runs)} workflow runs, {day.agent_runs.total()} agent runs")
