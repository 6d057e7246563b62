"""In every mode, the Action's outputs say what its report says, and an input that has no effect is named."""

import json

import pytest

from merge_gate.catalog import COMMANDS
from tests.support.action import ACTION
from tests.support.markdown import embedded_report
from tests.support.resolving import KEEP_BOTH

CONFLICT = ["app.txt"]
FAILING = {"head": "sound", "test": "false"}
# Mode, inputs, exit status, priority, conflicted paths, whether there is a task. `feature` (PR 7) conflicts.
SITUATIONS = [
    ("pre-push", {"head": "feature"}, 1, "critical", CONFLICT, True),
    ("pre-push", {"head": "sound"}, 0, "standard", [], False),
    ("format-ci", {"pr": 7}, 1, "critical", CONFLICT, True),
    ("rebaseline", {"head": "sound", "resolved": "other.txt", "branch": "new"}, 0, "standard", [], False),
    ("resolve", {"pr": 7, "push": "true"}, 1, "critical", CONFLICT, True),
    (
        "resolve",
        {"pr": 7, "push": "true", "agent": KEEP_BOTH},
        0,
        "standard",
        [],
        False,
    ),
    ("scan", {}, 0, "critical", CONFLICT, False),
    ("validate", {"pr": 7}, 1, "critical", CONFLICT, True),
    ("validate", FAILING, 1, "critical", [], True),
    ("validate", {"head": "sound", "test": "true"}, 0, "standard", [], False),
    ("land", {"pr": 7, "test": "true"}, 1, "critical", CONFLICT, True),
    ("land", FAILING, 1, "critical", [], True),
    ("guard", {"since": "origin/main~1", "test": "false"}, 1, "critical", [], True),
    ("guard", {"since": "origin/main~1", "test": "true"}, 0, "standard", [], False),
    ("reconcile", {}, 0, "standard", [], False),
    ("cleanup", {}, 0, "standard", [], False),
    ("tasks", {"action": "list"}, 0, "standard", [], False),
]
# What a runner passes when the workflow sets nothing.
RUNNERS_DEFAULTS = {name.replace("-", "_"): "" for name in ACTION["inputs"] if name != "github-token"}


@pytest.fixture
def workspace(project, github):
    project.conflict()
    project.push("sound", {"other.txt": "new\n"})
    github.open_pull(7)
    return project.clone("feature")


def test_every_mode_has_a_situation():
    assert {row[0] for row in SITUATIONS} == {name for name, command in COMMANDS.items() if command.is_automated}


@pytest.mark.parametrize(("mode", "inputs", "code", "priority", "files", "has_task"), SITUATIONS)
def test_outputs_and_warnings(action, workspace, mode, inputs, code, priority, files, has_task):
    foreign = "since" if mode == "cleanup" else "apply"
    given = RUNNERS_DEFAULTS | inputs | {"mode": mode, "output_file": "report.json", foreign: "true"}
    run = action("workflow_dispatch", {}, workspace, **given)

    assert run.outputs.keys() == ACTION["outputs"].keys()
    assert (run.code, run.status, run.outputs["priority"]) == (code, run.report["status"], priority), run.log
    assert run.report == embedded_report(run.summary) == json.loads(workspace.read("report.json"))
    assert (json.loads(run.outputs["conflict-files"]), int(run.outputs["conflict-count"])) == (files, len(files))
    assert run.outputs["task-directive"] == (run.report["taskDirective"] if has_task else "")
    assert [job["pr"] for job in json.loads(run.outputs["matrix"])["include"]] == ([7] if mode == "scan" else [])

    (warning,) = (each for each in run.report["warnings"] if "is ignored" in each)
    assert warning.startswith(f"The input '{foreign}' is ignored: {mode} does not take it.")
    assert warning in run.warnings


@pytest.mark.parametrize("mode", ["validate", "land"])
def test_fail_on_conflict_excuses_only_a_conflict(action, workspace, mode):
    for inputs, code in (({"pr": 7, "test": "true"}, 0), (FAILING, 1)):
        assert action("workflow_dispatch", {}, workspace, mode=mode, fail_on_conflict="false", **inputs).code == code


def test_a_misspelt_input_is_named_without_its_value(action, workspace):
    run = action.on_pull(7, workspace, jules_key="hunter2")
    assert "'jules-key' is ignored: the Action has no such input. Did you mean 'jules-api-key'?" in run.warnings
    assert "hunter2" not in run.log + run.summary
