"""Over many runs, as time passes: what is ready lands, and a person hears once of what cannot."""

import pytest

from tests.support.batches import BatchDay
from tests.support.days import START, bad, change, disputed, listed, plain
from tests.support.github import BAD_GATEWAY
from tests.support.repos import Executable, Submodule
from tests.support.server import Reply

FLAGS = ("--only-label", "ship", "--comment", "--dispatch-event", "fix", "--wake", "next", "--wake-timeout", "60")
BATCH = "--batch-pr"
FORK = {"head_repo": "visitor/shop"}
RENOVATE = {"branch": "renovate/x", "author": "renovate[bot]"}
SERVER_ERROR = Reply(500, {"message": "Server Error"})
both_ways = pytest.mark.parametrize("way", [(), (BATCH,)], ids=["one at a time", "batches"])
pytestmark = pytest.mark.slow


class Day(BatchDay):
    def go(self, *flags, runs=1, minutes=10, ci=True):
        """Each run is followed by a round of CI, and some time."""
        for _ in range(runs):
            report = self.cli("land", "--all", *FLAGS, *flags)
            if ci:
                self.run_ci()
            self.clock.advance(minutes=minutes)
        return report

    def calls(self, *numbers):
        return [body for number in numbers for body in self.github.bodies(number) if "merge-gate-escalation" in body]

    def comment(self, number):
        return next(body for body in self.github.bodies(number) if body.startswith("<!-- merge-gate {"))

    @property
    def woken(self):
        return [each["client_payload"]["pullRequestNumber"] for each in self.github.dispatches]


@pytest.fixture
def day(cli, project, github, clock, tmp_path):
    github.login = "app[bot]"
    day = Day(cli, project, github, tmp_path)
    day.clock = clock
    return day


def show_a_push_to_the_fork(github):
    pushes = [{"after": github.pulls[1].head_sha, "timestamp": github.now()}]
    github.faults.clear()
    github.inject("visitor/shop/activity", Reply(200, pushes))


@pytest.fixture
def labelled_fork(day, github, clock):
    """It conflicts, and so has no CI to show when its head arrived."""
    day.open(listed("a"), **FORK)
    show_a_push_to_the_fork(github)
    day.ready(plain("b"))
    day.push_to_main(listed("n"))
    github.label(1, "ship")
    clock.advance(minutes=2)


@pytest.mark.parametrize("is_shown_yet", [True, False])
def test_the_label_of_a_fork_does_not_cover_a_later_push(day, github, labelled_fork, is_shown_yet):
    day.project.push("agent/1", plain("later"))
    if is_shown_yet:
        show_a_push_to_the_fork(github)
    day.go(BATCH, runs=3)
    assert (day.modules, len(day.calls(1))) == ("bn", 1)


def test_our_own_comment_does_not_void_the_label_of_a_fork(day, labelled_fork):
    assert "It is in batch" in change(day.go(BATCH), "#1")["reasons"][0]
    day.go(BATCH, runs=3)
    assert (day.modules, day.calls(1)) == ("abn", [])


def test_a_batch_whose_merge_always_fails_on_the_server_does_not_stop_the_queue(day, github):
    github.rules.clear()
    github.protection["main"] = {"required_status_checks": {"strict": True, "contexts": ["test"]}}
    day.ready(plain("a"), plain("b"))
    day.push_to_main(plain("n"))
    github.inject("PUT .*/pulls/3/merge", SERVER_ERROR)
    day.go(BATCH, runs=7, minutes=60)
    assert (day.modules, len(day.calls(1, 2))) == ("abn", 1)


def test_nor_does_one_whose_rerun_always_does(day, github):
    day.ready(plain("a"), bad("b"))
    day.push_to_main(plain("n"))
    github.inject("rerun-failed-jobs", SERVER_ERROR)
    day.go(BATCH, runs=8, minutes=60)
    assert day.modules == "an"


def test_one_whose_update_always_fails_on_the_server_holds_up_no_other(day, github):
    day.ready(plain("a"), **RENOVATE)
    day.ready(plain("b"))
    day.push_to_main(plain("n"))
    github.inject("pulls/1/update-branch", SERVER_ERROR)
    day.go(runs=4, minutes=60)
    assert (day.modules, len(day.calls(1))) == ("bn", 1)


def test_nor_does_the_update_of_a_red_one_keep_all_from_being_told(day, github):
    day.open(bad("a"), **RENOVATE)
    day.ready(plain("b"), plain("c"))
    day.run_ci()
    day.push_to_main(plain("n"))
    github.inject("pulls/1/update-branch", SERVER_ERROR)
    day.go(BATCH)
    assert [bool(github.bodies(number)) for number in (1, 2, 3)] == [True] * 3


@both_ways
def test_a_status_that_keeps_saying_pending_times_out(day, github, way):
    day.ready(plain("a"), plain("b"))
    day.push_to_main(plain("n"))
    day.go(*way)
    for _ in range(6):
        github.add_status(1, "preview", "pending")
        day.go(*way, minutes=60)
    assert (day.modules, len(day.calls(1))) == ("bn", 1)


def test_one_that_lands_alone_is_not_outdated_by_each_batch(day, github):
    day.open({"README.md": "x\n"})

    def skip_its_test():  # as a filter on paths does
        if not github.check_runs[github.pulls[1].head_sha]:
            github.add_check(1, "test", "skipped", run=900)

    skip_its_test()
    day.push_to_main(plain("n"))
    for name in "abcde":
        day.ready(plain(name), plain(name.upper()))
        day.go(BATCH, "--test", "true", ci=False)
        skip_its_test()
        day.run_ci()
    assert github.pulls[1].merge_sha


@both_ways
def test_one_whose_rerun_failed_on_a_broken_base_lands_once_that_is_mended(day, github, way):
    day.push_to_main({"bad": "x\n"})
    broken = day.origin.sha("main")
    github.add_check(broken, "test", status="in_progress", run=900, event="push")
    day.open(plain("a"))
    day.run_ci()
    day.go(*way)
    github.check_runs[broken].clear()
    github.add_check(broken, "test", "failure", run=900, event="push")
    day.go(*way)
    assert "fails in the same way" in day.comment(1)
    day.push_to_main({"bad": None})
    day.go(*way, runs=3)
    assert (day.modules, day.woken) == ("a", [])


@both_ways
def test_someone_hears_that_a_parent_has_not_opted_in(day, github, way):
    day.ready(plain("a"), labels=[])
    day.ready(plain("b"), base="agent/1")
    day.go(*way, runs=2, minutes=600)
    assert "It waits for #1 to be opted in. A maintainer must act." in day.comment(2).replace("\\", "")
    assert len(day.calls(2)) == 1


@both_ways
def test_an_authors_unsigned_commit_is_named_and_takes_no_turn(day, github, way):
    day.ready(plain("a"))
    day.push_to_main(plain("n"))
    github.rules.append({"type": "required_signatures"})
    head = github.pulls[1].head_sha
    day.go(*way, runs=3, minutes=130)
    is_named, was_updated = "signed" in day.comment(1), github.pulls[1].head_sha != head
    assert (is_named, len(day.calls(1)), was_updated) == (True, 1, False)


@both_ways
def test_our_own_update_is_no_failed_attempt_of_an_agent_that_is_at_work(day, github, way):
    day.ready(plain("a"))
    github.require_checks("outside")
    github.add_status(1, "outside", "failure")
    day.go(*way)
    assert day.woken == [1]
    day.push_to_main(plain("n"))
    day.go(*way)
    github.add_status(1, "outside", "failure")
    day.go(*way)
    assert (day.woken, "did not fix this" in day.comment(1)) == ([1], False)


def test_the_call_for_a_batch_that_timed_out_outlasts_a_passing_error(day, github):
    day.ready(plain("a"), plain("b"))
    day.push_to_main(plain("n"))
    day.go(BATCH, minutes=130, ci=False)
    github.inject(r"POST .*/issues/\d+/comments", BAD_GATEWAY)
    day.go(BATCH)
    github.faults.clear()
    day.go(BATCH, runs=3)
    (call,) = day.calls(1, 2)
    assert "needs a person. The members of its batch land one at a time." in call


def test_one_that_conflicts_gets_its_agent_once_it_has_its_review(day, github):
    github.require_approvals()
    day.ready(disputed("a"))
    day.push_to_main(disputed("n"))
    assert (change(day.go(), "#1")["waitsFor"], day.woken) == ("a review", [])
    github.add_review(1, "ada", "APPROVED")
    day.go()
    assert day.woken == [1]


def test_one_passing_error_does_not_drop_a_batch_that_has_passed(day, github):
    day.ready(plain("a"), plain("b"))
    day.push_to_main(plain("n"))
    day.go(BATCH, minutes=180)  # as over a pause, or a hold on the batch
    github.inject(r"GET .*/pulls/1$", BAD_GATEWAY, times=3)  # one call, with its two retries
    day.go(BATCH, ci=False)
    github.faults.clear()
    day.go(BATCH, ci=False)
    assert (day.modules, day.calls(1, 2)) == ("abn", [])


@pytest.mark.parametrize("why", ["markers", "max"])
def test_untested_ones_get_no_batch_of_their_own(day, github, why):
    github.rules.clear()
    run_ci = day._test

    def with_a_filter_on_paths(pull, tree, run):
        if day.origin.git("diff", "--name-only", "main", tree, "--", "src"):
            run_ci(pull, tree, run)

    day._test = with_a_filter_on_paths
    day.open({"README.md": "x\n"}, {"NOTES.md": "x\n"})
    day.ready({"src/a.txt": "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n"} if why == "markers" else plain("a"))
    flags = ("--only-label", "ship", "--comment", BATCH, "--test", "true", *(("--max", 2) if why == "max" else ()))
    for _ in range(5):
        day.cli("land", "--all", *flags)
        day.run_ci()
        day.clock.advance(minutes=45)
    assert (day.calls(1, 2), bool(github.pulls[1].merge_sha and github.pulls[2].merge_sha)) == ([], True)


def test_an_error_in_reading_the_bases_failed_runs_holds_up_no_other(day, github):
    day.open(bad("a"))
    github.fail_twice(1, "test")
    day.ready(plain("b"), plain("c"))
    day.push_to_main(plain("n"))
    serve = github.serve
    github.serve = lambda request: SERVER_ERROR if request.query.get("status") == "failure" else serve(request)
    report = day.go(BATCH, runs=4)
    assert (report.code, day.modules, day.woken) == (1, "bcn", [1])


def test_an_error_in_reading_a_forks_pushes_holds_up_no_other(day, github):
    day.open(listed("a"), **FORK)
    day.ready(plain("b"), plain("c"))
    day.push_to_main(listed("n"))
    github.label(1, "ship")
    day.clock.advance(minutes=2)
    github.add_event(1, "commented")
    github.inject("visitor/shop/activity", SERVER_ERROR)
    report = day.go(BATCH, runs=3)
    assert day.modules == "bcn", report.stdout


def test_a_batch_that_can_never_be_opened_does_not_stop_the_queue(day, github):
    day.ready(plain("a"), plain("b"))
    day.push_to_main(plain("n"))
    github.inject(r"POST .*/pulls$", SERVER_ERROR)
    day.go(BATCH, runs=6)
    assert (day.modules, day.leftovers) == ("abn", [])


@both_ways
def test_a_submodule_that_the_token_cannot_read_holds_up_no_other(day, github, way):
    modules = f'[submodule "lib"]\npath = lib\nurl = {github.url}/acme/private.git\n'
    day.ready(plain("a"), plain("b"), {"lib": Submodule("1" * 40), ".gitmodules": modules})
    day.project.author.git("switch", "-q", "main")
    report = day.go(*way, runs=4)
    assert day.modules == "ab", report.stdout


def test_a_closed_parent_whose_ref_is_gone_holds_up_no_other(day, github):
    day.ready(plain("a"))
    day.ready(plain("b"), base="agent/1")
    day.ready(plain("c"), plain("d"))
    github.close(1)
    day.origin.git("update-ref", "-d", "refs/pull/1/head")
    report = day.go(BATCH, runs=3)
    assert day.modules == "cd", report.stdout


def test_our_own_update_does_not_void_the_label_of_a_fork(day, github, clock):
    day.open(listed("a"), **FORK)
    show_a_push_to_the_fork(github)
    day.push_to_main(listed("n"))
    github.label(1, "ship")
    clock.advance(minutes=2)
    github.add_event(1, "commented")
    day.push_to_main({"CHANGELOG.md": START["CHANGELOG.md"]})  # the conflict is gone, and no CI has started
    labelled, (earlier,) = github.pulls[1].head_sha, github.faults[0].effect.body
    day.go(BATCH, runs=2, minutes=15, ci=False)
    assert github.pulls[1].head_sha != labelled
    github.faults.clear()
    pushes = [{"after": github.pulls[1].head_sha, "timestamp": github.now()}, earlier]
    github.inject("visitor/shop/activity", Reply(200, pushes))
    day.go(BATCH, runs=4)
    assert (day.modules, day.calls(1)) == ("an", [])


REFUSES_WORKFLOWS = """#!/bin/sh
while read old new ref; do
  case $new in 0000000*) continue;; esac
  git diff --quiet main $new -- .github/workflows && continue
  echo 'refusing to allow a GitHub App to create or update workflow `x.yml` without `workflows` permission'
  exit 1
done
"""


def test_one_member_that_changes_a_workflow_does_not_turn_batches_off(day):
    day.ready({".github/workflows/x.yml": "on: push\n"}, plain("a"), plain("b"), plain("c"))
    day.push_to_main(plain("n"))
    day.origin.write({"hooks/pre-receive": Executable(REFUSES_WORKFLOWS)})
    day.go(BATCH, runs=2)
    assert day.modules == "abcn"
    assert "`workflows` permission" in day.calls(1)[0].replace("\\", "")


@pytest.mark.parametrize("branch", ["main", "agent/1"])
def test_a_hold_on_the_batch_outlasts_a_push(day, github, branch):
    day.ready(plain("a"), plain("b"))
    day.go(BATCH)
    github.label(3, "hold")
    assert change(day.go(BATCH), "#2")["mustAct"] == "maintainer"
    day.project.push(branch, {"README.md": "x\n"})
    day.go(BATCH, runs=4)
    assert day.modules == ""
    github.pulls[3].labels.remove("hold")
    day.go(BATCH, runs=4)
    assert (day.modules, day.calls(1, 2)) == ("ab", [])


@pytest.mark.parametrize("whose", [{}, RENOVATE], ids=["own", "updated by GitHub"])
def test_the_one_more_try_outlasts_a_first_fix_of_the_base_that_fails(day, github, whose):
    """The push of that fix starts a run, before the base's own CI has answered."""
    day.push_to_main({"bad": "x\n"})
    github.add_check(day.origin.sha("main"), "test", "failure", run=900, event="push")
    day.open(plain("a"), **whose)
    day.run_ci()
    day.go(BATCH)
    day.push_to_main({"bad": "still\n"})
    tip = day.origin.sha("main")
    github.add_check(tip, "test", status="in_progress", run=901, event="push")
    day.go(BATCH)
    github.check_runs[tip].clear()
    github.add_check(tip, "test", "failure", run=901, event="push")
    day.go(BATCH)
    day.push_to_main({"bad": None})
    github.add_check(day.origin.sha("main"), "test", "success", run=902, event="push")
    day.go(BATCH, ci=False)
    assert github.holds(github.pulls[1].head_sha, github.tip("main"))
    day.go(BATCH, runs=3)
    assert (day.modules, day.woken) == ("a", [])


def test_one_whose_ci_failed_while_a_batch_showed_the_base_broken_lands_once_that_is_mended(day, github):
    """CI runs only for pull requests, so the base's own commits have no checks."""
    day.ready(plain("a"), plain("b"))
    day.push_to_main({"bad": "x\n"})
    assert "already fails" in day.go(BATCH, runs=4, minutes=2)["message"]
    day.open(plain("c"))
    day.run_ci()
    day.go(BATCH, runs=2, minutes=2)
    day.push_to_main({"bad": None})
    day.go(BATCH, runs=6)
    assert (day.modules, day.woken) == ("abc", [])


def test_the_report_says_who_must_act_on_a_fork_whose_label_does_not_cover_its_head(day, github):
    day.ready(plain("a"), **FORK)
    report = day.go(BATCH)
    assert "A maintainer must act." in day.comment(1)
    assert change(report, "#1")["mustAct"] == "maintainer"


@both_ways
def test_a_child_is_not_merged_into_the_branch_of_a_closed_parent(day, github, way):
    day.ready(plain("a"))
    day.ready(plain("b"), base="agent/1")
    github.close(1)
    child = change(day.go(*way, "--delete-branch", runs=3), "#2")
    assert (child["status"], child["mustAct"], len(day.calls(2))) == ("blocked", "maintainer", 1)
    assert "PR #1 was closed" in child["reasons"][0]
    assert (github.pulls[2].state, bool(github.tip("agent/2"))) == ("open", True)


@pytest.mark.parametrize("is_named", [True, False], ids=["named", "moved on"])
def test_a_branch_that_is_still_in_use_takes_work_after_its_pull_request_was_closed(day, github, is_named):
    day.ready(plain("a"))
    day.ready(plain("b"), base="agent/1")
    github.close(1)
    if not is_named:
        day.project.push("agent/1", plain("later"))
    day.go(*(["--base", "agent/1"] if is_named else []), runs=3)
    assert github.pulls[2].merge_sha


def test_a_member_whose_pull_request_never_follows_its_branch_does_not_stop_the_queue(day, github):
    """As when GitHub has lost the event of a push."""
    day.ready(plain("a"), plain("b"))
    day.go(BATCH)
    day.project.on_push = lambda branch: branch == "agent/1" or github.follow_branch(branch)
    day.project.push("agent/1", plain("later"))
    report = day.go(BATCH, runs=5, minutes=130)
    assert (day.modules, change(report, "#1")["waitsFor"]) == ("b", "GitHub to show the last push to its branch")
