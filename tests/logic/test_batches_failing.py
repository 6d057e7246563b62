"""land --all --batch-pr, where the batch fails, has no result, or is not ours."""

import pytest

from merge_gate.landing.assess.readiness import Readiness
from merge_gate.landing.batches.verdicts import Result, judge_checks
from merge_gate.landing.reasons import Cause, Need, Reason
from tests.support.batches import WHOLE, BatchDay
from tests.support.days import AGENT, CONFIG, LoggedAgent, bad, change, disputed, listed, locked, plain, statuses
from tests.support.github import FORBIDDEN

STALE = Reason(Need.ACT, Cause.CHECKS_STALE, "", ("build", "e2e"))


@pytest.fixture
def day(cli, project, github, tmp_path):
    return BatchDay(cli, project, github, tmp_path)


@pytest.mark.parametrize("culprit", "abcdef")
@pytest.mark.parametrize("method", ["merge", "squash"])
def test_the_others_land_and_the_culprit_stays_out(day, culprit, method):
    day.ready(*(bad(name) if name == culprit else listed(name) for name in "abcdef"))
    assert day.finish("--method", method) <= 4
    assert (day.modules, day.leftovers) == ("abcdef".replace(culprit, ""), [])
    assert max(day.batches_tested.values()) == 2
    (left,) = (each for each in day.report["changes"] if each["status"] == "blocked")
    assert "test_cart.py::test_total" in left["taskDirective"]
    assert day.writes_of()[1] == []


def test_a_failed_batch_is_run_again_and_split_in_one_round(day, github):
    day.ready(*map(plain, "abcdefg"), bad("h"))
    github.add_status(1, "unrelated", "success")
    day.land()
    day.run_ci()
    report = day.land()
    assert sorted(len(each["members"]) for each in report["batches"]) == [2, 4, 6, 8]
    assert f"Batch #{report['batches'][0]['pullRequestNumber']} has failed" in report["message"]
    assert len(github.reruns) == 1
    assert day.writes_of()[1] == []


@pytest.mark.parametrize("lands_by_a_push", [True, False])
def test_the_culprit_hears_what_has_landed_and_joins_again_once_its_head_changes(day, github, lands_by_a_push):
    github.require_approvals(0)
    github.takes_a_pushed_pull = lands_by_a_push
    day.conclusion = lambda files, attempt: "failure" if {"src/a.txt", "src/c.txt"} <= {*files} else "success"
    day.ready(plain("a"), plain("b"), plain("c"), plain("e"))
    day.finish("--comment", "--dispatch-event", "fix", "--wake", "next")
    assert "the latest first: #2, #1." in change(day.report, "#3")["taskDirective"]
    assert [each["client_payload"]["pullRequestNumber"] for each in github.dispatches] == [3]
    assert all(github.bodies(batch.number) == [] for batch in day.batches)
    day.project.push("agent/3", {"src/c.txt": None} | plain("d"))
    day.finish()
    assert day.modules == "abde"


@pytest.mark.parametrize("by", ["land", "resolve"])
def test_an_agent_repairs_the_culprit_with_the_batchs_log(day, cli, tmp_path, by):
    script = 'grep -q test_total "$MERGE_GATE_TASK_FILE" && rm bad && echo "bad: It broke the total" > '
    agent = LoggedAgent(tmp_path, f"{script} .merge-gate-resolve/dropped.txt")
    day.ready(listed("a"), bad("b") | listed("b"))
    if by == "resolve":
        day.finish("--comment")
        assert "merge-gate resolve" in change(day.report, "#2")["taskDirective"]
        assert cli("resolve", "--pr", 2, "--push", *agent.flags)["agentRuns"] == 1
    day.finish(*agent.flags)
    assert (day.modules, agent.starts) == ("ab", 1)


def test_a_flaky_failure_blames_nobody(day):
    day.conclusion = lambda files, attempt: "failure" if attempt == 1 and "src/c.txt" in files else "success"
    day.ready(*map(plain, "abc"))
    assert (day.finish(), day.modules, day.leftovers) == (2, "abc", [])


def test_where_a_run_cannot_be_started_again_a_copy_of_the_batch_is(day, github):
    github.inject("POST .*/rerun", FORBIDDEN)
    day.ready(plain("a"), bad("b"), plain("c"))
    day.finish()
    assert (day.modules, day.leftovers, change(day.report, "#2")["status"]) == ("ac", [], "blocked")
    assert max(day.batches_tested.values()) == 2


@pytest.mark.parametrize("base_has_ci", [True, False])
def test_a_base_that_fails_blames_no_member_and_its_repair_lets_all_go_on(day, github, base_has_ci):
    day.ready(*map(plain, "abc"))
    day.push_to_main({"bad": "x"})
    if base_has_ci:
        github.fail_on_base("test")
    day.finish()
    assert (day.modules, day.leftovers, day.report["status"]) == ("", [], "blocked")
    assert {each["waitsFor"] for each in day.report["changes"]} == {"a repair of the base"}
    assert day.writes_of()[1] == []
    day.open({"bad": None})
    day.finish()
    assert day.modules == "abc"


def test_ci_that_fails_on_everything_for_a_while_blames_nobody(day, github, clock):
    day.ready(plain("a"), plain("b"))
    day.finish()
    day.push_to_main({})
    day.ready(plain("c"), plain("d"))
    day.push_to_main(plain("e"))
    passed = {"id": 1, "name": "test", "status": "completed", "conclusion": "success", "check_suite": {"id": 0}}
    github.check_runs[day.origin.sha("main")].append(passed)
    working, day.conclusion = day.conclusion, lambda files, attempt: "failure"
    day.finish()
    assert {each["waitsFor"] for each in day.report["changes"]} == {"a repair of the base"}
    day.conclusion = working
    clock.advance(minutes=61)
    day.finish()
    assert day.modules == "abcde"


def test_a_base_that_passes_when_run_again_holds_nobody(day, github):
    day.ready(plain("a"), plain("b"))
    day.push_to_main(plain("c"))
    github.fail_on_base("test")
    working, day.conclusion = day.conclusion, lambda files, attempt: "failure"
    day.finish("--comment")
    assert "in: test" in github.bodies(1)[-1]
    day.conclusion = working
    github.check_runs[day.origin.sha("main")][-1]["conclusion"] = "success"
    assert (day.finish(), day.modules) == (1, "abc")


def test_a_prefix_that_has_passed_lands_though_a_later_member_has_changed(day):
    day.ready(*map(plain, "abc"), bad("d"))
    for _ in range(2):
        day.land()
        day.run_ci()
    day.project.push("agent/4", {"bad": None})
    day.land()
    assert day.modules == "abc"


def test_a_check_that_no_pull_request_of_ours_passes_is_not_the_bases_fault(day, github):
    day.ready(plain("a"), plain("b"))
    for _ in range(8):
        day.land("--comment", "--escalate", "@acme/leads")
        day.run_ci()
        for batch in day.batches:
            github.add_status(batch.number, "needs a label", "failure")
    assert (day.modules, day.leftovers) == ("ab", [])
    (told,) = (comment["body"] for comment in github.all_comments if "@acme/leads" in comment["body"])
    assert "needs a label" in told


def test_a_batch_that_passes_its_second_run_waits_for_no_prefix(day, github):
    day.ready(*map(plain, "abcd"))
    day.land()
    github.add_check(5, "test", "failure", run=90)
    day.land()
    github.check_runs[github.pulls[5].head_sha].clear()
    github.add_check(5, "test", "success", run=90)
    day.passed_trees.add(day.origin.sha(f"{WHOLE}^{{tree}}"))
    day.land()
    assert (day.modules, day.leftovers) == ("abcd", [])


@pytest.mark.parametrize(
    ("batch", "on_a_member", "result"),
    [
        ({"green": ("test",)}, {"green": ("test",)}, Result.PASSED),
        ({"green": ("test",), "skipped": ("docs",)}, {"green": ("test",), "skipped": ("docs",)}, Result.PASSED),
        ({"green": ("test",), "skipped": ("docs",)}, {"green": ("test",)}, Result.SKIPPED),
        ({"green": ("test",), "skipped": ("docs",)}, {}, Result.SKIPPED),
        ({"green": ("build",), "skipped": ("e2e",)}, {"stale": STALE}, Result.SKIPPED),
        ({"green": ("test",), "skipped": ("test",)}, {"green": ("test",), "skipped": ("test",)}, Result.PASSED),
        ({"green": ("test",), "skipped": ("test",)}, {"green": ("test",)}, Result.SKIPPED),
        ({"green": ("changes",), "skipped": ("unit tests",)}, {}, Result.SKIPPED),
        ({"green": ("test",), "skipped": ("deploy",)}, {}, Result.PASSED),
        ({"green": ("build",)}, {"stale": STALE}, Result.PENDING),
        ({"passed": ("docs",)}, {}, Result.SKIPPED),
        ({}, {}, Result.PENDING),
    ],
)
def test_what_counts_as_a_pass_where_docs_is_required(batch, on_a_member, result):
    checks = Readiness(**{"passed": batch.get("green", ())} | batch)
    assert judge_checks(checks, ["docs"], [Readiness(**on_a_member)]).result is result


@pytest.mark.parametrize("conclusion", ["skipped", "neutral"])
def test_a_skipped_job_is_no_pass_and_the_members_land_one_at_a_time(day, github, conclusion):
    day.ready(plain("a"), plain("b"))
    day.land()
    github.add_check(3, "build", "success", run=90, workflow=2)
    github.add_check(3, "test", conclusion, run=91)
    day.finish()
    (batch,) = day.batches
    assert (day.modules, day.leftovers, batch.merge_sha) == ("ab", [], None)
    assert "skipped" in batch.body.partition("\n")[2]


@pytest.mark.parametrize("has_started", [True, False])
def test_a_batch_that_times_out_is_given_up_and_a_person_is_told(day, github, clock, has_started):
    flags = ("--comment", "--escalate", "@acme/leads")
    day.ready(plain("a"), plain("b"))
    day.land(*flags)
    if has_started:
        github.add_check(3, "test", None, "in_progress", run=90)
    clock.advance(minutes=119)
    assert [each["state"] for each in day.land(*flags)["batches"]] == ["testing"]
    clock.advance(minutes=2)
    day.finish(*flags)
    assert (day.modules, day.leftovers, len(day.batches)) == ("ab", [], 1)
    assert sum("@acme/leads" in comment["body"] for comment in github.all_comments) == 1


def forge(day, files=None, message=None, parents=None):
    """Replaces the batch's last commit."""
    author = day.project.author
    author.git("fetch", "-q")
    author.git("switch", "-q", "-C", WHOLE, f"origin/{WHOLE}")
    author.write(files or {})
    author.git("add", "-A")
    message = (message or "{}").format(author.git("show", "-s", "--format=%B"))
    parents = [f"-p{each}" for each in parents or author.git("show", "-s", "--format=%P").split()]
    author.git("reset", "-q", "--hard", author.git("commit-tree", *parents, "-m", message, author.git("write-tree")))
    day.project.publish(WHOLE)


@pytest.mark.parametrize(
    "forgery",
    [
        {"files": {"backdoor": "x"}},
        {"files": {"CHANGELOG.md": "backdoor\n"}},
        {"message": "Fixes #77 backdoor\n\n{}"},
        {"message": "backdoor"},
        {"parents": ["HEAD^", "agent/1"]},
    ],
    ids=["a new file", "a resolved file", "its message", "no trailer", "its parents"],
)
def test_a_forged_batch_never_lands(day, forgery):
    day.ready(listed("a"), listed("b"))
    day.land()
    forge(day, **forgery)
    forged = day.origin.sha(WHOLE)
    heads = [day.origin.sha(f"agent/{number}") for number in (1, 2)]
    day.finish()
    assert (day.modules, day.leftovers, day.github.holds("main", forged)) == ("ab", [], False)
    assert [day.origin.sha(f"agent/{number}") for number in (1, 2)] == heads


@pytest.mark.parametrize("files", [{"limit.txt": "limit = b\n"}, {"deps/a": "backdoor\n"}], ids=["a drop", "elsewhere"])
def test_what_a_batch_calls_an_agents_work_is_judged_again(day, files):
    day.ready(disputed("b"))
    day.push_to_main({"limit.txt": "limit = 2\n"})
    day.land("--agent", AGENT)
    forge(day, files)
    day.run_ci()
    assert (statuses(day.land()), day.modules, day.leftovers) == ({"#1": "blocked"}, "", [])


def test_a_generator_that_never_writes_the_same_does_not_keep_batches_coming(day):
    day.push_to_main({".merge-gate.toml": CONFIG.replace("> deps.lock", "> deps.lock; date +%N >> deps.lock")})
    day.ready(locked("a"), locked("b"))
    day.finish()
    assert (day.modules, day.leftovers) == ("ab", [])
