"""What an agent reads fits its tool's output, and still names every path and change."""

import json

import pytest

import merge_gate
from merge_gate.render.fitting import brief_json
from merge_gate.transports.mcp.tools import Toolbox
from tests.support.repos import lines

LIMIT = 10_000


def conflict_in(project, names, size=20):
    sides = (lines(size), lines(size, l5="ours é"), lines(size, l5="theirs é"))
    project.diverge(*(dict.fromkeys(names, side) for side in sides))
    return ("pre-push", "-C", project.author, "--head", "feature")


def test_it_has_the_same_keys_the_verdict_first_and_says_nothing_twice(cli, project):
    command = conflict_in(project, ["f"], size=5000)
    whole, brief = cli(*command), cli(*command, "--brief")
    assert (brief.code, list(brief.json)[:2]) == (1, ["status", "message"])
    assert brief.json.keys() == whole.json.keys() | {"cut"}
    assert "cut" not in whole.json
    assert brief["conflicts"][0].keys() == whole["conflicts"][0].keys()
    assert brief["taskDirective"] == whole["taskDirective"]
    assert (brief.stdout.count("theirs é"), "line 4000" in brief.stdout) == (1, False)
    assert brief["conflicts"][0]["truncated"]
    assert "without --brief" in brief["cut"]


def test_a_clean_report_is_not_called_cut(cli, project):
    project.start({"f": "x"})
    project.push("feature", {"g": "x"})
    command = ("pre-push", "-C", project.author, "--head", "feature")
    assert cli("--brief", *command).json == cli(*command).json
    assert (cli(*command, "--format", "task").code, cli(*command, "--format", "task").stdout) == (0, "")


def test_format_task_is_the_directive(cli, project):
    command = conflict_in(project, ["f"])
    task = cli(*command, "--format", "task")
    assert (task.code, task.stdout) == (1, cli(*command)["taskDirective"])


@pytest.mark.parametrize("style", ["json", "text", "markdown"])
def test_paths_are_cut_last(cli, project, style):
    names = [f"src/módulo_{number:03}.py" for number in range(150)]
    brief = cli(*conflict_in(project, names), "--brief", "--format", style)
    assert len(brief.stdout.encode()) < LIMIT
    assert [name for name in names if name not in brief.stdout] == []


def test_paths_that_do_not_fit_are_counted(cli, project):
    brief = cli(*conflict_in(project, [f"{'d' * 100}/{number}" for number in range(150)]), "--brief")
    assert (brief.code, len(brief.stdout.encode()) < LIMIT) == (1, True)
    assert f"{150 - len(brief['conflicts'])} of conflicts" in brief["cut"]
    assert len(brief["conflicts"]) > 50


def test_a_scan_names_every_change_and_its_paths(cli, project):
    conflict_in(project, ["a", "b"])
    for number in range(30):
        project.author.git("branch", f"agent/{number}", "feature")
    command = ("scan", "-C", project.author, "--refs", "agent/*")
    brief = cli(*command, "--brief")
    assert len(brief.stdout.encode()) < LIMIT
    assert [[each["filePath"] for each in change["conflicts"]] for change in brief["changes"]] == [["a", "b"]] * 30
    task = cli(*command, "--format", "task").stdout
    assert len(task.encode()) < LIMIT
    assert f"Cut for size: {30 - task.count('MERGE CONFLICT')} more directives" in task


def test_changes_outlast_their_paths_and_the_pairs_between_them():
    ids = [f"/home/agent/worktrees/{number}" for number in range(40)]
    files = [{"filePath": f"src/{number}.py", "resolvedBy": None, "rule": None} for number in range(50)]
    report = {
        "status": "blocked",
        "changes": [{"id": each, "status": "blocked", "files": files, "taskDirective": "x" * 5000} for each in ids],
        "collisions": [{"a": a, "b": b, "files": ["f"]} for a in ids for b in ids],
    }
    brief = brief_json(report, "").data
    assert len(json.dumps(brief, separators=(",", ":"))) < LIMIT
    assert [change["id"] for change in brief["changes"]] == ids


def test_a_log_is_said_once_and_keeps_its_end(cli, project):
    project.start({"f": "x"})
    project.push("feature", {"g": "x"})
    test = "test ! -f g || { seq 100000; exit 1; }"
    brief = cli("validate", "-C", project.author, "--head", "feature", "--test", test, "--brief")
    assert (brief.code, len(brief.stdout.encode()) < LIMIT, brief.stdout.count("99999")) == (1, True, 1)


def test_an_error_is_brief_too(cli):
    failed = cli("pre-push", "--brief", "--" + "x" * 20_000)
    assert (failed.error["code"], len(failed.stdout) < LIMIT) == ("INVALID_INPUT", True)


def test_every_transport_gives_the_same_brief_report(cli, action, project):
    expected = cli(*conflict_in(project, ["f"], size=5000), "--brief").json
    result = merge_gate.pre_push(directory=project.author, head="feature", brief=True)
    assert (result.exit_code, result.data.conflicts[0].remote_shadow_content) == (1, "")
    check = ("validate_branch_for_conflicts", {"head": "feature"})
    quiet = {"comment": "false", "label": "none"}
    for report in (
        result.to_json()["data"],
        Toolbox(str(project.author), allow_writes=False, brief=True).call(*check)["data"],
        Toolbox(str(project.author), allow_writes=False).call(check[0], check[1] | {"brief": True})["data"],
        action("workflow_dispatch", {}, project.author, mode="pre-push", head="feature", brief="true", **quiet).report,
    ):
        assert report | {"cut": ""} == expected | {"cut": ""}
