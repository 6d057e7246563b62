"""What `scan` and `tasks triage` cost in git processes and API calls, and that batches of questions change nothing."""

import json
import random
from collections import Counter

import pytest
from ruamel.yaml import YAML

from tests.support.fleets import OneHotFile, Scattered, build_fleet
from tests.support.github import FakePull
from tests.support.repos import lines

EXCHANGE = ".jules/exchange"
FEW, MANY = 10, 30
SLOW_FLEETS = [(Scattered, 1), (OneHotFile, 1), (OneHotFile, 4)]


@pytest.fixture
def processes(monkeypatch, tmp_path):
    """Runs a command, and gives its report and the git commands that it started itself."""

    def run(command, *arguments):
        trace = tmp_path / "trace"
        trace.write_text("")
        with monkeypatch.context() as patch:
            patch.setenv("GIT_TRACE2_EVENT", str(trace))
            # The merges of a batch are shared out among the cores.
            patch.setattr("merge_gate.adapters.git.batches.WORKERS", 1)
            report = command(*arguments)
        events = map(json.loads, trace.read_text().splitlines())
        ours = [each["name"] for each in events if each["event"] == "cmd_name" and each["hierarchy"] == each["name"]]
        return report, Counter(name for name in ours if name != "version")  # which a process asks only once

    return run


@pytest.fixture
def branches(project):
    """Makes branches from one start. It has attributes, since git must be asked about those too."""
    start = project.start({"app.txt": lines(), ".gitattributes": "*.png binary\n"})
    project.land({"app.txt": lines(l5="base")})

    def make(count, files_of, ref="refs/heads/agent/{}"):
        stream = ""
        for number in range(1, count + 1):
            stream += f"commit {ref.format(number)}\ncommitter a <a@example.com> 1800000000 +0000\n"
            stream += f"data 4\nEdit\nfrom {start}\n"
            for path, text in files_of(number).items():
                stream += f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"
        project.origin.git("fast-import", "--quiet", stdin=stream.encode())

    return make


def conflicting(number):
    return {"app.txt": lines(l5=number)}


def apart(number):
    return {f"file-{number}": "new\n"}


def test_a_conflict_costs_a_scan_no_process(cli, project, branches, processes):
    started = {}
    for count in (FEW, MANY):
        branches(count, conflicting)
        report, started[count] = processes(cli, "scan", "-C", project.origin, "--refs", "agent/*")
        assert sum(bool(change["taskDirective"]) for change in report["changes"]) == count
    # One fewer where the rules, in their own thread, find the files merged already.
    assert max(each.total() for each in started.values()) <= 27


def test_a_change_that_lands_costs_a_scan_only_its_merge_in_the_plan(cli, project, branches, processes):
    started = {}
    for count in (FEW, MANY):
        branches(count, apart)
        report, started[count] = processes(cli, "scan", "-C", project.origin, "--refs", "agent/*")
        assert len(report["plans"][0]["land"]) == count
    assert started[MANY] - started[FEW] == {"merge-tree": MANY - FEW}
    assert started[FEW].total() <= FEW + 18


def test_an_event_costs_a_triage_no_process(cli, project, branches, processes):
    started = {}
    for count in (FEW, MANY):
        branches(count, conflicting)
        clone = project.clone()
        cli("scan", "-C", clone, "--refs", "origin/agent/*", "--exchange", EXCHANGE)
        report, started[count] = processes(cli, "tasks", "triage", "-C", clone)
        assert len(report["created"]) == count
    assert started[MANY] == started[FEW]
    assert started[MANY].total() <= 16


def test_a_pull_request_costs_neither_a_call_nor_a_process(cli, project, github, branches, processes):
    for count in (FEW, MANY):
        branches(count, conflicting, "refs/pull/{}/head")
        heads = project.origin.git("rev-parse", *(f"refs/pull/{n}/head" for n in range(1, count + 1))).split()
        github.pulls.update({n: FakePull(n, f"agent/{n}", "main", head) for n, head in enumerate(heads, 1)})
        clone = project.clone()
        for command, most_calls, most_processes in ((["scan"], 2, 22), (["tasks", "triage"], 1, 15)):
            github.requests.clear()
            report, started = processes(cli, *command, "-C", clone, "--exchange", EXCHANGE)
            assert len(github.api_calls) <= most_calls
            assert started.total() <= most_processes, started
        assert len(report["created"]) == count


def test_a_triage_parses_each_file_once(cli, project, branches, mocker):
    branches(3, conflicting)
    clone = project.clone()
    cli("scan", "-C", clone, "--refs", "origin/agent/*", "--exchange", EXCHANGE)
    load = mocker.spy(YAML, "load")
    assert len(cli("tasks", "triage", "-C", clone)["created"]) == load.call_count == 3


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        (Scattered, 0),
        *(pytest.param(kind, seed, marks=pytest.mark.slow) for kind, seed in SLOW_FLEETS),
    ],
)
def test_a_conflict_is_explained_among_many_as_it_is_alone(cli, project, kind, seed):
    build_fleet(project.origin, random.Random(seed), 24, kind)
    report = cli("scan", "-C", project.origin, "--refs", "c*")
    conflicting = [change for change in report["changes"] if change["status"] == "conflict"]
    assert len(conflicting) > 1
    for change in conflicting:
        alone = cli("pre-push", "-C", project.origin, "--head", change["id"], "--base", "main")
        assert change["conflicts"] == alone["conflicts"]
        assert change["taskDirective"] == alone["taskDirective"]


def test_a_shallow_triage_of_many_keeps_only_the_event_that_it_cannot_judge(cli, project, branches):
    branches(FEW + 1, conflicting)
    observer = project.clone()
    cli("scan", "-C", observer, "--refs", "origin/agent/*", "--exchange", EXCHANGE)
    identity = ("-c", "user.name=a", "-c", "user.email=a@example.com")
    unrelated = project.origin.git(*identity, "commit-tree", "-m", "Start anew", "agent/1^{tree}")
    project.origin.git("update-ref", "refs/heads/agent/1", unrelated)
    report = cli("tasks", "triage", "-C", project.clone(None, "--depth=1"), "--exchange", observer.path / EXCHANGE)
    assert len(report["created"]) == FEW
    (warning,) = report["warnings"]
    assert "Kept 'Merge main into agent/1'" in warning
    assert "unrelated histories" in warning
