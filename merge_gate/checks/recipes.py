"""Chooses the build and test commands: flags, then the config, then the script, then the project's kind."""

import os
import posixpath
import shutil
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.projects import ROOT, Layout, Project, choose_projects, read_layout
from merge_gate.checks.toolchains import LOCKS, OPTIONAL_MANAGERS
from merge_gate.model.config import ValidateConfig
from merge_gate.model.inputs import ChecksInput
from merge_gate.repository.workspace import Workspace

SCRIPT = "scripts/validate-merge.sh"
Step = Literal["build", "test"]
STEPS: tuple[Step, Step] = ("build", "test")


@dataclass(frozen=True)
class Command:
    text: str
    # None for a command that was given, not detected.
    project: Project | None = None
    # Of a test that the base has too.
    text_on_base: str | None = None
    # False where the base has Python tests, so that finding none means that the branch removed them.
    may_find_no_tests: bool = True

    @property
    def name(self) -> str:
        """The same on the branch and on its base."""
        return self.project.name if self.project else "given"

    @property
    def folder(self) -> str:
        return self.project.folder if self.project else ROOT

    @property
    def missing_program(self) -> str | None:
        if self.project and not shutil.which(self.project.toolchain.program):
            return self.project.toolchain.program
        return None


def read_script(scratch: Scratch, commit: str) -> bytes | None:
    path = "."
    for name in SCRIPT.split("/"):
        path = _following_a_link(scratch, commit, posixpath.normpath(posixpath.join(path, name)))
        if path.split("/")[0] in ("..", ""):  # outside the repository
            return None
    script = scratch.read_optional([f"{commit}:{path}"]).get(f"{commit}:{path}")
    return script and script.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _following_a_link(scratch: Scratch, commit: str, path: str) -> str:
    entry = scratch.find_entries([f"{commit}:{path}"]).get(f"{commit}:{path}")
    if not entry or entry.type_name != "symbolic link":
        return path
    target = os.fsdecode(scratch.read_blobs([entry.sha])[entry.sha])  # a link's blob is its target's name
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), target))


@dataclass(frozen=True)
class Recipes:
    """The commands that one commit's config, script and layout give. Each of those is read once."""

    workspace: Workspace
    rules_from: str
    options: ChecksInput

    @cached_property
    def script(self) -> bytes | None:
        return read_script(self.workspace.scratch, self.rules_from)

    @cached_property
    def _layout(self) -> Layout:
        return read_layout(self.workspace.scratch, self.rules_from)

    @property
    def config(self) -> ValidateConfig:
        return self.workspace.read_config(self.rules_from)[0].validation

    def commands(self, commit: str) -> dict[Step, list[Command]]:
        test = self.options.test or self.config.test
        if not test and self.script:
            test = SCRIPT if self.script.startswith(b"#!") else f"sh {SCRIPT}"
        commands: dict[Step, list[Command]] = {"build": [], "test": []}
        if test:
            commands["test"] = [Command(test, text_on_base=test)]
        else:
            commands = self._detect(commit)
        if build := self.options.build or self.config.build:
            commands["build"] = [Command(build)]
        return commands

    def _detect(self, commit: str) -> dict[Step, list[Command]]:
        layout = self._layout if commit == self.rules_from else read_layout(self.workspace.scratch, commit)
        absent = [manager for manager in OPTIONAL_MANAGERS if not shutil.which(manager)]
        on_base = _without_locks(self._layout, absent)
        tests_on_base = {project.name: project.toolchain.test for project in choose_projects(on_base, {})}
        commands: dict[Step, list[Command]] = {"build": [], "test": []}
        for project in choose_projects(_without_locks(layout, absent), on_base):
            if project.folder in layout:
                for lock in layout[project.folder].files:
                    if LOCKS.get(lock) in absent:
                        self.workspace.context.warn(
                            f"{lock} names {LOCKS[lock]}, which is not installed here, so its versions were not used."
                        )
            had_tests = project.folder in on_base and on_base[project.folder].has_python_tests
            if build := project.toolchain.build:
                commands["build"].append(Command(build, project))
            if test := project.toolchain.test:
                text_on_base = tests_on_base.get(project.name)
                commands["test"].append(Command(test, project, text_on_base, may_find_no_tests=not had_tests))
        return commands


def _without_locks(layout: Layout, managers: list[str]) -> Layout:
    return {name: folder.without_locks_of(managers) for name, folder in layout.items()}
