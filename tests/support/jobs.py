"""Runs the steps of a workflow's job, as far as our recipes use a runner's features."""

import os
import re
import subprocess

from tests.support.repos import Executable, Repo

_EXPRESSION = re.compile(r"\$\{\{ (.+?) \}\}")


class Job:
    """`contexts` has values by their dotted name. `actions` stands in for each `uses`, and gives outputs or None."""

    def __init__(self, folder, contexts, actions, programs):
        self.workspace, self._temporary, self._programs = folder / "workspace", folder / "temp", folder / "bin"
        self.workspace.mkdir(parents=True)
        self._temporary.mkdir()
        Repo(self._programs).write({name: Executable(f"#!/bin/sh\n{text}\n") for name, text in programs.items()})
        self._contexts = contexts | {"runner.temp": self._temporary}
        self._actions = actions
        self.log = ""

    def run(self, workflow, name):
        """Whether the job passed."""
        job = workflow["jobs"][name]
        for step in job["steps"]:
            if "if" in step and not self._holds(step["if"]):
                self._contexts[f"steps.{step.get('id')}.outcome"] = "skipped"
                continue
            variables = self._filled(workflow.get("env", {}) | job.get("env", {}) | step.get("env", {}))
            passed = self._use(step) if "uses" in step else self._run_script(step, variables)
            self._contexts[f"steps.{step.get('id')}.outcome"] = "success" if passed else "failure"
            if not passed and not step.get("continue-on-error"):
                return False
        return True

    def _holds(self, condition):
        name, value = re.fullmatch(r"(\S+) == '(.*)'", condition).groups()
        return (self._contexts.get(name) if ".outputs." in name else self._contexts[name]) == value

    def _filled(self, values):
        """A name that the test did not provide is a KeyError, where a runner would silently give nothing."""
        return {
            key: _EXPRESSION.sub(lambda found: str(self._contexts[found[1]]), str(value))
            for key, value in values.items()
        }

    def _use(self, step):
        outputs = self._actions[step["uses"].partition("@")[0]](self, self._filled(step.get("with", {})))
        self._keep(step, outputs or {})
        return outputs is not None

    def _keep(self, step, outputs):
        self._contexts |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}

    def _run_script(self, step, variables):
        assert "${{" not in step["run"], "text from an event must reach a script through env"
        # A runner exports no token by itself.
        environment = {name: value for name, value in os.environ.items() if name != "GITHUB_TOKEN"} | variables
        environment |= {"PATH": f"{self._programs}:{os.environ['PATH']}", "GITHUB_WORKSPACE": str(self.workspace)}
        environment |= {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": self._contexts["github.event_name"]}
        output = environment["GITHUB_OUTPUT"] = self._temporary / "output"
        output.write_text("")
        folder = self.workspace / self._filled({"in": step.get("working-directory", ".")})["in"]
        done = subprocess.run(["bash", "-ec", step["run"]], cwd=folder, env=environment, capture_output=True, text=True)
        self._keep(step, dict(line.split("=", 1) for line in output.read_text().splitlines()))
        self.log += done.stdout + done.stderr
        return done.returncode == 0
