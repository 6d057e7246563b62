"""No check is waited for longer than `check-timeout`."""

import pytest

from tests.support.days import PullDay, change, plain, statuses
from tests.support.server import Reply


@pytest.fixture
def day(cli, project, github, clock, tmp_path):
    return PullDay(cli, project, github, tmp_path)


def test_one_whose_check_never_ends_loses_its_turn(day, github, clock):
    github.require_checks("test", strict=True)
    day.open(plain("a"), plain("b"))
    day.pass_checks()
    day.project.land(plain("news"))
    assert day.writes_of()[1] == ["agent/1"]
    day.pass_checks(1)
    github.add_status(1, "preview", "pending")
    assert day.writes_of()[1] == []
    clock.advance(hours=3)
    report, moved = day.writes_of()
    stuck = change(report, "#1")
    assert (stuck["status"], stuck["mustAct"], stuck["waitsFor"]) == ("blocked", "maintainer", "preview to finish")
    assert moved == ["agent/2"]


def test_so_does_one_on_which_nothing_starts_after_its_update(cli, day, clock):
    def land():
        return cli("land", "--all", "--only-label", "ship")

    day.open(plain("a"))
    day.pass_checks()
    day.project.land(plain("news"))
    land()
    assert statuses(land()) == {"#1": "waiting"}
    clock.advance(hours=3)
    stuck = change(land(), "#1")
    assert (stuck["status"], stuck["mustAct"]) == ("blocked", "maintainer")
    assert "within 120 minutes of being brought up to date" in stuck["reasons"][0]


def test_an_old_commit_that_was_pushed_just_now_has_not_timed_out(day, github, clock):
    github.require_checks("test")
    day.open(plain("a"))
    clock.advance(hours=3)
    assert statuses(day.land()) == {"#1": "blocked"}
    day.project.push("agent/1", plain("b"))
    github.inject("activity", Reply(200, [{"after": github.pulls[1].head_sha, "timestamp": github.now()}]))
    assert statuses(day.land()) == {"#1": "waiting"}
    clock.advance(hours=3)
    assert statuses(day.land()) == {"#1": "blocked"}


def test_a_scan_plans_without_one_that_timed_out_and_does_not_take_a_new_push_for_that(cli, day, github, clock):
    day.project.land({".merge-gate.toml": '[land]\nrequire-checks = "test"\n'})
    day.open(plain("a"), plain("b"))
    github.add_check(1, "test", status="queued")
    clock.advance(hours=3)
    day.project.push("agent/2", plain("c"))
    report = cli("scan")
    assert report["plans"][0]["land"] == ["#2"]
    assert [each["waitsFor"] for each in report["changes"]] == ["test to finish", "test to start"]


def test_one_whose_required_check_never_started_does_not_take_the_turn_again(day, github, clock):
    github.require_checks("test", strict=True)
    day.open(plain("a"), plain("b"), plain("c"))
    day.pass_checks()
    day.project.land(plain("news"))
    assert day.writes_of()[1] == ["agent/1"]
    clock.advance(hours=3)
    assert day.writes_of()[1] == ["agent/2"]
    day.pass_checks(2)
    assert day.writes_of()[1] == ["agent/3", "main"]


def test_an_outside_check_that_has_no_time_of_its_own_times_out_too(day, github, clock):
    day.open(plain("a"))
    day.pass_checks()
    github.add_status(1, "preview", "pending")
    github.statuses[github.pulls[1].head_sha][-1]["created_at"] = None
    assert statuses(day.land()) == {"#1": "waiting"}
    clock.advance(hours=3)
    assert statuses(day.land()) == {"#1": "blocked"}
