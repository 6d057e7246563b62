"""Builds each situation once in a worker, and gives every later test a copy of it."""

import tempfile
from pathlib import Path

from merge_gate.commands.demo.shop import build_shop
from tests.support.copying import read_folder, what_git_inherits, write_folder
from tests.support.repos import Project, Repo

_shop = {}


class Situations:
    """Saved repositories, and the commits that their steps returned."""

    def __init__(self):
        self._saved = {}

    def __contains__(self, key):
        return key in self._saved

    def save(self, key, project, commits):
        author = read_folder(project.author)
        del author[".git/config"]  # it names the remote of the test that built it
        self._saved[key] = (read_folder(project.origin), author, commits)

    def restore(self, key, project):
        origin, author, commits = self._saved[key]
        write_folder(project.origin, origin)
        write_folder(project.author, author)
        project.author.git("update-index", "--refresh")  # the index knows files by their inodes
        return commits


class CopiedProject(Project):
    """Copies its first step, unless the test has changed something that git would see.

    Copies have the same commit ids, so a second, unrelated project in a test is a plain Project.
    """

    def __init__(self, folder, situations):
        super().__init__(folder)
        self._situations = situations
        self._at_first = self._what_git_sees()

    def start(self, files):
        return self._build_or_copy(super().start, [files], [self.default])

    def diverge(self, ancestor, branch, base, message="Change the base (#41)"):
        return self._build_or_copy(super().diverge, [ancestor, branch, base, message], ["feature", self.default])

    def _build_or_copy(self, step, arguments, branches):
        if self._what_git_sees() != self._at_first:
            return step(*arguments)
        key = repr((step.__name__, arguments))
        if key not in self._situations:
            commits = step(*arguments)
            self._situations.save(key, self, commits)
            return commits
        commits = self._situations.restore(key, self)
        for branch in branches:
            self.on_push(branch)
        return commits

    def _what_git_sees(self):
        return read_folder(self.origin), read_folder(self.author), what_git_inherits()


def copy_of_the_shop(folder):
    """The demo's repository, and its remote beside it."""
    if not _shop:
        with tempfile.TemporaryDirectory() as first:
            build_shop(Path(first))
            _shop.update(read_folder(first))
    write_folder(folder, _shop)
    shop = Repo(folder / "shop")
    shop.git("remote", "set-url", "origin", folder / "origin.git")
    shop.git("update-index", "--refresh")
    return shop
