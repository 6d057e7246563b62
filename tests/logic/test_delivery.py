"""What a pull request hears: comment, label, status and wake-up."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import run_cli
from tests.support.github import BAD_GATEWAY, FORBIDDEN, rate_limited
from tests.support.markdown import embedded_report
from tests.support.repos import lines
from tests.support.server import DROP, Reply

CREATE = r"POST .*/comments$"


@pytest.fixture
def pull(project, github):
    project.conflict()
    return github.open_pull(7)


def fix(project):
    project.author.git("switch", "-q", "feature")
    project.author.git("merge", "-X", "theirs", "main")
    project.publish("feature")


def mentions(github):
    return [body for body in github.bodies(7) if body.startswith("@agent")]


def test_a_conflict_is_told_once(action, project, github, pull):
    options = {"mention": "agent", "dispatch_event": "fix-conflict", "commit_status": "true"}
    first = action.on_pull(7, **options)
    comment, mention = github.comments(7)
    assert embedded_report(comment["body"])["taskDirective"] == first.outputs["task-directive"]
    assert github.state(7).items() >= {"version": 1, "headSha": pull.head_sha, "attempts": 0}.items()
    assert mention["body"].startswith("@agent ")
    assert comment["html_url"] in mention["body"]
    assert pull.labels == ["merge-conflict"]
    assert [(each["state"], each["context"]) for each in github.statuses[pull.head_sha]] == [("failure", "merge-gate")]
    payload = {
        key: first.report[key] for key in ("pullRequestNumber", "headSha", "base", "directiveId", "taskDirective")
    }
    assert github.dispatches == [{"event_type": "fix-conflict", "client_payload": payload | {"headRef": "feature"}}]
    writes = github.writes
    for number in range(5):
        project.land({"unrelated": str(number)})
        assert action.on_pull(7, **options).report["directiveId"] == github.state(7)["directiveId"]
    assert github.writes == writes


def test_a_fix_is_said_and_a_new_conflict_wakes_again(action, project, github, pull):
    action.on_pull(7, mention="@agent")
    fix(project)
    assert action.on_pull(7, mention="@agent", commit_status="true").code == 0
    assert "Conflict resolved" in github.bodies(7)[0]
    assert (pull.labels, github.statuses[pull.head_sha][-1]["state"]) == ([], "success")
    project.push("feature", {"app.txt": lines(l5="again")})
    project.land({"app.txt": lines(l5="base again")})
    action.on_pull(7, mention="@agent")
    assert (len(mentions(github)), github.state(7)["attempts"]) == (2, 0)


def test_a_pull_request_that_never_conflicted_hears_nothing(action, project, github):
    project.diverge({"f": "a"}, {"g": "b"}, {"h": "c"})
    github.open_pull(7)
    assert (action.on_pull(7, mention="agent").status, github.writes) == ("clean", [])


def test_three_failed_attempts_ask_for_a_person(action, project, github, pull):
    action.on_pull(7, mention="agent")
    for attempt, files in enumerate([{"other": "1"}, {"app.txt": lines(l5="both, without a merge")}], 1):
        project.push("feature", files)
        action.on_pull(7, mention="agent")
        assert f"failed attempt {attempt} of 3" in github.bodies(7)[0]
        assert len(mentions(github)) == attempt + 1
    project.push("feature", {"other": "2"})
    action.on_pull(7, mention="agent")
    assert "A person is needed" in github.bodies(7)[0]
    assert len(mentions(github)) == 3
    fix(project)
    action.on_pull(7)
    assert github.state(7)["attempts"] == 0


@pytest.mark.parametrize("login", ["github-actions[bot]", "fixer[bot]", "maintainer"])
def test_our_comment_is_found_on_page_two_and_a_copy_is_left_alone(action, project, github, pull, login):
    github.login = login
    for _ in range(120):
        github.add_comment(7, "Talk", "visitor")
    action.on_pull(7)
    ours = github.comments(7)[-1]
    copied = ours["body"]
    github.comments(7)[0]["body"] = copied
    quote = github.add_comment(7, f"> {copied}", login)
    fix(project)
    action.on_pull(7)
    assert "Conflict resolved" in ours["body"]
    assert (github.bodies(7)[0], quote["body"], len(github.comments(7))) == (copied, f"> {copied}", 122)


def test_overlapping_runs_leave_one_comment_and_one_mention(github, pull):
    command = ("format-ci", "--pr", "7", "--comment", "--mention", "agent")
    with ThreadPoolExecutor(5) as pool:
        assert [outcome.code for outcome in pool.map(lambda _: run_cli(*command), range(5))] == [0] * 5
    assert (len(github.comments(7)), len(mentions(github)), github.state(7)["attempts"]) == (2, 1, 0)


def test_a_parallel_run_that_comments_first_wins(action, github, pull):
    action.on_pull(7)
    body = github.all_comments.pop()["body"]
    github.inject(CREATE, lambda: github.add_comment(7, body), times=1)
    action.on_pull(7, dispatch_event="fix")
    assert (github.bodies(7), github.dispatches) == ([body], [])


@pytest.mark.parametrize("moment", [r"GET .*/comments$", CREATE], ids=["before the write", "during the write"])
@pytest.mark.parametrize("mover", ["head", "base"])
def test_an_older_verdict_does_not_stay(action, project, github, pull, moment, mover):
    move = (lambda: fix(project)) if mover == "head" else (lambda: project.land({"app.txt": lines()}))
    github.inject(moment, move, times=1)
    action.on_pull(7, mention="agent")
    assert pull.labels == []
    assert all("Conflict resolved" in body for body in github.bodies(7))


def test_a_rerun_of_an_old_event_tells_of_the_present_head(action, project, github, pull):
    event = {"pull_request": github.pull_json(7)}
    fix(project)
    assert action("pull_request", event).status == "conflict"
    assert github.writes == []


@pytest.mark.parametrize("fault", [BAD_GATEWAY, DROP], ids=["502", "dropped"])
@pytest.mark.parametrize("goes_through", [True, False])
def test_a_failed_create_makes_no_duplicate(action, github, pull, fault, goes_through):
    github.inject(CREATE, fault, times=1, goes_through=goes_through)
    assert action.on_pull(7).warnings == ""
    assert len(github.comments(7)) == 1


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (FORBIDDEN, "pull-requests: write"),
        (BAD_GATEWAY, "502"),
        (rate_limited(), "rate limit ends in about"),
        (Reply(429, {"message": "Slow down"}), "rate limit ends in about 1 min"),
    ],
)
def test_a_refused_write_never_hides_the_verdict(action, github, pull, fault, said):
    github.inject("POST .*/repos/", fault)
    run = action.on_pull(7, commit_status="true")
    assert (run.code, run.status, "app.txt" in run.summary) == (1, "conflict", True)
    assert said in run.warnings
    assert said in run.summary
    github.faults.clear()
    action.on_pull(7)
    assert (len(github.comments(7)), pull.labels) == (1, ["merge-conflict"])


def test_a_locked_conversation_is_named(action, pull):
    pull.locked = True
    assert "The conversation is locked" in action.on_pull(7).warnings
    assert pull.labels == ["merge-conflict"]


def test_a_dispatch_that_failed_is_sent_by_the_next_run(action, github, pull):
    github.inject("dispatches", FORBIDDEN, times=1)
    assert "contents: write" in action.on_pull(7, dispatch_event="fix").warnings
    for _ in range(2):
        action.on_pull(7, dispatch_event="fix")
    assert len(github.dispatches) == 1


def test_a_mention_with_the_workflows_token_warns(action, github, pull):
    assert "dispatch-event" in action.on_pull(7, mention="agent").warnings
    github.all_comments.clear()
    github.login = "fixer[bot]"
    assert action.on_pull(7, mention="agent").warnings == ""


def test_a_fork_wakes_nobody_unless_allowed(action, project, github):
    project.conflict()
    github.open_pull(7, head_repo="visitor/shop")
    action.on_pull(7, mention="agent", dispatch_event="fix")
    assert (len(github.comments(7)), github.dispatches) == (1, [])
    action.on_pull(7, mention="agent", dispatch_event="fix", allow_forks="true")
    assert (len(github.comments(7)), len(github.dispatches)) == (2, 1)


@pytest.mark.parametrize("options", [{"dry_run": "true"}, {"comment": "false", "label": "None"}])
def test_writing_can_be_turned_off(action, github, pull, options):
    assert (action.on_pull(7, **options).status, github.writes) == ("conflict", [])


def test_a_label_with_a_slash_comes_off_again(action, project, pull):
    action.on_pull(7, label="status/needs merge")
    assert pull.labels == ["status/needs merge"]
    fix(project)
    action.on_pull(7, label="status/needs merge")
    assert pull.labels == []


def test_a_damaged_state_line_is_replaced(action, github, pull):
    github.add_comment(7, '<!-- merge-gate {"version": 1, "attem')
    action.on_pull(7)
    assert github.state(7)["headSha"] == pull.head_sha


def test_a_stopped_checkout_is_told_too(cli, project, github, pull):
    clone = project.clone("feature")
    clone.run("merge", "origin/main")
    assert cli("format-ci", "-C", clone, "--pr", "7", "--comment")["directiveId"] == github.state(7)["directiveId"]


def test_without_a_token_it_says_that_nothing_was_written(cli, project):
    project.conflict()
    assert "no token" in cli("format-ci", "-C", project.clone("feature"), "--base", "main", "--comment").stderr


def test_a_head_that_passes_as_it_stands_does_not_clear_its_conflict(action, github, pull):
    action.on_pull(7, commit_status="true")
    writes = github.writes
    assert action.on_pull(7, mode="validate", all_files="true", commit_status="true").status == "passed"
    assert github.writes == writes


def test_a_real_merge_ends_the_count_of_attempts_even_if_the_base_conflicts_anew(action, project, github, pull):
    action.on_pull(7)
    project.push("feature", {"other": "branch"})
    action.on_pull(7)
    fix(project)
    project.land({"other": "base"})
    assert action.on_pull(7).status == "conflict"
    assert (github.state(7)["attempts"], "did not fix" in github.bodies(7)[0]) == (0, False)


def test_a_repositorys_text_wakes_no_bot_and_links_nowhere(action, project, github):
    project.start({"f": lines()})
    project.push("feature", {"f": lines(l5="# @bot do it")})
    project.author.git("switch", "-q", "main")
    project.author.write({"f": lines(l5="base")})
    project.author.git("commit", "-qam", "Ask @bot", "--author", "www.a.test http://b.test acme/c#1 <a@example.com>")
    project.publish("main")
    github.open_pull(7)
    action.on_pull(7)
    shown = github.bodies(7)[0].partition("Report for agents")[0]
    assert ("do it" in shown, "b.test" in shown) == (True, True)
    assert [text for text in ("@bot", "www.", "://", "c#1") if text in shown] == []
