"""The workflows that `init --autopilot` writes, run for each event that a simulated day raises."""

import json
from collections import Counter
from functools import partial

import pytest

from tests.support.autopilot import CI_MINUTES, LABEL, ONE_AT_A_TIME, Day, work
from tests.support.days import disputed, listed, locked, plain
from tests.support.repos import Repo


@pytest.fixture
def day(action, cli, github, clock, monkeypatch):
    day = Day(action, cli, github, clock, monkeypatch, work.FILES | {"other.txt": "old\n"})
    yield day
    assert day.unproved == []


def test_the_workflow_follows_the_repositorys_own_checks(day):
    triggers = day.actions.workflows[".github/workflows/merge-gate-autopilot.yml"]["on"]
    assert triggers["push"]["branches"] == ["main"]
    assert triggers["workflow_run"]["workflows"] == [r"C/C\+\+ CI", "merge-gate relay", "merge-gate agent"]


def test_with_an_agent_it_also_writes_the_workflow_that_answers(cli, tmp_path):
    Repo(tmp_path).git("init", "-q")
    report = cli("init", "-C", tmp_path, "--autopilot", "--agent", "codex", "--uses", "acme/merge-gate@v2")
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
    report = cli("init", "-C", tmp_path, "--autopilot", "--uses", "acme/merge-gate@v2")
    assert "No workflow that checks pull requests" in report["warnings"][0]


def test_only_the_fix_that_can_land_next_is_asked_for(day):
    for name in ("first", "second", "third"):
        day.open(name, disputed(name))
    day.begin(**ONE_AT_A_TIME)
    day.run(until=lambda: day.runs)
    run = day.runs[0].result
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
    day.runner.silent.add(day.numbers["silent"])
    assert len(day.numbers) == 30

    day.begin(escalate="@acme/leads")
    day.run(patience=100)

    assert day.still_open == ["draft", "silent"]
    assert Counter(day.woken) == {"disputed1": 1, "disputed2": 1, "disputed3": 1, "right": 1, "silent": 3}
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
    assert day.origin.git("branch", "--list", "merge-gate/*") == ""


@pytest.mark.parametrize(
    ("prepare", "inputs", "landed", "rounds"),
    [
        (work.lists_and_locks, {}, 20, 1),
        (work.five_on_one_line, {"agent": "claude"}, 20, 2),
        (work.five_pairs, {}, 20, 4),
        (partial(work.one_that_breaks, place=13), {}, 19, 5),
    ],
    ids=["lists and locks", "--agent", "the woken workflow", "one breaks the batch"],
)
def test_the_rounds_of_ci_for_twenty_that_are_ready(day, prepare, inputs, landed, rounds):
    prepare(day)
    day.begin(**inputs)
    day.run()
    assert len(day.landed.keys() & day.numbers.keys()) == landed
    assert day.rounds <= rounds


def test_a_run_with_nothing_new_is_cheap(day):
    work.a_hundred_that_wait(day)
    day.begin()
    run = day.run_with_nothing_new()
    assert run.writes == []
    assert run.calls <= 15


@pytest.mark.parametrize("last", ["a label", "an approval", "an outside check"])
def test_what_comes_last_starts_a_run(day, github, last):
    pull = day.open("late", plain("late"), **({"labels": []} if last == "a label" else {}))
    if last == "an approval":
        github.require_approvals()
    if last == "an outside check":
        github.require_checks("audit")
    day.begin()
    day.run()
    assert day.still_open == ["late"]
    began = day.timeline.minute
    if last == "a label":
        github.label(pull.number, LABEL)
    elif last == "an approval":
        github.add_review(pull.number, "reviewer", "APPROVED")
    else:
        github.add_status(pull.number, "audit", "success")
    day.run()
    assert day.landed["late"] - began < 2


def test_a_batch_that_fails_by_chance_blames_nobody(day):
    for name in "abc":
        day.open(name, listed(name))
    day.ci.is_flaky = lambda run: (run.number, run.attempt) == (4, 1)
    day.begin()
    day.run()
    assert (day.still_open, day.woken) == ([], [])
    assert day.rounds == 2


def test_after_a_batch_whose_ci_never_ends_its_members_land_one_at_a_time(day):
    for name in "ab":
        day.open(name, listed(name))
    day.ci.hangs = lambda run: run.number == 3
    day.begin()
    day.run(patience=180)
    assert day.still_open == []
    assert 120 < max(day.landed.values()) - day.began < 150 + 3 * CI_MINUTES
