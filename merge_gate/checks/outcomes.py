"""What the results of a step's commands add up to, and whether a failure is the base's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal

from merge_gate.adapters.programs import Ran
from merge_gate.checks.recipes import Project, Step, StepCommand
from merge_gate.model.validation import Check, Finding

LOG_CHARACTERS = 8000
NOT_FOUND = 127


class Outcome(Enum):
    """Worst first. A step has the worst outcome of its commands."""

    FAILED = auto()
    # It is the branch's failure, unless the base cannot be installed either.
    NOT_INSTALLED = auto()
    COULD_NOT_RUN = auto()
    PASSED = auto()
    NO_TESTS = auto()


# Any other outcome gives the status "skipped".
_STATUSES: dict[Outcome, Literal["passed", "failed"]] = {
    Outcome.FAILED: "failed",
    Outcome.NOT_INSTALLED: "failed",
    Outcome.PASSED: "passed",
}
_FAILURES = (Outcome.FAILED, Outcome.NOT_INSTALLED)


@dataclass(frozen=True)
class CommandResult:
    name: str
    outcome: Outcome
    message: str
    # None if nothing was started.
    shell_line: str | None = None
    exit_status: int | None = None
    log: str = ""


@dataclass(frozen=True)
class StepResult:
    step: Step
    commands: Sequence[CommandResult] = ()
    why_none: str = ""

    def having(self, *outcomes: Outcome) -> set[str]:
        return {each.name for each in self.commands if each.outcome in outcomes}

    @property
    def may_be_the_branchs_fault(self) -> bool:
        return any(each.outcome in _FAILURES or each.exit_status == NOT_FOUND for each in self.commands)

    def check(self) -> Check:
        """The check shows only the commands that have the step's outcome."""
        if not self.commands:
            return Check.skipped(self.step, self.why_none)
        outcome = next(each for each in Outcome if self.having(each))
        deciding = [each for each in self.commands if each.outcome is outcome]
        message = " ".join(self._message_of(each) for each in deciding if each.message)
        lines = [each.shell_line for each in deciding if each.shell_line]
        if len(lines) > 1:
            lines = [f"({line})" for line in lines]
        share = LOG_CHARACTERS // len(deciding)
        return Check(
            name=self.step,
            status=_STATUSES.get(outcome, "skipped"),
            message=message,
            findings=[Finding(message=message)] if outcome in _FAILURES else [],
            command=" && ".join(lines) or None,
            exit_status=deciding[0].exit_status,
            log="".join(each.log[-share:] for each in deciding),
        )

    def _message_of(self, result: CommandResult) -> str:
        if len(self.commands) == 1:
            return result.message
        return f"{result.name.removesuffix(' in .')}: {result.message}"


def needs_program(command: StepCommand) -> CommandResult:
    what = f"`{command.text}`" if command.text else "The install"
    message = f"{what} needs {command.missing_program}, which is not installed here."
    return CommandResult(command.name, Outcome.COULD_NOT_RUN, message)


def not_run(project: Project) -> CommandResult:
    message = "It is edited, and no detected command runs its tests. Name a `test` command that does."
    return CommandResult(project.name, Outcome.COULD_NOT_RUN, message)


def result_of(command: StepCommand, shell_line: str, ran: Ran, timeout: float, kept_back: str) -> CommandResult:
    outcome, message = _outcome_of(command, ran, timeout)
    if outcome is Outcome.FAILED:
        message += kept_back
    return CommandResult(command.name, outcome, message, shell_line, ran.status, ran.output[-LOG_CHARACTERS:])


def not_installed(command: StepCommand, shell_line: str, ran: Ran, timeout: float, kept_back: str) -> CommandResult:
    if ran.status == NOT_FOUND:
        return result_of(command, shell_line, ran, timeout, kept_back)
    what = "The config's `setup`" if command.setup else "Installing its dependencies"
    message = f"{what} {ran.ending(timeout)}.{kept_back}"
    log = ran.output[-LOG_CHARACTERS:]
    return CommandResult(command.name, Outcome.NOT_INSTALLED, message, shell_line, ran.status, log)


def blame(mine: Sequence[StepResult], on_base: Sequence[StepResult], base_passes: str) -> list[Check]:
    """The branch's checks, in which each failure says whether the base shares it. Both lists have the same steps."""
    not_installed_on_base = {name for step in on_base for name in step.having(Outcome.NOT_INSTALLED)}
    checks = []
    for step, step_on_base in zip(mine, on_base, strict=True):
        commands = [_beside_the_base(each, step_on_base, not_installed_on_base) for each in step.commands]
        checks.append(_blame_step(replace(step, commands=commands), step_on_base, base_passes))
    return checks


def _blame_step(mine: StepResult, on_base: StepResult, base_passes: str) -> Check:
    """A failure is the base's only if each command that failed fails there too, in the same step."""
    check = mine.check()
    failed = mine.having(*_FAILURES)
    if not failed:
        return check
    base_fails = failed <= on_base.having(Outcome.FAILED) and not mine.having(Outcome.NOT_INSTALLED)
    if base_fails:
        said = "The base was already failing."
    elif on_base.having(Outcome.FAILED):
        said = f"The base passes some of this, though another part of its {mine.step} fails."
    elif on_base.having(Outcome.PASSED):
        said = base_passes
    else:
        said = f"No {mine.step} ran on the base."
    return check.adding(f" {said}").model_copy(update={"base_fails": base_fails})


def _beside_the_base(result: CommandResult, on_base: StepResult, not_installed_on_base: set[str]) -> CommandResult:
    if result.outcome is Outcome.NOT_INSTALLED and result.name in not_installed_on_base:
        message = f"The project cannot be installed here, on the base either. {result.message}"
        return replace(result, outcome=Outcome.COULD_NOT_RUN, message=message)
    # A command that the base has and the branch lacks is the branch's fault, not a missing toolchain.
    if result.exit_status == NOT_FOUND and result.name in on_base.having(Outcome.PASSED):
        return replace(result, outcome=Outcome.FAILED)
    return result


def _outcome_of(command: StepCommand, ran: Ran, timeout: float) -> tuple[Outcome, str]:
    status = ran.status
    if status is None:
        return Outcome.FAILED, f"It {ran.ending(timeout)}."
    toolchain = command.project and command.project.toolchain
    if toolchain and command.text != toolchain.build and toolchain.found_no_tests(status, ran.output):
        runner = "pytest" if toolchain.kind == "python" else toolchain.kind
        if command.may_find_no_tests:
            return Outcome.NO_TESTS, f"{runner} found no tests."
        return Outcome.COULD_NOT_RUN, f"{runner} found no tests, though the base has some."
    if status == 0:
        return Outcome.PASSED, ""
    if status == NOT_FOUND:
        return Outcome.COULD_NOT_RUN, f"A program that it needs was not found (exit status {NOT_FOUND})."
    return Outcome.FAILED, f"It exited with status {status}."
