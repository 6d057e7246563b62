"""The Action: which command an event runs, and what the runner is told."""

import json

import pytest

from tests.support.markdown import embedded_report, html_blocks, spans
from tests.support.repos import SLUG, Link, lines


@pytest.fixture
def pull(project, github):
    project.conflict()
    return github.open_pull(7)


def test_outputs_summary_and_annotations(action, project, pull):
    workspace = project.clone("main", "--depth=1")
    run = action.on_pull(7, workspace, output_file="out/report.json")
    assert (run.code, run.status, run.outputs["priority"]) == (1, "conflict", "critical")
    assert (run.outputs["conflict-count"], run.outputs["conflict-files"]) == ("1", '["app.txt"]')
    assert run.outputs["task-directive"] == run.report["taskDirective"]
    assert run.report == embedded_report(run.summary) == json.loads(workspace.read("out/report.json"))
    (annotation,) = run.commands
    assert annotation.startswith("::error file=app.txt,line=5,endLine=5,title=Merge conflict (content)::main changed")
    assert action.on_pull(7, fail_on_conflict=" False\n").code == 0


@pytest.mark.parametrize("name", ["pull_request", "issue_comment", "workflow_run", "workflow_dispatch"])
def test_events_that_name_a_pull_request(action, github, pull, name):
    event = {
        "pull_request": {"pull_request": github.pull_json(7)},
        "issue_comment": {"issue": {"number": 7, "state": "open", "pull_request": {}}},
        "workflow_run": {"workflow_run": {"head_sha": pull.head_sha, "pull_requests": [github.pull_json(7)]}},
    }.get(name)
    run = action(name, event, **({} if event else {"pr": "#7"}))
    assert (run.report["pullRequestNumber"], run.status, len(github.comments(7))) == (7, "conflict", 1)


def test_a_forks_workflow_run_is_matched_by_its_head(action, project, github):
    project.conflict()
    pull = github.open_pull(7, head_repo="visitor/shop")
    run = action("workflow_run", {"workflow_run": {"head_sha": pull.head_sha, "pull_requests": []}})
    assert (run.report["pullRequestNumber"], pull.labels) == (7, ["merge-conflict"])
    assert action("workflow_run", {"workflow_run": {"head_sha": "f" * 40, "pull_requests": []}}).status == "skipped"


def test_a_push_to_a_branch_is_judged_against_its_pull_requests_base(action, project, github):
    project.start({"f": "a\n"})
    project.push("release", {"f": "release\n"})
    head = project.push("feature", {"f": "b\n"})
    run = action.on_push("feature", project.clone("feature", "--depth=1"), commit_status="true")
    assert (run.status, run.report["base"], github.statuses[head][-1]["state"]) == ("clean", "main", "success")
    github.open_pull(7, base="release")
    run = action.on_push("feature")
    assert (run.code, run.report["base"], len(run.report["conflicts"]), len(github.comments(7))) == (1, "release", 1, 1)


def test_a_failed_merge_in_the_workspace_is_formatted(action, project, github, pull):
    workspace = project.clone("feature")
    workspace.run("merge", "origin/main")
    run = action.on_push("feature", workspace.path.parent, working_directory=workspace.path.name)
    assert (len(run.report["affectedFiles"]), run.report["pullRequestNumber"], len(github.comments(7))) == (1, 7, 1)


def test_pre_push_mode_judges_the_edits_in_the_workspace(action, project, github):
    project.start({"f": lines()})
    workspace = project.clone("main", "--depth=1")
    workspace.write({"f": lines(l5="agent")})
    project.land({"f": lines(l5="base")})
    assert (action("workflow_dispatch", {}, workspace, mode="Pre_Push").status, github.writes) == ("conflict", [])


def test_pre_push_mode_does_not_take_a_checkout_of_the_base_for_the_pull_request(action, project, pull):
    assert action.on_pull(7, project.clone("main"), mode="pre-push").status == "conflict"


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("push", {"ref": "refs/tags/v1"}),
        ("push", {"ref": "refs/heads/gone", "deleted": True, "after": "0" * 40}),
        ("push", {"ref": "refs/heads/gh-readonly-queue/main/pr-7-abc"}),
        ("pull_request", {"action": "closed", "pull_request": {"number": 7, "state": "closed"}}),
        ("issue_comment", {"issue": {"number": 3}}),
    ],
)
def test_events_with_nothing_to_judge_are_skipped(action, github, name, event):
    run = action(name, event)
    assert (run.code, run.status, run.outputs["conflict-files"], github.requests) == (0, "skipped", "[]", [])


def test_a_paused_schedule_says_so(action, pull):
    run = action("schedule", paused="true")
    assert (run.code, run.status, "paused" in run.summary) == (0, "skipped", True)
    assert action.on_pull(7, paused="true").status == "conflict"


@pytest.mark.parametrize("event", ["push", "workflow_run", "workflow_dispatch"])
@pytest.mark.parametrize("what", [{}, {"head": "sound"}, {"all": "true", "refs": "origin/*"}], ids=str)
def test_a_pause_stops_a_landing_on_any_event(action, project, github, event, what):
    project.start({"f": "x"})
    project.push("sound", {"g": "x"})
    before = project.origin.sha("main")

    run = action(event, {"ref": "refs/heads/sound"}, mode="Land", test="true", paused="true", **what)

    assert run.code == 0
    assert run.report == {"status": "skipped", "message": "Landing is paused."}
    assert project.origin.sha("main") == before
    assert github.requests == []


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"max_wakes": "many"}, "max-wakes"),
        ({"comment": "perhaps"}, "comment"),
        ({"fail_on_conflict": "2"}, "fail-on-conflict"),
        ({"mode": "prepush"}, "Did you mean 'pre-push'?"),
        ({"mention": "@a <!--"}, "mention"),
        ({"output_file": "../report.json"}, "leads outside"),
        ({"github_token": "two words"}, "token holds a space"),
    ],
)
def test_a_bad_input_is_named(action, pull, inputs, said):
    run = action.on_pull(7, **inputs)
    assert (run.code, run.status, run.report["error"]["code"]) == (2, "error", "INVALID_INPUT")
    assert said in run.report["error"]["message"]
    assert said in run.log


def test_the_underscore_spelling_and_empty_values(action, github, pull, monkeypatch):
    monkeypatch.setenv("INPUT_DRY_RUN", "true")
    monkeypatch.setenv("MODE", "stray")
    assert (action.on_pull(7, dry_run="", base=" ", max_wakes="").status, github.writes) == ("conflict", [])


def test_a_link_in_the_branch_cannot_redirect_the_output_file(action, project, pull, tmp_path):
    workspace = project.clone()
    workspace.write({"report.json": Link(str(tmp_path / "elsewhere"))})
    assert action.on_pull(7, workspace, output_file="report.json").status == "error"
    assert not (tmp_path / "elsewhere").exists()


def test_text_from_the_repository_stays_text(action, project, github):
    awkward = "``` <!-- | @victim ::error:: ##[error] $(id) <b> [x](y)"
    base = "rel/@victim|`<!--$(id)"
    paths = [awkward, "::error::x", "a\n::error::b"]
    project.start(dict.fromkeys(paths, "old\n"))
    project.push(base, dict.fromkeys(paths, f"````\n</details>\n::error::x\r::error::y\n{awkward}\n"), awkward)
    project.push("feature", dict.fromkeys(paths, "EOF\nstatus=clean\n\x1b[2J"))
    github.open_pull(7, base=base, title=awkward)
    run = action.on_pull(7)
    assert (run.status, sorted(json.loads(run.outputs["conflict-files"]))) == ("conflict", sorted(paths))
    assert [command.startswith("::error file=") and "##[" not in command for command in run.commands] == [True] * 3
    assert "\x1b" not in run.log
    for page in (github.bodies(7)[0], run.summary):
        assert embedded_report(page) == run.report
        assert awkward in [span.replace("\u200b", "") for span in spans(page, "code_inline")]
        assert "@victim" not in "".join(spans(page, "text"))
        assert spans(page, "html_inline") == spans(page, "link_open") == []
        assert all(block.startswith(("<details", "</details>", "<!-- merge-gate")) for block in html_blocks(page))


@pytest.mark.slow
def test_five_hundred_conflicts_fit_everywhere(action, project, github):
    project.diverge(*({f"d/ファイル-{n}": f"{side} é {n}\n" * 300 for n in range(500)} for side in "abc"))
    github.open_pull(7)
    run = action.on_pull(7, dispatch_event="fix")
    (comment,) = github.bodies(7)
    assert (run.outputs["conflict-count"], len(json.loads(run.outputs["conflict-files"]))) == ("500", 500)
    assert (len(comment) < 65_536, len(run.summary.encode()) < 1 << 20, len(github.dispatches)) == (True, True, 1)
    assert max(len(value.encode()) for value in run.outputs.values()) < 100_000
    assert "format-ci --pr 7" in embedded_report(comment)["cut"]
    assert "output-file" in run.report["cut"]
    assert "output-file" in embedded_report(run.summary)["cut"]
    assert embedded_report(comment)["taskDirective"] == run.report["taskDirective"] == run.outputs["task-directive"]
    assert run.report["affectedFiles"][0]["truncated"]


def test_the_token_reaches_no_argument_list_or_file(action, project, github, pull, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_TRACE2_EVENT", str(tmp_path / "trace"))
    workspace = project.clone("main", "--depth=1")
    workspace.git("remote", "set-url", "origin", f"{github.url}/{SLUG}")
    assert action.on_pull(7, workspace, output_file="report.json").status == "conflict"
    assert '"fetch"' in (tmp_path / "trace").read_text()
    for path in tmp_path.rglob("*"):
        assert not path.is_file() or not any(part in path.read_bytes() for part in (b"ghs_", b"eC1hY2Nlc3MtdG9rZW4"))


def test_a_named_pull_request_is_judged_even_from_a_checkout_of_the_base(action, project, pull):
    assert action("workflow_dispatch", {}, project.clone(), mode="pre-push", pr="7").status == "conflict"
    assert action("workflow_dispatch", sha=pull.head_sha).report["headSha"] == pull.head_sha
    pull.state = "closed"
    assert action("workflow_dispatch", pr="7").status == "skipped"


def test_a_push_to_the_middle_of_a_stack_judges_the_pull_request_above_it_and_its_own(action, project, github, pull):
    project.push("child", {"new": "child"}, start="feature")
    github.open_pull(8, "child", "feature")
    project.push("feature", {"new": "parent"})
    changes = action.on_push("feature").report["changes"]
    assert {change["pullRequestNumber"]: change["status"] for change in changes} == {7: "conflict", 8: "conflict"}
    assert [len(github.bodies(number)) for number in (7, 8)] == [1, 1]


def test_a_push_to_a_long_lived_branch_is_no_alarm(action, project, pull):
    project.push("release/1", {}, start="feature")
    assert action.on_push("release/1").status == "skipped"
    project.push("support/1", {}, start="feature")
    assert action.on_push("support/1").status == "conflict"
    project.land({".merge-gate.toml": '[cleanup]\nkeep = ["support/*"]\n'})
    assert action.on_push("support/1").status == "skipped"
