"""The image, run as a runner runs it: as root, on another user's depth-1 checkout."""

import json
import re
import shutil
import tomllib

import pytest

from tests.image.engines import ROOT, WORKSPACE
from tests.support.repos import lines

IMPORTED = "imported from the workspace"
# os._exit, so that no handler in the Action can hide the import.
TRAP = f"import os\nos.write(2, b'{IMPORTED}')\nos._exit(99)\n"
TRAPS = dict.fromkeys(("json.py", "sitecustomize.py", "merge_gate/__init__.py"), TRAP)
ON_PATH = {"PYTHONPATH": WORKSPACE}


@pytest.fixture
def ancestor(project, github):
    """Pull request 7 conflicts with main, and neither tip is next to the ancestor."""
    sha, _, _ = project.diverge(
        {"app.txt": lines(), **TRAPS}, {"app.txt": lines(l5="branch")}, {"app.txt": lines(l5="base")}
    )
    project.push("feature", {"later.txt": "branch\n"})
    project.land({"other.txt": "base\n"})
    github.open_pull(7)
    return sha


@pytest.fixture
def check_out(project, github, ancestor):
    def clone(branch, *options):
        checkout = project.clone(branch, *options)
        checkout.git("remote", "set-url", "origin", f"{github.url}/{github.repository_json()['full_name']}")
        return checkout

    return clone


def pull_event(github, number=7):
    return "pull_request_target", {"action": "synchronize", "pull_request": github.pull_json(number)}


def push_event(github, branch="feature"):
    return "push", {"ref": f"refs/heads/{branch}", "after": github.origin.sha(branch), "deleted": False}


def test_a_conflict_reaches_the_outputs_the_summary_and_the_comment(runner, github, check_out, ancestor):
    checkout = check_out("feature", "--depth=1")
    before = checkout.fingerprint()

    run = runner(*pull_event(github), checkout, variables=ON_PATH, commit_status="true", base="")

    assert IMPORTED not in run.log
    assert (run.code, run.status, run.outputs["conflict-files"]) == (1, "conflict", '["app.txt"]'), run.log
    assert run.outputs["task-directive"].startswith("MERGE CONFLICT RESOLUTION REQUIRED for PR #7.")
    (conflict,) = run.report["affectedFiles"]
    assert (conflict["baseCommitSha"], conflict["remoteShadowContent"]) == (ancestor, lines(l5="base"))
    assert "app.txt" in run.summary
    assert github.state(7)["directiveId"] == run.report["directiveId"]
    assert github.pulls[7].labels == ["merge-conflict"]
    assert [status["state"] for status in github.statuses[github.pulls[7].head_sha]] == ["failure"]
    assert checkout.fingerprint() == before


def test_the_traps_fire_on_a_python_that_is_not_isolated(runner, github, check_out):
    command = ["-B" if word == "-I" else word for word in runner.entrypoint]
    run = runner(*pull_event(github), check_out("feature", "--depth=1"), command=command, variables=ON_PATH)
    assert run.code == 99
    assert IMPORTED in run.log


def test_the_output_file_and_its_new_folders_belong_to_the_runner(runner, github, check_out):
    checkout = check_out("feature", "--depth=1")
    checkout.write({"uncommitted.txt": "work\n"})

    run = runner(*push_event(github), checkout, mode="pre-push", output_file="a/b/out.json", fail_on_conflict="false")

    assert (run.code, run.status) == (0, "conflict"), run.log
    assert json.loads(checkout.read("a/b/out.json"))["directiveId"] == run.report["directiveId"]


def test_a_push_is_delivered_from_a_checkout_of_the_default_branch(runner, github, check_out):
    run = runner(*push_event(github), check_out("main", "--depth=1"))
    assert (run.code, run.status) == (1, "conflict"), run.log
    assert github.state(7)["headSha"] == github.pulls[7].head_sha


def test_a_failed_merge_in_a_subfolder_is_read_with_no_write(runner, github, check_out):
    workspace, work = check_out("main", "--depth=1"), check_out("feature")
    assert work.run("merge", "--no-commit", "origin/main").returncode == 1
    work.path.rename(workspace.path / "work")

    inputs = {"mode": "format-ci", "working_directory": "work", "comment": "false", "label": "none"}
    run = runner(*push_event(github), workspace, **inputs)

    assert (run.status, run.outputs["conflict-files"]) == ("conflict", '["app.txt"]'), run.log
    assert github.writes == []


def test_a_clean_pull_request_passes_with_no_checkout(runner, project, github, ancestor):
    project.push("tidy", {"new.txt": "new\n"}, start=ancestor)
    github.open_pull(8, "tidy")
    run = runner(*pull_event(github, 8))
    assert (run.code, run.status, github.bodies(8)) == (0, "clean", []), run.log


def test_the_tests_see_the_content_of_lfs_files(runner, project, github):
    project.author.git("lfs", "install", "--local")
    attributes = {".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "weights\n"}
    project.diverge(attributes, {"mine": "x"}, {"theirs": "x"})
    checkout = project.clone("feature")
    shutil.copytree(project.author.path / ".git/lfs", checkout.path / ".git/lfs", dirs_exist_ok=True)
    checkout.git("remote", "set-url", "origin", f"{github.url}/{github.repository_json()['full_name']}")

    run = runner(*push_event(github), checkout, mode="validate", test="grep -x weights model.bin")

    assert (run.status, run.report["tested"]) == ("passed", True), run.log


def test_ssh_runs(engine):
    done = engine.run(["ssh", "-V"], {}, {})
    assert (done.returncode, done.stderr[:7]) == (0, "OpenSSH")


def test_a_run_finds_its_bytecode(runner, github, check_out):
    python, *arguments = runner.entrypoint
    run = runner(*pull_event(github), check_out("feature", "--depth=1"), command=[python, "-v", *arguments])
    loaded = re.findall(r"(?m)^# code object from '?(.+?)'?$", run.log)
    compiled = [path for path in loaded if path.endswith(".py")]
    assert run.status == "conflict"
    assert len(compiled) < len(loaded) / 20, compiled


def test_the_command_line_runs(runner, github, check_out):
    command = ["python", "-I", "-m", "merge_gate", "demo", "--format=text"]
    run = runner(*push_event(github), check_out("feature", "--depth=1"), command=command)
    assert run.code == 0, run.log
    assert "5 landed" in run.log


def test_the_lock_meets_every_declared_dependency(engine):
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    done = engine.run(["python", "-I", "-m", "pip", "install", "--dry-run", "--no-index", *wanted], {}, {})
    assert done.returncode == 0, f"Run `make lock`.\n{done.stderr}"
