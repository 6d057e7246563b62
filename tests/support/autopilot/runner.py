"""Runs the jobs of merge-gate's workflows. merge-gate runs in this process, so that it reads the day's clock."""

import os
import shlex
from dataclasses import dataclass
from string import Template
from unittest import mock

from tests.support.autopilot.workflows import evaluate, fill

USES = "acme/merge-gate@v1"
# What a job takes, with the wait for a runner. Its work takes effect at the end.
JOB_MINUTES, AGENT_MINUTES = 0.5, 3


@dataclass
class Run:
    """One run of merge-gate."""

    minute: float
    event: str
    # An ActionRun, or a command's Outcome.
    result: object
    calls: int
    writes: list


class Runner:
    def __init__(self, action, cli, github, timeline):
        self._action, self._cli, self._github, self._timeline = action, cli, github, timeline
        # What a user has added to the Action's step, or changed there.
        self.inputs = {}
        # The pull requests whose agent never answers.
        self.silent = set()
        self.runs = []
        # For each concurrency group that has a job running, the one that waits, or None.
        self._waiting = {}

    def start(self, workflow, job, contexts, on_end):
        """`on_end` is given the conclusion."""
        if not evaluate(job.get("if", "true"), contexts):
            on_end("skipped")
            return
        concurrency = job.get("concurrency") or workflow.get("concurrency") or {}
        assert not concurrency.get("cancel-in-progress"), "The simulation cancels no job that has begun."
        group = fill(concurrency["group"], contexts) if concurrency else object()
        if group not in self._waiting:
            self._begin(group, workflow, job, contexts, on_end)
            return
        replaced, self._waiting[group] = self._waiting[group], (workflow, job, contexts, on_end)
        if replaced:
            replaced[-1]("cancelled")

    def _begin(self, group, workflow, job, contexts, on_end):
        def end():
            has_passed = all(self._take_step(step, workflow, job, contexts) for step in job["steps"])
            if following := self._waiting.pop(group):
                self._begin(group, *following)
            on_end("success" if has_passed else "failure")

        self._waiting[group] = None
        is_an_agent = contexts["github"]["event_name"] == "repository_dispatch"
        self._timeline.after(AGENT_MINUTES if is_an_agent else JOB_MINUTES, end)

    def _take_step(self, step, workflow, job, contexts):
        """Whether it passed. Steps that only install something have nothing to do here."""
        if not evaluate(step.get("if", "true"), contexts):
            return True
        name, event = contexts["github"]["event_name"], contexts["github"]["event"]
        if step.get("uses", "").startswith("actions/create-github-app-token@"):
            outputs = {"token": self._github.token, "app-slug": self._github.login.removesuffix("[bot]")}
            contexts["steps"] = {step["id"]: {"outputs": outputs}}
        elif step.get("uses") == USES:
            inputs = {key: fill(value, contexts) for key, value in (step["with"] | self.inputs).items()}
            run = self._record(name, lambda: self._action(name, event, **inputs))
            assert run.code == 0, run.log
        elif step.get("run", "").startswith("merge-gate "):
            given = workflow.get("env", {}) | job.get("env", {}) | step.get("env", {})
            return self._run_command(name, step["run"], {key: fill(value, contexts) for key, value in given.items()})
        return True

    def _run_command(self, event_name, command, variables):
        if int(variables["PR"]) in self.silent:
            return True
        arguments = [Template(word).substitute(variables) for word in shlex.split(command)[1:]]
        with mock.patch.dict(os.environ, variables | {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": event_name}):
            outcome = self._record(event_name, lambda: self._cli(*arguments))
        assert outcome.code in (0, 1), outcome.stdout + outcome.stderr
        return outcome.code == 0

    def _record(self, event_name, run):
        self._github.requests.clear()
        result = run()
        self.runs.append(
            Run(self._timeline.minute, event_name, result, len(self._github.api_calls), self._github.writes)
        )
        return result
