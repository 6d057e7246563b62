"""A `git` on the PATH that kills the merge-gate which calls it, at a chosen call."""

import os
import subprocess

from tests.support.cli import MERGE_GATE
from tests.support.repos import Executable, Repo

# Runs the real git, but kills its caller just before or just after the nth call.
# A script whose caller has already died has another parent, such as init, which must be left alone.
SCRIPT = """#!/bin/sh
kill_caller() {{ [ $PPID = "$MERGE_GATE_PID" ] && kill -9 $PPID; }}
echo "$*" | head -1 >> {calls}
n=$(wc -l < {calls})
[ $n = "$KILL_BEFORE" ] && kill_caller && exit 1
PATH={path} git "$@"; status=$?
[ $n = "$KILL_AFTER" ] && kill_caller
exit $status
"""
WITH_OWN_PID = ["sh", "-c", 'export MERGE_GATE_PID=$$; exec "$@"', "sh"]


class KillingGit:
    def __init__(self, folder):
        self._calls = folder / "calls"
        script = SCRIPT.format(calls=self._calls, path=os.environ["PATH"])
        Repo(folder).write({"bin/git": Executable(script), "killed/x": ""})
        self._environment = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "TMPDIR": str(folder / "killed")}

    def run_merge_gate(self, arguments, kill):
        """The exit code of one run, whose calls are counted from 1."""
        self._calls.write_text("")
        command = [*WITH_OWN_PID, *MERGE_GATE, *arguments]
        return subprocess.run(command, env=os.environ | self._environment | kill, capture_output=True).returncode

    def calls_with(self, words):
        """The numbers of the last run's calls that have one of these words."""
        calls = self._calls.read_text().splitlines()
        return [number for number, call in enumerate(calls, 1) if words & set(call.split())]

    def kills_around(self, words):
        """The variables that kill before each of those calls, and after each push."""
        before = [{"KILL_BEFORE": str(number)} for number in self.calls_with(words)]
        after = [{"KILL_AFTER": str(number)} for number in self.calls_with({"push"})]
        return before + after
