"""scan in the Action: who hears, and at what cost."""

import json

import pytest

from tests.support.github import FakePull, rate_limited
from tests.support.repos import lines


@pytest.fixture
def fleet(project, github):
    """Pull requests 1 to 3 are broken by the base's last commit, and 4 is not."""
    project.start({"f": lines()})
    for number in range(1, 5):
        project.push(f"b{number}", {"f": lines(l5=str(number))} if number < 4 else {"g": "x"})
        github.open_pull(number, f"b{number}", draft=number == 2)
    project.land({"f": lines(l5="base")})


def labelled(github):
    return [number for number, pull in github.pulls.items() if pull.labels]


def test_a_push_to_the_base_tells_those_that_it_broke(action, project, github, fleet):
    run = action.on_push("main")
    assert (run.code, run.status, run.outputs["conflict-count"], labelled(github)) == (0, "conflict", "3", [1, 2, 3])
    assert [len(github.comments(number)) for number in range(1, 5)] == [1, 1, 1, 0]
    assert json.loads(run.outputs["matrix"])["include"][0] == {
        "pr": 1,
        "headSha": github.pulls[1].head_sha,
        "base": "main",
        "status": "conflict",
    }
    assert len([request for request in github.requests if b"want " in request.body]) == 1, "one fetch brings every head"
    writes = github.writes
    assert (action.on_pull(1).report["directiveId"], github.writes) == (run.report["changes"][0]["directiveId"], writes)
    assert action("schedule", fail_on_conflict="true").code == 1


@pytest.mark.parametrize("label", ["merge-conflict", "none", "taken off by a person"])
def test_fixed_ones_are_cleared(action, project, github, fleet, label):
    action("schedule", label=label)
    if label.startswith("taken"):
        github.pulls[1].labels.clear()
    project.push("b1", {"f": lines(l5="base"), "h": "x"})
    action("workflow_dispatch", label=label)
    assert ("Conflict resolved" in github.bodies(1)[0], github.pulls[1].labels, github.comments(4)) == (True, [], [])


def test_wakes_are_capped_and_later_runs_do_the_rest(action, github, fleet):
    for woken in ([1, 2], [1, 2, 3], [1, 2, 3]):
        action("schedule", dispatch_event="fix", max_wakes="2")
        assert [each["client_payload"]["pullRequestNumber"] for each in github.dispatches] == woken


def test_one_bad_pull_request_does_not_stop_the_others(action, project, github, fleet):
    action("schedule")
    project.origin.git("update-ref", "-d", "refs/pull/1/head")
    github.pulls[2].head_repo, github.pulls[3].locked = None, True
    github.pulls[5] = FakePull(5, "b4", "deleted-base", github.pulls[4].head_sha)
    project.origin.git("update-ref", "refs/pull/5/head", "b4")
    project.land({"f": lines(l5="another conflict")})
    before = github.bodies(1), github.bodies(2)
    run = action("schedule")
    assert [change["status"] for change in run.report["changes"]] == [
        "unknown",
        "conflict",
        "conflict",
        "clean",
        "unknown",
    ]
    assert (github.bodies(1) == before[0], github.bodies(2) == before[1], labelled(github)) == (True, False, [1, 2, 3])
    assert ("locked" in run.warnings, "#1" in run.report["message"]) == (True, True)
    assert [row["pr"] for row in json.loads(run.outputs["matrix"])["include"]] == [3], "a fork starts no agent"


def test_each_pull_request_has_its_own_base(action, project, github, fleet):
    project.push("child", {"g": "child"}, start="b4")
    github.open_pull(9, "child", base="b4", labels=["Agent"])
    assert [(plan["base"], plan["land"]) for plan in action("schedule").report["plans"]] == [
        ("main", ["#4"]),
        ("b4", ["#9"]),
    ]
    project.push("b4", {"g": "moved on"})
    judged = {change["id"]: change for change in action.on_push("b4").report["changes"]}
    assert sorted(judged) == ["#1", "#2", "#3", "#4", "#9"]  # no one base covers the middle of a stack
    assert (judged["#9"]["status"], judged["#4"]["headSha"]) == ("conflict", project.origin.sha("b4"))
    assert [change["id"] for change in action("schedule", only_label="agent").report["changes"]] == ["#9"]


@pytest.mark.slow
def test_110_pull_requests_cost_at_most_20_calls_and_a_rerun_writes_nothing(action, project, github):
    start = project.start({"f": lines()})
    stream = "".join(
        f"commit refs/pull/{n}/head\ncommitter a <a@example.com> 1800000000 +0000\ndata 0\nfrom {start}\n"
        f"M 100644 inline {'f' if n in (7, 105) else n}\ndata 3\n{n:03}\n"
        for n in range(1, 111)
    )
    project.origin.git("fast-import", "--quiet", stdin=stream.encode())
    for n, sha in enumerate(
        project.origin.git("rev-parse", *(f"refs/pull/{n}/head" for n in range(1, 111))).split(), 1
    ):
        github.pulls[n] = FakePull(n, f"b{n}", "main", sha)
    project.land({"f": lines(l5="base")})
    run = action.on_push("main")
    assert (len(run.report["plans"][0]["land"]), labelled(github)) == (108, [7, 105])
    assert len(github.api_calls) <= 20
    action.on_push("main", commit_status="true", mention="agent")
    github.requests.clear()
    action.on_push("main", commit_status="true", mention="agent")
    assert (github.writes, len(github.api_calls)) == ([], 7)


@pytest.mark.parametrize("calls_left", range(1, 14))
@pytest.mark.slow
def test_a_rate_limit_in_mid_delivery_loses_nothing(action, github, fleet, calls_left):
    options = {"mention": "agent", "dispatch_event": "fix"}
    github.inject("/api/", rate_limited(), skip=calls_left)
    run = action("schedule", **options)
    assert (run.status, "rate limit" in run.warnings, len(github.api_calls)) == ("conflict", True, calls_left + 1)
    github.faults.clear()
    action("schedule", **options)
    assert (labelled(github), [len(github.comments(number)) for number in (1, 2, 3)]) == ([1, 2, 3], [2, 2, 2])
    assert {each["client_payload"]["pullRequestNumber"] for each in github.dispatches} == {1, 2, 3}


def test_a_pull_request_whose_attempts_could_not_be_read_starts_no_agent(action, github, fleet):
    github.inject("GET .*issues/2/comments", rate_limited())
    assert [row["pr"] for row in json.loads(action("schedule").outputs["matrix"])["include"]] == [1]


def test_a_base_that_no_pull_request_can_have_is_an_error(cli, project, fleet):
    for base, said in (("mian", "Did you mean 'main'?"), (project.origin.sha("main"), "is a commit")):
        assert said in cli("scan", "-C", project.author, "--base", base).error["message"]
    assert cli("scan", "-C", project.author, "--base", "b4")["changes"] == []
