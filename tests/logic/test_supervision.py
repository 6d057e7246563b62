"""A scan as the fleet's supervisor: what the plan knows, whose agent is woken, and when a person is told."""

import json
from datetime import timedelta

import pytest

from merge_gate.adapters.github import calls
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.clock import now
from tests.support.github import BOT, FORBIDDEN
from tests.support.markdown import embedded_report
from tests.support.repos import lines
from tests.support.server import Reply

NEXT = {"wake": "next", "dispatch_event": "fix"}


def open_pulls(project, github, *changes, base=None):
    """Pull request N has the Nth of `changes`. Then `base` lands."""
    project.start({"f": lines(), "g": lines()})
    for number, files in enumerate(changes, 1):
        project.push(f"b{number}", files)
        github.open_pull(number, f"b{number}")
    if base:
        project.land(base)


def matrix(run):
    return [row["pr"] for row in json.loads(run.outputs["matrix"])["include"]]


def woken(github):
    return [each["client_payload"]["pullRequestNumber"] for each in github.dispatches]


def steps(run):
    return [(change["mustAct"], change["waitsFor"]) for change in run.report["changes"]]


@pytest.fixture
def let_minutes_pass(monkeypatch):
    clock = [now()]
    monkeypatch.setattr("merge_gate.notify.notifier.now", lambda: clock[-1])
    return lambda minutes: clock.append(clock[-1] + timedelta(minutes=minutes))


@pytest.fixture
def broken(project, github):
    project.conflict()
    return github.open_pull(7)


@pytest.mark.parametrize("verify", [{}, {"verify": "true", "test": "test ! -f draft"}])
def test_the_plan_knows_drafts_holds_and_red_ci(action, project, github, verify):
    open_pulls(project, github, {"f": lines(l5="a"), "draft": "x"}, {"f": lines(l5="b")}, *({n: n} for n in "345"))
    project.push("child", {"child": "x"}, start="b1")
    github.open_pull(6, "child")
    github.pulls[1].draft = True
    github.pulls[3].labels.append("Do Not Merge")
    github.add_check(4, "test", "failure")
    github.add_check(4, "test", "success", run=2, event="push")
    github.add_check(5, "test", status="queued")
    github.add_status(2, "merge-gate", "failure")  # of a conflict that is gone
    run = action("schedule", mention="agent", **verify)
    (plan,) = run.report["plans"]
    assert plan["land"] == ["#2", "#5"]
    assert [(each["id"], each["blockedBy"], each["reasons"]) for each in plan["wait"]] == [
        ("#1", [], ["PR #1 is a draft."]),
        ("#3", [], ["PR #3 is on hold by its label: do not merge."]),
        ("#4", [], ["Checks have failed: test."]),
        ("#6", ["#1"], []),
    ]
    assert steps(run)[3:] == [("author", "a fix of test"), ("nobody", "test to finish"), ("nobody", "#1 to land")]
    assert (len(github.ci_queries), github.writes, matrix(run), run.warnings) == (1, [], [], "")


def test_an_ignored_check_and_our_own_job_are_not_red_ci(action, project, github):
    workflow = "jobs:\n  gate:\n    steps:\n      - uses: acme/merge-gate@v2\n"
    base = {".merge-gate.toml": '[land]\nignore-checks = ["cov*"]\n', ".github/workflows/1.yml": workflow}
    open_pulls(project, github, {"a": "a"}, base=base)
    github.add_check(1, "coverage", "failure", run=2, workflow=2)
    github.add_check(1, "gate", "failure")
    assert action("schedule").report["plans"][0]["land"] == ["#1"]


def test_the_query_shrinks_until_it_is_answered(action, project, github, monkeypatch):
    monkeypatch.setattr("merge_gate.adapters.github.ci_query.PAGE_SIZES", (100, 30, 2))
    open_pulls(project, github, *({n: n} for n in "123"))
    github.add_status(3, "build", "error")
    github.largest_page = 2
    run = action("schedule")
    assert (run.report["plans"][0]["land"], run.warnings) == (["#1", "#2"], "")
    assert [(each["size"], each["after"]) for each in github.ci_queries] == [
        (100, None),
        (30, None),
        (2, None),
        (2, "2"),
    ]


@pytest.mark.parametrize(
    "reply",
    [FORBIDDEN, Reply(502), Reply(200, {"errors": [{"type": "RATE_LIMITED"}]}), None],
)
def test_ci_that_cannot_be_read_is_said_and_costs_no_call_for_each(action, project, github, reply):
    open_pulls(project, github, {"a": "a"}, {"b": "b"})
    github.pulls[2].draft = True
    github.add_check(1, "test", "failure")
    if reply:
        github.inject("graphql", reply)
    github.refused_fields = ["statusCheckRollup"]
    run = action("schedule")
    assert (run.code, run.report["plans"][0]["land"], "Could not read the CI" in run.warnings) == (0, ["#1"], True)
    assert [str(call) for call in github.api_calls if "/commits/" in call.path or "/actions/" in call.path] == []


@pytest.mark.parametrize("reply", [Reply(404), Reply(200, {"data": {}})])
def test_a_server_that_lacks_the_query_is_asked_by_rest(action, project, github, reply):
    open_pulls(project, github, {"a": "a"}, {"b": "b"})
    github.add_check(1, "test", "failure")
    github.inject("graphql", reply)
    run = action("schedule")
    assert (run.report["plans"][0]["land"], "Could not read the CI" in run.warnings) == (["#2"], False)


def test_only_those_whose_fix_can_land_next_are_woken(action, project, github):
    same_line = [{"f": lines(l5=str(number))} for number in range(5)]
    changes = *same_line, {"f": lines(l15="far away")}, {"g": lines(l5="x", l10="x")}, {"g": lines(l10="clean")}
    open_pulls(project, github, *changes, base={"f": lines(l5="base", l15="base"), "g": lines(l5="base")})
    github.pulls[1].draft = True
    github.pulls[2].author = "dependabot[bot]"
    github.pulls[3].labels.append("hold")
    run = action("schedule", **NEXT)
    assert (matrix(run), woken(github)) == ([4, 6], [4, 6])
    assert [len(github.comments(number)) for number in range(1, 9)] == [1] * 7 + [0]
    assert steps(run)[:5] == [*[("author", "a fix")] * 3, ("agent", "a fix"), ("nobody", "#4 to land, then a fix")]
    assert "4 comes first" in github.bodies(5)[0]
    assert steps(run)[6] == ("nobody", "#8 to land, then a fix")
    assert "| Change | Author | State | Waits for | Must act |" in run.summary
    assert "`dependabot[bot]` | conflict | a fix | its author |" in run.summary

    for number in (1, 5):  # a run for one pull request keeps to the scan's order
        action.on_pull(number, **NEXT)
    github.pulls[1].draft = False
    assert (matrix(action("schedule", **NEXT)), woken(github)) == ([4, 6], [4, 6]), "an agent at work keeps its turn"
    github.pulls[4].state = "closed"
    github.merge(8)
    action("schedule", **NEXT)
    assert woken(github) == [4, 6, 1, 7]


def test_a_child_waits_for_its_broken_parent(action, project, github):
    open_pulls(project, github, {"f": lines(l5="parent")})
    project.push("child", {"g": lines(l5="child")}, start="b1")
    github.open_pull(2, "child", base="b1")
    project.push("b1", {"g": lines(l5="parent")})
    project.land({"f": lines(l5="base")})
    assert matrix(action("schedule", wake="next", dry_run="true")) == [1]


@pytest.mark.parametrize(
    "way", [{"mention": "agent"}, {"dispatch_event": "fix"}, {}], ids=["mention", "event", "matrix"]
)
def test_a_silent_agent_uses_up_its_attempts_and_a_person_is_told_once(action, github, broken, let_minutes_pass, way):
    def scan_after(minutes):
        let_minutes_pass(minutes)
        run = action("schedule", wake_timeout="30", escalate="@acme/leads", **way)
        return matrix(run), run.report["changes"][0]["attempts"]

    assert scan_after(0) == ([7], 0)
    writes = github.writes
    assert (scan_after(29), github.writes) == (([], 0), writes)
    assert scan_after(1) == ([7], 1)
    assert "did not push in time: failed attempt 1 of 3" in github.bodies(7)[0]
    assert [scan_after(30) for _ in range(4)] == [([7], 2), ([], 3), ([], 3), ([], 3)]
    assert sum(body.startswith("@acme/leads this pull request needs a person") for body in github.bodies(7)) == 1
    assert len(github.dispatches) + sum(body.startswith("@agent") for body in github.bodies(7)) == 3 * len(way)


def test_a_changing_conflict_gives_a_silent_agent_no_more_time(action, project, github, broken, let_minutes_pass):
    for text in ("one", "two", "three"):
        project.land({"app.txt": lines(l5=text)})
        action("schedule", wake_timeout="30", dispatch_event="fix")
        let_minutes_pass(20)
    assert (github.state(7)["attempts"], woken(github)) == (1, [7, 7])


def test_one_that_needs_a_person_gives_up_its_turn(action, project, github):
    open_pulls(project, github, {"f": lines(l5="1")}, {"f": lines(l5="2")}, base={"f": lines(l5="base")})
    assert [matrix(action("schedule", wake="next", wake_timeout="0")) for _ in range(4)] == [[1], [1], [1], [2]]


def test_the_clock_of_an_agent_that_1_0_woke_starts_without_a_second_wake(action, github, broken):
    action("schedule", dispatch_event="fix")
    comment = github.comments(7)[0]
    kept = ("version", "directiveId", "headSha", "attempts", "topic", "ancestor", "episode", "dispatched")
    comment["body"] = f"<!-- merge-gate {json.dumps({key: github.state(7)[key] for key in kept})} -->\nOld text"
    action("schedule", dispatch_event="fix", wake_timeout="30")
    assert (woken(github), bool(github.state(7)["wokenAt"])) == ([7], True)


def test_a_timeout_needs_the_comment(action, broken):
    assert "do nothing without `comment`" in action("schedule", wake_timeout="5", comment="false").warnings


def test_a_failed_test_wakes_an_agent(action, project, github):
    open_pulls(project, github, {"bad": "x"}, {"good": "x"})
    options = {"verify": "true", "test": "test ! -f bad", "dispatch_event": "fix"}
    assert json.loads(action("schedule", **options).outputs["matrix"])["include"][0]["status"] == "failed"
    assert (woken(github), github.comments(2)) == ([1], [])
    assert github.dispatches[0]["client_payload"]["taskDirective"].startswith("VALIDATION FAILED for PR #1")
    project.push("b1", {"bad": None, "fine": "x"})
    assert (matrix(action("schedule", **options)), "Validation passed" in github.bodies(1)[0]) == ([], True)


def test_a_failure_that_validate_found_is_supervised_by_later_scans(action, project, github):
    open_pulls(project, github, {"bad": "x"})
    action("schedule", mode="validate", pr=1, test="test ! -f bad", commit_status="true")
    runs = [action("schedule", wake="next", wake_timeout="0", commit_status="true") for _ in range(2)]
    assert ([matrix(run) for run in runs], runs[1].report["plans"][0]["land"]) == ([[1], [1]], [])
    assert (github.state(1)["attempts"], github.statuses[github.pulls[1].head_sha][-1]["state"]) == (1, "failure")


def test_red_ci_wakes_the_next_agent_and_only_green_ci_ends_the_count(action, project, github):
    open_pulls(project, github, {"a": "a"})
    options = NEXT | {"commit_status": "true"}
    for attempt in range(2):
        github.add_check(1, "test", "failure")
        assert (matrix(action("schedule", **options)), github.state(1)["attempts"]) == ([1], attempt)
        assert "/actions/runs/1/job/5" in embedded_report(github.bodies(1)[0])["taskDirective"]
        assert github.statuses[github.pulls[1].head_sha][-1]["state"] == "success"
        project.push("b1", {"a": str(attempt)})
        assert matrix(action("schedule", **options)) == []
    github.add_check(1, "test", "success")
    action("schedule", **options)
    assert (woken(github), "Checks have passed" in github.bodies(1)[0]) == ([1, 1], True)


@pytest.mark.parametrize(("first", "second"), [(BOT, "app[bot]"), ("app[bot]", BOT), ("maintainer", "app[bot]")])
def test_a_change_of_token_starts_no_second_comment_and_no_second_wake(action, project, github, broken, first, second):
    for github.login in (first, second):
        action("schedule", mention="agent")
    project.push("feature", {"other": "x"})
    action.on_pull(7)
    assert (len(github.comments(7)), github.state(7)["attempts"]) == (2, 1)


@pytest.mark.parametrize("author", ["visitor", "another-app[bot]"])
def test_a_comment_that_anyone_could_have_written_is_not_trusted(action, github, broken, author):
    action.on_pull(7)
    copy = github.all_comments.pop()["body"].replace('"attempts": 0', '"attempts": 3')
    github.add_comment(7, copy, author)
    assert matrix(action("schedule")) == [7]
    assert (github.bodies(7)[0], len(github.comments(7))) == (copy, 2)


def test_writes_keep_to_githubs_limits_from_the_first_one(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(calls, "monotonic", lambda: clock[-1])
    monkeypatch.setattr(calls, "sleep", lambda seconds: clock.append(clock[-1] + seconds))
    pacer, times = calls.Pacer(), []
    for _ in range(500):
        pacer.wait_for_a_write("write")
        times.append(clock[-1])
        clock.append(clock[-1] + 0.25)
    assert min(later - earlier for earlier, later in zip(times, times[80:], strict=False)) == 60
    with pytest.raises(GitHubError, match="500 writes"):
        pacer.wait_for_a_write("write")
