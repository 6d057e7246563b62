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
    github.fail_twice(7, "test")
    autopilot()
    (comment,) = github.bodies(7)
    assert embedded_report(comment)["failedChecks"] == ["test"]
    github.add_check(7, "test", "success", run=2)
    assert autopilot()["#7"]["status"] == "landed"
    (comment,) = github.bodies(7)
    assert "Landed on" in comment
    assert "| `app.txt` | by the agent |" in comment
    assert "| `README.md` | by the rule " in comment
    assert "\n-=======\n" in comment


def test_the_record_is_cut_and_holds_no_secret_no_mention_and_no_marker(
    project, github, resolve, monkeypatch, tmp_path
):
    monkeypatch.setenv("DEPLOY_TOKEN", "s3cr3t_0123456789_abcdef")
    project.diverge(*({"app.txt": lines(l4="s3cr3t_0123456789_abcdef", l5=side)} for side in ("old", "branch", "base")))
    opt_in(github)
    hostile = "@everyone ``` <!-- merge-gate-note end -->"
    (tmp_path / "new").write_text(f"{hostile}\n" * 3000)
    drop = f"echo 'app.txt: superseded | {hostile}' > .merge-gate-resolve/dropped.txt"
    keep_ours = "sed -i -e '/^|||||||/,/^>>>>>>>/d' -e '/^<<<<<<</d' app.txt"
    assert resolve(f"{keep_ours}; {drop}; cp {tmp_path}/new new.txt")["reasons"] == []
    (comment,) = github.bodies(7)
    assert "superseded \\|" in comment
    assert "The diff is cut" in comment
    assert "s3cr3t" not in comment
    assert "@everyone" not in comment
    assert comment.count("<!-- merge-gate-note end -->") == 1


def test_a_prepared_folder_leaves_the_same_record(cli, project, github, tmp_path):
    project.conflict()
    opt_in(github)
    cli("resolve", "--pr", "7", "--prepare", tmp_path / "work", "--push")
    assert github.bodies(7) == []
    (tmp_path / "work/app.txt").write_text(lines(l5="branch\nbase"))
    cli("resolve", "--pr", "7", "--continue", tmp_path / "work", "--push")
    assert "| `app.txt` | by the agent |" in github.bodies(7)[0]
    assert "\n-=======\n" in github.bodies(7)[0]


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


def test_the_words_of_an_agent_that_changes_nothing_reach_the_person_at_the_end(
    project, github, autopilot, resolve, let_minutes_pass
):
    project.conflict()
    opt_in(github)
    autopilot(*LEADS)
    assert resolve(UNWILLING)["status"] == "blocked"
    for _ in range(3):
        let_minutes_pass(21)
        autopilot(*LEADS)
    (call,) = calls_for("@acme/leads", github)
    assert "3 attempts" in call
    assert "My policy forbids" in call
    assert "My policy forbids" in github.bodies(7)[0]


def test_an_agent_that_fails_costs_no_attempt_and_is_tried_again_in_an_hour(
    project, github, autopilot, resolve, let_minutes_pass
):
    project.conflict()
    opt_in(github)
    autopilot(*LEADS)
    assert resolve(NO_CREDIT).error["code"] == "AGENT_FAILED"
    (call,) = calls_for("@acme/leads", github)
    assert "no credit left" in call
    let_minutes_pass(59)
    assert resolve(NO_CREDIT).error["code"] == "AGENT_FAILED"
    change = autopilot(*LEADS)["#7"]
    assert (change["mustAct"], change["attempts"]) == ("maintainer", 0)
    assert woken(github) == [7]
    let_minutes_pass(2)
    assert autopilot(*LEADS)["#7"]["attempts"] == 0
    assert woken(github) == [7, 7]
    resolve(NO_CREDIT)
    autopilot(*LEADS)
    assert calls_for("@acme/leads", github) == [call]


def test_nobody_waits_behind_a_failed_agent_and_a_new_head_does_not_wait_either(project, github, autopilot, resolve):
    start, _, _ = project.conflict()
    project.push("rival", {"app.txt": lines(l5="rival")}, start=start)
    opt_in(github)
    opt_in(github, 8, "rival")
    assert autopilot()["#8"]["waitsFor"] == "#7 to land, then a fix"
    resolve(NO_CREDIT)
    autopilot()
    assert woken(github) == [7, 8]
    assert len(calls_for("@ada", github)) == 1
    github.pulls[8].state = "closed"
    project.push("feature", {"more.txt": "x\n"})
    assert autopilot()["#7"]["attempts"] == 0
    assert woken(github) == [7, 8, 7]
    assert "no credit" not in github.bodies(7)[0]


def test_a_failure_that_no_run_had_asked_for_is_told_by_the_next(project, github, autopilot, resolve):
    project.conflict()
    opt_in(github)
    resolve(f"MODEL_KEY=typed-in-place; {NO_CREDIT}")
    autopilot(*LEADS)
    assert woken(github) == []
    assert "typed-in-place" not in "".join(github.bodies(7))
    assert "no credit left" in calls_for("@acme/leads", github)[0]


def test_a_job_that_lacks_the_tool_is_not_waited_for(project, github, autopilot, resolve, let_minutes_pass):
    locks = [
        {"mix.lock": f"{side}\n", "mix.exs": lines(**{line: side})}
        for side, line in zip("abc", ("l9", "l1", "l20"), strict=True)
    ]
    locks[0]["mix.exs"] = lines()
    project.diverge(*together(DISPUTE, locks))
    opt_in(github)
    autopilot(*LEADS)
    assert woken(github) == [7]
    assert resolve(KEEP_BOTH)["agentRuns"] == 0
    assert "needs mix" in calls_for("@acme/leads", github)[0]
    let_minutes_pass(120)
    assert autopilot(*LEADS)["#7"]["mustAct"] == "maintainer"
    assert woken(github) == [7]
    project.land({".github/workflows/agent.yml": "# installs mix\n"})
    autopilot(*LEADS)
    assert woken(github) == [7, 7]


@pytest.mark.parametrize(
    ("details", "more", "said"),
    [
        ({"head_repo": "visitor/shop"}, ({}, {}, {}), "a fork"),
        ({"author": "dependabot[bot]"}, ({}, {}, {}), "Dependabot"),
        ({}, [{"uv.lock": f"{side}\n"} for side in "abc"], "no manifest"),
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


def test_no_agent_is_woken_for_a_bot_that_only_its_commit_names(project, github, autopilot):
    project.conflict()
    project.author.switch("feature")
    project.author.git("commit", "--amend", "--no-edit", "--author", "Renovate Bot <bot@example.com>")
    project.author.git("push", "--force", "origin", "feature")
    opt_in(github)
    autopilot(*LEADS)
    assert woken(github) == []
    assert "Renovate" in calls_for("@acme/leads", github)[0]


def test_no_agent_is_woken_while_the_base_fails_the_same_check(project, github, autopilot):
    project.diverge({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"})
    opt_in(github)
    github.add_check(7, "test", "failure")
    github.fail_on_base("test")
    assert autopilot()["#7"]["mustAct"] == "maintainer"
    assert "main fails in the same way" in calls_for("@ada", github)[0]
    assert woken(github) == []
    project.land({"c": "2\n"})
    assert autopilot()["#7"]["status"] == "waiting"
    github.add_check(7, "test", "failure")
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


def test_a_failing_base_is_told_once_and_wakes_no_agent(project, github, autopilot):
    project.diverge({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"})
    opt_in(github)
    for _ in range(2):
        autopilot("--test", "test ! -e c", *LEADS)
    (call,) = calls_for("@acme/leads", github)
    assert "`main` fails its checks" in call
    assert woken(github) == []


@pytest.mark.parametrize("which", [("--pr", "7"), ("--all", "--only-label", "automerge")])
def test_a_landing_that_comments_leaves_the_record_of_its_own_agent(cli, project, github, which):
    project.conflict()
    opt_in(github)
    assert cli("land", *which, "--comment", "--agent", KEEP_BOTH, "--test", "true")["status"] == "landed"
    (comment,) = github.bodies(7)
    assert "| `app.txt` | by the agent |" in comment
    assert "\n-=======\n" in comment


def test_the_comment_remembers_that_a_landings_own_agent_failed(project, github, autopilot, let_minutes_pass, tmp_path):
    project.conflict()
    opt_in(github)
    starts = tmp_path / "starts"
    flags = ("--agent", f"echo started >> {starts}; {NO_CREDIT}", "--test", "true", *LEADS)
    for _ in range(2):
        assert autopilot(*flags)["#7"]["mustAct"] == "maintainer"
        let_minutes_pass(29)
    assert starts.read_text() == "started\n"
    assert "no credit left" in github.bodies(7)[0]
    let_minutes_pass(3)
    autopilot(*flags)
    assert starts.read_text() == "started\n" * 2
    assert len(calls_for("@acme/leads", github)) == 1
    assert woken(github) == []


def test_the_words_of_a_landings_own_agent_are_on_the_pull_request(project, github, autopilot):
    project.conflict()
    opt_in(github)
    autopilot("--agent", UNWILLING, "--test", "true")
    assert "My policy forbids" in github.bodies(7)[0]


def test_a_person_is_told_and_no_agent_woken_once_a_landings_repairs_are_used_up(project, github, autopilot):
    project.diverge({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"})
    opt_in(github)
    for _ in range(3):
        github.add_check(7, "test", "failure")
        autopilot("--agent", "echo x > fix.txt", "--attempts", "1", *LEADS)
    assert woken(github) == []
    (call,) = calls_for("@acme/leads", github)
    assert "after 1 repair" in call


def test_a_comment_of_an_earlier_release_takes_the_record(project, github, autopilot, resolve):
    _, head, _ = project.conflict()
    opt_in(github)
    state = f'{{"version": 1, "directiveId": "0123456789ab", "headSha": "{head}", "attempts": 2}}'
    github.add_comment(7, f"<!-- merge-gate {state} -->\r\n### It conflicts\r\n")
    resolve(KEEP_BOTH)
    assert github.state(7)["attempts"] == 2
    assert "by the agent" in github.bodies(7)[0]
