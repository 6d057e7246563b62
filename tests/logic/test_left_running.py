"""Whatever an agent left running is ended, and nothing else is."""

import os
import subprocess
import sys

import psutil
import pytest

from merge_gate.adapters.programs import run_leaving_nothing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs setsid")
SLEEPER = "sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 60' >/dev/null 2>&1"
ONCE_IT_RUNS = "until test -e pid; do sleep 0.01; done"


def run(folder, script, timeout=60):
    return run_leaving_nothing(["sh", "-c", script], folder, os.environ, timeout, b"the task")


def is_running(folder):
    return psutil.pid_exists(int((folder / "pid").read_text()))


@pytest.mark.parametrize("start", ["{} &", "nohup setsid {} &", "(env -i setsid {} &) ;"])
def test_a_child_is_ended_however_it_was_started(tmp_path, start):
    with subprocess.Popen(["sleep", "60"], cwd=tmp_path) as bystander:
        ran = run(tmp_path, f"{start.format(SLEEPER)} {ONCE_IT_RUNS}; cat; exit 3")
        assert bystander.poll() is None
        bystander.kill()
    assert not is_running(tmp_path)
    assert ran.status == 3
    assert ran.output == "the task"


@pytest.mark.slow
def test_a_child_is_ended_at_the_timeout(tmp_path):
    ran = run(tmp_path, f"env -i setsid {SLEEPER} & sleep 60", timeout=2)
    assert ran.status is None
    assert not is_running(tmp_path)
