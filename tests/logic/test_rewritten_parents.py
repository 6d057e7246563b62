"""A branch that was stacked on another, whose commits have been amended or rebased since."""

import pytest

from tests.support.days import Day, change, plain


@pytest.fixture
def day(cli, project, tmp_path):
    day = Day(cli, project, tmp_path)
    day.add("p", plain("p") | {"password.txt": "oops\n"})
    day.add("k", plain("k"), start="agent/p")
    day.repo.git("switch", "-q", "agent/p")
    return day


def take_the_password_out(day):
    day.repo.git("rm", "-q", "password.txt")
    day.repo.git("commit", "-q", "--amend", "--no-edit")


def test_a_child_does_not_land_what_its_parent_has_amended_away(day, cli):
    take_the_password_out(day)
    child = change(day.land(), "k")
    assert (day.modules, child["status"]) == ("p", "blocked")
    assert "git rebase --onto agent/p" in child["reasons"][0]
    assert cli("land", "-C", day.repo, "--head", "agent/k", "--test", "true")["status"] == "blocked"
    assert day.origin.git("log", "main", "--", "password.txt") == ""


def test_it_lands_once_it_has_been_rebased(day):
    take_the_password_out(day)
    day.repo.git("rebase", "-q", "--onto", "agent/p", "agent/k~", "agent/k")
    day.land()
    assert (day.modules, day.origin.git("log", "main", "--", "password.txt")) == ("kp", "")


def test_allow_undone_lands_it_as_it_is(day):
    take_the_password_out(day)
    day.land("--allow-undone")
    assert day.show("password.txt") == "oops"


def test_a_rewrite_that_takes_nothing_out_holds_nobody(day):
    day.repo.git("commit", "-q", "--amend", "-m", "Say it better")
    day.push_to_main(plain("n"))
    day.repo.git("rebase", "-q", "main", "agent/p")
    day.land()
    assert day.modules == "knp"


def test_commits_that_were_moved_to_the_child_by_a_reset_are_its_own(day):
    day.repo.git("reset", "-q", "--hard", "main")
    day.land()
    assert day.modules == "kp"


def test_a_scan_plans_without_it(day, cli):
    take_the_password_out(day)
    (plan,) = cli("scan", "-C", day.repo, "--refs", "agent/*")["plans"]
    assert plan["land"] == ["refs/heads/agent/p"]
