"""A real `git push`, under our hook and under the pre-commit tool."""

import json
import os
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.action import ROOT
from tests.support.repos import lines


def assert_stopped_until_fixed(project, clone):
    clone.git("switch", "-q", "-c", "work", "HEAD~1")
    clone.commit({"app.txt": lines(l5="work")})
    clone.git("switch", "-q", "main")  # what is pushed counts, not what is checked out
    stopped = clone.run("push", "origin", "work")
    assert (stopped.returncode, b"app.txt" in stopped.stdout) == (1, True)
    assert project.origin.git("branch", "--list", "work") == ""
    clone.git("switch", "-q", "work")
    clone.git("merge", "-X", "ours", "main")
    clone.git("push", "origin", "work")
    assert project.origin.sha("work") == clone.sha()


def test_our_hook(cli, project):
    project.conflict()
    clone = project.clone()
    cli("init", "-C", clone, "--hook")
    assert_stopped_until_fixed(project, clone)
    clone.git("push", "origin", "origin/feature:refs/tags/v1", ":feature")
    assert project.origin.git("branch", "--list", "feature") == ""


def test_our_hook_lets_the_first_push_through(cli, project):
    cli("init", "-C", project.author, "--hook")
    assert project.start({"f": "x"}) == project.origin.sha("main")


def test_the_pre_commit_tool(project, monkeypatch, tmp_path):
    project.conflict()
    clone = project.clone()
    subprocess.run(
        [sys.executable, "-m", "pre_commit", "validate-manifest", ROOT / ".pre-commit-hooks.yaml"], check=True
    )
    (hook,) = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    # The installed merge-gate stands in for the copy that the tool would download.
    config = tmp_path / "pre-commit.yaml"
    config.write_text(json.dumps({"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    subprocess.run(
        [sys.executable, "-m", "pre_commit", "install", "-t", "pre-push", "-c", config], cwd=clone, check=True
    )
    assert_stopped_until_fixed(project, clone)


def test_our_hook_stops_markers(cli, project):
    project.start({"app.txt": lines()})
    clone = project.clone()
    cli("init", "-C", clone, "--hook")
    clone.git("switch", "-qc", "work")
    clone.commit({"app.txt": lines(l5="<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main")})
    stopped = clone.run("push", "origin", "work")
    assert (stopped.returncode, b"app.txt" in stopped.stdout) == (1, True)
    assert project.origin.git("branch", "--list", "work") == ""
