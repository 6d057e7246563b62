"""Builds and tests a commit with the project's own commands."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from merge_gate.adapters.git.throwaway import throwaway_worktree
from merge_gate.adapters.programs import Ran, run_program
from merge_gate.checks.recipes import SCRIPT, STEPS, Step, choose_recipes, read_script
from merge_gate.core.inputs import ChecksInput
from merge_gate.core.models import Finding
from merge_gate.core.toolchains import PYTEST_FOUND_NO_TESTS, VENV
from merge_gate.core.validation import Check
from merge_gate.merging.workspace import Workspace

LOG_CHARACTERS = 8000
NOT_FOUND = 127


@dataclass
class Builder:
    workspace: Workspace
    options: ChecksInput
    # The commit whose config and script hold, so that a branch cannot rewrite its own test. With None, each commit
    # is run by its own, as suits commits that are on the base already.
    rules_from: str | None
    _results: dict[str, list[Check]] = field(default_factory=dict)

    @property
    def steps(self) -> list[Step]:
        return [step for step in STEPS if step in self.options.checks]

    def _run_once(self, commit: str, *, again: bool = False) -> list[Check]:
        if not self.steps:
            return []
        tree = self.workspace.scratch.tree_of(commit)
        if again or tree not in self._results:
            self._results[tree] = self._run(commit)
        return list(self._results[tree])

    def run(self, commit: str, base: str | None, *, again: bool = False) -> list[Check]:
        """When a step fails, the base is run too, to say whose failure it is.

        One tree is run once, unless `again` asks whether a failure repeats.
        """
        checks = self._judge(commit, base, again=again)
        for check in checks:
            if check.status == "skipped" and check.command:
                self.workspace.context.warn(f"The {check.name} was skipped. {check.message} It was: {check.command}")
        return checks

    def _judge(self, commit: str, base: str | None, *, again: bool) -> list[Check]:
        checks = self._run_once(commit, again=again)
        if not base or not any(check.status == "failed" or check.exit_status == NOT_FOUND for check in checks):
            return checks
        on_base = self._run_once(base)
        fails = any(check.status == "failed" for check in on_base)
        passes = " The base does not fail." if self.rules_from else f" It does not fail at {base[:7]}."
        said = " The base was already failing." if fails else passes
        for position, (mine, theirs) in enumerate(zip(checks, on_base, strict=True)):
            # A command that the base has and the branch lacks is the branch's fault, not a missing toolchain.
            if mine.status == "failed" or (mine.exit_status == NOT_FOUND and theirs.status == "passed"):
                message = mine.message + said
                update = {
                    "status": "failed",
                    "base_fails": fails,
                    "message": message,
                    "findings": [Finding(message=message)],
                }
                checks[position] = mine.model_copy(update=update)
        return checks

    def _run(self, commit: str) -> list[Check]:
        scratch, rules_from = self.workspace.scratch, self.rules_from or commit
        config, script = self.workspace.read_config(rules_from)[0].validation, read_script(scratch, rules_from)
        recipes = choose_recipes(scratch, commit, rules_from, self.options, config, script)
        if not any(recipes[step].command for step in self.steps):
            return [Check.skipped(step, recipes[step].why_not) for step in self.steps]
        checks: list[Check] = []
        with throwaway_worktree(scratch, commit, self.workspace.checkout) as root:
            if (root / ".gitmodules").exists():
                self.workspace.context.warn("Submodules are not checked out for the build; its command must do that.")
            if script:
                _put_script(root, script)
            installed = None
            for step in self.steps:
                command, why_not, install = recipes[step]
                if checks and checks[-1].status == "failed":
                    checks.append(Check.skipped(step, "The build did not pass."))
                elif not command:
                    checks.append(Check.skipped(step, why_not))
                else:
                    self.workspace.context.progress(f"Running the {step}", len(checks), len(self.steps))
                    whole = command if install in (None, installed) else f"{install} && {command}"
                    checks.append(self._step(step, whole, root, self.options.timeout or config.timeout))
                    installed = install if checks[-1].status == "passed" else None
        return checks

    def _step(self, step: Step, command: str, root: Path, timeout: float) -> Check:
        context = self.workspace.context
        environment = context.without_secrets(os.environ) | {"CI": "true", "PWD": str(root)}
        if "GITHUB_WORKSPACE" in environment:
            environment["GITHUB_WORKSPACE"] = str(root)
        ran = run_program(["sh", "-c", command], root, environment, timeout)
        status, message = _outcome(ran, command, timeout)
        log = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", context.redact(ran.output))[-LOG_CHARACTERS:]
        findings = [Finding(message=message)] if status == "failed" else []
        return Check(
            name=step,
            status=status,
            message=message,
            findings=findings,
            command=context.redact(command),
            exit_status=ran.status,
            log=log,
        )


def _outcome(ran: Ran, command: str, timeout: float) -> tuple[Literal["passed", "failed", "skipped"], str]:
    if ran.status is None:
        return "failed", f"It was stopped at the timeout of {timeout:g} seconds."
    if ran.status == PYTEST_FOUND_NO_TESTS and VENV in command:
        return "skipped", "pytest found no tests."
    if ran.status == NOT_FOUND:
        return "skipped", f"A program that it needs was not found (exit status {NOT_FOUND})."
    return ("failed", f"It exited with status {ran.status}.") if ran.status else ("passed", "")


def _put_script(root: Path, script: bytes) -> None:
    """In its own place, since a script often finds the project by its own path. The branch may have a link there."""
    path = root / SCRIPT
    if path.parent.is_symlink() or path.parent.is_file():
        path.parent.unlink()
    path.parent.mkdir(exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    path.write_bytes(script)
    path.chmod(0o755)
