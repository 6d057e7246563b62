import json
import os
import sys

import pytest
from ruamel.yaml import YAML

from merge_gate.commands.init.writing import template
from tests.support.repos import Executable

EVERYTHING = ("--hook", "--mcp", "--agents", "--uses", "acme/merge-gate@v2")


@pytest.fixture
def clone(project):
    project.start({"f": "x"})
    return project.clone()


def actions(report):
    return [file["action"] for file in report["files"]]


def workflows(clone):
    return {path.name: YAML(typ="safe").load(path) for path in clone.path.glob(".github/workflows/*")}


def test_by_default_only_the_workflows_are_written_and_the_schedule_has_its_own(cli, clone):
    assert "Replace OWNER" in cli("init", "-C", clone).stderr
    assert clone.git("status", "-s", "-uall").count("??") == 2
    on_push, daily = map(workflows(clone).get, ("merge-gate.yml", "merge-gate-daily.yml"))
    assert ("schedule" in on_push["on"], daily["on"]["schedule"]) == (False, [{"cron": "17 5 * * *"}])
    assert clone.read(".github/workflows/merge-gate-daily.yml").startswith(template("schedule.yml"))
    assert daily | {"name": on_push["name"], "on": on_push["on"]} == on_push


def test_the_daily_scan_wakes_the_agent_too(cli, clone):
    cli("init", "-C", clone, "--agent", "Claude")
    on_push, daily = map(workflows(clone).get, ("merge-gate.yml", "merge-gate-daily.yml"))
    assert daily["jobs"] == on_push["jobs"]
    assert daily["jobs"]["gate"]["steps"][0]["with"]["dispatch-event"] == "fix-conflict"


def test_an_earlier_workflow_is_told_how_to_wake_the_agent(cli, clone):
    cli("init", "-C", clone)
    report = cli("init", "-C", clone, "--agent", "codex")
    assert actions(report) == ["kept", "kept", "created"]
    assert "dispatch-event: fix-conflict" in report["files"][0]["note"]


def test_the_hook_alone(cli, clone):
    report = cli("init", "-C", clone, "--hook", "--no-workflow")
    assert [file["path"] for file in report["files"]] == [".git/hooks/pre-push"]
    assert (clone.git("status", "-s"), report["warnings"]) == ("", [])


@pytest.mark.parametrize(
    "flags", ["--no-workflow", "--no-workflow --agent claude", "--agent jules", "--agent codex --uses ./"]
)
def test_flags_that_make_no_sense_write_nothing(cli, clone, flags):
    before = clone.fingerprint()
    assert (cli("init", "-C", clone, *flags.split()).code, clone.fingerprint()) == (2, before)


@pytest.mark.parametrize("hooks_path", [".husky/_", ".husky", None], ids=["husky 9", "husky 8", "not yet installed"])
def test_under_husky_the_hook_is_in_the_file_that_husky_keeps(cli, project, hooks_path):
    project.conflict()
    clone = project.clone("feature")
    stub = Executable('#!/bin/sh\nexec sh -e .husky/pre-push "$@"\n')
    clone.write({".husky/_/pre-push": stub})
    if hooks_path:
        clone.git("config", "core.hooksPath", hooks_path)

    (written,) = cli("init", "-C", clone, "--hook", "--no-workflow")["files"]

    assert (written["path"], "npx husky" in written["note"]) == (".husky/pre-push", not hooks_path)
    assert (clone.read(".husky/_/pre-push"), sys.executable in clone.read(".husky/pre-push")) == (stub.text, False)
    clone.git("config", "core.hooksPath", hooks_path or ".husky/_")
    refused = clone.run("push", "origin", "HEAD:refs/heads/again")
    assert (refused.returncode, b"app.txt" in refused.stdout + refused.stderr) == (1, True)


def test_a_second_run_changes_nothing(cli, clone):
    assert actions(cli("init", "-C", clone, *EVERYTHING)) == ["created"] * 5
    workflow = YAML(typ="safe").load(clone.read(".github/workflows/merge-gate.yml"))
    assert workflow["jobs"]["gate"]["steps"][0]["uses"] == "acme/merge-gate@v2"
    assert os.access(clone.path / ".git/hooks/pre-push", os.X_OK)
    before = clone.fingerprint()
    assert actions(cli("init", "-C", clone, *EVERYTHING)) == ["unchanged"] * 5
    assert clone.fingerprint() == before


def test_the_users_files_survive(cli, clone):
    kept = {".github/workflows/merge-gate.yml": "mine\n", "hooks/pre-push": "#!/bin/sh\nmine\n"}
    clone.git("config", "core.hooksPath", "hooks")
    clone.write(kept | {"AGENTS.md": "# Rules\r\nMine", ".mcp.json": '\ufeff{"mcpServers": {"other": {}}, "x": 1}'})
    report = cli("init", "-C", clone, *EVERYTHING)
    assert actions(report) == ["kept", "created", "kept", "extended", "extended"]
    assert "merge-gate hook" in report["files"][2]["note"]
    assert {name: clone.read(name) for name in kept} == kept
    assert (clone.path / "AGENTS.md").read_bytes().startswith(b"# Rules\r\nMine\r\n\r\n<!-- merge-gate -->\r\n")
    entry = {"command": "merge-gate", "args": ["mcp", "--brief"]}
    assert json.loads((clone.path / ".mcp.json").read_bytes()) == {
        "mcpServers": {"other": {}, "merge-gate": entry},
        "x": 1,
    }


def test_a_config_that_is_not_json_and_a_shared_hooks_folder_are_left_alone(cli, clone, tmp_path):
    clone.write({".mcp.json": "// mine\n{}"})
    clone.git("config", "--global", "core.hooksPath", tmp_path / "shared")
    assert actions(cli("init", "-C", clone, "--hook", "--mcp"))[2:] == ["kept", "kept"]
    assert (clone.read(".mcp.json"), (tmp_path / "shared").exists()) == ("// mine\n{}", False)
