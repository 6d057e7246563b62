"""Statuses, check runs and workflow runs."""

from collections import defaultdict

from tests.support.github.protection import PASSED
from tests.support.github.routing import NOT_FOUND, Routing, route
from tests.support.repos import SLUG
from tests.support.server import Reply


class Ci(Routing):
    def __init__(self, project):
        super().__init__(project)
        self.statuses = defaultdict(list)
        self.check_runs = defaultdict(list)
        self.workflow_runs = {}
        # By a job's id. GitHub keeps them on another host, and this one under a path that needs no token.
        self.logs = {}
        # The head and the id of each run that was started again.
        self.reruns = []

    def _head(self, number):
        """Where a pull request's number is asked for, a commit will do."""
        return number if isinstance(number, str) else self.pulls[number].head_sha

    def add_run(self, number, conclusion=None, status="completed", run=1, workflow=1, event="pull_request"):
        """A run of the workflow in .github/workflows/N.yml, with no job yet. Each run is a check suite."""
        sha = self._head(number)
        earlier = self.workflow_runs.get((sha, run), {})
        self.workflow_runs[sha, run] = {
            "id": run,
            "name": f"Workflow {workflow}",
            "path": f".github/workflows/{workflow}.yml",
            "check_suite_id": run,
            "workflow_id": workflow,
            "event": event,
            "head_sha": sha,
            "status": status,
            "conclusion": conclusion,
            "run_attempt": earlier.get("run_attempt", 1),
            "created_at": earlier.get("created_at") or self.now(),
        }

    def add_check(self, number, name, conclusion=None, status="completed", run=1, workflow=1, event="pull_request"):
        """The run ends as its last job does."""
        self.add_run(number, conclusion, status, run, workflow, event)
        details = {
            "details_url": f"{self.url}/{SLUG}/actions/runs/{run}/job/5",
            "check_suite": {"id": run},
            "app": {"id": 1},
            "started_at": self.now(),
        }
        check = {"id": next(self._ids), "name": name, "status": status, "conclusion": conclusion, **details}
        self.check_runs[self._head(number)].append(check)
        return check

    def fail_twice(self, number, name):
        """So that it has had its one more try."""
        self.add_check(number, name, "failure")
        self.workflow_runs[self.pulls[number].head_sha, 1]["run_attempt"] = 2

    def fail_job(self, number, name, log, **details):
        self.logs[self.add_check(number, name, "failure", **details)["id"]] = log.encode()

    def fail_on_base(self, name):
        check = {"id": next(self._ids), "name": name, "status": "completed", "conclusion": "failure"}
        self.check_runs[self.origin.sha(self.project.default)].append(check | {"check_suite": {"id": 0}})

    def serve(self, request):
        if request.path.startswith("/logs/"):
            return Reply(200, self.logs[int(request.path.removeprefix("/logs/"))], {"Content-Type": "text/plain"})
        return super().serve(request)

    @route("GET", r"REPO/actions/jobs/(\d+)/logs")
    def _redirect_to_log(self, request, job):
        if job not in self.logs:
            return Reply(410, {"message": "Gone"})
        return Reply(302, b"", {"Location": f"{self.url}/logs/{job}?sig=a-signature"})

    def add_status(self, number, context, state):
        status = {"id": next(self._ids), "context": context, "state": state, "created_at": self.now()}
        self.statuses[self._head(number)].append(status)

    @route("GET", r"REPO/statuses/(\w+)")
    @route("GET", r"REPO/commits/(\w+)/statuses")
    def _list_statuses(self, request, sha):
        return self.page(request, self.statuses[sha][::-1])

    @route("POST", r"REPO/statuses/(\w+)")
    def _create_status(self, request, sha):
        if len(request.json["description"]) > 140:
            return Reply(422, {"message": "Validation Failed"})
        self.statuses[sha].append({"id": next(self._ids), "created_at": self.now(), **request.json})
        return Reply(201, self.statuses[sha][-1])

    @route("GET", r"REPO/commits/(\w+)/check-runs")
    def _list_check_runs(self, request, sha):
        checks = self.check_runs[sha]
        if request.query.get("filter") != "all":
            checks = list({(check["name"], check["check_suite"]["id"]): check for check in checks}.values())
        return self.page(request, checks[::-1], "check_runs")

    def _find_run(self, number):
        """Tests may give one id to runs of several heads. Then it means the last that failed."""
        runs = [run for run in self.workflow_runs.values() if run["id"] == number]
        failed = [run for run in runs if run["conclusion"] not in (None, *PASSED)]
        return (failed or runs or [None])[-1]

    @route("GET", r"REPO/actions/runs/(\d+)")
    def _get_workflow_run(self, request, number):
        run = self._find_run(number)
        return Reply(200, run) if run else NOT_FOUND

    @route("POST", r"REPO/actions/runs/(\d+)/rerun-failed-jobs")
    def _rerun_failed_jobs(self, request, number):
        run = self._find_run(number)
        if not run:
            return NOT_FOUND
        if run["status"] != "completed":
            return Reply(403, {"message": "This workflow is already running"})
        if run["conclusion"] in PASSED:
            return Reply(403, {"message": "This workflow run cannot be retried"})
        queued = {"status": "queued", "conclusion": None}
        run.update(queued, run_attempt=run["run_attempt"] + 1)
        checks = self.check_runs[run["head_sha"]]
        latest = {check["name"]: check for check in checks if check["check_suite"]["id"] == number}
        for check in latest.values():
            if check["conclusion"] not in PASSED:
                checks.append(check | queued | {"id": next(self._ids), "started_at": self.now()})
        self.reruns.append((run["head_sha"], number))
        return Reply(201, {})

    @route("GET", "REPO/actions/runs")
    def _list_workflow_runs(self, request):
        runs = [run for run in self.workflow_runs.values() if request.query.get("head_sha") in (None, run["head_sha"])]
        return self.page(request, runs[::-1], "workflow_runs")
