"""Builds and tests a commit with the project's own commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from merge_gate.adapters.git.plain_checkout import EXECUTABLE, put_file
from merge_gate.checks.edited_rules import bases_versions
from merge_gate.checks.folders.copies import fingerprint_of
from merge_gate.checks.outcomes import CommandResult, Outcome, StepResult, blame, needs_program, not_run
from merge_gate.checks.recipes import SCRIPT, STEPS, Project, Recipes, Step, StepCommand
from merge_gate.checks.running import Runner
from merge_gate.checks.untested import untested_projects
from merge_gate.model.errors import Code, GateError
from merge_gate.model.inputs import ChecksInput, LandingInput
from merge_gate.model.text import some_of
from merge_gate.model.validation import Check
from merge_gate.repository.store import Remembered, key_of, surroundings
from merge_gate.repository.workspace import Workspace

_BUILD_FAILED = "The build did not pass."
_LAST_WORDS = 400
# What the store has for a failure, which is no verdict: it only tells a search where to look first.
# For a pass it has each step's commands, each with its line and its log.
_FAILED = "failed"


@dataclass
class Builds:
    """What one run has built and tested, whichever builder did it."""

    # By `Builder._key`, as are the next two.
    results: dict[str, list[StepResult]] = field(default_factory=dict)
    # The keys whose results came from the store.
    remembered: set[str] = field(default_factory=set)
    # Those that were run a second time, to see whether a failure repeats.
    repeated: set[str] = field(default_factory=set)
    # How often the tests were really started.
    test_runs: int = 0


def builds_of(workspace: Workspace) -> Builds:
    builds: Builds = workspace.scratch.known.setdefault(("builds",), Builds())
    return builds


class _BasesRule(NamedTuple):
    """What a test command runs on the base, where the branch has edited that."""

    command: str
    # The files to put into the branch's tree. One that is None is removed.
    files: Mapping[str, bytes | None]


@dataclass
class Builder:
    workspace: Workspace
    options: ChecksInput
    # The commit whose config and script hold, so that a branch cannot rewrite its own test. With None, each commit
    # is run by its own, as suits commits that are on the base already.
    rules_from: str | None
    _recipes: dict[str, Recipes] = field(default_factory=dict)
    # The keys, by the commit whose rules hold and the tree. A tester moves `rules_from` when the base moves.
    _keys: dict[tuple[str | None, str], str] = field(default_factory=dict)

    @property
    def steps(self) -> list[Step]:
        return [step for step in STEPS if step in self.options.checks]

    def names_a_test(self, commit: str) -> bool:
        return bool(self._recipes_for(commit).named_test)

    def finds_tests(self, commit: str) -> bool:
        """Whether the commit has a test command, given or detected, even one that cannot run here. It runs nothing.

        False once pytest has run and found no tests.
        """
        for result in builds_of(self.workspace).results.get(self._key(commit), []):
            if result.step == "test" and result.commands:
                return any(each.outcome is not Outcome.NO_TESTS for each in result.commands)
        return bool(self._recipes_for(commit).commands(commit)["test"])

    def not_run(self, commit: str) -> dict[Project, str]:
        """Each project that it edits and whose tests no command runs, and the words for that. It runs nothing."""
        projects = untested_projects(self._recipes_for(commit), commit) if "test" in self.steps else []
        return {project: f"{project.name}: {not_run(project).message}" for project in projects}

    def has_failed_before(self, commit: str) -> bool:
        """Whether an earlier run saw it fail, and this one has not tried it yet."""
        if not self.steps or self._key(commit) in builds_of(self.workspace).results:
            return False
        entry = self.workspace.store.recall(self._key(commit))
        return bool(entry and entry.value == _FAILED)

    def run(self, commit: str, base: str | None, *, again: bool = False, label: str = "") -> list[Check]:
        """When a step fails, the base is run too, to say whose failure it is.

        One tree is run once, unless `again` asks whether a failure repeats, and then the second result stands.
        `label` names the commit in the progress.
        """
        if again:
            repeated = builds_of(self.workspace).repeated
            again = self._key(commit) not in repeated
            repeated.add(self._key(commit))
        results = self._run_once(commit, label, again=again)
        if base and any(result.may_be_the_branchs_fault for result in results):
            passes = "The base does not fail." if self.rules_from else f"It does not fail at {base[:7]}."
            checks = [self._explained(check, commit) for check in blame(results, self._run_base(base), passes)]
        else:
            checks = [result.check() for result in results]
        checks = _without_a_second_failure(checks)
        for check in checks:
            if check.status == "skipped" and check.command:
                self.workspace.context.warn(_why_skipped(check))
        return checks

    def could_not_install(self, commit: str) -> bool:
        """Whether this run has tried to install its dependencies, and failed."""
        results = builds_of(self.workspace).results.get(self._key(commit), [])
        return any(result.having(Outcome.NOT_INSTALLED) for result in results)

    def _explained(self, check: Check, commit: str) -> Check:
        """Adds the likely causes where the base fails too, since this machine then often lacks something."""
        if not (check.base_fails or (check.status == "skipped" and check.command)):
            return check
        from merge_gate.checks.causes import likely_causes  # not at the top, since most runs pass

        recipes = self._recipes_for(commit)
        has_installed = any(command.install for commands in recipes.commands(commit).values() for command in commands)
        return check.adding(likely_causes(recipes, check, has_installed=has_installed))

    def _run_base(self, base: str) -> list[StepResult]:
        """A base that cannot be run does not hide the branch's failure.

        A remembered pass will not do: what has just failed the branch, such as a service that is down, may be newer.
        """
        is_remembered = self._key(base) in builds_of(self.workspace).remembered
        try:
            return self._run_once(base, "the base", again=is_remembered, may_recall=False)
        except GateError as error:
            if error.code is not Code.TESTS_NOT_RUN:
                raise
            self.workspace.context.warn(f"On the base: {error.message}")
            return [StepResult(step, why_none=error.message) for step in self.steps]

    def _run_once(self, commit: str, label: str, *, again: bool = False, may_recall: bool = True) -> list[StepResult]:
        if not self.steps:
            return []
        builds, store, key = builds_of(self.workspace), self.workspace.store, self._key(commit)
        if key in builds.results and not again:
            return builds.results[key]
        # `guard` is there to find out whether the base passes now.
        entry = store.recall(key) if may_recall and self.rules_from and not again else None
        if entry and entry.value != _FAILED:
            commands = self._recipes_for(commit).commands(commit)
            results = [_step_result(step, _remembered_passes(entry, step), commands) for step in self.steps]
            builds.remembered.add(key)
        else:
            results = self._run(commit, label)
            builds.remembered.discard(key)
            self._remember(key, results)
        builds.results[key] = results
        return results

    def _remember(self, key: str, results: Sequence[StepResult]) -> None:
        store = self.workspace.store
        if _has_passed_whole(results):
            ran = {each.step: [[one.name, one.shell_line, one.log] for one in each.commands] for each in results}
            store.remember(key, self.workspace.context.redact(ran))
        elif any(result.having(Outcome.FAILED) for result in results):
            store.remember(key, _FAILED)
        else:
            store.forget(key)

    def _key(self, commit: str) -> str:
        """A hash of all that can change the result. It has no commit, which differs from a dry run to the real one."""
        tree = self.workspace.scratch.tree_of(commit)
        if (self.rules_from, tree) in self._keys:
            return self._keys[self.rules_from, tree]
        recipes = self._recipes_for(commit)
        by_step = recipes.commands(commit)
        commands = [(step, command) for step in self.steps for command in by_step[step]]
        texts = [command.text for _, command in commands]
        texts += [command.install.text for _, command in commands if command.install]
        passed = recipes.passed_variables
        self._keys[self.rules_from, tree] = key = key_of(
            tree,
            self.steps,
            [(step, each.text, each.project, each.setup, self._bases_rule(commit, each)) for step, each in commands],
            [project.name for project in untested_projects(recipes, commit)],
            recipes.script,
            recipes.timeout,
            fingerprint_of(recipes.copies),
            surroundings(texts, self.workspace.context.environment(passed), passed),
        )
        return key

    def _recipes_for(self, commit: str) -> Recipes:
        rules_from = self.rules_from or commit
        return self._recipes.setdefault(rules_from, Recipes(self.workspace, rules_from, self.options))

    def _run(self, commit: str, label: str) -> list[StepResult]:
        recipes = self._recipes_for(commit)
        commands = recipes.commands(commit)
        if all(command.missing_program for step in self.steps for command in commands[step]):
            return [_step_result(step, list(map(needs_program, commands[step])), commands) for step in self.steps]
        runner = self._check_out(commit, label or commit[:7])
        results: list[StepResult] = []
        for step in self.steps:
            if results and results[-1].having(Outcome.FAILED):
                results.append(StepResult(step, why_none=_BUILD_FAILED))
                continue
            if any(command.text and command.install not in runner.failed_installs for command in commands[step]):
                self._start(step, label)
            ran = [runner.run(command) for command in commands[step]]
            if step == "test":
                ran = [self._confirm(commit, *each) for each in zip(commands[step], ran, strict=True)]
                ran += map(not_run, untested_projects(recipes, commit))
            results.append(_step_result(step, ran, commands))
        return results

    def _check_out(self, commit: str, label: str) -> Runner:
        """With its dependencies and the base's script, and with nothing that an earlier command wrote."""
        recipes = self._recipes_for(commit)
        commands = [each for step in self.steps for each in recipes.commands(commit)[step] if not each.missing_program]
        runner = Runner(recipes, commit, [command.install for command in commands if command.install], label)
        if recipes.script:
            put_file(runner.root, SCRIPT, recipes.script, EXECUTABLE)
        return runner

    def _confirm(self, commit: str, command: StepCommand, result: CommandResult) -> CommandResult:
        """A test that passed by a rule which the branch has edited must pass by the base's version too.

        That starts from a new checkout, since make would take a file that the branch's rule wrote for work that is
        done. The build is the branch's own, which knows its new files.
        """
        rule = self._bases_rule(commit, command)
        if not rule or result.outcome is not Outcome.PASSED:
            return result
        edited = some_of(rule.files) or "the makefile"
        label = f"with the base's version of {edited}"
        self._start("test", label)
        runner = self._check_out(commit, label)
        if "build" in self.steps:
            for build in self._recipes_for(commit).commands(commit)["build"]:
                runner.run(build)
        for path, content in rule.files.items():
            put_file(runner.root, path, content, EXECUTABLE)
        again = runner.run(replace(command, text=rule.command))
        if again.outcome is Outcome.PASSED:
            return result
        message = (
            f"The branch changes what the test command runs, in {edited}, and the base's version of that fails on "
            f"the merged code. If the change is meant, land it with --allow-untested. {again.message}"
        )
        return replace(again, outcome=Outcome.FAILED, message=message)

    def _bases_rule(self, commit: str, command: StepCommand) -> _BasesRule | None:
        """None where the command needs no second run."""
        is_waived = isinstance(self.options, LandingInput) and self.options.allow_untested
        if is_waived or not (self.rules_from and command.text_on_base):
            return None
        files = bases_versions(self.workspace.scratch, self.rules_from, commit, command.text_on_base)
        # A new `test` rule takes the place of `check`, though it edits nothing.
        is_replaced = command.text.startswith("make ") and command.text != command.text_on_base
        return _BasesRule(command.text_on_base, files) if files or is_replaced else None

    def _start(self, step: Step, label: str) -> None:
        name = "Build"
        if step == "test":
            builds = builds_of(self.workspace)
            builds.test_runs += 1
            name = f"Test run {builds.test_runs}"
        self.workspace.context.announce(f"{name}: {label}" if label else name)


def _why_skipped(check: Check) -> str:
    """With the command's last words, since a landing's report has no log of a skipped step."""
    why = f"The {check.name} was skipped. {check.message} It was: {check.command}"
    if last_words := " ".join(check.log.split())[-_LAST_WORDS:]:
        why += f". It said: {last_words}"
    return why


def _without_a_second_failure(checks: list[Check]) -> list[Check]:
    """An install that failed the build has failed the test too, in the same words."""
    if len(checks) == 2 and checks[0].status == checks[1].status == "failed":
        return [checks[0], Check.skipped("test", _BUILD_FAILED)]
    return checks


def _remembered_passes(entry: Remembered, step: Step) -> list[CommandResult]:
    message = f"This is remembered: it passed at {entry.time:%Y-%m-%d %H:%M} UTC. --no-cache runs it afresh."
    return [CommandResult(name, Outcome.PASSED, message, line, 0, log) for name, line, log in entry.value[step]]


def _has_passed_whole(results: Sequence[StepResult]) -> bool:
    outcomes = {command.outcome for result in results for command in result.commands}
    return outcomes == {Outcome.PASSED}


def _step_result(step: Step, results: list[CommandResult], commands: Mapping[Step, list[StepCommand]]) -> StepResult:
    if results:
        return StepResult(step, results)
    if any(command.project is None for command in commands["test"]):
        return StepResult(step, why_none="No build command is set.")
    return StepResult(step, why_none=f"No {step} command is set, and none was detected.")
