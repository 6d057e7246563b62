"""Runs the jobs of merge-gate's workflows. merge-gate runs in this process, so that it reads the day's clock."""

import os
from dataclasses import dataclass
from unittest import mock

from tests.support.action import ActionRun
from tests.support.autopilot.workflows import evaluate, fill

USES = "acme/merge-gate@v2"
COMPOSITE = "acme/merge-gate/runner@v2"
# What a job takes, with the wait for a runner. Its work takes effect at the end.
JOB_MINUTES, AGENT_MINUTES = 0.5, 3


@dataclass
class Run:
    """One run of merge-gate."""

    minute: float
    event: str
    result: ActionRun
    calls: int
    writes: list


class Runner:
    def __init__(self, action, github, timeline):
        self._action, self._github, self._timeline = action, github, timeline
        # What a user has added to the autopilot's step, or changed there.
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
            has_passed = all(self._take_step(step, contexts) for step in job["steps"])
            if following := self._waiting.pop(group):
                self._begin(group, *following)
            on_end("success" if has_passed else "failure")

        self._waiting[group] = None
        is_an_agent = contexts["github"]["event_name"] == "repository_dispatch"
        self._timeline.after(AGENT_MINUTES if is_an_agent else JOB_MINUTES, end)

    def _take_step(self, step, contexts):
        """Whether it passed. Steps that only install something have nothing to do here."""
        if not evaluate(step.get("if", "true"), contexts):
            return True
        if step.get("uses", "").startswith("actions/create-github-app-token@"):
            outputs = {"token": self._github.token, "app-slug": self._github.login.removesuffix("[bot]")}
            contexts["steps"] = {step["id"]: {"outputs": outputs}}
        if step.get("uses") != COMPOSITE:
            return True
        if step["with"]["mode"] == "resolve":
            return self._resolve(step, contexts)
        run = self._run_action(step["with"] | self.inputs, contexts)
        assert run.code == 0, run.log
        return True

    def _resolve(self, step, contexts):
        if int(fill(step["with"]["pr"], contexts)) in self.silent:
            return True
        with mock.patch.dict(os.environ, {name: fill(value, contexts) for name, value in step["env"].items()}):
            run = self._run_action(step["with"], contexts)
        assert run.code in (0, 1), run.log
        return run.code == 0

    def _run_action(self, inputs, contexts):
        name, event = contexts["github"]["event_name"], contexts["github"]["event"]
        self._github.requests.clear()
        result = self._action(name, event, **{key: fill(value, contexts) for key, value in inputs.items()})
        self.runs.append(Run(self._timeline.minute, name, result, len(self._github.api_calls), self._github.writes))
        return result
