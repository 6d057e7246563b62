"""A fault at each call of each flow: no false verdict, no duplicate, no leak, and the next run finishes the job."""

import copy
import errno
import itertools
import os
import resource
import subprocess

import pytest

from merge_gate.transports.action.run import main
from tests.support.cli import MERGE_GATE, run_cli
from tests.support.flows import FLOWS
from tests.support.github import BAD_GATEWAY, FORBIDDEN
from tests.support.repos import lines
from tests.support.server import DROP, STALL, Reply

FAULTS = {
    "502": BAD_GATEWAY,
    "403": FORBIDDEN,
    "429": Reply(429, {"message": "Slow down"}),
    "dropped": DROP,
    "stalled": STALL,
}
# Every fault at every call takes minutes. By default the faults take turns along the calls.
IS_THOROUGH = bool(os.environ.get("EVERY_FAULT"))


@pytest.mark.parametrize("name", FLOWS)
@pytest.mark.slow
def test_a_fault_at_each_call(action, project, github, monkeypatch, name):
    monkeypatch.setattr("merge_gate.adapters.git.access.STALL_SECONDS", 1)
    flow = FLOWS[name]
    flow.prepare(action, project, github)
    stored = ("pulls", "all_comments", "statuses", "dispatches")
    start = copy.deepcopy({key: getattr(github, key) for key in stored})
    refs = project.origin.git("for-each-ref", "--format=update %(refname) %(objectname)") + "\n"

    def run_afresh():
        vars(github).update(copy.deepcopy(start))
        project.origin.git("update-ref", "--stdin", stdin=refs.encode())
        github.requests.clear()
        return flow.run(action, github)

    assert run_afresh().status == flow.status
    is_api = [request.path.startswith("/api/") for request in github.requests]
    if IS_THOROUGH:
        cases = list(itertools.product(range(len(is_api)), FAULTS))
    else:  # git makes several requests for each fetch, so every fourth of its own will do
        calls = [position for position, api in enumerate(is_api) if api or position % 4 == 0]
        cases = list(zip(calls, itertools.cycle(FAULTS), strict=False))
    for position, fault in cases:
        if fault == "stalled" and not (IS_THOROUGH or is_api[position]):
            continue
        with monkeypatch.context() as patch:
            patch.setattr("merge_gate.adapters.github.connection.TIMEOUT_SECONDS", 1 if fault == "stalled" else 15)
            github.inject("", FAULTS[fault], times=1, skip=position, goes_through=fault in ("502", "dropped"))
            run = run_afresh()  # which also checks that the token is in no output
        case = f"{fault} at call {position}: {run.log}"
        assert run.status in (flow.status, flow.halfway_status, "error", "unknown"), case
        assert "UNKNOWN_ERROR" not in run.outputs["directive"], case
        assert sum(body.startswith("<!-- merge-gate {") for body in github.bodies(7)) <= 1, case
        assert os.listdir(os.environ["TMPDIR"]) == [], case
        github.faults.clear()
        if not flow.is_done(project, github):
            flow.run(action, github)
        assert flow.is_done(project, github), case


@pytest.mark.parametrize("room", [0, 150, 600, 3000])
def test_a_disk_that_fills_up(project, room):
    """A limit on file size stands in for it, since that reaches git's writes as well as ours."""
    project.start({"f": lines(3000)})
    project.push("feature", {"f": lines(3000, l5="branch")})
    clone = project.clone("feature")
    project.land({"f": lines(3000, l5="base")})
    outcome = run_cli(
        "pre-push", "-C", clone, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert outcome.error["code"] in ("FILE_WRITE_FAILED", "GIT_FAILED", "GIT_STATUS_FAILED", "REMOTE_UNREACHABLE")
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_outputs_that_cannot_be_written_fail_the_step_with_a_message(action, project, github, capfd, mocker):
    project.diverge({"f": "x"}, {"a": "x"}, {"b": "x"})
    github.open_pull(7)
    environment = action.environment("pull_request", {"pull_request": github.pull_json(7)})
    mocker.patch.dict(os.environ, environment | {"GITHUB_OUTPUT": "/dev/full"})
    assert main() == 2
    assert os.strerror(errno.ENOSPC) in capfd.readouterr().out


def test_a_report_that_cannot_be_printed_is_not_a_pass(project):
    project.diverge({"f": "x"}, {"a": "x"}, {"b": "x"})
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [*MERGE_GATE, "pre-push"], cwd=project.author, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, "Traceback" in done.stderr, os.strerror(errno.ENOSPC) in done.stderr) == (2, False, True)
