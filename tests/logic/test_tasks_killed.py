"""`tasks take` under real kills: an issue is neither lost nor given out twice."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from merge_gate.adapters.locks import locked_if_present
from tests.support.cli import MERGE_GATE

# Runs the command line, and kills it just before its Nth change to the exchange.
KILLED_AT_A_STEP = """
import os, signal, sys
from merge_gate.transports.cli import main

steps_left = int(sys.argv[1])

def count(event, arguments):
    global steps_left
    if event in ("os.rename", "os.remove", "os.mkdir") and "/.jules/" in str(arguments[0]):
        if not steps_left:
            os.kill(os.getpid(), signal.SIGKILL)
        steps_left -= 1

sys.addaudithook(count)
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def clone(cli, project):
    project.conflict()
    clone = project.clone()
    cli("scan", "--refs", "origin/feature", "-C", clone, "--exchange", ".jules/exchange")
    cli("tasks", "triage", "-C", clone)
    return clone


@pytest.fixture
def issue(clone):
    (path,) = clone.path.glob(".jules/exchange/issues/*/*.yml")
    return path


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_unlocked_or_gone(issue):
    with locked_if_present(issue) as lock:
        return lock is not None or not issue.exists()


@pytest.mark.parametrize("runs", [False, True], ids=["printed", "run"])
@pytest.mark.slow
def test_killed_at_each_step(cli, clone, issue, tmp_path, runs):
    queue, saved, prompts = clone.path / ".jules", tmp_path / "saved", tmp_path / "prompts"
    shutil.copytree(queue, saved)
    take = ["tasks", "take", issue.stem, "-C", str(clone), *(["--run", f"cat >> {prompts}"] if runs else [])]
    outcomes = set()
    for step in itertools.count():
        prompts.write_text("")
        killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_STEP, str(step), *take], capture_output=True)
        if killed.returncode != -signal.SIGKILL:
            break
        is_open = issue.exists()
        outcomes.add(is_open)
        assert cli(*take).code == (0 if is_open else 2)
        if runs:
            assert prompts.read_text().count("Do this one issue") == 1
        elif not is_open:
            assert "Do this one issue" in json.loads(killed.stdout)["prompt"]
        cli("scan", "--refs", "origin/feature", "-C", clone, "--exchange", ".jules/exchange")
        assert cli("tasks", "triage", "-C", clone)["tasks"] == []
        assert issue.stem not in (issue.parent.parent / "index.md").read_text()
        shutil.rmtree(queue)
        shutil.copytree(saved, queue)
    assert (killed.returncode, outcomes) == (0, {True, False})


@pytest.mark.parametrize(
    ("sent", "status", "stays"), [(signal.SIGKILL, 0, False), (signal.SIGKILL, 1, True), (signal.SIGTERM, 0, True)]
)
def test_killed_while_the_command_runs(cli, clone, issue, tmp_path, sent, status, stays):
    started, go = tmp_path / "started", tmp_path / "go"
    agent = f"touch {started}; until [ -e {go} ]; do sleep 0.01; done; echo done; exit {status}"
    take = ["tasks", "take", issue.stem, "-C", str(clone)]
    try:
        with subprocess.Popen([*MERGE_GATE, *take, "--run", agent], stdout=subprocess.DEVNULL) as taker:
            wait_until(started.exists)
            taker.send_signal(sent)
        if sent == signal.SIGKILL:
            assert "being taken by someone else" in cli(*take).error["message"]
    finally:
        go.touch()
    wait_until(lambda: is_unlocked_or_gone(issue))
    assert cli(*take).code == (0 if stays else 2)


def test_an_issue_stays_when_nobody_reads_its_prompt(clone, issue):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        taken = subprocess.run([*MERGE_GATE, "tasks", "take", issue.stem, "-C", str(clone)], stdout=pipe)
    assert (taken.returncode, issue.exists()) == (2, True)
