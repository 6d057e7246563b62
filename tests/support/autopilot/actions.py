"""GitHub Actions: an event starts workflows, whose runs show as checks and raise events of their own."""

import itertools
from functools import partial

from ruamel.yaml import YAML

from tests.support.autopilot import ci
from tests.support.autopilot.workflows import crons_due, evaluate, is_started_by

_ON_THE_HEAD = ("pull_request", "pull_request_review")


class Actions:
    def __init__(self, github, project_ci, runner, files):
        self._github, self._ci, self._runner = github, project_ci, runner
        self.workflows = {path: YAML(typ="safe").load(text) for path, text in files.items()}
        # Until then only the project's CI runs.
        self.is_autopilot_on = False
        self._ids = itertools.count(1)
        self._restarts = {}
        self._reruns_seen = 0

    def raise_event(self, name, event):
        event = event | {"repository": self._github.repository_json() | {"private": True}}
        for path, workflow in self.workflows.items():
            if is_started_by(workflow, name, event) and (self.is_autopilot_on or path == ci.PATH):
                self._start(path, name, event)

    def strike(self, time):
        for workflow in self.workflows.values():
            for cron in crons_due(workflow, time):
                self.raise_event("schedule", {"schedule": cron})

    def start_reruns(self):
        for _, run in self._github.reruns[self._reruns_seen :]:
            self._restarts[run]()
        self._reruns_seen = len(self._github.reruns)

    def _start(self, path, name, event):
        github, workflow, run = self._github, self.workflows[path], next(self._ids)
        ((job_name, job),) = workflow["jobs"].items()
        pull = event.get("pull_request")
        sha = pull["head"]["sha"] if name in _ON_THE_HEAD else github.tip(github.project.default)
        branch = pull["head"]["ref"] if name in _ON_THE_HEAD else github.project.default
        details = {"run": run, "workflow": list(self.workflows).index(path) + 1, "event": name}
        github.add_check(sha, job_name, status="in_progress", **details)
        record = github.workflow_runs[sha, run]
        record.update(name=workflow["name"], path=path, head_branch=branch)

        def end(conclusion, log=None):
            *_, check = (each for each in github.check_runs[sha] if each["check_suite"]["id"] == run)
            for each in (check, record):
                each.update(status="completed", conclusion=conclusion)
            if log:
                github.logs[check["id"]] = log.encode()
            self.raise_event("workflow_run", {"action": "completed", "workflow_run": dict(record)})

        if path == ci.PATH:
            # A run that is started again tests the same merge as before.
            tree = github.merged_tree(github.tip(pull["base"]["ref"]) if pull else sha, sha)
            self._restarts[run] = lambda: self._ci.start(pull and pull["number"], tree, record["run_attempt"], end)
        else:
            self._restarts[run] = partial(self._start_job, workflow, job, name, event, end)
        self._restarts[run]()

    def _start_job(self, workflow, job, name, event, on_end):
        contexts = {"github": {"event_name": name, "event": event}, "vars": {}, "secrets": {}, "steps": {}}
        if "uses" in job and evaluate(job.get("if", "true"), contexts):
            workflow = self.workflows[job["uses"].removeprefix("./")]
            assert is_started_by(workflow, "workflow_call", {})
            (job,) = workflow["jobs"].values()
        self._runner.start(workflow, job, contexts, on_end)
