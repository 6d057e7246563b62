"""land --all, killed and run twice at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import batch_stages
from tests.support.cli import run_cli
from tests.support.days import START, listed
from tests.support.killing import KillingGit

NAMES = ["a", "b", "c"]
ROUTES = {"refs": ["--refs", "origin/agent/*"], "pulls": ["--only-label", "ship"]}


def open_changes(project, github):
    project.start(START)
    for number, name in enumerate(NAMES, 1):
        project.push(f"agent/{name}", listed(name), f"Add {name}", start="main")
        github.open_pull(number, f"agent/{name}", labels=["ship"])


def arguments(project, route):
    checkout = ["-C", str(project.clone().path)] if route == "refs" else []
    return ["land", "--all", *checkout, *ROUTES[route], "--test", "true", "--method", "squash"]


def assert_each_landed_once(origin):
    assert origin.git("rev-list", "--count", "main") == str(1 + len(NAMES))
    assert sorted(origin.git("show", "main:CHANGELOG.md").splitlines()[5:]) == [f"- Add {name}" for name in NAMES]
    assert origin.git("ls-tree", "--name-only", "main", "src/").split() == [f"src/{name}.txt" for name in NAMES]


@pytest.mark.parametrize("route", ROUTES)
def test_a_run_that_is_killed_at_any_step_is_finished_by_the_next(cli, project, github, tmp_path, route):
    open_changes(project, github)
    refs = project.origin.git("for-each-ref", "--format=update %(refname) %(objectname)") + "\n"
    git = KillingGit(tmp_path)

    def land_afresh(**kill):
        project.origin.git("update-ref", "--stdin", stdin=refs.encode())
        for number, name in enumerate(NAMES, 1):
            github.open_pull(number, f"agent/{name}", labels=["ship"])
        given = arguments(project, route)
        return git.run_merge_gate(given, kill), given

    assert land_afresh()[0] == 0
    kills = git.kills_around({"push", "fetch", "ls-remote"})
    assert len(kills) >= 3
    for kill in kills:
        code, given = land_afresh(**kill)
        assert code == -9
        assert cli(*given)["status"] != "error"
        assert_each_landed_once(project.origin)


@pytest.mark.parametrize("route", ROUTES)
def test_two_runs_at_once_land_nothing_twice(cli, project, github, route):
    open_changes(project, github)
    both = [arguments(project, route) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(lambda given: run_cli(*given), both))
    assert [outcome.code for outcome in outcomes if outcome.code not in (0, 1)] == []
    cli(*both[0])  # each may have stood back for the other
    assert_each_landed_once(project.origin)


@pytest.mark.parametrize("prepare", [batch_stages.opening, batch_stages.landing])
def test_a_batch_whose_run_is_killed_around_a_push_is_finished_by_the_next(cli, github, tmp_path, prepare):
    stage, git = prepare(cli, github, "squash"), KillingGit(tmp_path)
    stage.save()
    assert git.run_merge_gate(stage.arguments, {}) in (0, 1)
    kills = git.kills_around({"push"})
    assert kills
    for kill in kills:
        stage.restore()
        assert git.run_merge_gate(stage.arguments, kill) == -9
        stage.finish()
        stage.assert_finished()


@pytest.mark.parametrize(("method", "culprit"), [("merge", "b"), ("squash", None)])
def test_two_runs_at_once_at_each_stage_of_a_batch(cli, github, method, culprit):
    stage = batch_stages.Stage(cli, github, method, culprit)
    for _ in range(4 if culprit else 2):
        with ThreadPoolExecutor() as pool:
            outcomes = list(pool.map(lambda _: run_cli(*stage.arguments), range(2)))
        assert [outcome.stdout for outcome in outcomes if outcome.code not in (0, 1)] == []
        stage.run_ci()
    stage.finish()
    stage.assert_finished()
