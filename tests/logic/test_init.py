import json
import os

import pytest
from ruamel.yaml import YAML

EVERYTHING = ("--hook", "--mcp", "--agents", "--uses", "acme/merge-gate@v1")


@pytest.fixture
def clone(project):
    project.start({"f": "x"})
    return project.clone()


def actions(report):
    return [file["action"] for file in report["files"]]


def test_by_default_only_the_workflow_is_written(cli, clone):
    assert "Replace OWNER" in cli("init", "-C", clone).stderr
    assert clone.git("status", "-s", "-uall") == "?? .github/workflows/merge-gate.yml"


def test_a_second_run_changes_nothing(cli, clone):
    assert actions(cli("init", "-C", clone, *EVERYTHING)) == ["created"] * 4
    workflow = YAML(typ="safe").load(clone.read(".github/workflows/merge-gate.yml"))
    assert workflow["jobs"]["gate"]["steps"][0]["uses"] == "acme/merge-gate@v1"
    assert os.access(clone.path / ".git/hooks/pre-push", os.X_OK)
    before = clone.fingerprint()
    assert actions(cli("init", "-C", clone, *EVERYTHING)) == ["unchanged"] * 4
    assert clone.fingerprint() == before


def test_the_users_files_survive(cli, clone):
    kept = {".github/workflows/merge-gate.yml": "mine\n", "hooks/pre-push": "#!/bin/sh\nmine\n"}
    clone.git("config", "core.hooksPath", "hooks")
    clone.write(kept | {"AGENTS.md": "# Rules\r\nMine", ".mcp.json": '\ufeff{"mcpServers": {"other": {}}, "x": 1}'})
    report = cli("init", "-C", clone, *EVERYTHING)
    assert actions(report) == ["kept", "kept", "extended", "extended"]
    assert "merge-gate hook" in report["files"][1]["note"]
    assert {name: clone.read(name) for name in kept} == kept
    assert (clone.path / "AGENTS.md").read_bytes().startswith(b"# Rules\r\nMine\r\n\r\n<!-- merge-gate -->\r\n")
    entry = {"command": "merge-gate", "args": ["mcp"]}
    assert json.loads(clone.read(".mcp.json")) == {"mcpServers": {"other": {}, "merge-gate": entry}, "x": 1}


def test_a_config_that_is_not_json_and_a_shared_hooks_folder_are_left_alone(cli, clone, tmp_path):
    clone.write({".mcp.json": "// mine\n{}"})
    clone.git("config", "--global", "core.hooksPath", tmp_path / "shared")
    assert actions(cli("init", "-C", clone, "--hook", "--mcp"))[1:] == ["kept", "kept"]
    assert (clone.read(".mcp.json"), (tmp_path / "shared").exists()) == ("// mine\n{}", False)
