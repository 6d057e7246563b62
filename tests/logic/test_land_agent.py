"""What `land` gives to an agent, what it records of that, and what it does when the agent fails."""

import os
import time

import pytest

from tests.support.agent import shell
from tests.support.days import (
    AGENT,
    Day,
    LoggedAgent,
    LoggedTest,
    PullDay,
    bad,
    change,
    disputed,
    listed,
    plain,
    statuses,
)

CALLER = {"call.txt": "charge the price(amount) to the customer\n"}
REPAIR = "sed -i 's/(amount)/(amount, currency)/' call.txt"
# A caller must pass a currency once `a` has landed.
CALLS_FIT = "! test -e src/a.txt || ! grep -s 'price(amount)' call.txt"
DROPS = "echo 'limit = b' > limit.txt; echo 'limit.txt: b replaces a' > .merge-gate-resolve/dropped.txt"
NO_CREDIT = "echo No credit is left, request $$.; exit 1"


@pytest.fixture
def day(cli, project, tmp_path):
    return Day(cli, project, tmp_path)


@pytest.fixture
def pulls(cli, project, github, tmp_path):
    return PullDay(cli, project, github, tmp_path)


def message_of(day, revision="main"):
    return day.origin.git("log", "-1", "--format=%B", revision)


def with_a_culprit(day):
    day.add("a", plain("a"))
    day.add("b", plain("b") | CALLER)
    day.add("c", plain("c"))
    day.test = LoggedTest(day.folder, CALLS_FIT)


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_culprit_is_repaired_once_the_rest_has_landed_and_is_known_to_have_landed(day, method):
    with_a_culprit(day)
    report = day.land("--method", method, "--agent", REPAIR)
    assert statuses(report) == {"a": "landed", "c": "landed", "b": "landed"}
    assert "currency" in day.show("call.txt")
    assert report["testRuns"] == len(day.test.trees)
    assert "- call.txt: by the agent, outside the hunks" in message_of(day)
    assert change(report, "b")["files"][0]["outsideHunks"]
    assert day.verdicts()["b"] == ("landed", "merged")


@pytest.mark.slow
def test_a_squash_in_which_the_agent_renamed_a_file_does_not_land_again(day):
    day.add("b", {"migrations/0002_coupons.sql": "create table coupons;\n"})
    day.push_to_main({"migrations/0002_tags.sql": "create table tags;\n"})
    day.land("--method", "squash", "--agent", "cd migrations; mv 0002_coupons.sql 0003_coupons.sql")
    assert day.verdicts() == {"b": ("landed", "merged")}
    day.repo.git("switch", "-q", "agent/b")
    day.repo.commit(plain("b"), "Go on")
    assert statuses(day.land("--method", "squash")) == {"b": "landed"}
    assert day.origin.git("ls-tree", "--name-only", "main:migrations").split() == ["0002_tags.sql", "0003_coupons.sql"]


@pytest.mark.slow
def test_a_resolution_keeps_its_record_and_is_tested_when_the_base_moves_meanwhile(day):
    day.add("b", disputed("b"))
    day.push_to_main(disputed("a"))
    day.repo.commit(plain("c"), "Add c")
    report = day.land("--agent", f"{DROPS}; git -C {day.repo} push -q origin main")
    assert report["agentRuns"] == 1
    assert day.test.trees == ["a b", "a b c"]
    assert "Dropped: b replaces a" in message_of(day)


def test_a_failed_test_goes_back_to_the_agent_and_its_fix_is_tested_once(day):
    day.each(disputed, "ab")
    agent = LoggedAgent(day.folder, f"{AGENT}; if [ $RUN = 1 ]; then echo x > bad; else rm bad; fi")
    report = day.land(*agent.flags)
    assert statuses(report) == {"a": "landed", "b": "landed"}
    assert day.test.trees == ["a", "a b", "a b"]
    assert report["agentRuns"] == 2


def test_a_change_that_the_agent_cannot_repair_keeps_its_own_failure(day):
    day.add("a", bad("a"))
    day.add("child", plain("c"), start="agent/a")
    agent = LoggedAgent(day.folder, "echo $RUN > note.txt")
    report = day.land(*agent.flags, "--attempts", 2)
    assert statuses(report) == {"a": "blocked", "child": "waiting"}
    assert agent.starts == 2
    assert change(report, "a")["taskDirective"].startswith("VALIDATION FAILED")


@pytest.mark.parametrize("status", [0, 1])
def test_the_text_report_has_the_last_words_of_an_agent_that_changed_nothing(day, status):
    day.add("a", bad("a"))
    printed = day.land("--agent", f"echo No.; echo Too hard.; exit {status}", "--format", "text").stdout
    assert "Too hard." in map(str.strip, printed.splitlines())


def test_no_agent_repairs_a_change_that_no_test_would_let_land(day):
    day.add("a", {"notes.txt": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"})
    day.test.flags = ()
    agent = LoggedAgent(day.folder, "echo a b > notes.txt")
    assert statuses(day.land(*agent.flags)) == {"a": "blocked"}
    assert agent.starts == 0
    assert statuses(day.land(*agent.flags, "--allow-untested")) == {"a": "landed"}


def test_no_agent_repairs_a_change_where_the_base_fails(day):
    day.add("a", plain("a"))
    day.push_to_main(bad("base"))
    agent = LoggedAgent(day.folder, "rm bad")
    assert "already fails" in day.land(*agent.flags)["message"]
    assert agent.starts == 0


@pytest.mark.slow
def test_the_policy_holds_for_a_file_that_the_agent_adds(day):
    policy = '[[land.rule]]\nbranches = ["agent/*"]\npaths = ["src/**", "call.txt"]\nauto = true\n'
    day.push_to_main({".merge-gate.toml": policy} | plain("a"))
    day.add("b", CALLER)
    day.test = LoggedTest(day.folder, CALLS_FIT)
    report = day.land("--auto", "--agent", f"{REPAIR}; echo x > deploy.sh")
    assert statuses(report) == {"b": "skipped"}
    assert "does not cover deploy.sh" in " ".join(change(report, "b")["reasons"])


def test_the_real_run_lands_what_the_dry_run_showed(day):
    with_a_culprit(day)
    day.each(disputed, "de")
    agent = LoggedAgent(day.folder, f"if grep -q '^<<<' limit.txt; then {AGENT}; else {REPAIR}; fi; echo $$ > $RUN.txt")
    dry = day.land("--dry-run", *agent.flags)
    real = day.land(*agent.flags)
    assert list(statuses(real)) == list(statuses(dry))
    assert set(statuses(real).values()) == {"landed"}
    assert agent.starts == dry["agentRuns"] == 2
    assert real["agentRuns"] == 0
    assert f"+{day.show('2.txt')}\n" in dry["agentDiff"]


@pytest.mark.slow
def test_a_resolution_is_remembered_until_it_fails_or_is_replaced(day):
    day.add("b", disputed("b"))
    day.push_to_main(disputed("a"))
    day.test = LoggedTest(day.folder, f"! test -e {day.folder}/refuse-$(cat run.txt)")
    agent = LoggedAgent(day.folder, f"{AGENT}; echo $RUN > run.txt")
    resolve = ("resolve", "-C", day.repo, "--head", "agent/b", *day.test.flags, *agent.flags)
    day.cli(*resolve, "--dry-run")
    day.cli(*resolve, "--dry-run", "--no-cache")
    (day.folder / "refuse-2").touch()
    assert day.cli(*resolve, "--dry-run")["agentRuns"] == 0
    for entry in (day.repo.path / ".git/merge-gate/cache").iterdir():
        if b'"test": ' in entry.read_bytes():
            entry.unlink()
    assert day.cli(*resolve, "--dry-run")["agentRuns"] == 1
    assert day.cli(*resolve)["agentRuns"] == 0
    assert day.repo.git("show", "agent/b:run.txt") == "3"


def test_an_agent_that_fails_stops_no_other_change_and_is_not_started_again_for_an_hour(day):
    day.each(disputed, "ab")
    day.add("c", plain("c"))
    agent = LoggedAgent(day.folder, NO_CREDIT)
    report = day.land(*agent.flags)
    assert report.code == 2
    assert report["error"]["code"] == "AGENT_FAILED"
    assert statuses(report) == {"a": "landed", "c": "landed", "b": "blocked"}
    assert change(report, "b")["mustAct"] == "maintainer"
    assert "No credit is left" in change(report, "b")["reasons"][0]

    alone = day.cli("land", "-C", day.repo, "--head", "agent/b", *day.test.flags, *agent.flags)
    assert "No credit is left" in alone.error["message"]
    assert agent.starts == 1
    day.land(*agent.flags, "--no-cache")
    assert agent.starts == 2
    for entry in (day.repo.path / ".git/merge-gate/cache").iterdir():
        os.utime(entry, (time.time() - 3700,) * 2)
    day.land(*agent.flags)
    assert agent.starts == 3
    assert day.land("--agent", AGENT).code == 0


def test_an_agent_that_fails_twice_alike_is_not_started_for_the_rest(day):
    day.each(disputed, "abcd")
    agent = LoggedAgent(day.folder, NO_CREDIT)
    report = day.land(*agent.flags)
    assert agent.starts == 2
    assert change(report, "d")["mustAct"] == "maintainer"


@pytest.mark.slow
def test_an_agent_that_fails_for_one_change_resolves_the_next(day):
    day.each(disputed, "abc")
    report = day.land("--agent", f"if test -e src/b.txt; then exit 1; fi; {AGENT}")
    assert statuses(report) == {"a": "landed", "c": "landed", "b": "blocked"}


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("resolved", ["at its turn", "earlier"])
def test_the_record_lands_and_the_printed_commands_show_and_revert_it(day, method, resolved):
    day.add("b", disputed("b") | listed("b"))
    start = day.push_to_main(disputed("a") | listed("a"))
    day.add("c", plain("c"))
    day.repo.git("commit", "--allow-empty", "-m", "Plan more")
    day.repo.commit({"more.txt": "more\n"}, "Add more")
    if resolved == "earlier":
        how = "rebase" if method == "rebase" else "merge"
        day.cli("resolve", "-C", day.repo, "--head", "agent/b", "--agent", DROPS, "--method", how, *day.test.flags)
    printed = day.land("--method", method, "--agent", DROPS, "--format", "text").stdout
    messages = day.origin.git("log", "--first-parent", "--format=%B", "main")
    assert messages.count("- limit.txt: by the agent. Dropped: b replaces a") == 1
    assert "- CHANGELOG.md: by the rule" in messages
    assert "Dropped: b replaces a" in printed

    show, revert = [line for line in printed.splitlines() if " git " in line][-2:]
    assert "limit = b" in shell(day.repo, show).stdout.decode()
    assert shell(day.repo, revert).returncode == 0
    assert day.origin.sha("main^{tree}") == day.origin.sha(f"{start}^{{tree}}")


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_pull_requests_record_is_in_the_pushed_commit_and_in_the_landed_one(pulls, project, method):
    pulls.open(disputed("a"), disputed("b"))
    clone = project.clone()
    report = pulls.land("--method", method, "--agent", DROPS)
    assert "Dropped: b replaces a" in message_of(pulls, "agent/2")
    assert "Dropped: b replaces a" in message_of(pulls)
    assert "-limit = a" in shell(clone, report["showCommand"]).stdout.decode()
    assert shell(clone, report["revertCommand"]).returncode == 0
    assert pulls.origin.git("show", "main:limit.txt") == "limit = 1"


@pytest.mark.parametrize(("agent", "status"), [(AGENT, "landed"), (DROPS, "waiting")], ids=["keeps both", "drops"])
def test_an_approval_covers_only_work_inside_the_hunks_that_drops_nothing(pulls, github, agent, status):
    github.rules.append({"type": "pull_request", "parameters": {"required_approving_review_count": 1}})
    pulls.open(disputed("a"), disputed("b"))
    for number in (1, 2):
        github.add_review(number, "reviewer", "APPROVED")
    dry = pulls.land("--agent", agent, "--dry-run")
    assert statuses(dry)["#2"] == status.replace("landed", "ready")
    report = pulls.land("--agent", agent)
    assert statuses(report)["#2"] == status
    assert "by the agent" in message_of(pulls, "agent/2")


def test_a_repair_of_failed_ci_waits_for_checks_that_have_yet_to_start(pulls, github):
    pulls.open(plain("a"))
    github.fail_twice(1, "lint")
    pulls.land("--agent", "echo x > fix.txt")
    assert change(pulls.land(), "#1")["waitsFor"] == "lint to start"
    github.add_check(1, "lint", "success")
    assert statuses(pulls.land()) == {"#1": "landed"}


def test_the_report_shows_the_agents_edits_that_were_pushed_and_wait(pulls, project, github):
    pulls.open(plain("a"))
    github.fail_twice(1, "lint")
    clone = project.clone()
    report = pulls.land("--agent", "echo mended > fix.txt")
    assert "+mended" in shell(clone, report["showCommand"]).stdout.decode()


@pytest.mark.slow
def test_a_pull_request_whose_ci_fails_is_repaired_but_not_for_ever(pulls, github):
    pulls.open(plain("a"))
    agent = LoggedAgent(pulls.test.log.parent, 'grep -q "CI failed" "$MERGE_GATE_TASK_FILE" && echo x > fix-$RUN.txt')
    for _ in range(2):
        github.fail_twice(1, "test")
        assert statuses(pulls.land(*agent.flags, "--attempts", 2)) == {"#1": "waiting"}
    github.add_check(1, "test", "failure")
    report = pulls.land(*agent.flags, "--attempts", 2)
    assert agent.starts == 2
    assert "after 2 repairs" in change(report, "#1")["reasons"][0]
    assert change(report, "#1")["mustAct"] == "maintainer"
