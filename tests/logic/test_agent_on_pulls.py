"""What a pull request is told of an agent's work on it, and who is blamed when the agent cannot work."""

from datetime import timedelta

import pytest

from merge_gate.model.clock import now
from tests.support.github import FORBIDDEN
from tests.support.markdown import embedded_report
from tests.support.repos import lines
from tests.support.resolving import DISPUTE, KEEP_BOTH, LIST, together

NO_CREDIT = "echo 'The account has no credit left.'; exit 1"
UNWILLING = "echo 'My policy forbids this edit.'"
LEADS = ("--escalate", "@acme/leads")


@pytest.fixture
def let_minutes_pass(monkeypatch):
    clock = [now()]
    for module in ("notifier", "resolutions"):
        monkeypatch.setattr(f"merge_gate.notify.{module}.now", lambda: clock[-1])
    return lambda minutes: clock.append(clock[-1] + timedelta(minutes=minutes))


@pytest.fixture
def autopilot(cli):
    """Gives the changes by id."""

    def run(*flags):
        waking = ("--comment", "--dispatch-event", "fix", "--wake", "next", "--wake-timeout", "20")
        report = cli("land", "--all", "--only-label", "automerge", *waking, *flags)
        return {change["id"]: change for change in report["changes"]}

    return run


@pytest.fixture
def resolve(cli):
    return lambda agent, *flags: cli("resolve", "--pr", "7", "--push", "--agent", agent, *flags)


def opt_in(github, number=7, branch="feature", **details):
    github.open_pull(number, branch, **details)
    github.label(number, "automerge", by="ada")


def woken(github):
    return [each["client_payload"]["pullRequestNumber"] for each in github.dispatches]


def calls_for(name, github, number=7):
    return [body for body in github.bodies(number) if body.startswith(f"{name} ")]


def test_the_record_outlasts_later_verdicts_and_the_landing(project, github, autopilot, resolve):
    project.diverge(*together(LIST, DISPUTE))
    opt_in(github)
    autopilot()
    assert resolve(KEEP_BOTH)["status"] == "resolved"
    github.add_check(7, "test", "failure")
    autopilot()
    (comment,) = github.bodies(7)
    assert embedded_report(comment)["failedChecks"] == ["test"]
    github.add_check(7, "test", "success", run=2)
    assert autopilot()["#7"]["status"] == "landed"
    (comment,) = github.bodies(7)
    assert "Landed on" in comment
    assert "| `app.txt` | by the agent |" in comment
    assert "| `README.md` | by the rule " in comment


def test_a_comment_that_is_refused_loses_nothing(project, github, resolve):
    project.conflict()
    opt_in(github)
    github.inject("POST .*/comments", FORBIDDEN)
    report = resolve(KEEP_BOTH)
    assert report["commitSha"] == project.origin.sha("feature")
    assert "pull-requests: write" in " ".join(report["warnings"])


def test_a_dry_run_and_a_sound_pull_request_get_no_comment(project, github, resolve):
    project.conflict()
    opt_in(github)
    resolve(KEEP_BOTH, "--dry-run")
    project.land({"app.txt": lines()})
    assert resolve(KEEP_BOTH)["status"] == "clean"
    assert github.writes == []


@pytest.mark.parametrize(
    ("details", "more", "said"),
    [
        ({"head_repo": "visitor/shop"}, ({}, {}, {}), "a fork"),
        ({"author": "dependabot[bot]"}, ({}, {}, {}), "Dependabot"),
    ],
)
def test_no_agent_is_woken_that_would_be_refused(cli, project, github, details, more, said):
    project.diverge(*together(DISPUTE, more))
    opt_in(github, **details)
    for _ in range(2):
        (change,) = cli("scan", "--comment", "--dispatch-event", "fix", *LEADS)["changes"]
    assert not change["needsAgent"]
    assert woken(github) == []
    (call,) = calls_for("@acme/leads", github)
    assert said in call


def test_no_agent_is_woken_while_the_base_fails_the_same_check(project, github, autopilot):
    project.diverge({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"})
    opt_in(github)
    github.add_check(7, "test", "failure")
    github.fail_on_base("test")
    assert autopilot()["#7"]["mustAct"] == "maintainer"
    assert "main fails in the same way" in calls_for("@ada", github)[0]
    assert woken(github) == []
    project.land({"c": "2\n"})
    autopilot()
    assert woken(github) == [7]
    assert "No agent is woken" not in github.bodies(7)[0]


def test_a_failure_that_the_agents_job_cannot_find_goes_to_a_person(project, github, autopilot, resolve):
    project.diverge({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"})
    opt_in(github)
    only_here = ("--test", "test ! -e b")
    autopilot(*only_here)
    assert resolve(KEEP_BOTH)["status"] == "clean"
    assert autopilot(*only_here)["#7"]["mustAct"] == "maintainer"
    assert "merges cleanly" in calls_for("@ada", github)[0]
