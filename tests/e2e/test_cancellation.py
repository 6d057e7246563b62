"""Nothing is published after a signal or an MCP cancellation."""

import json
import signal
import subprocess
import time

import anyio
import pytest

from tests.support.cli import MERGE_GATE
from tests.support.mcp import with_mcp_client
from tests.support.repos import Executable


@pytest.fixture
def clone(project):
    project.diverge({"f": "x"}, {"mine": "x"}, {"theirs": "x"})
    return project.clone()


@pytest.fixture
def waiting(tmp_path):
    """A command that says when it has started, and ends when it is told to."""
    return f"touch {tmp_path}/started; until [ -e {tmp_path}/go ]; do sleep 0.02; done"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def states(clone):
    return [json.loads(path.read_text())["state"] for path in clone.path.glob(".git/merge-gate/landings/*.json")]


@pytest.mark.parametrize(("number", "during"), [(signal.SIGTERM, "test"), (signal.SIGINT, "hook")])
def test_a_signal(cli, project, clone, tmp_path, waiting, number, during):
    before = project.origin.sha("main")
    clone.write({".git/hooks/pre-push": Executable(waiting)})
    command = [*MERGE_GATE, "land", "-C", clone, "--head", "feature", "--test", waiting if during == "test" else "true"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as run:
        wait_for((tmp_path / "started").exists)
        run.send_signal(number)
        (tmp_path / "go").touch()
        assert json.load(run.stdout)["error"]["code"] == "INTERRUPTED"
    assert (project.origin.sha("main"), cli("reconcile", "-C", clone)["landings"][0]["state"]) == (before, "failed")


def test_an_mcp_cancellation(project, clone, tmp_path, waiting):
    before = project.origin.sha("main")

    async def conversation(client):
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "land", {"head": "feature", "test": waiting})
            await anyio.to_thread.run_sync(wait_for, (tmp_path / "started").exists)
            group.cancel_scope.cancel()
        await client.list_tools()  # by its answer, the server has read the cancellation
        (tmp_path / "go").touch()
        await anyio.to_thread.run_sync(wait_for, lambda: states(clone) in (["failed"], ["completed"]))

    with_mcp_client(conversation, "-C", clone, "--allow-writes")
    assert (project.origin.sha("main"), states(clone)) == (before, ["failed"])
