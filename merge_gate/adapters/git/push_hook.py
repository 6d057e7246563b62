"""The user's pre-push hook. We push from the scratch repository, so git would not run it."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.process import TIMEOUT_SECONDS, Git, inherited_git_variables, terminated
from merge_gate.adapters.programs import Ran, run_program


@dataclass(frozen=True)
class PushHook:
    checkout: Checkout
    # Where git looks for it. There may be no such file.
    path: Path

    @classmethod
    def of(cls, checkout: Checkout) -> Self:
        folder = checkout.git.directory
        # Not `checkout.git`, which has hooks turned off.
        found = Git(folder).run("rev-parse", "--git-path", "hooks/pre-push").text
        return cls(checkout, Path(os.path.normpath(folder / found)))

    @property
    def exists(self) -> bool:
        return self.path.is_file() and os.access(self.path, os.X_OK)

    def files_among(self, paths: Collection[str], worktrees: Sequence[Path]) -> list[str]:
        """Those of the repository's paths that are the hook, a link on the way to it, or a neighbour that it names."""
        scripts = {self.path, self.path.resolve()}
        if self.path.parent.name == "_":  # husky's own stub, which runs the project's script from the folder above
            scripts.add(self.path.parent.parent / self.path.name)
        text = "".join(script.read_text(errors="replace") for script in scripts if script.is_file())
        tracked = [script.relative_to(root) for script in scripts for root in worktrees if script.is_relative_to(root)]

        def is_part(path: Path) -> bool:
            is_neighbour = any(script.parent != Path() and path.is_relative_to(script.parent) for script in tracked)
            return any(script.is_relative_to(path) for script in tracked) or (is_neighbour and path.name in text)

        return [path for path in paths if is_part(Path(path))]

    def run(self, remote: str, commit: str, branch: str, tip: str | None) -> Ran:
        """With git's own arguments and input. The checkout must have the commit."""
        url = self.checkout.git.run("remote", "get-url", "--push", "--", remote).text
        update = f"{commit} {commit} refs/heads/{branch} {tip or '0' * len(commit)}"
        left_out = inherited_git_variables()
        environment = {name: value for name, value in os.environ.items() if name not in left_out}
        # Through the shell, which like git also runs a script that has no `#!` line.
        command = ["sh", "-c", '"$0" "$@"', str(self.path), remote, url]
        folder = self.checkout.git.directory
        return run_program(command, folder, environment, TIMEOUT_SECONDS, terminated([update]), may_leave_children=True)
