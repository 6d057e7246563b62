"""The CLI and the entrypoint as programs of their own."""

import os
import pty
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from merge_gate.catalog import COMMANDS
from tests.support.action import ROOT
from tests.support.agent import follow
from tests.support.cli import MERGE_GATE, run_cli
from tests.support.repos import Repo
from tests.support.server import STALL


def test_the_demo_shows_a_directive_that_works():
    report = run_cli("demo")
    assert "shop/auth.py" in Path(report["summaryPath"]).read_text()
    clone = Repo(report["checkout"])
    follow(report["task"]["taskDirective"], clone)
    assert clone.sha("origin/token-scopes^2") == report["task"]["baseSha"]


def test_the_entrypoint_imports_nothing_from_the_workspace(action, project, github):
    project.conflict()
    github.open_pull(7)
    workspace = project.clone("main", "--depth=1")
    workspace.write(dict.fromkeys(["json.py", "merge_gate.py"], "raise SystemExit(99)\n"))
    environment = action.environment("pull_request_target", {"pull_request": github.pull_json(7)}, workspace)
    command = [sys.executable, "-I", ROOT / "entrypoint.py"]
    done = subprocess.run(command, cwd=workspace, env=os.environ | environment, capture_output=True, text=True)
    run = action.collect(environment, done.returncode, done.stdout)
    assert (run.code, run.status, done.stderr, len(github.comments(7))) == (1, "conflict", "", 1)


def test_a_terminal_gets_a_table(project):
    project.conflict()
    ours, theirs = pty.openpty()
    process = subprocess.Popen([*MERGE_GATE, "pre-push"], cwd=project.clone("feature"), stdout=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait() == 1
    assert all(part in shown.decode() for part in ("Caused by", "app.txt", "(#41)", "git merge origin/main"))
    assert b'taskDirective":' not in shown


def test_sigterm_leaves_no_scratch_folder_and_is_never_clean(project, github):
    project.conflict()
    is_fetching = threading.Event()
    github.inject("git-upload-pack", is_fetching.set, times=1)
    github.inject("git-upload-pack", STALL)
    process = subprocess.Popen([*MERGE_GATE, "pre-push", "--head", "feature"], stdout=subprocess.PIPE, text=True)
    assert is_fetching.wait(30)
    process.send_signal(signal.SIGTERM)
    assert '"INTERRUPTED"' in process.communicate(timeout=30)[0]
    assert (process.returncode, os.listdir(os.environ["TMPDIR"])) == (2, [])


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["scan", "--help"]])
def test_a_reader_that_has_gone_is_no_error(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*MERGE_GATE, *arguments], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("pre-push --haed x", "Did you mean '--head'?"),
        ("tasks lst", "ACTION: "),
        ("--format=json --format json guard", "--since: "),
        ("pre-push feature", "put --head before it"),
        ("land --worktrees", "need --all"),
        ("land --head x --force", "'--force'.\n"),
        ("guard", "--since: it is required"),
        ("pre-psuh", "Did you mean 'pre-push'?"),
    ],
)
def test_a_mistyped_command_line_is_explained_in_text(cli, arguments, said):
    outcome = cli(*arguments.split(), "--format", "text")
    assert (outcome.error["code"], said in outcome.stderr) == ("INVALID_INPUT", True)


def test_the_demo_lands_the_fleet_by_a_rule_and_an_agent_in_one_screen(tmp_path):
    told = run_cli("demo", "--into", tmp_path / "demo", "--format", "text").stdout
    landed = Repo(tmp_path / "demo/landed/origin.git")
    assert "- Search\n- Wishes" in landed.git("show", "main:README.md")
    assert "(user, scope, ttl=900)" in landed.git("show", "main:shop/auth.py")
    assert all(part in told for part in ("5 landed", "by the rule list-entries", "by the agent"))
    assert len(told.splitlines()) < 40


def test_help_groups_every_command_and_starts_with_the_daily_ones():
    shown = run_cli("--help").stdout
    assert max(map(len, shown.splitlines())) < 80
    assert run_cli("help", "land").stdout == run_cli("land", "--help").stdout
    listed = re.findall(r"(?m)^  ([a-z-]+) ", shown)
    assert listed[:3] == ["pre-push", "resolve", "land"]
    assert sorted(listed) == sorted([*COMMANDS, "mcp", "schema"])
