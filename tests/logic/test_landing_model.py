"""Random days, held to a model in which a commit lands exactly once, however it was copied."""

import random
from typing import NamedTuple

import pytest

from tests.support.days import statuses
from tests.support.repos import lines


class Edit(NamedTuple):
    path: str
    # None for a deletion.
    text: str | None


class Day:
    """Every branch adds files of its own, and deletes some again. The base moves, deletes and reverts what landed."""

    def __init__(self, cli, repo, chance, method):
        self.cli, self.repo, self.chance, self.method = cli, repo, chance, method
        self.files = {"start": lines(6)}
        repo.commit(self.files, "Start")
        repo.git("remote", "remove", "origin")
        # For each branch, its commits with their edits, oldest first.
        self.branches = {}
        self.own_files = {}
        self.landed = set()
        # The edits that may block a branch that holds them: they were reverted, or the base moved their file.
        self.disputed = set()
        self.serial = 0

    def new_file(self):
        self.serial += 1
        return Edit(f"file-{self.serial}", lines(6, prefix=f"file {self.serial} line"))

    def on_main(self, files, message):
        self.repo.switch("main")
        self.repo.commit(files, message)
        self.files = {path: text for path, text in (self.files | files).items() if text}

    def commit_on(self, name):
        self.repo.switch(f"agent/{name}")
        edit = self.new_file()
        if self.own_files[name] and self.chance.random() < 0.45:
            edit = Edit(self.own_files[name].pop(self.chance.randrange(len(self.own_files[name]))), None)
        else:
            self.own_files[name].append(edit.path)
        self.branches[name].append((self.repo.commit({edit.path: edit.text}, f"Work on {edit.path}"), edit))

    def start_a_branch(self):
        name = f"b{len(self.branches)}"
        below = []
        if self.branches and self.chance.random() < 0.4:
            parent = self.branches[self.chance.choice(sorted(self.branches))]
            below = parent[: self.chance.randint(1, len(parent))]
        self.repo.git("switch", "-q", "-c", f"agent/{name}", below[-1][0] if below else "main")
        self.branches[name], self.own_files[name] = below, []
        for _ in range(self.chance.randint(1, 2)):
            self.commit_on(name)

    def go_on(self):
        self.commit_on(self.chance.choice(sorted(self.branches)))

    def move_or_delete_a_file(self):
        path = self.chance.choice(sorted(self.files))
        moved = {self.new_file().path: self.files[path]} if self.chance.random() < 0.6 or len(self.files) < 2 else {}
        self.disputed.add(Edit(path, None))
        self.on_main({path: None} | moved, "Tidy up")

    def with_all_of(self, name):
        """The base's files, once what the branch has still to land has landed."""
        files = self.files | {edit.path: edit.text for _, edit in self.branches[name] if edit not in self.landed}
        return {path: text for path, text in files.items() if text}

    def note_landed(self, name):
        self.files = self.with_all_of(name)
        self.landed.update(edit for _, edit in self.branches[name])

    def is_disputed(self, name):
        return any(edit in self.disputed for _, edit in self.branches[name])

    def squash_by_hand(self):
        """As GitHub does, with no trailer. Sometimes it is reverted at once."""
        name = self.chance.choice(sorted(self.branches))
        files = self.with_all_of(name)
        if self.is_disputed(name) or files == self.files:
            return
        before = self.files, set(self.landed)
        self.on_main(dict.fromkeys(self.files) | files, f"Squash {name}")
        self.landed.update(edit for _, edit in self.branches[name])
        if self.chance.random() < 0.3:
            self.repo.git("revert", "--no-edit", "HEAD")
            self.disputed |= self.landed - before[1]
            self.files, self.landed = before

    def land(self):
        self.repo.switch("main")
        names = self.chance.sample(sorted(self.branches), self.chance.randint(1, len(self.branches)))
        refs = [f"agent/{name}" for name in names]
        arguments = ("land", "--all", "-C", self.repo, "--refs", *refs, "--method", self.method, "--allow-untested")
        report = self.cli(*arguments)
        for name, status in statuses(report).items():
            if status == "landed":
                self.note_landed(name)
        assert self.on_the_base() == self.files, report.stdout
        for name, status in statuses(report).items():
            if status == "skipped":
                assert self.with_all_of(name) == self.files, report.stdout
            elif status != "landed":
                assert any(map(self.is_disputed, names)), report.stdout
        tip = self.repo.sha("main")
        self.cli(*arguments)
        assert self.repo.sha("main") == tip

    def on_the_base(self):
        return {path.name: path.read_text() for path in self.repo.path.iterdir() if path.is_file()}

    def check_cleanup(self):
        for entry in self.cli("cleanup", "-C", self.repo)["entries"]:
            if entry["verdict"] == "merged":
                assert self.with_all_of(entry["branch"].removeprefix("agent/")) == self.files, entry


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 25))])
def test_what_is_called_landed_is_on_the_base_and_a_rerun_writes_nothing(cli, project, method, seed):
    chance = random.Random(f"{method} {seed}")
    day = Day(cli, project.author, chance, method)
    day.start_a_branch()
    steps = [day.start_a_branch, day.go_on, day.go_on, day.move_or_delete_a_file, day.squash_by_hand]
    for _ in range(4):
        for step in chance.choices(steps, k=4):
            step()
        day.land()
        day.check_cleanup()
