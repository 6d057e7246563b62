"""With the real tools: one install for a batch, caches that stay warm, and no tree that passes by another's files."""

import json
import re

import pytest

from tests.support.repos import Executable, Repo
from tests.support.resolving import RUNS_THE_TASKS_COMMANDS
from tests.support.toolchains.registry import GO_PREFIX


def check(report, name="test"):
    return next(each for each in report["checks"] if each["name"] == name)


def land(project, sample, *changes):
    for number, files in enumerate(changes):
        project.push(f"agent/{number}", files, start="main")
    project.author.switch("main")
    return sample.merge_gate("land", "--all", "-C", project.author, "--refs", "agent/*")


def left_out(report):
    return [int(each["id"][-1]) for each in report["changes"] if each["status"] != "landed"]


def installs(report):
    return report.stderr.count("Installing the dependencies")


def validate(project, sample, start, change):
    project.start(start)
    project.push("feature", change)
    return sample.merge_gate("validate", "-C", project.author, "--head", "feature")


def with_manifest(files, **keys):
    return files | {"package.json": json.dumps(json.loads(files["package.json"]) | keys)}


@pytest.mark.parametrize("tool", ["npm", "pnpm", "yarn1", "yarn4", "bun", "uv", "poetry"])
def test_the_search_for_a_culprit_installs_once(project, sample_of, tool):
    sample = sample_of(tool)
    project.start(sample.files() | {"README.md": "A shop.\n"})
    new_files = {"notes.txt": "x", "more.js": "", "src/shop/more.py": ""}
    report = land(project, sample, new_files, sample.broken_code())
    assert left_out(report) == [1]
    assert report["testRuns"] > 2
    assert installs(report) == 1


def test_a_named_uv_run_after_setup_installs_once(project, sample_of):
    sample = sample_of("uv")
    project.start(sample.files() | {".merge-gate.toml": '[validate]\nsetup = "uv sync"\ntest = "uv run pytest"\n'})
    report = land(project, sample, {"src/shop/more.py": ""}, sample.broken_code())
    assert left_out(report) == [1]
    assert installs(report) == 1


def test_a_tree_does_not_get_the_packages_of_another_lock(project, sample_of):
    sample = sample_of("pnpm")
    with_left = sample.files(left="1.0.0")
    report = validate(project, sample, with_left, sample.files())  # its test of `left` stays
    assert (check(report)["status"], check(report)["baseFails"]) == ("failed", False)


@pytest.mark.parametrize("tool", ["pnpm", "yarn1", "bun"])
def test_a_local_package_that_the_tool_copies_is_the_trees_own(project, sample_of, tool):
    sample = sample_of(tool)
    files = with_manifest(sample.sources(), dependencies={"core": "^1.0.0", "tax": "file:tax"})
    files |= {"tax/package.json": '{"name": "tax", "version": "1.0.0"}', "tax/index.js": "exports.RATE = 1;\n"}
    files["tax.test.js"] = 'require("assert").equal(require("tax").RATE, 1);\n'
    report = validate(project, sample, sample.locked(files), {"tax/index.js": "exports.RATE = 2;\n"})
    assert (check(report)["status"], check(report)["baseFails"]) == ("failed", False)


def test_code_that_a_postinstall_script_generates_is_the_trees_own(project, sample_of):
    sample = sample_of("npm")
    generate = "fs.writeFileSync('node_modules/client.js', fs.readFileSync('db/schema'))"
    files = with_manifest(sample.sources(), scripts={"postinstall": f'node -e "{generate}"', "test": "node --test"})
    files |= {"db/schema": "exports.V = 1", "client.test.js": 'require("assert").equal(require("client").V, 1)'}
    report = validate(project, sample, sample.locked(files), {"db/schema": "exports.V = 2"})
    assert (check(report)["status"], check(report)["baseFails"]) == ("failed", False)


def test_a_test_that_edits_an_installed_package_does_not_reach_the_next_tree(project, sample_of):
    sample = sample_of("uv")
    edit = "import core\n\n\ndef test_it():\n    open(core.__file__, 'a').write('VERSION = 0')\n    assert False\n"
    report = validate(project, sample, sample.files(), {"tests/test_edit.py": edit})
    assert (check(report)["status"], check(report)["baseFails"]) == ("failed", False)


def test_cargo_compiles_a_dependency_once_for_two_trees(project, sample_of, tmp_path):
    sample = sample_of("cargo")
    config = f'[validate]\nbuild = "cargo build 2>> {tmp_path}/builds"\n'
    validate(project, sample, sample.files() | {".merge-gate.toml": config}, sample.broken_code())
    assert re.findall(r"Compiling (\w+)", (tmp_path / "builds").read_text()) == ["core", "shop", "shop"]


def test_what_cargo_generated_for_one_tree_is_gone_for_the_next(project, sample_of):
    sample = sample_of("cargo")
    writes = 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/rate", "1").unwrap() }\n'
    reads = '#[test]\nfn it() { include_str!(concat!(env!("OUT_DIR"), "/rate")); }\n'
    start = sample.files() | {"build.rs": "fn main() {}\n", "tests/rate.rs": reads}
    report = validate(project, sample, start, sample.broken_code() | {"build.rs": writes})
    assert (check(report)["status"], check(report)["baseFails"]) == ("failed", True)


def test_go_does_not_remember_a_pass_that_rested_on_a_script(project, sample_of):
    sample = sample_of("go")
    test = 'package shop\n\nimport (\n\t"os/exec"\n\t"testing"\n)\n\n'
    test += (
        'func TestScript(t *testing.T) {\n\tif exec.Command("sh", "tools/check").Run() != nil {\n\t\tt.Fail()\n\t}\n}\n'
    )
    project.start(sample.files() | {"script_test.go": test, "tools/check": "true\n"})
    # The base passes between the two runs of the second change, and must not answer for it.
    assert left_out(land(project, sample, {"a": "x"}, {"tools/check": "false\n"})) == [1]


def test_a_go_module_whose_one_program_is_in_a_folder(project, sample_of):
    files = {"go.mod": f"module {GO_PREFIX}/shop\n\ngo 1.22\n", "server/main.go": "package main\n\nfunc main() {}\n"}
    files["server/main_test.go"] = 'package main\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {}\n'
    report = validate(project, sample_of("go"), files, {"notes.txt": "x"})
    assert [check(report, name)["status"] for name in ("build", "test")] == ["passed", "passed"]


def test_a_go_base_that_imports_a_missing_package_of_its_own_fails(project, sample_of):
    sample = sample_of("go")
    files = sample.files() | {"tax.go": f'package shop\n\nimport _ "{GO_PREFIX}/shop/gone"\n'}
    assert check(validate(project, sample, files, {"notes.txt": "x"}), "build")["baseFails"] is True


def test_a_uv_workspace_with_a_members_own_test_group(project, sample_of):
    sample = sample_of("uv", is_workspace=True)
    files = sample.sources()
    files["packages/shop/pyproject.toml"] += '\n[dependency-groups]\ntest = ["left"]\n'
    report = validate(project, sample, sample.locked(files), {"packages/shop/tests/test_left.py": "import left\n"})
    assert check(report)["status"] == "passed", report.stdout


def test_poetry_whose_pytest_is_in_an_optional_group(project, sample_of):
    sample = sample_of("poetry")
    files = sample.sources()
    optional = (
        '[tool.poetry.group.qa]\noptional = true\n[tool.poetry.group.qa.dependencies]\npytest = "*"\nleft = "*"\n'
    )
    files["pyproject.toml"] = files["pyproject.toml"].replace('[dependency-groups]\ndev = ["pytest"]\n', optional)
    report = validate(project, sample, sample.locked(files), {"tests/test_left.py": "import left\n"})
    assert check(report)["status"] == "passed", report.stdout


@pytest.mark.parametrize("tool", ["uv", "cargo", "go"])
def test_without_its_registry_a_project_has_no_test_here(project, sample_of, tmp_path, tool):
    sample = sample_of(tool)
    files = sample.files()
    offline = {"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true", "GOPROXY": "off"}
    sample.environment |= offline | {"HOME": str(tmp_path / "new-home")}
    report = validate(project, sample, files, {"notes.txt": "x"})
    assert "cannot be installed here" in check(report)["message"]
    assert (report.code, report["tested"]) == (0, False)


@pytest.mark.parametrize("tool", ["npm", "uv"])
def test_an_agent_can_run_its_tasks_commands_after_a_conflict_in_a_manifest(project, sample_of, tmp_path, tool):
    sample = sample_of(tool)
    manifest = {"npm": "package.json", "uv": "pyproject.toml"}[tool]

    def versioned(files, version):
        return sample.locked(files | {manifest: files[manifest].replace("1.0.0", version, 1)})

    project.diverge(
        sample.files(), versioned(sample.sources(left="1.0.0"), "1.1.0"), versioned(sample.sources(), "2.0.0")
    )
    resolved = sample.sources(left="1.0.0")[manifest].replace("1.0.0", "2.0.0", 1)
    answer = Repo(tmp_path / "answer")
    script = f"""cp {answer}/manifest {manifest}; echo '{manifest}: one version' >> .merge-gate-resolve/dropped.txt
        {RUNS_THE_TASKS_COMMANDS} > {answer}/log 2>&1 && touch {answer}/passed"""
    answer.write({"manifest": resolved, "agent": Executable(f"#!/bin/sh\n{script}\n")})
    options = ["--head", "feature", "--branch", "resolved", "--agent", answer.path / "agent"]
    report = sample.merge_gate("resolve", "-C", project.author, *options)
    assert report["status"] == "resolved", report.stdout
    assert (answer.path / "passed").exists(), answer.read("log")
    assert {file["filePath"] for file in report["files"]} == {manifest, sample.lock}


@pytest.mark.parametrize(
    ("tool", "files"),
    [
        ("go", {"go.mod": f"module {GO_PREFIX}/shop\n\ngo 1.22\n", "shop.go": "package shop\n"}),
        ("cargo", {"Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\n', "src/lib.rs": ""}),
    ],
)
def test_a_project_with_no_tests_is_built_and_not_tested(project, sample_of, tool, files):
    report = validate(project, sample_of(tool), files, {"notes.txt": "x"})
    assert check(report, "build")["status"] == "passed"
    assert check(report)["message"] == f"{tool} found no tests."
