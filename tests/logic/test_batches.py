"""land --all --batch-pr, where the batch passes."""

import pytest

from merge_gate.landing.batches.commits import closing_keywords
from tests.support.batches import WHOLE, BatchDay
from tests.support.days import AGENT, LoggedAgent, change, disputed, listed, locked, plain, statuses
from tests.support.github import FORBIDDEN
from tests.support.repos import Executable


@pytest.fixture
def day(cli, project, github, tmp_path):
    return BatchDay(cli, project, github, tmp_path)


def only_squash(github):
    github.settings = {"allow_merge_commit": False, "allow_rebase_merge": False}


def test_one_round_lands_lists_and_locks_and_writes_to_no_members_branch(day, github):
    day.ready(listed("a"), locked("b"), listed("c"), locked("d"))
    heads = [pull.head_sha for pull in github.pulls.values()]
    report = day.land()
    assert (report.code, set(statuses(report).values())) == (0, {"waiting"})
    batch = {"pullRequestNumber": 5, "headSha": day.origin.sha(WHOLE), "members": [1, 2, 3, 4]}
    assert report["batches"] == [batch | {"state": "testing"}]
    assert day.writes_of()[1] == []
    day.run_ci()
    report = day.land("--delete-branch")
    assert (report["status"], report["batches"]) == ("landed", [batch | {"state": "landed"}])
    assert (day.origin.sha("main"), day.modules, day.leftovers) == (batch["headSha"], "abcd", [])
    assert [(github.pulls[n].head_sha, bool(github.pulls[n].merge_sha)) for n in (1, 2, 3, 4)] == [
        (head, True) for head in heads
    ]
    assert day.origin.git("show", "main:deps.lock").split("\n") == ["a 1", "b 1", "d 1"]
    assert day.origin.git("for-each-ref", "--format=%(refname:short)", "refs/heads") == "main"


def test_a_squash_closes_each_member_and_its_issues_and_moves_what_is_stacked_on_it(day, github):
    only_squash(github)
    day.ready(listed("a"), title="Add a [skip ci]", body="Fixes #90\n<!-- Fixes #91 -->")
    day.ready(listed("b"))
    day.ready(plain("c"), base="agent/2")
    day.land()
    day.run_ci()
    day.land()
    first, second = day.origin.git("rev-list", "--reverse", "main").split()[1:]
    message = day.origin.git("show", "-s", "--format=%B", first)
    assert message.startswith("Add a (#1)\n")
    assert "Closes #90" in message
    assert "#91" not in message
    assert [(github.pulls[n].state, len(github.bodies(n))) for n in (1, 2)] == [("closed", 1)] * 2
    assert second in github.bodies(2)[0]
    assert github.pulls[3].base == "main"
    day.finish()
    assert (day.modules, day.leftovers, github.open_pulls()) == ("abc", [], [])


@pytest.mark.parametrize(
    ("description", "issues"),
    [
        ("Fixes #1, and resolves: acme/other#2. fixes #1", ["#1", "acme/other#2"]),
        ("CLOSED https://github.com/acme/shop/issues/3", ["https://github.com/acme/shop/issues/3"]),
        ("See #1. Prefixes #2. `fixes #3`\r\n```\r\nfixes #4\r\n```", []),
    ],
)
def test_the_keywords_that_github_would_act_on(description, issues):
    assert closing_keywords(description) == [f"Closes {issue}" for issue in issues]


def test_max_is_the_size_and_the_next_batch_opens_in_the_run_that_lands_one(day):
    day.ready(*map(plain, "abcd"))
    report = day.land("--max", 2)
    assert "next batch" in change(report, "#3")["waitsFor"]
    day.run_ci()
    batches = day.land("--max", 2)["batches"]
    assert [(each["members"], each["state"]) for each in batches] == [([1, 2], "landed"), ([3, 4], "testing")]


def test_one_alone_that_has_passed_on_the_tip_needs_no_batch(day):
    day.ready(plain("a"))
    assert (day.finish(), day.modules, day.batches) == (0, "a", [])


def test_a_dependency_bot_and_a_conflict_with_no_ci_of_its_own_join(day, github):
    day.ready(locked("a"), branch="dependabot/pip/a", author="dependabot[bot]")
    day.open(listed("b"))
    day.push_to_main(listed("c") | locked("c"))
    assert (day.finish(), day.modules) == (1, "abc")


@pytest.mark.parametrize("event", ["base", "push", "hold", "label", "red", "closed"])
def test_a_batch_lands_only_if_all_is_as_it_was(day, github, event):
    day.ready(plain("a"), plain("b"), plain("c"))
    day.land()
    day.run_ci()
    {
        "base": lambda: day.push_to_main(plain("x")),
        "push": lambda: day.project.push("agent/2", plain("y")),
        "hold": lambda: github.label(2, "hold"),
        "label": github.pulls[2].labels.clear,
        "red": lambda: github.add_status(2, "licence", "failure"),
        "closed": lambda: github.close(2),
    }[event]()
    report = day.land()
    assert [each["state"] for each in report["batches"]] == ["dropped", "testing"]
    assert "a" not in day.modules
    day.finish()
    assert (day.modules, day.leftovers) == ({"base": "abcx", "push": "abcy"}.get(event, "ac"), [])


def test_a_members_check_that_starts_again_is_waited_for(day, github):
    day.ready(plain("a"), plain("b"))
    day.land()
    day.run_ci()
    github.add_status(1, "licence", "pending")
    assert [each["state"] for each in day.land()["batches"]] == ["testing"]
    github.add_status(1, "licence", "success")
    assert (day.finish(), day.modules) == (0, "ab")


def test_the_batchs_checks_do_not_stand_in_for_one_that_a_member_lacks(day, github, clock):
    github.require_checks("licence")
    day.ready(plain("a"), plain("b"), plain("c"))
    github.add_status(2, "licence", "success")
    github.add_status(3, "licence", "success")
    day.push_to_main(plain("x"))
    report = day.land()
    assert (report["batches"][0]["members"], change(report, "#1")["waitsFor"]) == ([2, 3], "licence to start")
    github.add_status(4, "licence", "success")
    clock.advance(minutes=11)
    day.finish()
    assert (day.modules, github.holds("agent/1", "main")) == ("bcx", True)


def test_a_hold_on_the_batch_itself_stops_it(day, github):
    day.ready(plain("a"), plain("b"))
    day.land()
    github.label(3, "do-not-merge")
    day.finish()
    assert (day.modules, change(day.report, "#1")["mustAct"]) == ("", "maintainer")
    github.pulls[3].labels.clear()
    assert (day.finish(), day.modules) == (0, "ab")


def test_a_token_that_may_bypass_only_by_a_pull_request_merges_the_batchs(day, github):
    github.require_approvals()
    github.bypass[1] = "pull_requests_only"
    day.ready(plain("a"), plain("b"), plain("c"))
    github.add_review(1, "reviewer", "APPROVED")
    github.add_review(2, "reviewer", "APPROVED")
    assert (day.finish(), day.modules) == (1, "ab")


def test_a_batch_that_has_outlived_its_members_is_removed(day, github):
    day.ready(plain("a"), plain("b"))
    day.land()
    github.close(1)
    github.close(2)
    assert ([each["state"] for each in day.land()["batches"]], day.leftovers) == (["dropped"], [])


def test_a_batch_whose_base_was_deleted_is_removed(day):
    day.project.push("next", plain("x"))
    day.ready(plain("a"), plain("b"), base="next")
    assert day.land()["batches"]
    day.origin.git("branch", "-D", "next")
    day.github.follow_branch("next")
    day.land()
    assert day.leftovers == []


def test_a_name_that_git_tidies_comes_out_the_same(day, github):
    only_squash(github)
    day.ready(plain("a"), plain("b"))
    tree, parent = day.origin.sha("agent/2^{tree}"), day.origin.sha("main")
    github.move_branch("agent/2", github.write_commit(tree, [parent], "Add b", author="'agent;' <agent@example.com;>"))
    day.run_ci()
    assert (day.finish(), day.modules) == (1, "ab")


def test_a_scan_wakes_no_agent_for_a_member(day, cli, github):
    day.ready(plain("a"), disputed("b"))
    day.push_to_main({"limit.txt": "limit = 2\n"})
    day.land("--agent", AGENT)
    cli("scan", "--base", "main", "--comment", "--dispatch-event", "fix")
    assert (github.dispatches, github.bodies(2)) == ([], [])


def test_what_fails_a_check_of_ours_stays_out_also_while_it_waits(day):
    marked = plain("b") | {"notes.txt": "<<<<<<< HEAD\none\n=======\ntwo\n>>>>>>> other\n"}
    day.ready(plain("a"), marked, plain("c"))
    for _ in range(2):
        assert statuses(day.land()) == {"#1": "waiting", "#2": "blocked", "#3": "waiting"}


def test_only_a_test_that_is_named_runs_here(day, tmp_path):
    day.push_to_main({"Makefile": f"test:\n\ttouch {tmp_path}/ran\n"})
    day.ready(plain("a"), plain("b"))
    assert (day.finish(), (tmp_path / "ran").exists()) == (1, False)
    day.push_to_main({})
    day.ready(plain("c"), plain("d") | {"bad": "x"}, plain("e"))
    report = day.land(*day.test.flags)
    assert (report["batches"][0]["members"], change(report, "#5")["status"]) == ([4, 6], "blocked")


def test_the_agent_works_once_on_each_conflict_and_all_of_them_share_a_batch(day, tmp_path):
    agent = LoggedAgent(tmp_path, AGENT)
    day.ready(*map(disputed, "abcd"), listed("e"))
    assert (day.finish(*agent.flags), day.modules, agent.starts) == (2, "abcde", 3)
    assert len(day.origin.git("show", "main:limit.txt").split("\n")) == 4
    assert "limit.txt: by the agent" in day.origin.git("show", "-s", "--format=%B", "main")
    assert change(day.report, "#4")["files"][0]["resolvedBy"] == "agent"


@pytest.mark.parametrize(
    ("on_base", "script"),
    [
        ({"limit.txt": None}, "echo 'branch limit.txt' > .merge-gate-resolve/choices.txt"),
        ({"limit.txt": "limit = 2\n"}, "echo 'limit = 2' > limit.txt; echo 'limit.txt: Fixes #9, @x' > $DROPPED"),
        ({"limit.txt": "limit = 2\n"}, f"{AGENT}; echo new > new.txt"),
    ],
    ids=["a choice", "a reason", "a new file"],
)
@pytest.mark.parametrize("method", ["merge", "squash"])
def test_an_agents_work_is_taken_from_the_batch_also_after_that_was_dropped(day, tmp_path, on_base, script, method):
    agent = LoggedAgent(tmp_path, f"DROPPED=.merge-gate-resolve/dropped.txt; {script}")
    flags = (*agent.flags, "--method", method)
    day.ready(plain("a"), disputed("b"))
    day.push_to_main(on_base)
    day.land(*flags)
    day.push_to_main(plain("c"))
    assert (day.finish(*flags), day.modules, agent.starts) == (1, "abc", 1)


@pytest.mark.parametrize("wakes", [(), ("--dispatch-event", "fix")], ids=["alone", "with a workflow"])
def test_an_agent_whose_work_was_refused_is_not_paid_again_for_that_head(day, github, tmp_path, wakes):
    agent = LoggedAgent(tmp_path, 'echo "limit = $RUN" > limit.txt')
    flags = (*agent.flags, "--attempts", 2, "--comment", "--escalate", "@acme/leads", *wakes)
    day.ready(plain("a"), disputed("b"))
    day.push_to_main({"limit.txt": "limit = on the base\n"})
    day.finish(*flags)
    assert day.writes_of(*flags)[1] == []
    assert (day.modules, agent.starts, change(day.report, "#2")["status"]) == ("a", 2, "blocked")
    assert (len(github.dispatches), sum("@acme/leads" in body for body in github.bodies(2))) == (
        (1, 0) if wakes else (0, 1)
    )
    day.project.push("agent/2", plain("c"))
    day.land(*flags)
    assert agent.starts == 4


def test_work_that_needs_a_new_approval_goes_to_the_pull_request_and_not_into_the_batch(day, github, tmp_path):
    github.require_approvals()
    github.bypass[1] = "always"
    agent = LoggedAgent(tmp_path, f"{AGENT}; echo new > new.txt")
    day.ready(plain("a"), disputed("b"), plain("c"))
    for number in github.pulls:
        github.add_review(number, "reviewer", "APPROVED")
    day.push_to_main({"limit.txt": "limit = 2\n"})
    day.finish(*agent.flags)
    assert (day.modules, agent.starts, day.origin.git("show", "agent/2:new.txt")) == ("ac", 1, "new")
    assert change(day.report, "#2")["waitsFor"] == "an approval of the new head"


def test_a_fork_goes_last_and_nothing_runs_on_its_code(day, github, tmp_path):
    day.ready(listed("a"), labels=[], head_repo="stranger/shop")
    day.ready(locked("b"), labels=[], head_repo="stranger/shop")
    day.ready(locked("c") | listed("c"), locked("d"))
    for number in (1, 2):
        github.label(number, "ship")
    report = day.land(*day.test.flags)
    assert (report["batches"][0]["members"], day.test.trees) == ([3, 4, 1], ["c d"])


def test_nor_does_anything_on_what_a_dry_run_only_imagines_to_land(day, github):
    day.ready(plain("a"), labels=[], head_repo="stranger/shop")
    github.label(1, "ship")
    day.ready(plain("b"))
    day.land()
    day.ready(plain("c"), plain("d"))
    day.run_ci()
    report = day.land("--dry-run", *day.test.flags)
    assert (change(report, "#1")["status"], [each["state"] for each in report["batches"]]) == ("ready", ["landed"])
    assert day.test.trees == ["b", "c d"]


def test_our_own_batch_is_no_change_to_any_command(day, cli, github):
    day.ready(plain("a"), plain("b"))
    day.land()
    assert [each["id"] for each in cli("scan", "--comment")["changes"]] == ["#1", "#2"]
    assert len(cli("scan", "-C", day.project.clone(), "--refs", "origin/*")["changes"]) == 2
    for command in (["land"], ["resolve", "--push"]):
        assert "batch" in cli(*command, "--pr", 3).error["message"]
    assert github.bodies(3) == []


def test_a_dry_run_writes_nothing_and_says_which_way_a_batch_would_land(day):
    day.ready(plain("a"), plain("b"))
    report, moved = day.writes_of("--dry-run")
    assert (moved, set(statuses(report).values())) == ([], {"waiting"})
    assert "by a push to main" in report["message"]
    day.land()
    day.run_ci()
    report, moved = day.writes_of("--dry-run")
    assert (moved, set(statuses(report).values()), day.leftovers[-1]) == ([], {"ready"}, 3)


def test_where_a_push_is_refused_the_batchs_pull_request_is_merged(day, github):
    github.require_approvals(0)
    github.takes_a_pushed_pull = False
    day.ready(plain("a"), plain("b"), plain("c") | {"bad": "x"}, *map(plain, "defghijk"))
    assert "by a merge of its pull request" in day.land("--dry-run")["message"]
    assert day.finish() <= 5
    assert (day.modules, day.leftovers) == ("abdefghijk", [])


@pytest.mark.parametrize(
    ("rule", "bypass", "setting"),
    [
        ({"type": "pull_request", "parameters": {"allowed_merge_methods": ["squash"]}}, "never", "bypass list"),
        ({"type": "code_scanning"}, "always", "a ruleset that it cannot bypass"),
    ],
)
def test_where_no_batch_can_land_they_land_one_at_a_time_and_the_setting_is_named(day, github, rule, bypass, setting):
    github.rules.append(rule)
    github.bypass[1] = bypass
    day.ready(plain("a"), plain("b"))
    assert setting in day.land()["message"]
    day.finish()
    assert (day.modules, day.batches) == ("ab", [])


def test_protection_that_cannot_be_read_gets_no_push(day, github):
    github.rules.clear()
    github.protection["main"] = {"required_status_checks": {"contexts": ["test"], "strict": True}}
    day.ready(plain("a"), plain("b"))
    assert (day.finish(), day.modules) == (1, "ab")
    assert day.origin.sha("main^2") == day.batches[0].head_sha


def test_one_whose_rule_we_cannot_judge_keeps_its_turn_among_batches(day, github):
    github.rules.clear()
    github.protection["main"] = {"required_status_checks": {"contexts": ["test"], "strict": True}}
    day.ready(plain("a"), open_threads=1)
    day.ready(plain("b"), plain("c"))
    day.push_to_main({"news": "x"})
    assert "administration: read" in day.land()["message"]
    assert (day.land()["batches"], day.finish(), day.modules) == ([], 2, "abc")


def test_after_a_batch_that_could_not_land_no_other_is_built_for_its_members(day, github):
    only_squash(github)
    day.ready(plain("a"), plain("b"), plain("c"))
    day.origin.write({"hooks/pre-receive": Executable("#!/bin/sh\n! grep -q refs/heads/main$\n")})
    day.finish()
    (batch,) = day.batches
    assert (day.modules, day.leftovers) == ("abc", [])
    assert "could not land" in batch.body


def test_where_no_pull_request_may_be_opened_they_land_one_at_a_time(day, github):
    github.inject("POST .*/pulls$", FORBIDDEN)
    day.ready(plain("a"), plain("b"))
    assert "pull-requests: write" in day.land()["message"]
    day.finish()
    assert (day.modules, day.leftovers) == ("ab", [])


def test_no_run_closes_a_member_that_github_is_about_to_show_as_merged(day, github):
    day.ready(plain("a"), plain("b"))
    github.notices_merges = False
    day.finish("--delete-branch")
    assert (day.modules, day.writes_of("--delete-branch")[1]) == ("ab", [])
    github.notices_merges = True
    github.follow_branch("main")
    assert all(github.pulls[number].merge_sha for number in (1, 2))


@pytest.fixture(params=["by a push", "by its pull request"])
def either_way(request, github):
    """The merge of a batch's pull request leaves its members off the base's first-parent line."""
    github.require_approvals(0)
    github.takes_a_pushed_pull = request.param == "by a push"


def test_a_later_run_closes_a_member_that_an_earlier_one_could_not(day, github, either_way):
    day.ready(listed("a"), listed("b"))
    day.land("--method", "squash")
    day.run_ci()
    github.inject("PATCH .*/pulls/2$", FORBIDDEN, times=1)
    day.land("--method", "squash")
    assert [pull.number for pull in github.open_pulls()] == [2]
    day.land("--method", "squash")
    assert (github.open_pulls(), len(github.bodies(2))) == ([], 1)


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_guard_and_cleanup_know_each_member(day, cli, github, either_way, method):
    day.ready(listed("a"), listed("b"))
    start = day.origin.sha("main")
    day.finish("--method", method)
    author = day.project.author
    author.git("switch", "-q", "main")
    guarded = cli("guard", "-C", author, "--since", start, "--test", "! test -e src/b.txt", "--comment")
    assert (guarded["pullRequestNumber"], github.bodies(3)) == (2, [])
    entries = cli("cleanup", "-C", author)["entries"]
    assert {each["verdict"] for each in entries if each["branch"].startswith("agent/")} == {"merged"}


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_guard_reverts_one_member_and_not_its_batch(day, cli, github, either_way, method):
    day.ready(plain("a"), plain("b"), plain("c"))
    start = day.origin.sha("main")
    day.finish("--method", method)
    github.rules.clear()
    day.project.author.git("switch", "-q", "main")
    cli("guard", "-C", day.project.author, "--since", start, "--test", "! test -e src/b.txt", "--revert")
    assert day.modules == "ac"
    github.open_pull(9, "agent/2", labels=["ship"])
    assert "reverted" in str(change(day.land(), "#9")["reasons"])
    entries = cli("cleanup", "-C", day.project.author)["entries"]
    assert [each["branch"] for each in entries if each["verdict"] == "merged"] == ["agent/1", "agent/3"]


def test_batch_pr_is_only_for_all_pull_requests(cli):
    assert "is for pull requests" in cli("land", "--pr", 1, "--batch-pr").error["message"]
