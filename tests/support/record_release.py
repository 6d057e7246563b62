"""Runs a release, and keeps what it stores as samples in tests/contract/promises/.

    git archive --prefix=old/ COMMIT | tar -x -C /tmp
    python -m tests.support.record_release /tmp/old

It never replaces a sample. The lines that it runs are those that the tests of the samples repeat.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.cli import MERGE_GATE
from tests.support.github import FakeGitHub
from tests.support.repos import Executable, Project, Repo, lines
from tests.support.samples import VERSION_1, save_sample

TEST = ("--test", "test ! -e bad")
TELL = ("--comment", "--label", "conflict", "--commit-status", "--mention", "@fixer", "--dispatch-event", "fix")
SUPERVISE = ("--wake", "next", "--wake-timeout", "30", "--escalate", "@owner")
OBSERVE = ("scan", "--refs", "origin/*", "--exchange", ".jules/exchange")
SET_UP = ("init", "--hook", "--mcp", "--agents", "--uses", "acme/merge-gate@v1")
LANDED = ("by-merge", "by-squash", "pull-by-merge", "pull-by-rebase", "pull-by-squash")
NEWS = "# News\n\n- First\n"

CONFIG_1_0 = """\
[conflicts]
regenerate = { "made.txt" = "cat a.txt b.txt > made.txt" }

[validate]
build = "touch built"
test = "test -e built"
timeout = 600
allow-markers = ["docs/merging.md"]
undone = "fail"

[cleanup]
keep = ["support/*"]

[[land.rule]]
branches = ["docs-*"]
base = "main"
paths = ["docs/**"]
auto = true
"""
CONFIG_SINCE_1_1 = """
[land]
method = "squash"
require-checks = ["test"]
ignore-checks = ["coverage*"]
require-fresh = true
hold-labels = ["later"]

[resolve]
agent = "echo base branch > app.txt"
rules = ["list-entries", "regenerate"]
never = ["secrets/**"]
"""


class Release:
    def __init__(self, source, project, github):
        self.project, self.github = project, github
        self._environment = os.environ | github.environment() | {"PYTHONPATH": str(source)}
        self.version = version_of(source)

    def __call__(self, *arguments, status=0):
        """A hook finds its process id in the file `pid`."""
        noting_its_id = ["sh", "-c", 'echo $$ > ../pid; exec "$@"', "sh"]
        command = [*noting_its_id, *MERGE_GATE, *arguments]
        done = subprocess.run(command, cwd=self.project.author, env=self._environment, capture_output=True, text=True)
        assert done.returncode == status, (arguments, done.stdout, done.stderr)


def version_of(source):
    environment = os.environ | {"PYTHONPATH": str(source)}
    return subprocess.check_output([*MERGE_GATE, "--version"], env=environment, text=True).split()[1]


def config(release, project, github):
    text = CONFIG_1_0 if release.version == "1.0.0" else CONFIG_1_0 + CONFIG_SINCE_1_1
    project.start({".merge-gate.toml": text, "app.txt": "start\n"})
    project.push("docs-merging", {"docs/merging.md": "<<<<<<< ours\n"})
    project.push("feature", {"app.txt": "branch\n"})
    project.land({"app.txt": "base\n"})
    release("land", "--head", "origin/docs-merging", "--auto", "--dry-run")


def landings(release, project, github):
    """Each branch has two commits. The last to land is by-squash."""
    project.start({"app.txt": lines()})
    for name in LANDED:
        project.push(name, {name: "one\n"}, f"Add {name}")
        project.push(name, {name: "two\n"}, f"Edit {name}")
    for number, method in enumerate(("merge", "squash", "rebase"), 7):
        github.open_pull(number, f"pull-by-{method}", labels=["ready"])
        release("land", "--pr", str(number), "--method", method, "--label", "ready", *TEST)
    for method in ("merge", "squash"):
        release("land", "--head", f"origin/by-{method}", "--method", method, *TEST)


def revert(release, project, github):
    start = project.start({"app.txt": lines()})
    project.push("feature", {"bad": "", "good": "x\n"})
    release("land", "--head", "origin/feature", "--method", "squash", "--test", "true")
    release("guard", "--since", start, "--revert", *TEST, status=1)


def killed_landings(release, project, github):
    """One is killed before the remote takes its push, and one after."""
    project.start({"app.txt": lines()})
    for branch, hook in {"before": "pre-receive", "after": "post-receive"}.items():
        project.push(branch, {branch: "x\n"})
        script = Executable(f"#!/bin/sh\nkill -9 $(cat {project.folder}/pid)\nexit 1\n")
        project.origin.write({f"hooks/{hook}": script})
        release("land", "--head", f"origin/{branch}", "--delete-branch", *TEST, status=-9)
        project.origin.write({f"hooks/{hook}": None})


def conflict(release, project, github):
    """Its agent has been woken twice, since the first push did not clear it."""
    project.conflict()
    github.open_pull(7)
    release("scan", *TELL, status=1)
    project.push("feature", {"notes.txt": "Not yet.\n"})
    release("scan", *TELL, status=1)


def failed_check(release, project, github):
    project.diverge({"app.txt": lines()}, {"bad": ""}, {"other": "x\n"})
    github.open_pull(7)
    release("validate", "--pr", "7", *TEST, *TELL, status=1)


def tasks(release, project, github):
    """One issue is open, one taken and one rejected, and one event waits for triage."""
    names = ("open", "taken", "rejected", "new")
    project.start(dict.fromkeys(names, "start\n"))
    for name in names:
        project.push(name, {name: "branch\n"})
    project.land(dict.fromkeys(names[:-1], "base\n"))
    release(*OBSERVE, status=1)
    release("tasks", "triage")
    issues = {path.stem: path.read_text() for path in project.author.path.glob(".jules/exchange/issues/*/*.yml")}
    id_of = {name: next(each for each in issues if f"branch: {name}\n" in issues[each]) for name in names[:-1]}
    release("tasks", "take", id_of["taken"])
    release("tasks", "reject", id_of["rejected"], "--reason", "That branch is abandoned.")
    writer = project.clone()
    writer.commit({"new": "base\n"})
    writer.git("push", "-q")
    release(*OBSERVE, status=1)


def set_up(release, project, github):
    project.conflict()
    release(*SET_UP)


def supervision(release, project, github):
    """#7's agent is waited for, #8 waits its turn, and #9 has used up its attempts."""
    project.start({"f": lines(), "g": lines()})
    for number, name in {7: "f", 8: "f", 9: "g"}.items():
        project.push(f"agent-{number}", {name: lines(l5=str(number))})
        github.open_pull(number, f"agent-{number}")
    project.land({"f": lines(l5="base"), "g": lines(l5="base")})
    for attempt in range(4):
        project.push("agent-9", {"notes.txt": f"Attempt {attempt}.\n"})
        release("scan", *TELL, *SUPERVISE, status=1)


def resolved_landings(release, project, github):
    """Both are squashed, and only its trailer tells that the one which a rule resolved has landed."""
    project.start({"NEWS.md": NEWS})
    for name in "ab":
        project.push(name, {"NEWS.md": f"{NEWS}- Add {name}\n", name: "x\n"}, f"Add {name}")
    release("land", "--all", "--refs", "origin/a", "origin/b", "--method", "squash", *TEST)


def prepared(release, project, github):
    """A rule has settled one file, and an agent has edited a second and chosen for a third."""
    ancestor = {"NEWS.md": NEWS, "app.txt": "start\n", "old.txt": "start\n"}
    branch = {"NEWS.md": NEWS + "- Branch\n", "app.txt": "branch\n", "old.txt": "branch\n"}
    project.diverge(ancestor, branch, {"NEWS.md": NEWS + "- Base\n", "app.txt": "base\n", "old.txt": None})
    release("resolve", "--head", "feature", "--prepare", "../prepared")
    folder, choices = Repo(project.folder / "prepared"), ".merge-gate-resolve/choices.txt"
    folder.write({"app.txt": "base branch\n", choices: folder.read(choices).replace("?", "base")})
    release("resolve", "--head", "feature", "--continue", "../prepared", "--dry-run", *TEST)


SINCE_1_0 = (config, landings, revert, killed_landings, conflict, failed_check, tasks, set_up)
SINCE_1_1 = (supervision, resolved_landings, prepared)


def record(source):
    version = version_of(source)
    for situation in SINCE_1_0 if version == "1.0.0" else SINCE_1_0 + SINCE_1_1:
        path = VERSION_1 / version / f"{situation.__name__}.json"
        if path.exists():
            continue
        with tempfile.TemporaryDirectory() as folder:
            project = Project(folder)
            with FakeGitHub(project) as github:
                situation(Release(source, project, github), project, github)
                save_sample(path, project, github)


if __name__ == "__main__":
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", NO_PROXY="127.0.0.1")
    record(Path(sys.argv[1]).resolve())
