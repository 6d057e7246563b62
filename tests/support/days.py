"""A day of agents' branches: each adds a module, and may add to a list, a generated file or one disputed line."""

import shlex

CONFIG = '[conflicts]\nregenerate = { "deps.lock" = "cat deps/* > deps.lock" }\n'
START = {
    ".merge-gate.toml": CONFIG,
    "CHANGELOG.md": "# Changelog\n\n## Unreleased\n\n- Start\n",
    "deps/a": "a 1\n",
    "deps.lock": "a 1\n",
    "limit.txt": "limit = 1\n",
}
# It keeps the lines of both sides.
AGENT = "sed -i -e '/^|||||||/,/^=======/d' -e '/^[<>]\\{7\\}/d' limit.txt"


def plain(name):
    return {f"src/{name}.txt": f"{name}\n"}


def listed(name):
    return plain(name) | {"CHANGELOG.md": f"{START['CHANGELOG.md']}- Add {name}\n"}


def locked(name):
    return plain(name) | {f"deps/x{name}": f"{name} 1\n", "deps.lock": f"a 1\n{name} 1\n"}


def disputed(name):
    return plain(name) | {"limit.txt": f"limit = {name}\n"}


def bad(name):
    return plain(name) | {"bad": "x\n"}


class LoggedTest:
    """A test command that notes the modules of each tree that it is run on."""

    def __init__(self, folder, passes="! test -e bad"):
        self.log = folder / "tested"
        self.log.write_text("")
        self.flags = ("--test", f"echo $(ls src 2>/dev/null | sed s/.txt//) >> {shlex.quote(str(self.log))}; {passes}")

    @property
    def trees(self):
        return self.log.read_text().splitlines()


class LoggedAgent:
    """An agent that counts its starts. Its script finds the count in $RUN, and its task in $MERGE_GATE_TASK_FILE."""

    def __init__(self, folder, script):
        self.log = folder / "started"
        self.log.write_text("")
        log = shlex.quote(str(self.log))
        self.flags = ("--agent", f"echo >> {log}; RUN=$(($(wc -l < {log}))); {script}")

    @property
    def starts(self):
        return len(self.log.read_text())


def statuses(report):
    return {change["id"].removeprefix("refs/heads/agent/"): change["status"] for change in report["changes"]}


def change(report, name):
    return next(each for each in report["changes"] if each["id"] in (name, f"refs/heads/agent/{name}"))


class Day:
    def __init__(self, cli, project, folder):
        self.cli, self.project, self.folder = cli, project, folder
        self.start = project.start(START)
        self.repo, self.origin = project.author, project.origin
        self.test = LoggedTest(folder)

    def add(self, name, files, start="main"):
        self.repo.git("switch", "-q", "-C", f"agent/{name}", start)
        return self.repo.commit(files, f"Add {name}")

    def each(self, kind, names):
        for name in names:
            self.add(name, kind(name))

    def land(self, *flags):
        return self.cli("land", "--all", "-C", self.repo, "--refs", "agent/*", *self.test.flags, *flags)

    def show(self, path):
        return self.origin.git("show", f"main:{path}")

    @property
    def modules(self):
        return "".join(
            name[0] for name in self.origin.git("ls-tree", "--name-only", "main", "src/").replace("src/", "").split()
        )

    @property
    def landings(self):
        return self.origin.git("rev-list", "--first-parent", "--reverse", f"{self.start}..main").split()

    def push_to_main(self, files, message="Change"):
        self.repo.git("fetch", "-q")
        self.repo.git("switch", "-q", "-C", "main", "origin/main")
        return self.project.land(files, message)

    def verdicts(self):
        """Of scan and of cleanup."""
        self.repo.git("switch", "-q", "main")
        entries = self.cli("cleanup", "-C", self.repo)["entries"]
        kept = {each["branch"].removeprefix("agent/"): each["verdict"] for each in entries}
        scanned = statuses(self.cli("scan", "-C", self.repo, "--refs", "agent/*"))
        return {name: (status, kept[name]) for name, status in scanned.items()}


class PullDay:
    def __init__(self, cli, project, github, folder):
        self.cli, self.project, self.github, self.origin = cli, project, github, project.origin
        project.start(START)
        self.test = LoggedTest(folder)

    def open(self, *all_files, base="main", branch=None, **details):
        for files in all_files:
            number = len(self.github.pulls) + 1
            name = branch or f"agent/{number}"
            self.project.push(name, files, f"Add {number}", start=base)
            self.github.open_pull(number, name, base, **{"labels": ["ship"], **details})

    def land(self, *flags):
        return self.cli("land", "--all", "--only-label", "ship", *self.test.flags, *flags)

    def pass_checks(self, *numbers):
        for number in numbers or self.github.pulls:
            self.github.add_check(number, "test", "success")

    def writes_of(self, *flags):
        """The report, and the refs that the run moved."""
        before, calls = set(self.origin.git("show-ref", "--heads").split("\n")), len(self.github.writes)
        report = self.land(*flags)
        moved = set(self.origin.git("show-ref", "--heads").split("\n")) - before
        assert moved or len(self.github.writes) == calls
        return report, sorted(line.partition("refs/heads/")[2] for line in moved)
