"""Runs a workflow under the real act, on this machine, against the loopback GitHub."""

import itertools
import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.action import ROOT
from tests.support.loopback_only import require_loopback_only

TOOLS = ROOT / ".tools"
STAND_INS = Path(__file__).with_name("stand_ins")
USES = "acme/merge-gate@v2"
SYSTEM_PATH = "/usr/bin:/bin"
# What `make test-runner` has downloaded takes the place of an index.
OFFLINE_PIP = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(TOOLS / "wheels")}


@dataclass
class JobRun:
    has_passed: bool
    log: str


def copy_the_action(folder):
    """All that the composite Action needs of this repository."""
    for name in ("runner", "merge_gate", "requirements"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


class Act:
    def __init__(self, folder, github):
        require_loopback_only()
        self._folder, self._github = folder, github
        self._action = copy_the_action(folder / "action")
        self._run_ids = itertools.count(900)
        self.secrets = {"APP_PRIVATE_KEY": github.token, "GITHUB_TOKEN": "the-workflows-own-token"}
        # The runner's own, beside those of GitHub.
        self.variables = {"STAND_IN_TOOLS": str(TOOLS), "STAND_IN_ORIGIN": str(github.origin), **OFFLINE_PIP}

    def run(self, workflow, event_name, event=None):
        """Each job gets a new machine, as far as its home, its workspace and its temporary folder go."""
        run_id = next(self._run_ids)
        machine = self._folder / f"run-{run_id}"
        (machine / "home").mkdir(parents=True)
        (machine / "empty").mkdir()
        payload = {"repository": self._github.repository_json(), **(event or {})}
        (machine / "event.json").write_text(json.dumps(payload))
        command = [TOOLS / "runner/bin/act", event_name, "--workflows", workflow, "--eventpath", machine / "event.json"]
        command += ["--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-", "--no-cache-server"]
        command += ["--no-skip-checkout", "--action-offline-mode", "--use-new-action-cache"]
        command += ["--insecure-secrets"]  # or act would hide a token that we had printed
        for name, folder in self._actions_of(workflow).items():
            command += ["--local-repository", f"{name}={folder}"]
        variables = self._github.environment() | self.variables | {"GITHUB_RUN_ID": run_id}
        del variables["GITHUB_TOKEN"]  # a runner exports none
        for name, value in variables.items():
            command += ["--env", f"{name}={value}"]
        for name, value in self.secrets.items():
            command += ["--secret", f"{name}={value}"]
        environment = {"HOME": str(machine / "home"), "PATH": SYSTEM_PATH, "ACT_DISABLE_VERSION_CHECK": "1"}
        done = subprocess.run(command, cwd=machine / "empty", env=environment, capture_output=True, text=True)
        printed_by_steps = re.findall(r"\]   \| (.*)", done.stdout)
        assert self._github.token not in "".join(printed_by_steps)
        return JobRun(done.returncode == 0, done.stdout + done.stderr)

    def _actions_of(self, workflow):
        actions = {USES: self._action}
        for name, ref in re.findall(r"uses: ([\w-]+/[\w-]+)@(\S+)", workflow.read_text()):
            actions[f"{name}@{ref}"] = STAND_INS / name
        return actions
