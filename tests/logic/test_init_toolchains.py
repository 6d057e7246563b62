"""The set-up steps that `init` writes for the project's toolchains."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass

import pytest
from ruamel.yaml import YAML

from merge_gate.conflicts.generated import LOCK_FILES
from merge_gate.landing.ci.jobs import JobRole, parse_jobs
from tests.support.recipes import EVERY_TOOLCHAIN
from tests.support.repos import Executable, Repo

AUTOPILOT, AGENT, TIMER = (f".github/workflows/merge-gate-{name}.yml" for name in ("autopilot", "agent", "timer"))


@dataclass
class Written:
    repo: Repo
    note: str
    warning: str

    def job(self, path=AUTOPILOT):
        (job,) = YAML(typ="safe").load(self.repo.read(path))["jobs"].values()
        return job

    @property
    def set_up(self):
        """The autopilot's steps before it makes its token."""
        return self.job()["steps"][:-2]

    def inputs_of(self, action):
        (step,) = [step for step in self.set_up if f"/{action}@" in step.get("uses", "")]
        return step["with"]

    @property
    def commands(self):
        return [step["run"] for step in self.set_up if "run" in step]


@pytest.fixture
def init(cli, tmp_path):
    def write(files, untracked=None):
        repo = Repo(tmp_path / "project")
        repo.write(files | {"README.md": "Shop\n"})
        repo.git("init", "-q")
        repo.git("add", ".")
        repo.write(untracked or {})
        report = cli("init", "-C", repo, "--autopilot", "--agent", "claude", "--uses", "acme/merge-gate@v2")
        warning = "".join(each for each in report["warnings"] if "set-up step" in each)
        return Written(repo, report["files"][0]["note"], warning)

    return write


def manifest(**fields):
    return json.dumps({"name": "shop", **fields}, indent=2) + "\n"


def test_a_bun_project_gets_bun_in_both_jobs_before_the_token_is_made(init):
    written = init({"package.json": manifest(), "bun.lock": "{}\n"})
    (bun,) = written.set_up
    assert bun["uses"].startswith("oven-sh/setup-bun@")
    assert bun["with"] == {"bun-version": "latest", "no-cache": True}
    *_, agents_bun, token, _ = written.job(AGENT)["steps"]
    assert agents_bun == bun
    assert token["id"] == "app"
    assert written.note == "The recommended one sets up Bun latest."


def test_a_project_that_names_nothing_gets_no_step_and_no_permission(init):
    written = init({})
    assert written.set_up == []
    assert "permissions" not in written.job()
    assert written.note + written.warning == ""


@pytest.mark.parametrize("lock", LOCK_FILES)
def test_each_lock_is_set_up_or_named(init, lock):
    written = init({f"services/shop/{lock}": ""})
    is_named = f"services/shop/{lock}" in written.warning
    assert bool(written.set_up) != is_named


@pytest.mark.parametrize(
    ("file", "text", "action", "setting"),
    [
        (".nvmrc", "lts/iron\n", "setup-node", "node-version-file"),
        (".node-version", "v20.11.0\r\n", "setup-node", "node-version-file"),
        (".tool-versions", "nodejs 20.11.0\n", "setup-node", "node-version-file"),
        ("package.json", manifest(engines={"npm": "10", "node": ">=18 <21"}), "setup-node", "node-version-file"),
        (".bun-version", "1.3.11", "setup-bun", "bun-version-file"),
        ("package.json", manifest(packageManager="bun@1.3.11"), "setup-bun", "bun-version-file"),
        ("package.json", manifest(engines={"bun": "^1.2"}), "setup-bun", "bun-version-file"),
        ("api/.python-version", "3.9\n", "setup-python", "python-version-file"),
        ("pyproject.toml", '[project]\nrequires-python = ">=3.9" # why\n', "setup-python", "python-version-file"),
        ("pyproject.toml", '[tool.uv]\npackage = true\nrequired-version = "0.9.1"\n', "setup-uv", "version-file"),
        ("go.mod", "module shop\n\ngo 1.21\n", "setup-go", "go-version-file"),
    ],
)
def test_the_job_reads_a_version_file_on_each_run(init, file, text, action, setting):
    written = init({file: text})
    assert written.inputs_of(action)[setting] == f"versions/{file}"
    assert f"as {file} says" in written.note
    assert written.warning == ""


def test_version_files_come_from_a_checkout_that_keeps_no_token_and_is_not_the_workspace(init):
    written = init({".nvmrc": "20\n", "my api/go.mod": "go 1.21\n"})
    assert written.inputs_of("checkout") == {
        "path": "versions",
        "persist-credentials": False,
        "sparse-checkout": ".\nmy api\n",
    }
    for path in (AUTOPILOT, AGENT, TIMER):
        assert written.job(path)["permissions"] == {"contents": "read"}


@pytest.mark.parametrize(
    "files",
    [
        {".nvmrc": "\ufeff20.10\n"},
        {".nvmrc": "20.10 \r\n"},
        {".nvmrc": "# For the shop\nv20.10 # not newer\n"},
        {".tool-versions": "nodejs\t20.10 # not newer\n"},
        {"package.json": "\ufeff" + manifest(engines={"node": "20.10"})},
    ],
)
def test_a_version_that_the_action_would_misread_is_copied(init, files):
    assert init(files).inputs_of("setup-node")["node-version"] == "20.10"


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        ({"yarn.lock": "# yarn lockfile v1\n"}, "yarn@1"),
        ({"yarn.lock": "__metadata:\r\n  version: 6\r\n"}, "yarn@3"),
        ({"yarn.lock": "# By Yarn\n\n__metadata:\n  version: 8\n"}, "yarn@4"),
        ({"yarn.lock": "", "package.json": manifest(packageManager="yarn@4.9.0+sha512.ab")}, "yarn@4.9.0"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'\n"}, "pnpm@8"),
        ({"pnpm-lock.yaml": "lockfileVersion: '9.0'\n"}, "pnpm@10"),
        ({"web/pnpm-lock.yaml": "lockfileVersion: '9.0'\n", ".tool-versions": "pnpm 9.1.0\n"}, "pnpm@9.1.0"),
    ],
)
def test_corepack_installs_a_package_manager_that_can_read_the_lock(init, files, installed):
    written = init(files)
    assert written.inputs_of("setup-node")["node-version"] == "lts/*"
    assert written.commands[-1] == f"corepack install --global {installed}"


@pytest.mark.parametrize(("url", "corepack"), [("{canParse() {}}", "corepack@latest"), ("{}", "corepack@0.20")])
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_an_older_node_gets_a_corepack_that_runs_on_it(init, tmp_path, url, corepack):
    programs = Repo(tmp_path / "bin")
    node = f'#!/bin/sh\nexec {shutil.which("node")} "$1" "globalThis.URL = {url}; $2"\n'
    echo = Executable('#!/bin/sh\necho "$@"\n')
    programs.write({"node": Executable(node), "npm": echo, "corepack": echo})
    install = init({"yarn.lock": ""}).commands[0]
    path = f"{programs.path}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(["bash", "-ec", install], env={"PATH": path}, text=True)
    assert printed.splitlines() == [f"install --global --force {corepack}", "enable"]


@pytest.mark.parametrize(("lock_version", "poetry"), [("1.1", "1.*"), ("2.0", "1.*"), ("2.1", "2.*")])
def test_the_poetry_that_is_installed_keeps_the_locks_format(init, lock_version, poetry):
    written = init({"poetry.lock": f'[metadata]\nlock-version = "{lock_version}"\n'})
    assert written.commands == [f'pipx install "poetry=={poetry}"']


def test_a_module_that_names_a_go_too_old_to_fetch_another_gets_the_newest(init):
    written = init({"go.mod": "module shop\n\ngo 1.13\n"})
    assert written.inputs_of("setup-go")["go-version"] == "stable"


def test_a_toml_file_with_a_byte_order_mark_is_given_to_no_action(init):
    written = init({"pyproject.toml": '\ufeff[project]\nrequires-python = ">=3.9"\n'})
    assert written.inputs_of("setup-python") == {"python-version": "3.x"}


def test_rustup_runs_where_the_toolchain_file_is(init):
    written = init({"core/Cargo.lock": "", "core/rust-toolchain.toml": '[toolchain]\nchannel = "1.85"\n'})
    assert written.set_up[-1]["working-directory"] == "versions/core"


def test_a_lock_takes_the_version_from_its_own_folder_or_above(init):
    written = init({"apps/web/package-lock.json": "", "apps/.nvmrc": "20\n", "api/.nvmrc": "16\n"})
    assert written.inputs_of("setup-node")["node-version-file"] == "versions/apps/.nvmrc"


def test_an_examples_lock_does_not_decide_the_version_of_a_library_that_has_none(init):
    library = {"package.json": manifest(engines={"node": ">=22"})}
    written = init(library | {"examples/old/package-lock.json": "", "examples/old/.nvmrc": "12\n"})
    assert written.inputs_of("setup-node")["node-version-file"] == "versions/package.json"


def test_what_the_job_would_not_find_or_is_not_the_projects_counts_for_nothing(init):
    others = {"vendor/lib/Gemfile.lock": "", "tests/fixtures/yarn.lock": "", "examples/old/.nvmrc": "8\n"}
    written = init(others, untracked={".python-version": "3.9\n"})
    assert written.set_up == []
    assert written.warning == ""


def test_what_cannot_be_set_up_is_named(init):
    written = init(
        {".tool-versions": "ruby 3.3.0\nbun 1.3.11\n", ".python-version": "my-venv\n", ".java-version": "21"}
    )
    assert "for .java-version, .python-version, ruby in .tool-versions." in written.warning
    assert written.note == "The recommended one sets up Bun as .tool-versions says."


@pytest.mark.parametrize("file", ["pom.xml", ".sdkmanrc", "mise.toml"])
def test_a_file_that_names_a_version_in_another_way_is_named(init, file):
    assert f"for {file}." in init({file: ""}).warning


def test_of_many_locks_only_the_first_are_named(init):
    written = init({f"examples/{number}/Gemfile.lock": "" for number in range(50)} | {"Gemfile.lock": ""})
    assert "for Gemfile.lock, " in written.warning
    assert "and 41 more" in written.warning


@pytest.mark.parametrize("text", ["${{ github.token }}", "1$(id)", '1"', "1; id"])
def test_the_repositorys_text_reaches_no_step(init, text):
    written = init(
        {
            f"{text}/.nvmrc": "20\n",
            ".tool-versions": f"rust {text}\npoetry {text}\n",
            "package.json": manifest(packageManager=f"pnpm@{text}"),
        }
    )
    assert written.inputs_of("setup-node")["node-version"] == "20"
    assert not any(text in command for command in written.commands)
    assert "rust in .tool-versions" in written.warning


def test_no_step_uses_a_cache(init):
    written = init(EVERY_TOOLCHAIN)
    assert written.inputs_of("setup-node")["package-manager-cache"] is False
    assert written.inputs_of("setup-bun")["no-cache"] is True
    assert written.inputs_of("setup-uv")["enable-cache"] is False
    assert written.inputs_of("setup-go")["cache"] is False


@pytest.mark.parametrize("files", [EVERY_TOOLCHAIN, {"Cargo.lock": ""}])
def test_a_landing_still_knows_the_autopilots_job_for_its_own(init, files):
    (job,) = parse_jobs(AUTOPILOT, init(files).repo.read(AUTOPILOT).encode())
    assert job.role is JobRole.JUDGES
