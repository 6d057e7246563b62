"""Runs the command line."""

import json
import subprocess
import sys
from dataclasses import dataclass

from merge_gate.catalog import COMMANDS
from merge_gate.transports.cli import main

MERGE_GATE = [sys.executable, "-P", "-m", "merge_gate"]


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    def __getitem__(self, key):
        assert key in self.json, self.stdout
        return self.json[key]

    @property
    def error(self):
        assert (self.code, self["success"]) == (2, False), self.stdout
        return self["error"]


class Cli:
    """In this process, which is quick."""

    def __init__(self, capfd):
        self._capfd = capfd

    def __call__(self, *arguments):
        self._capfd.readouterr()
        code = main([str(argument) for argument in arguments])
        outcome = Outcome(code, *self._capfd.readouterr())
        if code == 2 and arguments and arguments[0] in COMMANDS and '"success": false' in outcome.stdout[:30]:
            assert outcome.error["code"] in COMMANDS[arguments[0]].spec.errors, "an error that the spec does not list"
        return outcome


def run_cli(*arguments, **options):
    """In a process of its own."""
    done = subprocess.run([*MERGE_GATE, *map(str, arguments)], capture_output=True, timeout=120, **options)
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())
