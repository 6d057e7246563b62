"""What the commonest runs cost, in counts that are the same on every machine. Raise one only for a good reason."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

NEVER_IN_A_LOCAL_RUN = {"github", "requests", "mcp", "rich", "pydantic_settings", "psutil", "pathspec"}
RUN_AND_LIST_MODULES = """
import sys
from merge_gate.__main__ import main
status = main()
print(*sys.modules, file=sys.stderr)
sys.exit(status)
"""
CODE = "def total(items):\n    return {}\n"


class Cost(NamedTuple):
    code: int
    git_processes: int
    our_modules: int
    libraries: set


@pytest.fixture
def cost_of(tmp_path):
    def run(*arguments):
        trace = tmp_path / "trace"
        trace.write_text("")
        command = [sys.executable, "-c", RUN_AND_LIST_MODULES, *arguments]
        done = subprocess.run(command, env=os.environ | {"GIT_TRACE2_EVENT": str(trace)}, capture_output=True)
        modules = done.stderr.decode().splitlines()[-1].split()
        events = map(json.loads, trace.read_text().splitlines())
        # A process that git started has its parent's id before a slash.
        started = [event for event in events if event["event"] == "start" and "/" not in event["sid"]]
        ours = [name for name in modules if name.startswith("merge_gate")]
        return Cost(done.returncode, len(started), len(ours), {name.partition(".")[0] for name in modules})

    return run


def test_the_version_loads_no_library_and_starts_no_git(cost_of):
    cost = cost_of("--version")
    assert (cost.code, cost.git_processes) == (0, 0)
    assert "merge_gate" in cost.libraries
    assert cost.libraries.isdisjoint({"pydantic", "git", *NEVER_IN_A_LOCAL_RUN})


@pytest.mark.parametrize(
    ("arguments", "on_main", "code", "most_processes", "most_modules"),
    [
        ("pre-push", {"other.py": "x = 1\n"}, 0, 14, 67),
        ("pre-push", {"cart.py": CODE.format(2)}, 1, 20, 98),
        ("format-ci --base origin/main --no-fetch", {"cart.py": CODE.format(2)}, 0, 21, 98),
    ],
    ids=["clean", "conflict", "format-ci"],
)
def test_judging_one_branch(project, cost_of, arguments, on_main, code, most_processes, most_modules):
    project.diverge({"cart.py": CODE.format(0)}, {"cart.py": CODE.format(1)}, on_main)
    cost = cost_of(*arguments.split(), "-C", project.clone("feature"))
    assert cost.code == code
    assert 0 < cost.git_processes <= most_processes
    assert 0 < cost.our_modules <= most_modules
    assert cost.libraries.isdisjoint(NEVER_IN_A_LOCAL_RUN)


def test_a_local_scan_loads_only_what_it_uses(project, cost_of):
    project.conflict()
    cost = cost_of("scan", "--worktrees", "-C", project.clone("feature"))
    assert (cost.code, "git" in cost.libraries) == (1, True)
    assert cost.our_modules <= 203
    assert cost.libraries.isdisjoint(NEVER_IN_A_LOCAL_RUN)
