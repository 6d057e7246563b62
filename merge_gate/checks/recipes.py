"""Chooses the build and test commands: flags, then the config, then the script, then each project's kind."""

import os
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import list_files
from merge_gate.checks.folders.copies import Copies, find_copies
from merge_gate.checks.folders.listing import parents_of, with_parents
from merge_gate.checks.toolchains import (
    LOCKS,
    MANIFESTS,
    NODE_LOCKS,
    NOT_THE_PROJECTS,
    OPTIONAL_MANAGERS,
    REQUIREMENTS,
    TEST_FILES,
    Files,
    Toolchain,
    detect_languages,
    detect_make,
    is_workspace,
    words_of_test,
)
from merge_gate.model.config import ValidateConfig
from merge_gate.model.inputs import ChecksInput
from merge_gate.repository.workspace import Workspace

ROOT = "."
_MANIFEST = rf"(?s)(?:(?P<folder>.+)/)?(?P<name>{'|'.join(map(re.escape, MANIFESTS))})"
# A Makefile whose test rule has one of these words only wraps that language's tests.
_RUNNERS = {
    "node": {"npm", "npx", "pnpm", "yarn", "bun", "node", "jest", "vitest", "mocha"},
    "maven": {"mvn", "mvnw"},
    "python": {"pytest", "tox", "nox", "unittest", "uv", "poetry", "hatch", "coverage"},
    "cargo": {"cargo"},
    "go": {"go", "gotest", "gotestsum", "gocmd", "ginkgo"},
}
SCRIPT = "scripts/validate-merge.sh"
Step = Literal["build", "test"]
STEPS: tuple[Step, Step] = ("build", "test")


@dataclass(frozen=True)
class Folder:
    files: Files
    # The kinds of TEST_FILES that have a file in it, at any depth.
    kinds_with_tests: Collection[str] = ()


# By path, the folders that have a manifest.
Layout = Mapping[str, Folder]
_EMPTY = Folder({})


@dataclass(frozen=True)
class Project:
    folder: str
    toolchain: Toolchain

    @property
    def name(self) -> str:
        return f"{self.toolchain.kind} in {self.folder}"


def read_layout(scratch: Scratch, commit: str, is_wanted: Callable[[str], bool]) -> Layout:
    entries = {
        path: entry
        for path, entry in list_files(scratch, commit).items()
        if entry.type_name != "submodule" and not path.startswith(".") and NOT_THE_PROJECTS.isdisjoint(path.split("/"))
    }
    manifests = {}
    for path, entry in entries.items():
        found = path.endswith(MANIFESTS) and re.fullmatch(_MANIFEST, path)
        if found and is_wanted(folder := found["folder"] or ROOT):
            manifests[folder, found["name"]] = entry.sha
    blobs = scratch.read_blobs(manifests.values())
    files: dict[str, dict[str, bytes]] = defaultdict(dict)
    for (folder, name), sha in manifests.items():
        files[folder][name] = blobs[sha]
    kinds_with_tests = defaultdict(set)
    for kind, pattern in TEST_FILES.items():
        for path in with_parents(filter(re.compile(pattern).search, entries)):
            kinds_with_tests[path or ROOT].add(kind)
    return {folder: Folder(files[folder], kinds_with_tests[folder]) for folder in files}


def _is_near_the_root(folder: str) -> bool:
    """Commands are detected in the root and in the folders just below it."""
    return "/" not in folder


def choose_projects(layout: Layout, on_base: Layout) -> list[Project]:
    """The commit's own, and all that has tests on the base, so that a branch can neither swap nor drop those."""
    chosen = {project.name: project for project in _projects_of(layout)}
    for before in _projects_of(on_base):
        if not before.toolchain.test:
            continue
        files = _files_of(layout, before.folder)
        present = filter(None, [*detect_languages(files), detect_make(files)])
        toolchain = next((each for each in present if each.kind == before.toolchain.kind), before.toolchain)
        chosen[before.name] = Project(before.folder, replace(toolchain, test=toolchain.test or before.toolchain.test))
    return list(chosen.values())


def _projects_of(layout: Layout) -> list[Project]:
    at_root = _projects_in(layout, ROOT)
    tested_by = {project.toolchain.kind for project in at_root if project.toolchain.test}
    if tested_by - {"make"}:
        return at_root
    # The root has no language, or only a manifest for tooling. A folder that its Makefile tests is not tested twice.
    wrapped = words_of_test("make", layout.get(ROOT, _EMPTY).files)
    folders = [folder for folder in sorted(layout) if folder != ROOT and folder.lower() not in wrapped]
    below = [project for folder in folders for project in _projects_in(layout, folder)]
    if tested_by:
        below = [project for project in below if project.toolchain.kind != "make"]
    return at_root + below


def _projects_in(layout: Layout, folder: str) -> list[Project]:
    files = _files_of(layout, folder)
    toolchains = detect_languages(files)
    if _python_is_only_tooling(layout, folder):
        toolchains = [each for each in toolchains if each.kind != "python"]
    make = detect_make(files)
    if make and make.test:
        words = words_of_test("make", files)
        if not any(each.test and words & _RUNNERS[each.kind] for each in toolchains):
            toolchains.append(make)
    elif make and not toolchains and folder == ROOT:
        toolchains.append(make)
    return [Project(folder, toolchain) for toolchain in toolchains]


def _python_is_only_tooling(layout: Layout, folder: str) -> bool:
    """Such as the requirements of the docs: a list of packages, with no test, beside something else."""
    here = layout.get(folder, _EMPTY)
    others = {name: text for name, text in here.files.items() if name not in REQUIREMENTS}
    if "python" in here.kinds_with_tests or any(each.kind == "python" for each in detect_languages(others)):
        return False
    return folder != ROOT or bool(others) or len(layout) > 1


def _files_of(layout: Layout, folder: str) -> Files:
    """A member of a pnpm, yarn or Bun workspace has its lock file at the root."""
    files, at_root = layout.get(folder, _EMPTY).files, layout.get(ROOT, _EMPTY).files
    if not is_workspace("node", at_root) or not files.keys().isdisjoint(NODE_LOCKS):
        return files
    shared = {lock: at_root[lock] for lock, manager in NODE_LOCKS.items() if lock in at_root and manager != "npm"}
    return {**shared, **files}


@dataclass(frozen=True)
class Install:
    folder: str
    text: str


@dataclass(frozen=True)
class StepCommand:
    # Empty for a build that the install does.
    text: str
    # None for a command that was given, not detected.
    project: Project | None = None
    # For a test that the base has too, its command there.
    text_on_base: str | None = None
    # False for an edited project that has tests on the base: the branch may have removed them.
    may_find_no_tests: bool = True
    # The config's `setup`, which takes the place of the project's own install.
    setup: str | None = None

    @property
    def install(self) -> Install | None:
        if self.setup:
            return Install(ROOT, self.setup)
        if self.project and self.project.toolchain.install:
            return Install(self.folder, self.project.toolchain.install)
        return None

    @property
    def name(self) -> str:
        """The same on the branch and on its base."""
        return self.project.name if self.project else "given"

    @property
    def folder(self) -> str:
        return self.project.folder if self.project else ROOT

    @property
    def missing_program(self) -> str | None:
        """None where there is a `setup`, which may install the program."""
        if self.project and not self.setup and not shutil.which(self.project.toolchain.program):
            return self.project.toolchain.program
        return None


Commands = dict[Step, list[StepCommand]]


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
    # By tree.
    _commands: dict[str, Commands] = field(default_factory=dict)

    @cached_property
    def script(self) -> bytes | None:
        return read_script(self.workspace.scratch, self.rules_from)

    @cached_property
    def _layout(self) -> Layout:
        return read_layout(self.workspace.scratch, self.rules_from, _is_near_the_root)

    @property
    def config(self) -> ValidateConfig:
        return self.workspace.read_config(self.rules_from)[0].validation

    @property
    def timeout(self) -> float:
        return float(self.options.timeout or self.config.timeout)

    @property
    def passed_variables(self) -> list[str]:
        return [*self.options.pass_env, *self.config.pass_env]

    @property
    def copies(self) -> Copies:
        return find_copies(self.workspace, self.config.copied)

    @property
    def named_test(self) -> str | None:
        if test := self.options.test or self.config.test:
            return test
        if not self.script:
            return None
        return SCRIPT if self.script.startswith(b"#!") else f"sh {SCRIPT}"

    def commands(self, commit: str) -> Commands:
        tree = self.workspace.scratch.tree_of(commit)
        if tree not in self._commands:
            self._commands[tree] = self._choose(commit)
        return self._commands[tree]

    def edited_folders(self, commit: str) -> set[str]:
        """With those above them."""
        changes = self.workspace.scratch.changes(self.rules_from, commit)
        return {folder or ROOT for change in changes for folder in parents_of(change.path)}

    def _choose(self, commit: str) -> Commands:
        commands: Commands = {"build": [], "test": []}
        if test := self.named_test:
            commands["test"] = [StepCommand(test, text_on_base=test, setup=self.config.setup)]
        elif self.options.detects_commands:
            commands = self._detect(commit)
        if build := self.options.build or self.config.build:
            commands["build"] = [StepCommand(build, setup=self.config.setup)]
        return commands

    def _detect(self, commit: str) -> Commands:
        layout = self._layout
        if commit != self.rules_from:
            layout = read_layout(self.workspace.scratch, commit, _is_near_the_root)
        setup = self.config.setup
        absent = [manager for manager in OPTIONAL_MANAGERS if not (setup or shutil.which(manager))]
        on_base = _without_locks(self._layout, absent)
        tests_on_base = {project.name: project.toolchain.test for project in self._projects(on_base, {})}
        commands: Commands = {"build": [], "test": []}
        for project in self._projects(_without_locks(layout, absent), on_base):
            for lock in layout.get(project.folder, _EMPTY).files:
                if LOCKS.get(lock) in absent:
                    self.workspace.context.warn(
                        f"{lock} names {LOCKS[lock]}, which is not installed here, so its versions were not used."
                    )
            if project.toolchain.build is not None:
                commands["build"].append(StepCommand(project.toolchain.build, project, setup=setup))
            if test := project.toolchain.test:
                had_tests = project.toolchain.kind in on_base.get(project.folder, _EMPTY).kinds_with_tests
                needs_tests = had_tests and (project.folder == ROOT or project.folder in self.edited_folders(commit))
                commands["test"].append(
                    StepCommand(test, project, tests_on_base.get(project.name), not needs_tests, setup)
                )
        return commands

    def _projects(self, layout: Layout, on_base: Layout) -> list[Project]:
        projects = choose_projects(layout, on_base)
        if not self.config.setup:
            return projects
        return [Project(project.folder, project.toolchain.after_setup()) for project in projects]


def _without_locks(layout: Layout, managers: Collection[str]) -> Layout:
    stripped = {}
    for path, folder in layout.items():
        files = {name: text for name, text in folder.files.items() if LOCKS.get(name) not in managers}
        stripped[path] = replace(folder, files=files)
    return stripped
