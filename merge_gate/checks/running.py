"""Runs a project's own commands on one commit, in a folder where its dependencies are installed."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from merge_gate.adapters.git.trees import list_files
from merge_gate.adapters.programs import Ran, run_program
from merge_gate.checks.folders.reuse import folders_of
from merge_gate.checks.outcomes import CommandResult, Outcome, needs_program, not_installed, result_of
from merge_gate.checks.recipes import ROOT, Install, Recipes, StepCommand

# With one of these set, Poetry or uv would install the merged code into the user's own environment.
_USERS_ENVIRONMENT = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
_OWN_ENVIRONMENT = {"POETRY_VIRTUALENVS_CREATE": "true", "POETRY_VIRTUALENVS_IN_PROJECT": "true"}
_MAKES_A_VENV = re.compile(r"\b(uv|poetry) ")


class Runner:
    def __init__(self, recipes: Recipes, commit: str, installs: Iterable[Install], label: str) -> None:
        """Checks the commit out, and runs the installs unless earlier ones still hold. `label` names it in progress."""
        self._recipes = recipes
        self._commit = commit
        self._label = label
        self._context = recipes.workspace.context
        self._inherited = self._context.environment(recipes.passed_variables)
        self._installs = list(dict.fromkeys(installs))
        self.failed_installs: dict[Install, Ran] = {}
        # A report shows each install once, before the first command that needs it.
        self._shown: set[Install] = set()
        installed_by = (self._installs, recipes.passed_variables) if self._installs else None
        self._folder = folders_of(recipes.workspace).holding(commit, recipes.copies, installed_by)
        if self._installs and not self._folder.installed:
            self._folder.install(commit, [install.text for install in self._installs], self._install)

    @property
    def root(self) -> Path:
        return self._folder.root

    def run(self, command: StepCommand) -> CommandResult:
        if command.missing_program:
            return needs_program(command)
        install, timeout = command.install, self._recipes.timeout
        kept_back = self._context.kept_back(self._recipes.passed_variables)
        if install and install in self.failed_installs:
            line = _in_folder(install.folder, install.text)
            return not_installed(command, line, self.failed_installs[install], timeout, kept_back)
        ran = Ran(0, "")
        if command.text:
            ran = self.run_line(_in_folder(command.folder, command.text), variables_for(install))
        result = result_of(command, self._shown_line(command), ran, timeout, kept_back)
        if result.outcome is Outcome.FAILED and ran.status and self._lacks_its_dependencies(command):
            return replace(result, outcome=Outcome.NOT_INSTALLED)
        return result

    def _lacks_its_dependencies(self, command: StepCommand) -> bool:
        if not command.project:  # a named build may need any of the detected installs
            return bool(self.failed_installs)
        if not command.project.toolchain.fetch:
            return False
        # Cargo and Go download as they build.
        line = _in_folder(command.folder, command.project.toolchain.fetch)
        return self.run_line(line, variables_for(None)).status != 0

    def run_line(self, line: str, variables: Mapping[str, str | None]) -> Ran:
        """A variable whose value is None is unset."""
        inherited = {**self._inherited, **self._against_stale_caches, **variables}
        isolation = self._folder.isolation
        environment = isolation.environment({name: value for name, value in inherited.items() if value is not None})
        shell = ["sh", "-c", isolation.command(line, environment)]
        ran = run_program(shell, self.root, environment, self._recipes.timeout)
        return ran._replace(output=self._context.redact_log(ran.output))

    def _install(self) -> bool:
        for install in self._installs:
            self._context.announce(f"Installing the dependencies: {self._label}")
            ran = self.run_line(_in_folder(install.folder, install.text), variables_for(install))
            if ran.status != 0:
                self.failed_installs[install] = ran
        return not self.failed_installs

    def _shown_line(self, command: StepCommand) -> str:
        install = command.install
        if not install or install in self._shown:
            return _in_folder(command.folder, command.text)
        self._shown.add(install)
        return _with_install(command)

    @cached_property
    def _against_stale_caches(self) -> dict[str, str | None]:
        """Each tree has the same path, by which these caches would answer for an earlier one."""
        inherited = self._inherited
        variables: dict[str, str | None] = {"PYTHONPYCACHEPREFIX": None}
        # With links, a test that edits an installed file would edit uv's own cache, and so every later install.
        variables["UV_LINK_MODE"] = inherited.get("UV_LINK_MODE", "copy")
        if shutil.which("go") and self._has_go_module():
            # Go remembers a test's pass without knowing what the programs that it started have read.
            asked = run_program(["sh", "-c", "go env GOFLAGS 2>/dev/null"], self.root.parent, inherited, None)
            variables["GOFLAGS"] = f"{asked.output.strip()} -count=1".strip()
        return variables

    def _has_go_module(self) -> bool:
        files = list_files(self._recipes.workspace.scratch, self._commit)
        return any(posixpath.basename(path) == "go.mod" for path in files)


def variables_for(install: Install | None) -> dict[str, str | None]:
    """What an install, and each command after it, gets beside the user's variables. None unsets one."""
    variables: dict[str, str | None] = {"CI": "true"}
    if install and _MAKES_A_VENV.search(install.text):
        variables |= dict.fromkeys(_USERS_ENVIRONMENT)
        if "poetry" in install.text:
            variables |= _OWN_ENVIRONMENT
    return variables


def _with_install(command: StepCommand) -> str:
    """One line that does both, from the root of a fresh checkout."""
    install = command.install
    if not install:
        return _in_folder(command.folder, command.text)
    if command.setup:
        parts = [as_one_step(ROOT, install.text), command.text and as_one_step(command.folder, command.text)]
    else:
        parts = [_in_folder(install.folder, install.text), command.text]
    return " && ".join(filter(None, parts))


def as_one_step(folder: str, text: str) -> str:
    """In brackets if it needs them to stand before `&&`, as we run each command in a shell of its own."""
    line = _in_folder(folder, text)
    if line.startswith("(") and line.endswith(")") and line.count("(") == 1:
        return line
    if re.search(r"[\n#]", line):
        return f"(\n{line}\n)"
    if re.search(r"[;|]|\b(cd|exit|exec|export)\b", line):
        return f"({line})"
    return line


def _in_folder(folder: str, text: str) -> str:
    if folder == ROOT:
        return text
    return f"cd {shlex.quote('./' + folder)} && {text}"
