"""The composite Action in a job that has its own ideas about Python."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.runner.act import OFFLINE_PIP, SYSTEM_PATH, TOOLS, copy_the_action
from tests.support.action import ROOT
from tests.support.repos import Executable, Repo

INSTALL, RUN = YAML(typ="safe").load(ROOT / "runner/action.yml")["runs"]["steps"]
BROKEN = "raise SystemExit('The workspace was imported.')\n"
# It answers the Action's question as Python 3.9 would.
OLD_PYTHON = Executable("#!/bin/sh\necho 'Python 3.9' >&2\nexit 1\n")
WORKFLOW = """\
on: workflow_dispatch
jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      PYTHONPATH: ${{ github.workspace }}
      PYTHONHOME: /nowhere
      VIRTUAL_ENV: /nowhere
      PIP_USER: "1"
      PIP_TARGET: ${{ github.workspace }}/target
      PIP_CONSTRAINT: constraints.txt
    steps:
      - run: |
          cp -R "$OUTSIDE/workspace/." .
          echo "$OUTSIDE/toolchain" >> "$GITHUB_PATH"
      - run: env > "$OUTSIDE/before"
      - id: conflict
        uses: acme/merge-gate/runner@v2
        with:
          pr: 7
          github-token: ${{ secrets.APP_PRIVATE_KEY }}
          fail-on-conflict: false
      - uses: acme/merge-gate/runner@v2
        env:
          PIP_FIND_LINKS: /nowhere # so that a second install would fail
        with:
          mode: validate
          pr: 8
          github-token: ${{ secrets.APP_PRIVATE_KEY }}
          test: projects-tool "$(echo 'a  b')"
      - env:
          OUTPUTS: ${{ toJSON(steps.conflict.outputs) }}
        run: |
          env > "$OUTSIDE/after"
          printf %s "$OUTPUTS" > "$OUTSIDE/outputs"
          ls -A > "$OUTSIDE/files"
"""


def variables_in(path):
    return dict(line.partition("=")[::2] for line in path.read_text().splitlines())


def test_two_uses_share_one_install_and_leave_the_job_as_it_was(project, github, act, tmp_path):
    project.conflict()
    github.open_pull(7)
    project.push("notes", {"notes.txt": "x\n"}, start="main")
    github.open_pull(8, "notes")
    workspace = dict.fromkeys(("json.py", "merge_gate.py", "pip.py", "sitecustomize.py", "venv.py"), BROKEN)
    workspace["constraints.txt"] = "pydantic<1\n"
    outside = Repo(tmp_path / "outside")
    outside.write({f"workspace/{name}": text for name, text in workspace.items()})
    tool = Executable('#!/bin/sh\nARGUMENT=$1 env > "$OUTSIDE/tests"\n')
    outside.write({"toolchain/python3": OLD_PYTHON, "toolchain/projects-tool": tool, "workflow.yml": WORKFLOW})
    act.variables["OUTSIDE"] = outside

    job = act.run(outside.path / "workflow.yml", "workflow_dispatch")

    assert job.has_passed, job.log
    outputs = json.loads(outside.read("outputs"))
    assert outputs["status"] == "conflict"
    assert outputs["conflict-files"] == '["app.txt"]'
    assert "app.txt" in outputs["task-directive"]
    before, after, tests = (variables_in(outside.path / name) for name in ("before", "after", "tests"))
    for name in ("PATH", "PYTHONPATH", "VIRTUAL_ENV", "PIP_TARGET"):
        assert before[name] == after[name] == tests[name]
    assert tests["ARGUMENT"] == "a  b"
    assert github.token not in outside.read("tests") + outside.read("after")
    assert set(outside.read("files").split()) == set(workspace)


class Steps:
    """Starts the Action's two scripts as GitHub's runner does, for what act cannot show."""

    def __init__(self, folder):
        self.folder = folder
        self.action = copy_the_action(folder / "action")
        (folder / "temp").mkdir()
        self.variables = {
            "GITHUB_ACTION_PATH": str(self.action / "runner"),
            "GITHUB_OUTPUT": str(folder / "output"),
            "HOME": str(folder / "home"),
            "PATH": SYSTEM_PATH,
            "RUNNER_TEMP": str(folder / "temp"),
        }

    def start(self, step, variables):
        script = self.folder / f"{step['id']}.sh"
        script.write_text(step["run"])
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", script]
        return subprocess.Popen(
            command, env=self.variables | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def install(self, **variables):
        """Its log if it failed, else None."""
        process = self.start(INSTALL, variables)
        log, _ = process.communicate()
        return log if process.returncode else None

    @property
    def python(self):
        return variables_in(self.folder / "output")["python"]


@pytest.fixture
def steps(tmp_path):
    return Steps(tmp_path)


def test_a_cancellation_reaches_merge_gate(project, github, steps, tmp_path):
    project.diverge({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"})
    github.open_pull(7)
    assert steps.install(**OFFLINE_PIP) is None
    started = tmp_path / "started"
    os.mkfifo(started)
    inputs = {"INPUT_MODE": "validate", "INPUT_PR": "7", "INPUT_TEST": f"echo > {started}; sleep 600"}
    with steps.start(RUN, github.environment() | inputs | {"MERGE_GATE_PYTHON": steps.python}) as step:
        started.read_text()
        step.terminate()
        assert "merge-gate%3A INTERRUPTED" in step.stdout.read()


def test_pip_follows_the_jobs_config_only_to_the_packages_and_gets_no_token(steps, tmp_path):
    config = f"[global]\nno-index = true\nfind-links = {TOOLS / 'wheels'}\n[install]\ntarget = {tmp_path / 'target'}\n"
    Repo(tmp_path).write({"home/.config/pip/pip.conf": config})
    # pip fills such a name in from its environment, and would then miss the file.
    lock = steps.action / "requirements/image.txt"
    lock.rename(lock.with_name("${GITHUB_TOKEN}"))
    lock.write_text("--requirement ${GITHUB_TOKEN}\n")
    assert steps.install(GITHUB_TOKEN="the-jobs-token", PIP_QUIET="1", PIP_REQUIRE_VIRTUALENV="1") is None
    assert subprocess.run([steps.python, "-I", "-c", "import merge_gate, pydantic"]).returncode == 0
    assert not (tmp_path / "target").exists()


def test_a_package_that_is_not_the_locked_one_is_refused_and_leaves_no_install_to_reuse(steps):
    lock = steps.action / "requirements/image.txt"
    lock.write_text(f"{locked_version_of('idna')} --hash=sha256:{'0' * 64}\n")
    log = steps.install(**OFFLINE_PIP)
    assert "DO NOT MATCH THE HASHES" in log
    assert "::error title=merge-gate::Could not install" in log
    assert list(steps.folder.glob("temp/*/installed")) == []


def locked_version_of(package):
    return next(word for word in (ROOT / "requirements/image.txt").read_text().split() if word.startswith(package))


def find_python_where_the_system_has_none(folder):
    """In a mount namespace of its own, each Python of /usr/bin is covered by an empty file."""
    Repo(folder).write({"toolchain/python3": OLD_PYTHON})
    covering = "".join(f"mount --bind /dev/null {path} && " for path in system_pythons())
    command = ["unshare", "--mount", "sh", "-c", f"{covering}exec {ROOT}/runner/find-python"]
    environment = {"PATH": f"{folder}/toolchain:{SYSTEM_PATH}", "RUNNER_TOOL_CACHE": str(folder / "cache")}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def system_pythons():
    return {path.resolve() for path in Path("/usr/bin").glob("python3*")}


def test_beside_an_older_python_it_takes_one_from_the_tool_cache(tmp_path):
    cached = tmp_path / "cache/Python/3.13.1/x64/bin/python3"
    cached.parent.mkdir(parents=True)
    cached.write_bytes(Path(sys.executable).read_bytes())  # a link might lead to /usr/bin
    cached.chmod(0o755)
    assert find_python_where_the_system_has_none(tmp_path).stdout == f"{cached}\n"


def test_with_only_an_older_python_it_says_what_to_add(tmp_path):
    done = find_python_where_the_system_has_none(tmp_path)
    assert done.returncode == 2
    assert "No Python 3.11 or newer" in done.stderr
    assert "actions/setup-python" in done.stderr
