"""A `git` on the PATH that kills the program which calls it, at a chosen call."""

import os

from tests.support.repos import Executable, Repo

# Runs the real git, but kills its caller just before or just after the nth call.
SCRIPT = """#!/bin/sh
echo "$*" | head -1 >> {calls}
n=$(wc -l < {calls})
[ $n = "$KILL_BEFORE" ] && kill -9 $PPID && exit 1
PATH={path} git "$@"; status=$?
[ $n = "$KILL_AFTER" ] && kill -9 $PPID
exit $status
"""


class KillingGit:
    def __init__(self, folder):
        self._calls = folder / "calls"
        script = SCRIPT.format(calls=self._calls, path=os.environ["PATH"])
        Repo(folder).write({"bin/git": Executable(script), "killed/x": ""})
        self.environment = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "TMPDIR": str(folder / "killed")}

    def start_counting(self):
        self._calls.write_text("")

    def calls_with(self, words):
        """The numbers of the last run's calls that have one of these words."""
        calls = self._calls.read_text().splitlines()
        return [number for number, call in enumerate(calls, 1) if words & set(call.split())]

    def kills_around(self, words):
        """The variables that kill before each of those calls, and after each push."""
        before = [{"KILL_BEFORE": str(number)} for number in self.calls_with(words)]
        after = [{"KILL_AFTER": str(number)} for number in self.calls_with({"push"})]
        return before + after
