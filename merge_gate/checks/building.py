"""Builds and tests a commit with the project's own commands."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from merge_gate.adapters.git.throwaway import throwaway_worktree
from merge_gate.adapters.programs import Ran, run_program
from merge_gate.core.config import ValidateConfig
from merge_gate.core.inputs import ChecksInput
from merge_gate.core.models import Finding
from merge_gate.core.toolchains import MANIFESTS, PYTEST_FOUND_NO_TESTS, VENV, detect_toolchain
from merge_gate.core.validation import Check
from merge_gate.merging.workspace import Workspace

SCRIPT = "scripts/validate-merge.sh"
LOG_CHARACTERS = 8000
NOT_FOUND = 127
Step = Literal["build", "test"]
STEPS: tuple[Step, Step] = ("build", "test")


class Recipe(NamedTuple):
    command: str | None
    why_not: str = ""
    install: str | None = None


@dataclass
class Builder:
    workspace: Workspace
    options: ChecksInput
    config: ValidateConfig
    # The commit whose script is used, so that a branch cannot rewrite its own test.
    rules_from: str
    _results: dict[str, list[Check]] = field(default_factory=dict)

    @property
    def steps(self) -> list[Step]:
        return [step for step in STEPS if step in self.options.checks]

    def run(self, commit: str, *, again: bool = False) -> list[Check]:
        """One tree is run once, unless `again` asks whether a failure repeats."""
        if not self.steps:
            return []
        tree = self.workspace.scratch.tree_of(commit)
        if again or tree not in self._results:
            self._results[tree] = self._run(commit)
        return [_not_found_is_skipped(check) for check in self._results[tree]]

    def run_beside_base(self, commit: str, base: str) -> list[Check]:
        """When a step fails, the base is run too, to say whose failure it is."""
        checks = self.run(commit)
        if not any(check.status == "failed" or check.exit_status == NOT_FOUND for check in checks):
            return checks
        on_base = self.run(base)
        fails = any(check.status == "failed" for check in on_base)
        said = " The base was already failing." if fails else " The base does not fail."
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
        script = self.workspace.scratch.read_optional([name := f"{self.rules_from}:{SCRIPT}"]).get(name)
        recipes = self._recipes(commit, script)
        if not any(recipes[step].command for step in self.steps):
            return [Check.skipped(step, recipes[step].why_not) for step in self.steps]
        checks: list[Check] = []
        with throwaway_worktree(self.workspace.scratch, commit) as root:
            if (root / ".gitmodules").exists():
                self.workspace.context.warn("Submodules are not checked out for the build; its command must do that.")
            if script is not None:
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
                    checks.append(
                        self._step(step, command if install in (None, installed) else f"{install} && {command}", root)
                    )
                    installed = install
        return checks

    def _recipes(self, commit: str, script: bytes | None) -> dict[Step, Recipe]:
        build, test = self.options.build or self.config.build, self.options.test or self.config.test
        if not test and script is not None:
            test = SCRIPT if script.startswith(b"#!") else f"sh {SCRIPT}"
        if test:
            return {"build": Recipe(build, "No build command is set."), "test": Recipe(test)}
        found = self.workspace.scratch.read_optional(f"{commit}:{name}" for name in MANIFESTS)
        toolchain = detect_toolchain({name.partition(":")[2]: content for name, content in found.items()})
        recipes = {step: Recipe(None, f"No {step} command is set, and none was detected.") for step in STEPS}
        for step, command in zip(STEPS, (toolchain.build, toolchain.test) if toolchain else (), strict=False):
            if toolchain and command:
                missing = Recipe(None, f"`{command}` needs {toolchain.program}, which is not installed here.")
                recipes[step] = (
                    Recipe(command, install=toolchain.install) if shutil.which(toolchain.program) else missing
                )
        return recipes | ({"build": Recipe(build)} if build else {})

    def _step(self, step: Step, command: str, root: Path) -> Check:
        context, timeout = self.workspace.context, self.options.timeout or self.config.timeout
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
        return "failed", f"A program that it needs was not found (exit status {NOT_FOUND})."
    return ("failed", f"It exited with status {ran.status}.") if ran.status else ("passed", "")


def _not_found_is_skipped(check: Check) -> Check:
    return check.model_copy(update={"status": "skipped", "findings": []}) if check.exit_status == NOT_FOUND else check


def _put_script(root: Path, script: bytes) -> None:
    """In its own place, since a script often finds the project by its own path. The branch may have a link there."""
    path = root / SCRIPT
    if path.parent.is_symlink() or path.parent.is_file():
        path.parent.unlink()
    path.parent.mkdir(exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    path.write_bytes(script.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))
    path.chmod(0o755)
