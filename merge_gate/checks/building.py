"""Builds and tests a commit with the project's own commands."""

import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from merge_gate.adapters.git.throwaway import check_out, copy_tags, temporary_folder_outside
from merge_gate.adapters.programs import run_program
from merge_gate.checks.edited_rules import bases_versions
from merge_gate.checks.isolation import Isolation, users_worktrees
from merge_gate.checks.outcomes import CommandResult, Outcome, StepResult, blame, needs_program, result_of
from merge_gate.checks.recipes import ROOT, SCRIPT, STEPS, Recipes, Step, StepCommand
from merge_gate.model.errors import Code, GateError
from merge_gate.model.inputs import ChecksInput, LandingInput
from merge_gate.model.text import some_of
from merge_gate.model.validation import Check
from merge_gate.repository.workspace import Workspace

# With one of these set, Poetry or uv would install the merged code into the user's own environment.
_USERS_ENVIRONMENT = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
_OWN_ENVIRONMENT = {"POETRY_VIRTUALENVS_CREATE": "true", "POETRY_VIRTUALENVS_IN_PROJECT": "true"}


@dataclass
class Builder:
    workspace: Workspace
    options: ChecksInput
    # The commit whose config and script hold, so that a branch cannot rewrite its own test. With None, each commit
    # is run by its own, as suits commits that are on the base already.
    rules_from: str | None
    _results: dict[str, list[StepResult]] = field(default_factory=dict)
    _recipes: dict[str, Recipes] = field(default_factory=dict)
    # How often the tests were really started.
    test_runs: int = 0

    @property
    def steps(self) -> list[Step]:
        return [step for step in STEPS if step in self.options.checks]

    def finds_tests(self, commit: str) -> bool:
        """Whether the commit has a test command, given or detected, even one that cannot run here. It runs nothing.

        False once pytest has run and found no tests.
        """
        for result in self._results.get(self.workspace.scratch.tree_of(commit), []):
            if result.step == "test" and result.commands:
                return any(each.outcome is not Outcome.NO_TESTS for each in result.commands)
        return bool(self._recipes_for(commit).commands(commit)["test"])

    def run(self, commit: str, base: str | None, *, again: bool = False, label: str = "") -> list[Check]:
        """When a step fails, the base is run too, to say whose failure it is.

        One tree is run once, unless `again` asks whether a failure repeats. `label` names the commit in the progress.
        """
        results = self._run_once(commit, label, again=again)
        if base and any(result.may_be_the_branchs_fault for result in results):
            passes = "The base does not fail." if self.rules_from else f"It does not fail at {base[:7]}."
            checks = [blame(*pair, passes) for pair in zip(results, self._run_base(base), strict=True)]
        else:
            checks = [result.check() for result in results]
        for check in checks:
            if check.status == "skipped" and check.command:
                self.workspace.context.warn(f"The {check.name} was skipped. {check.message} It was: {check.command}")
        return checks

    def _run_base(self, base: str) -> list[StepResult]:
        """A base that cannot be run does not hide the branch's failure."""
        try:
            return self._run_once(base, "the base")
        except GateError as error:
            if error.code is not Code.TESTS_NOT_RUN:
                raise
            self.workspace.context.warn(f"On the base: {error.message}")
            return [StepResult(step, why_none=error.message) for step in self.steps]

    def _run_once(self, commit: str, label: str, *, again: bool = False) -> list[StepResult]:
        if not self.steps:
            return []
        tree = self.workspace.scratch.tree_of(commit)
        if again or tree not in self._results:
            self._results[tree] = self._run(commit, label)
        return self._results[tree]

    def _recipes_for(self, commit: str) -> Recipes:
        rules_from = self.rules_from or commit
        return self._recipes.setdefault(rules_from, Recipes(self.workspace, rules_from, self.options))

    def _run(self, commit: str, label: str) -> list[StepResult]:
        recipes = self._recipes_for(commit)
        commands = recipes.commands(commit)
        if all(command.missing_program for step in self.steps for command in commands[step]):
            return [_step_result(step, list(map(needs_program, commands[step])), commands) for step in self.steps]
        timeout = self.options.timeout or recipes.config.timeout
        results: list[StepResult] = []
        with throwaway_checkout(self.workspace, commit) as isolation:
            if recipes.script:
                _put_file(isolation.merged, SCRIPT, recipes.script)
            runner = _Runner(self.workspace, isolation, timeout, [*self.options.pass_env, *recipes.config.pass_env])
            for step in self.steps:
                if results and results[-1].having(Outcome.FAILED):
                    results.append(StepResult(step, why_none="The build did not pass."))
                    continue
                if commands[step]:
                    self._start(step, label)
                ran = [(command, runner.run(command)) for command in commands[step]]
                confirmed = [self._confirm(runner, commit, command, result) for command, result in ran]
                results.append(_step_result(step, confirmed, commands))
        return results

    def _confirm(self, runner: "_Runner", commit: str, command: StepCommand, result: CommandResult) -> CommandResult:
        """A test that passed by a rule which the branch has edited must pass by the base's version too.

        That runs in the same checkout, where the branch's own rules have built its new files.
        """
        is_waived = isinstance(self.options, LandingInput) and self.options.allow_untested
        if is_waived or not (self.rules_from and command.text_on_base) or result.outcome is not Outcome.PASSED:
            return result
        versions = bases_versions(self.workspace.scratch, self.rules_from, commit, command.text_on_base)
        edited = some_of(versions)
        if command.project and command.project.toolchain.kind == "make" and command.text != command.text_on_base:
            edited = edited or "the makefile"  # a new `test` rule has taken the place of `check`
        if not edited:
            return result
        for path, content in versions.items():
            _put_file(runner.isolation.merged, path, content)
        self._start("test", f"with the base's version of {edited}")
        again = runner.run(replace(command, text=command.text_on_base))
        if again.outcome is Outcome.PASSED:
            return result
        message = (
            f"The branch changes what the test command runs, in {edited}, and the base's version of that fails on "
            f"the merged code. If the change is meant, land it with --allow-untested. {again.message}"
        )
        return replace(again, outcome=Outcome.FAILED, message=message)

    def _start(self, step: Step, label: str) -> None:
        name = "Build"
        if step == "test":
            self.test_runs += 1
            name = f"Test run {self.test_runs}"
        self.workspace.context.announce(f"{name}: {label}" if label else name)


@contextmanager
def throwaway_checkout(workspace: Workspace, commit: str) -> Iterator[Isolation]:
    worktrees = users_worktrees(workspace.checkout)
    source = workspace.source(worktrees, may_fetch=not workspace.inputs.no_fetch)
    with temporary_folder_outside(worktrees) as folder:
        root = folder / "work"
        check_out(source, commit, root)
        if workspace.checkout:
            copy_tags(workspace.checkout, root)
        yield Isolation(workspace.checkout, worktrees, root, folder)


@dataclass
class _Runner:
    """Runs commands in one throwaway checkout, and installs each project's dependencies once."""

    workspace: Workspace
    isolation: Isolation
    timeout: float
    passed: list[str]
    _installed: set[str] = field(default_factory=set)

    def run(self, command: StepCommand) -> CommandResult:
        if command.missing_program:
            return needs_program(command)
        line = self._shell_line(command)
        environment = self._environment(command)
        isolated = self.isolation.command(line, environment)
        ran = run_program(["sh", "-c", isolated], self.isolation.merged, environment, self.timeout)
        if ran.status == 0:
            self._installed.add(command.name)
        context = self.workspace.context
        ran = ran._replace(output=context.redact_log(ran.output))
        return result_of(command, line, ran, self.timeout, context.kept_back(self.passed))

    def _shell_line(self, command: StepCommand) -> str:
        parts = []
        if command.folder != ROOT:
            parts.append(f"cd {shlex.quote('./' + command.folder)}")
        if command.project and command.project.toolchain.install and command.name not in self._installed:
            parts.append(command.project.toolchain.install)
        return " && ".join([*parts, command.text])

    def _environment(self, command: StepCommand) -> dict[str, str]:
        inherited = self.workspace.context.environment(self.passed)
        if command.project and command.project.toolchain.program in ("uv", "poetry"):
            inherited = {name: value for name, value in inherited.items() if name not in _USERS_ENVIRONMENT}
            inherited |= _OWN_ENVIRONMENT
        return self.isolation.environment(inherited) | {"CI": "true"}


def _step_result(step: Step, results: list[CommandResult], commands: Mapping[Step, list[StepCommand]]) -> StepResult:
    if results:
        return StepResult(step, results)
    if any(command.project is None for command in commands["test"]):
        return StepResult(step, why_none="No build command is set.")
    return StepResult(step, why_none=f"No {step} command is set, and none was detected.")


def _put_file(root: Path, name: str, content: bytes | None) -> None:
    """In its own place, since a script often finds the project by its own path. The branch may have a link there."""
    for parent in reversed(Path(name).parents):
        folder = root / parent
        if not (folder.is_dir() and folder.resolve().is_relative_to(root.resolve())):
            folder.unlink(missing_ok=True)
            folder.mkdir()
    path = root / name
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if content is not None:
        path.write_bytes(content)
        path.chmod(0o755)
