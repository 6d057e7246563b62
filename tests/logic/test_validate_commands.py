"""validate: the build and the tests, whose code may run, and who is told."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from merge_gate.checks.recipes import Folder, choose_projects
from merge_gate.checks.toolchains import detect_languages
from tests.support.markdown import embedded_report
from tests.support.repos import Executable, Link, Repo


def validate(cli, project, *options):
    report = cli("validate", "-C", project.author, "--head", "feature", "--checks", "Build, test", *options)
    return report, *report["checks"][1:]


@pytest.fixture
def diverged(project):
    project.diverge({"x": "x"}, {"mine": "x"}, {"theirs": "x"})


def test_commands_run_on_the_merged_result_in_a_checkout_of_their_own(cli, project, diverged):
    before = project.author.fingerprint()
    report, build, test = validate(
        cli, project, "--build", "cat mine theirs > out", "--test", "git status -s && git log -1 --format=%P"
    )
    assert (report.code, build["status"], test["status"], test["exitStatus"]) == (0, "passed", "passed", 0)
    assert test["log"] == f"?? out\n{report['baseSha']} {report['headSha']}\n"
    assert project.author.fingerprint() == before


@pytest.mark.parametrize(("command", "base_fails"), [("test ! -f mine", False), ("false", True)])
def test_a_failure_says_whether_the_base_shares_it(cli, project, diverged, command, base_fails):
    report, _, test = validate(cli, project, "--test", f"seq 100000; echo the cause >&2; {command}")
    assert (report.code, test["status"], test["exitStatus"], test["baseFails"]) == (1, "failed", 1, base_fails)
    assert (test["log"].endswith("100000\nthe cause\n"), len(test["log"])) == (True, 8000)
    assert ("already failing" in report["message"]) == ("already failing" in report["taskDirective"]) == base_fails
    assert "the cause" in report["taskDirective"]


def test_a_failed_build_skips_the_tests(cli, project, diverged):
    _, build, test = validate(cli, project, "--build", "false", "--test", "true")
    assert (build["status"], test["status"]) == ("failed", "skipped")


def test_what_is_missing_is_skipped_never_passed(cli, project, diverged, tmp_path, monkeypatch):
    by_default = ("validate", "-C", project.author, "--head", "feature")
    assert [each["status"] for each in cli(*by_default)["checks"][-2:]] == ["skipped", "skipped"]
    asked_for = cli(*by_default, "--test", "no-such-program")
    assert asked_for.error["code"] == "TESTS_NOT_RUN"
    project.push("feature", {"go.mod": "module x\n"})
    (tmp_path / "only-git").mkdir()
    (tmp_path / "only-git/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "only-git"))
    test = cli(*by_default)["checks"][-1]
    assert (test["status"], "needs go" in test["message"]) == ("skipped", True)


def test_a_branch_that_deletes_the_test_script_fails(cli, project):
    project.diverge({"check": "true\n", "x": "x"}, {"check": None}, {})
    assert validate(cli, project, "--test", "chmod +x check; ./check")[2]["status"] == "failed"


def test_flags_come_before_the_config_and_that_before_the_bases_script(cli, project):
    script = {"scripts/validate-merge.sh": "#!/bin/sh\r\necho script\r\n", "Makefile": "test:\n\t@echo make\n"}
    project.diverge(script, {"scripts/validate-merge.sh": "echo the branch's"}, {})
    assert validate(cli, project)[2]["log"] == "script\n"
    project.land({".merge-gate.toml": '[validate]\nbuild = "echo built"\ntest = "echo config"\n'})
    assert [each["log"] for each in validate(cli, project)[1:]] == ["built\n", "config\n"]
    assert [each["log"] for each in validate(cli, project, "--test", "echo flag")[1:]] == ["built\n", "flag\n"]


def test_a_timeout_stops_the_children_too(cli, project, diverged, tmp_path):
    _, _, test = validate(cli, project, "--timeout", "1", "--test", f"sleep 300 & echo $! >> {tmp_path}/pids; wait")
    assert (test["status"], test["exitStatus"], "timeout" in test["message"]) == ("failed", None, True)
    for pid in (tmp_path / "pids").read_text().split():
        state = Path(f"/proc/{pid}/stat")
        assert not state.exists() or " Z " in state.read_text()


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.slow
def test_a_real_npm_project_whose_changes_fail_only_together(cli, project):
    manifest = {
        "dependencies": {"helper": "file:vendor"},
        "scripts": {"build": "node --check lib.js", "test": "node --test"},
    }
    start = {"package.json": json.dumps(manifest), "vendor/package.json": '{"name": "helper", "version": "1.0.0"}'}
    start |= {
        "vendor/index.js": "exports.two = 2",
        "lib.js": "exports.old = () => require('helper').two",
        ".npmrc": "offline=true\nupdate-notifier=false",
    }
    project.diverge(start, {"a.test.js": "require('assert').equal(require('./lib').old(), 2)"}, {})
    _, build, test = validate(cli, project)
    assert (build["status"], test["status"], build["command"].startswith("npm install")) == ("passed", "passed", True)
    project.land({"lib.js": "exports.renamed = () => 2"})
    _, _, test = validate(cli, project)
    assert (test["status"], test["baseFails"], "old is not a function" in test["log"]) == ("failed", False, True)


@pytest.mark.parametrize("venv_option", ["--without-pip", pytest.param("", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_real_python_project(cli, project, monkeypatch, tmp_path, venv_option):
    # Giving a venv its own pip takes seconds, and ours is on the PYTHONPATH.
    Repo(tmp_path).write({"bin/python3": Executable(f'#!/bin/sh\nexec "{sys.executable}" "$@" {venv_option}\n')})
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    # pip finds pytest already there, and so needs no index.
    monkeypatch.setenv("PYTHONPATH", str(Path(pytest.__file__).parents[1]))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    test_file = (
        "import sys, shop\ndef test_total():\n    assert 'merge-gate-venv' in sys.prefix and shop.total() == 3\n"
    )
    project.diverge(
        {"requirements.txt": "pytest\n", "shop.py": "total = lambda: 2\n"},
        {"test_shop.py": test_file},
        {"shop.py": "total = lambda: 3\n"},
    )
    _, build, test = validate(cli, project)
    assert (build["status"], test["status"], "1 passed" in test["log"]) == ("skipped", "passed", True)


@pytest.mark.parametrize(
    ("files", "test"),
    [
        ({"pom.xml": ""}, "mvn -B test"),
        ({"Cargo.toml": ""}, "cargo test --workspace"),
        ({"package.json": '{"scripts": {"test": "jest"}}', "pnpm-lock.yaml": ""}, "pnpm test"),
        (
            {"package.json": '{"scripts": {"test": "echo no test specified"}}', "Makefile": "lint check: x\n"},
            "make check",
        ),
        ({"Makefile": "test := 1\n"}, None),
    ],
)
def test_each_kind_of_project(files, test):
    projects = choose_projects({".": Folder({name: text.encode() for name, text in files.items()})}, {})
    assert next((each.toolchain.test for each in projects if each.toolchain.test), None) == test


def test_commands_get_no_token_input_or_runner_file_and_their_output_stays_text(
    action, project, github, diverged, monkeypatch
):
    github.open_pull(7)
    for name, value in {
        "GH_TOKEN": "other",
        "ACTIONS_RUNTIME_TOKEN": "x",
        "COPY": f"a {github.token}",
        "KEPT": "yes",
    }.items():
        monkeypatch.setenv(name, value)
    command = "env | cut -d= -f1; echo '::add-mask::x ##[error]'; exit 3"
    run = action.on_pull(7, mode="validate", test=command)
    names = run.report["checks"][-1]["log"].split("\n")
    assert ("KEPT" in names, "KEPT" in os.environ) == (True, True)
    assert [name for name in names if name.startswith("INPUT_")] == []
    assert {
        "GH_TOKEN",
        "GITHUB_TOKEN",
        "ACTIONS_RUNTIME_TOKEN",
        "COPY",
        "GITHUB_OUTPUT",
        "GITHUB_STEP_SUMMARY",
    }.isdisjoint(names)
    assert (run.code, run.commands, "add-mask" in run.log) == (1, [], True)


@pytest.mark.parametrize(
    ("event", "names_head", "runs"),
    [
        ("pull_request", False, True),
        ("pull_request_target", False, False),
        ("pull_request_target", True, False),
        ("issue_comment", True, False),
        ("schedule", True, False),
        ("workflow_dispatch", False, False),
        ("workflow_dispatch", True, True),
    ],
)
def test_where_a_forks_code_runs(action, project, github, diverged, tmp_path, event, names_head, runs):
    pull = github.open_pull(7, head_repo="visitor/shop")
    payload = {"pull_request": github.pull_json(7)} if event.startswith("pull_") else {}
    source = {"head": pull.head_sha} if names_head else {"pr": "7"}
    run = action(event, payload, mode="validate", test=f"touch {tmp_path}/ran", allow_forks="true", **source)
    assert (tmp_path / "ran").exists() == runs
    if runs:
        assert run.report["checks"][-1]["status"] == "passed"
    else:
        assert (run.code, "may be a fork's" in run.report["error"]["message"]) == (2, True)


def test_a_failure_is_delivered_and_only_a_validation_clears_it(action, project, github, diverged):
    pull = github.open_pull(7)
    options = {"mode": "validate", "test": "test ! -f mine", "commit_status": "true", "dispatch_event": "fix"}
    run = action.on_pull(7, **options)
    assert embedded_report(github.bodies(7)[0])["taskDirective"] == run.outputs["task-directive"]
    assert (run.outputs["priority"], pull.labels, len(github.dispatches)) == ("critical", [], 1)
    writes = github.writes
    action.on_pull(7, **options)
    action("schedule", commit_status="true")
    assert (github.writes, github.statuses[pull.head_sha][-1]["state"]) == (writes, "failure")
    project.push("feature", {"mine": None})
    assert action.on_pull(7, **options).code == 0
    assert "Validation passed" in github.bodies(7)[0]


def test_a_merge_group_gets_the_checks_that_run_no_code(action, project, github):
    base = project.start({"Makefile": "test:\n\tfalse\n"})
    head = project.push("gh-readonly-queue/main/pr-7", {"f": "<<<<<<< HEAD\n"})
    run = action("merge_group", {"merge_group": {"head_sha": head, "base_sha": base}}, commit_status="true")
    assert [(each["name"], each["status"]) for each in run.report["checks"]] == [
        ("merge", "passed"),
        ("markers", "failed"),
        ("undone", "passed"),
    ]
    assert (run.code, github.statuses[head][0]["state"], run.commands[0][:21]) == (
        1,
        "failure",
        "::error file=f,line=1",
    )


def test_verify_sets_aside_what_breaks_the_plan(cli, project, github):
    project.start({"x": "x"})
    for number, name in enumerate(["a", "b", "alone", "c", "with-b", "d", "fork"], 1):
        project.push(name, {name: "x"})
        github.open_pull(number, name, **({"head_repo": "visitor/shop"} if name == "fork" else {}))
    test = "ls; test ! -f alone && ! { test -f b && test -f with-b; }"
    (plan,) = cli("scan", "--verify", "--test", test)["plans"]
    assert (plan["land"], plan["validation"]["status"]) == (["#1", "#2", "#4", "#6"], "passed")
    assert [(each["id"], each["blockedBy"], each["validation"]["checks"][-1]["status"]) for each in plan["wait"]] == [
        ("#3", [], "failed"),
        ("#5", ["#2"], "failed"),
        ("#7", [], "skipped"),
    ]
    assert "with-b" in plan["wait"][1]["validation"]["checks"][-1]["log"]
    assert "already failing" in cli("scan", "--verify", "--test", "false", "--format", "text").stdout


def test_a_mistyped_build_warns_and_does_not_hide_the_tests(cli, project, diverged):
    report, build, test = validate(cli, project, "--build", "mkae", "--test", "false")
    assert (build["status"], test["status"], "mkae" in report.stderr) == ("skipped", "failed", True)


@pytest.mark.parametrize(
    "dodge", [{"package.json": '{"scripts": {"test": "true"}}'}, {"Makefile": "all:\n"}, {"Makefile": None}]
)
def test_a_branch_cannot_choose_an_easier_test(cli, project, dodge):
    project.diverge({"Makefile": "test:\n\ttest ! -f bad\n"}, {"bad": "x", **dodge}, {})
    assert validate(cli, project)[2]["status"] == "failed"


def test_the_script_may_be_a_link_and_sees_the_tags(cli, project):
    project.diverge(
        {"scripts/validate-merge.sh": Link("../ci.sh"), "ci.sh": "git describe --tags --abbrev=0"}, {"a": "x"}, {}
    )
    project.author.git("tag", "v1", "main")
    assert validate(cli, project)[2]["log"] == "v1\n"


@pytest.mark.parametrize(
    "inputs",
    [
        {"mode": "validate", "pr": "8"},
        {"mode": "scan", "verify": "true"},
        {"mode": "scan", "verify": "true", "refs": "origin/pr/*"},
    ],
)
def test_one_pull_requests_event_does_not_vouch_for_a_fork(action, project, github, diverged, tmp_path, inputs):
    github.open_pull(7)
    project.push("theirs", {"forked": "x"})
    github.open_pull(8, "theirs", head_repo="visitor/shop")
    workspace = project.clone()
    workspace.git("fetch", "origin", "refs/pull/*/head:refs/remotes/origin/pr/*")
    run = action(
        "pull_request", {"pull_request": github.pull_json(7)}, workspace, test=f"cp forked {tmp_path}; true", **inputs
    )
    assert ((tmp_path / "forked").exists(), "may be a fork's" in run.outputs["directive"]) == (False, True)


def test_a_run_that_leaves_out_the_failed_check_does_not_clear_it(action, github, diverged):
    github.open_pull(7)
    action.on_pull(7, mode="validate", test="test ! -f mine", commit_status="true")
    writes = github.writes
    assert (action.on_pull(7, mode="validate", checks="markers", commit_status="true").code, github.writes) == (
        0,
        writes,
    )


@pytest.mark.parametrize("fault", ['timeout = "30m"', "tiemout = 5"])
def test_one_faulty_key_does_not_take_the_test_with_it(cli, project, fault):
    project.diverge({".merge-gate.toml": f'[validate]\n{fault}\ntest = "false"\n'}, {"mine": "x"}, {"theirs": "x"})
    report, _, test = validate(cli, project)
    assert (test["status"], fault.split()[0] in report.stderr) == ("failed", True)


def test_the_scripts_folder_may_be_a_link(cli, project):
    tools = {"tools/validate-merge.sh": '. "$(dirname "$0")/helper"', "tools/helper": "echo helped; exit 1"}
    project.diverge({"scripts": Link("tools"), **tools}, {"a": "x"}, {})
    assert validate(cli, project)[2]["log"] == "helped\n"


@pytest.mark.parametrize("text", ["[[project]]\n", "dependency-groups = 1\n", "[project]\noptional-dependencies = 1\n"])
def test_a_misshapen_pyproject_is_left_for_the_package_manager_to_refuse(text):
    assert [each.kind for each in detect_languages({"pyproject.toml": text.encode()})] == ["python"]
