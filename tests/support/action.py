"""Runs the Action as a runner does, and reads back what a runner would."""

import itertools
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from ruamel.yaml import YAML

from merge_gate.transports.action.run import main

ROOT = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")


def parse_outputs(text):
    outputs, rows = {}, iter(text.split("\n"))
    for row in filter(None, rows):
        name, sign, rest = re.fullmatch(r"([\w-]+)(=|<<)(.*)", row, re.DOTALL).groups()
        outputs[name] = rest if sign == "=" else "\n".join(iter(rows.__next__, rest))
    return outputs


@dataclass
class ActionRun:
    code: int
    log: str
    outputs: dict
    summary: str

    @property
    def status(self):
        return self.outputs["status"]

    @property
    def report(self):
        return json.loads(self.outputs["directive"])

    @property
    def commands(self):
        """The lines of the log that a runner would obey."""
        return [row for row in re.split(r"[\r\n]", self.log) if row.lstrip().startswith("::") or "##[" in row]

    @property
    def warnings(self):
        return "\n".join(row for row in self.commands if row.startswith("::warning"))


class ActionRunner:
    def __init__(self, folder, github, capfd):
        self._folder, self._github, self._capfd = folder, github, capfd
        self._runs = itertools.count(1)

    def environment(self, event_name, event, workspace=None, **inputs):
        """With no workspace, the job has no checkout."""
        folder = self._folder / f"run-{next(self._runs)}"
        (folder / "workspace").mkdir(parents=True)
        (folder / "event.json").write_text(json.dumps({"repository": self._github.repository_json(), **event}))
        for name in ("outputs", "summary"):
            (folder / name).touch()
        inputs = {"github_token": self._github.token, **inputs}
        return {f"INPUT_{name.replace('_', '-').upper()}": str(value) for name, value in inputs.items()} | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_TOKEN": "",
            "GITHUB_RUN_ID": "900",
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "GITHUB_WORKSPACE": str(workspace or folder / "workspace"),
        }

    @staticmethod
    def collect(environment, code, log):
        outputs, summary = (
            Path(environment[name]).read_bytes().decode() for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")
        )
        return ActionRun(code, log, parse_outputs(outputs), summary)

    def __call__(self, event_name, event=None, workspace=None, **inputs):
        environment = self.environment(event_name, event or {}, workspace, **inputs)
        self._capfd.readouterr()
        with mock.patch.dict(os.environ, environment):
            code = main()
        run = self.collect(environment, code, "".join(self._capfd.readouterr()))
        assert self._github.token not in f"{run.log}{run.outputs}{run.summary}"
        return run

    def on_pull(self, number, workspace=None, **inputs):
        event = {"action": "synchronize", "pull_request": self._github.pull_json(number)}
        return self("pull_request_target", event, workspace, **inputs)

    def on_push(self, branch, workspace=None, **inputs):
        event = {"ref": f"refs/heads/{branch}", "after": self._github.origin.sha(branch), "deleted": False}
        return self("push", event, workspace, **inputs)
