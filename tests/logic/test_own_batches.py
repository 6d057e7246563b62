"""No event and no command has us comment on, label or resolve one of our own batches."""

import pytest

from tests.support.repos import SLUG, lines

BRANCH = "merge-gate/batch/main"


@pytest.fixture
def batch(project, github):
    """Its base has moved, and it conflicts."""
    project.start({"app.txt": lines()})
    project.push(BRANCH, {"app.txt": lines(l5="batch")}, start="main")
    project.push("main", {"app.txt": lines(l5="base")})
    return github.open_pull(7, BRANCH)


def event_for(name, github, batch):
    run = {"head_sha": batch.head_sha, "head_branch": BRANCH, "head_repository": {"full_name": SLUG}}
    return {
        "push": {"ref": f"refs/heads/{BRANCH}", "after": batch.head_sha},
        "pull_request": {"pull_request": github.pull_json(7)},
        "issue_comment": {"issue": {"number": 7, "state": "open", "pull_request": {}}},
        "workflow_run": {"workflow_run": run | {"pull_requests": [github.pull_json(7)]}},
    }.get(name, {})


@pytest.mark.parametrize("mode", ["auto", "resolve", "land"])
@pytest.mark.parametrize("name", ["push", "pull_request", "issue_comment", "workflow_run"])
def test_the_action_skips_its_events(action, github, batch, name, mode):
    run = action(name, event_for(name, github, batch), mode=mode)
    assert (run.code, run.status, github.writes) == (0, "skipped", [])


@pytest.mark.parametrize("name", ["workflow_run", "status", "check_suite", "schedule", "pull_request_review"])
def test_a_landing_of_all_goes_on_whatever_the_event(action, project, github, batch, name):
    project.push("feature", {"new.txt": "x\n"}, start="main")
    github.open_pull(8, labels=["automerge"])
    run = action(name, event_for(name, github, batch), mode="land", all="true", only_label="automerge", test="true")
    assert [(change["id"], change["status"]) for change in run.report["changes"]] == [("#8", "landed")]
    assert github.bodies(7) == []


def test_a_forks_branch_of_that_name_is_judged(action, github, batch):
    batch.head_repo = "visitor/shop"
    assert action.on_pull(7).status == "conflict"


def test_a_workflow_that_tests_it_still_does(action, project, github):
    project.start({"app.txt": lines()})
    project.push(BRANCH, {"new.txt": "x\n"}, start="main")
    batch = github.open_pull(7, BRANCH)
    run = action.on_pull(7, mode="validate", test="test ! -e new.txt", commit_status="true", dispatch_event="fix")
    assert (run.code, github.statuses[batch.head_sha][-1]["state"]) == (1, "failure")
    assert (github.bodies(7), github.dispatches) == ([], [])


def test_a_command_that_names_it_writes_nothing(cli, github, batch):
    telling = ("--comment", "--label", "merge-conflict", "--commit-status", "--dispatch-event", "fix")
    assert cli("format-ci", "--pr", "7", *telling)["status"] == "conflict"
    assert github.writes == []
