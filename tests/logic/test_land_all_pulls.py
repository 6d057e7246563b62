"""land --all, for pull requests."""

import json

import pytest

from tests.support.days import AGENT, PullDay, bad, change, disputed, listed, plain, statuses
from tests.support.github import FORBIDDEN
from tests.support.repos import Executable
from tests.support.server import Reply


@pytest.fixture
def day(cli, project, github, tmp_path):
    return PullDay(cli, project, github, tmp_path)


def said(report, change_id):
    return " ".join(change(report, change_id)["reasons"])


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_each_is_merged_pinned_and_a_resolution_is_pushed_first_against_the_real_tip(day, github, method):
    day.open(listed("a"), listed("b"), listed("c"))
    report = day.land("--method", method)
    assert (report["status"], day.test.trees) == ("landed", ["a b c"])
    pinned = [call.json["sha"] for call in github.api_calls if call.method == "PUT"]
    assert pinned == [pull.head_sha for pull in github.pulls.values()]
    assert day.origin.sha("agent/3^2") == github.pulls[2].merge_sha
    assert day.origin.git("show", "main:CHANGELOG.md").endswith("- Add a\n- Add b\n- Add c")
    again, moved = day.writes_of()
    assert (again["status"], again["testRuns"], moved) == ("landed", 0, [])


def test_each_state_of_a_pull_request(day, github):
    day.open(plain("a"), draft=True)
    day.open(plain("b"), labels=["ship", "hold"])
    day.open(plain("c"), labels=[])
    day.open(plain("d"), plain("e"), bad("f"), {}, plain("h"))
    day.open(plain("i"), base="agent/1")
    day.project.push("on-a-draft", plain("j"), start="agent/1")
    github.open_pull(10, "on-a-draft", labels=["ship"])
    github.add_check(4, "test", None, "in_progress")
    github.fail_twice(5, "test")
    report = day.land()
    expected = ["skipped"] * 3 + ["waiting", "blocked", "blocked", "skipped", "landed", "waiting", "waiting"]
    assert [statuses(report)[f"#{number}"] for number in github.pulls] == expected
    assert "adds nothing" in said(report, "#7")
    assert "#1" in said(report, "#9") and "#1" in said(report, "#10")
    assert all(bool(each["taskDirective"]) == (each["status"] == "blocked") for each in report["changes"])
    assert github.writes == ["PUT /api/v3/repos/acme/shop/pulls/8/merge"]


def test_where_checks_are_required_only_the_next_is_resolved_and_later_runs_go_on(day, github):
    github.require_checks("test")
    day.open(listed("a"), listed("b"), listed("c"), plain("d"))
    day.pass_checks()
    report, moved = day.writes_of()
    assert (report.code, report["status"], moved) == (0, "waiting", ["agent/2", "main"])
    assert statuses(report) == {"#1": "landed", "#4": "landed", "#2": "waiting", "#3": "waiting"}
    again, moved = day.writes_of()
    assert (moved, again["testRuns"]) == ([], 0)
    day.pass_checks(2)
    assert day.writes_of()[1] == ["agent/3", "main"]
    day.pass_checks(3)
    assert day.land()["status"] == "landed"


@pytest.mark.parametrize("is_strict", [False, True], ids=["no test", "up to date required"])
def test_one_that_is_behind_is_brought_up_to_date_when_it_is_next(day, github, is_strict):
    if is_strict:
        github.require_checks("test", strict=True)
    else:
        day.test.flags = ()
    day.open(plain("a"), plain("b"), plain("c"))
    day.pass_checks()
    assert day.writes_of("--dry-run")[1] == []
    assert day.writes_of()[1] == ["agent/2", "main"]
    report, moved = day.writes_of()
    assert (statuses(report), moved) == ({"#2": "waiting", "#3": "waiting"}, [])
    github.fail_twice(2, "test")
    report, moved = day.writes_of()
    assert (statuses(report), moved) == ({"#2": "blocked", "#3": "waiting"}, ["agent/3"])


def test_a_conflict_is_resolved_though_no_check_could_start_and_our_status_is_red(day, github):
    github.require_checks("test")
    day.open(disputed("a"), disputed("b"))
    day.project.land({"limit.txt": "limit = 2\n"})
    github.add_status(1, "merge-gate", "failure")
    report, moved = day.writes_of("--agent", AGENT)
    assert (set(statuses(report).values()), moved, report["agentRuns"]) == ({"waiting"}, ["agent/1"], 1)


def test_a_batch_that_stops_part_way_tests_the_tip_that_is_left(day, github):
    day.open(plain("a"), plain("b"), plain("c"))
    github.inject("PUT .*/2/merge", Reply(405, {"message": "Review is required"}))
    report = day.land()
    assert statuses(report) == {"#1": "landed", "#3": "landed", "#2": "blocked"}
    assert day.test.trees == ["a b c", "a", "a c"]
    assert "stopped part-way" in report["message"] and "was tested and passes" in report["message"]


def needs_the_second(day):
    day.open(bad("a"), plain("b") | {"mended": "x"})
    day.test.flags = ("--test", "test -e mended || ! test -e bad")


@pytest.mark.parametrize("fault", [FORBIDDEN, Reply(405, {"message": "Review is required"})], ids=["error", "refusal"])
def test_a_batch_that_stops_on_a_failing_tip_is_reverted_and_a_person_is_told(day, github, fault):
    needs_the_second(day)
    github.label(1, "ship", by="maintainer")
    github.inject("PUT .*/2/merge", fault)
    report = day.land("--comment")
    assert (report.code, statuses(report)) == (1, {"#1": "blocked", "#2": "blocked"})
    assert "was tested and fails" in report["message"]
    assert "was reverted" in said(report, "#1")
    assert day.origin.git("diff", "--name-only", "main~2", "main") == ""
    assert report["taskDirective"].startswith("BASE BROKEN")
    assert github.bodies(1)[0].startswith("@maintainer A batch left")


def test_where_no_revert_may_be_pushed_what_landed_is_reported_and_a_person_is_told(day, github):
    needs_the_second(day)
    github.inject("PUT .*/2/merge", FORBIDDEN)
    day.origin.write({"hooks/pre-receive": Executable("#!/bin/sh\necho protected; exit 1\n")})
    report = day.land("--comment", "--escalate", "@acme/leads")
    assert (report.code, statuses(report)) == (1, {"#1": "landed", "#2": "blocked"})
    assert "Nothing was reverted" in report["message"]
    assert report["taskDirective"].startswith("BASE BROKEN")
    assert github.bodies(1)[0].startswith("@acme/leads A batch left")


def test_nothing_is_reverted_while_the_rest_of_the_batch_can_still_land(day, github):
    needs_the_second(day)
    github.inject("PUT .*/1/merge", lambda: day.project.land(plain("z")), times=1)
    report = day.land()
    assert (report.code, statuses(report)) == (0, {"#1": "landed", "#2": "landed"})


def test_what_github_shows_that_it_will_refuse_is_left_out_beforehand(day, github):
    needs_the_second(day)
    github.pulls[2].merge_state = "blocked"
    report, moved = day.writes_of()
    assert (statuses(report), moved) == ({"#1": "blocked", "#2": "waiting"}, [])
    assert change(report, "#2")["mustAct"] == "maintainer"


def test_a_label_that_is_taken_off_during_the_tests_is_obeyed(day, github):
    day.open(plain("a"))
    github.inject("reviews", github.pulls[1].labels.clear, times=1)
    assert statuses(day.land()) == {"#1": "skipped"}


def merge_main_into(day, branch, files):
    day.project.land(plain("z"))
    day.project.author.switch(branch)
    day.project.author.git("merge", "--no-commit", "main")
    day.project.push(branch, files)


def force_away_and_back(day):
    day.github.add_event(1, "head_ref_force_pushed")


@pytest.mark.parametrize(
    ("afterwards", "status"),
    [
        (lambda day: None, "landed"),
        (lambda day: day.project.push("agent/1", plain("b")), "skipped"),
        (lambda day: merge_main_into(day, "agent/1", {}), "landed"),
        (lambda day: merge_main_into(day, "agent/1", plain("b")), "skipped"),
        (force_away_and_back, "skipped"),
        (lambda day: day.github.pulls[1].events.clear(), "skipped"),
    ],
    ids=["nothing", "a push", "a plain update", "an update with an edit", "a forced push", "no event"],
)
def test_the_label_on_a_forks_pull_request_covers_only_the_head_that_it_was_put_on(day, github, afterwards, status):
    day.open(plain("a"), head_repo="visitor/shop")
    day.pass_checks()
    github.label(1, "ship")
    afterwards(day)
    github.add_check(1, "test", "success", run=2)
    assert statuses(day.land()) == {"#1": status}


@pytest.mark.parametrize("held", [1, 2])
def test_of_two_that_parted_only_the_child_waits_for_the_other(day, github, held):
    day.open(plain("a"))
    day.project.push("agent/2", plain("c"), start="agent/1")
    day.project.push("agent/1", plain("b"))
    github.open_pull(2, "agent/2", labels=["ship"])
    github.pulls[held].draft = True
    if held == 1:
        assert "It builds on #1" in day.cli("land", "--pr", 2, *day.test.flags)["reasons"][0]
    expected = {"#1": "skipped", "#2": "waiting"} if held == 1 else {"#1": "landed", "#2": "skipped"}
    assert statuses(day.land()) == expected


def test_a_commit_on_hold_does_not_land_through_a_pull_request_for_another_base(day, github):
    day.open(plain("a"))
    day.open(plain("b"), base="agent/1", labels=["ship", "hold"])
    day.project.push("agent/3", plain("c"), start="agent/2")
    github.open_pull(3, "agent/3", labels=["ship"])
    assert statuses(day.land("--dry-run")) == {"#1": "ready", "#2": "skipped", "#3": "waiting"}


def test_a_scan_too_has_a_child_wait_for_a_parent_that_has_not_opted_in(day, github):
    day.open(plain("a"), labels=[])
    day.project.push("agent/2", plain("b"), start="agent/1")
    github.open_pull(2, "agent/2", labels=["ship"])
    (plan,) = day.cli("scan", "--only-label", "ship")["plans"]
    assert [(each["id"], each["blockedBy"]) for each in plan["wait"]] == [("#2", ["#1"])]


def test_a_child_does_not_bring_back_what_its_parent_deleted_before_github_squashed_it(day, github):
    day.open(plain("a") | {"debug": "on\n"})
    day.project.push("agent/2", plain("c"), start="agent/1")
    day.project.push("agent/1", {"debug": None})
    github.merge(1, "squash")
    day.origin.git("branch", "-D", "agent/1")
    github.open_pull(2, "agent/2", labels=["ship"])
    assert statuses(day.land("--method", "squash")) == {"#2": "landed"}
    assert day.origin.git("diff", "--name-only", "main^", "main") == "src/c.txt"


def test_a_push_to_the_base_between_two_merges_is_tested_with_the_rest(day, github):
    day.open(plain("a"), plain("b"))
    github.inject("PUT .*/1/merge", lambda: day.project.land(plain("z")), times=1)
    assert day.land()["status"] == "landed"
    assert day.test.trees == ["a b", "a z", "a b z"]


def test_a_hold_that_comes_during_the_tests_is_obeyed(day, github):
    day.open(plain("a"), plain("b"))
    github.inject("GET .*/pulls/2$", lambda: github.pulls[2].labels.append("hold"), times=1)
    assert statuses(day.land()) == {"#1": "landed", "#2": "skipped"}


@pytest.mark.parametrize(
    "refusal",
    [Reply(409, {"message": "Head branch was modified"}), Reply(405, {"message": "Pull Request is not mergeable"})],
)
def test_github_may_take_a_moment_to_see_a_resolution(day, github, refusal):
    day.open(listed("a"), listed("b"))
    github.inject("PUT .*/2/merge", lambda: github.add_check(2, "test", None, "queued"), times=1)
    github.inject("PUT .*/2/merge", refusal, times=2)
    github.faults.reverse()
    report = day.land()
    assert (report["status"], report["testRuns"]) == ("landed", 1)


def test_nothing_is_pushed_to_a_fork_or_a_bot_and_a_forks_code_runs_only_once_it_has_landed(day, github):
    day.open(listed("a"), listed("b"), head_repo="visitor/shop")
    day.open(listed("c"), branch="dependabot/pip/c")
    day.open(plain("d"), head_repo="visitor/shop")
    day.open(plain("e"))
    day.pass_checks(1, 2, 3)
    for number in (1, 2):
        github.label(number, "ship")
    github.add_check(4, "lint", "success", workflow=2)
    github.label(4, "ship")
    day.land("--dry-run")
    assert not any(set(tree) & set("abd") for tree in day.test.trees)
    report, moved = day.writes_of()
    assert (moved, day.test.trees[-1]) == (["main"], "a e")
    assert [name for name, status in statuses(report).items() if status == "landed"] == ["#1", "#5"]
    assert (
        "fork" in said(report, "#2") and "@dependabot rebase" in said(report, "#3") and "untested" in said(report, "#4")
    )


@pytest.mark.parametrize("most", [(), ("--max", "1")], ids=["one run", "two runs"])
def test_a_child_is_retargeted_and_brings_only_its_own_commits(day, github, most):
    day.open(listed("a") | {"shared": "one\n"})
    day.open({"shared": "two\n"}, base="agent/1")
    day.project.land(listed("z"))
    assert set(statuses(day.land("--method", "squash", "--dry-run")).values()) == {"ready"}
    report = day.land("--method", "squash", "--base", "main", *most)
    if most:
        assert statuses(report) == {"#1": "landed", "#2": "waiting"}
        report = day.land("--method", "squash", *most)
    assert (report["status"], github.pulls[2].base) == ("landed", "main")
    assert day.origin.git("diff", "--name-only", "main^", "main") == "shared"
    assert "Add 1" not in day.origin.git("log", "-1", "--format=%B", "main")


def test_the_action_lands_all_whatever_the_event_names(day, action):
    day.open(disputed("a"), disputed("b"))
    run = action(
        "push",
        {"ref": "refs/heads/main"},
        mode="land",
        all="true",
        only_label="ship",
        test="true",
        fail_on_conflict="false",
    )
    assert (run.code, run.status, statuses(run.report)) == (0, "blocked", {"#1": "landed", "#2": "blocked"})
    assert json.loads(run.outputs["conflict-files"]) == ["limit.txt"]


def test_an_id_of_scan_names_a_pull_request(day, cli):
    day.open(plain("a"))
    assert cli("land", "--head", "#1", "--test", "true")["mergedSha"] == day.github.pulls[1].merge_sha


def test_a_branch_that_the_config_keeps_is_no_parent_to_wait_for(day):
    day.project.land({".merge-gate.toml": '[cleanup]\nkeep = ["support/*"]\n'})
    day.open(plain("a"), branch="support/1", labels=[])
    day.open(plain("b"), base="support/1")
    assert statuses(day.land()) == {"#1": "skipped", "#2": "landed"}


@pytest.mark.parametrize(("other", "status"), [("success", "landed"), ("failure", "waiting")])
def test_a_named_pull_request_does_not_wait_for_a_ready_one_that_waits_for_it(day, github, other, status):
    day.open(plain("a"))
    day.open(plain("b"))
    author = day.project.author
    heads = {"agent/1": author.sha("agent/2"), "agent/2": author.sha("agent/1")}
    for branch, head in heads.items():
        author.switch(branch)
        author.git("merge", "--no-edit", head)
        day.project.push(branch, {branch[-1]: "x\n"})
    github.add_check(2, "test", other)
    assert day.cli("land", "--pr", 1, *day.test.flags)["status"] == status


def test_a_change_that_fails_only_beside_one_that_github_refuses_lands(day, github):
    day.open(plain("a"), plain("b"))
    day.test.flags = ("--test", "! test -e src/a.txt || ! test -e src/b.txt")
    github.inject("PUT .*/1/merge", Reply(405, {"message": "A review is required."}))
    assert statuses(day.land()) == {"#1": "blocked", "#2": "landed"}


def test_a_scan_makes_nothing_wait_for_one_whose_reviewer_asks_for_changes(day, github):
    day.open(disputed("a"), disputed("b"))
    github.add_review(1, "reviewer", "CHANGES_REQUESTED")
    assert day.cli("scan")["plans"][0]["land"] == ["#2"]


def test_a_title_does_not_skip_the_bases_ci_by_way_of_our_merge_message(day):
    day.open(listed("a"), listed("b"), title="fix: the list [skip ci]")
    day.land()
    subject, title, record = day.origin.git("show", "-s", "--format=%B", "main").split("\n\n")
    assert (subject, title) == ("Merge pull request #2 from agent/2", "fix: the list")
    assert "CHANGELOG.md: by the rule" in record
