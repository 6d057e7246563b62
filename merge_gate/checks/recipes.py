"""Chooses the build and test commands: flags, then the config, then the script, then the project's kind."""

import posixpath
import shutil
from typing import Literal, NamedTuple

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.config import ValidateConfig
from merge_gate.core.inputs import ChecksInput
from merge_gate.core.toolchains import MANIFESTS, detect_toolchain

SCRIPT = "scripts/validate-merge.sh"
Step = Literal["build", "test"]
STEPS: tuple[Step, Step] = ("build", "test")


class Recipe(NamedTuple):
    command: str | None
    why_not: str = ""
    install: str | None = None


def read_script(scratch: Scratch, commit: str) -> bytes | None:
    path = SCRIPT
    if scratch.git.run("ls-tree", commit, SCRIPT).text.startswith("120000"):  # a link's blob is its target's name
        target = scratch.git.run("cat-file", "blob", f"{commit}:{SCRIPT}").text
        path = posixpath.normpath(posixpath.join(posixpath.dirname(SCRIPT), target))
    script = scratch.read_optional([f"{commit}:{path}"]).get(f"{commit}:{path}")
    return script and script.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def choose_recipes(
    scratch: Scratch, commit: str, rules_from: str, options: ChecksInput, config: ValidateConfig, script: bytes | None
) -> dict[Step, Recipe]:
    build, test = options.build or config.build, options.test or config.test
    if not test and script:
        test = SCRIPT if script.startswith(b"#!") else f"sh {SCRIPT}"
    if test:
        return {"build": Recipe(build, "No build command is set."), "test": Recipe(test)}
    found = scratch.read_optional(f"{tree}:{name}" for tree in (commit, rules_from) for name in MANIFESTS)
    toolchain = detect_toolchain(
        *(
            {name: found[f"{tree}:{name}"] for name in MANIFESTS if f"{tree}:{name}" in found}
            for tree in (commit, rules_from)
        )
    )
    recipes = {step: Recipe(None, f"No {step} command is set, and none was detected.") for step in STEPS}
    for step, command in zip(STEPS, (toolchain.build, toolchain.test) if toolchain else (), strict=False):
        if toolchain and command:
            missing = Recipe(None, f"`{command}` needs {toolchain.program}, which is not installed here.")
            recipes[step] = Recipe(command, install=toolchain.install) if shutil.which(toolchain.program) else missing
    return recipes | ({"build": Recipe(build)} if build else {})
