"""The recipes' commands, against each agent's own --help. No agent is given a task, and none has a key."""

import re
import shlex
import subprocess

import pytest
from ruamel.yaml import YAML

from merge_gate.commands.init.workflows import agent_workflow
from tests.support.action import ROOT

PROGRAMS = ROOT / ".tools/agents/node_modules/.bin"


def command_of(recipe):
    steps = YAML(typ="safe").load(agent_workflow(recipe))["jobs"]["resolve"]["steps"]
    if recipe == "claude-action":
        return [
            "claude",
            *next(step["with"]["claude_args"] for step in steps if "claude" in step.get("uses", "")).split(),
        ]
    return shlex.split(steps[-1]["env"]["AGENT"])


@pytest.mark.parametrize("recipe", ["claude", "claude-action", "codex", "gemini"])
def test_each_flag_and_mode_is_in_the_agents_help(recipe):
    program, *arguments = command_of(recipe)
    subcommand = [word for word in arguments[:1] if not word.startswith("-")]
    done = subprocess.run([PROGRAMS / program, *subcommand, "--help"], capture_output=True, text=True, check=True)
    flags_and_modes = [word for word in arguments if re.fullmatch(r"-*\w[\w-]*", word)]
    assert len(flags_and_modes) >= 3
    assert set(flags_and_modes) <= set(re.findall(r"[\w-]+", done.stdout))
