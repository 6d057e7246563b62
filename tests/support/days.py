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


def statuses(report):
    return {change["id"].removeprefix("refs/heads/agent/"): change["status"] for change in report["changes"]}


def change(report, name):
    return next(each for each in report["changes"] if each["id"] in (name, f"refs/heads/agent/{name}"))
