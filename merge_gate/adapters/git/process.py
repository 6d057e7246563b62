"""Runs git. Bytes in and out; a failure holds the command, its status and stderr."""

import os
import shlex
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from merge_gate.model.debug_log import logged
from merge_gate.model.errors import Code, GateError
from merge_gate.model.text import shorten

try:
    import git as gitpython
except ImportError as error:
    raise GateError(Code.UNSUPPORTED_GIT, "git was not found on PATH.", "Install git 2.39 or later.") from error

OLDEST_GIT = (2, 39)
TIMEOUT_SECONDS = 1800

# These say how to reach a server or where the user's config is. Any other GIT_ variable, as a hook sets them,
# would point git at the wrong repository or change its output.
_KEPT_VARIABLES = (
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_ASKPASS",
    "GIT_PROXY_",
    "GIT_HTTP_",
    "GIT_ALLOW_PROTOCOL",
    "GIT_EXEC_PATH",
    "GIT_CEILING_DIRECTORIES",
    "GIT_DISCOVERY_",
    "GIT_CONFIG_",
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_TRACE2_EVENT",
)


class Finished(NamedTuple):
    command: Sequence[str]
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).removesuffix("\n")

    @property
    def lines(self) -> list[str]:
        return self.text.split("\n") if self.stdout else []

    @property
    def fields(self) -> list[str]:
        """The output of a `-z` command."""
        return os.fsdecode(self.stdout).split("\0")[:-1]

    def describe(self) -> str:
        command = shorten(shlex.join(self.command), 300)
        return f"`{command}` exited with {self.status}: {self.stderr.strip()[-2000:]}"

    def error(self, code: Code = Code.GIT_FAILED) -> GateError:
        return GateError(code, self.describe(), "Fix what git reports, and run it again.", recoverable=True)


@dataclass(frozen=True)
class Git:
    directory: Path
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)

    def with_environment(self, **variables: str) -> Self:
        return replace(self, environment={**self.environment, **variables})

    def offline(self) -> Self:
        """In a partial clone, asking for a missing object would otherwise fetch it."""
        return self.with_environment(GIT_ALLOW_PROTOCOL="none", GIT_NO_LAZY_FETCH="1")

    def run(
        self, *arguments: str, stdin: bytes = b"", ok: Collection[int] | None = (0,), lock: int | None = None
    ) -> Finished:
        """`ok` lists the statuses that are no failure; None accepts any. Git holds `lock` even if we are killed."""
        command = ["git", *arguments]
        with logged(shlex.join(command)) as call:
            finished = self._execute(command, stdin, lock)
            call.outcome = f"exit {finished.status}"
        if ok is not None and finished.status not in ok:
            raise finished.error()
        return finished

    @cached_property
    def _client(self) -> Any:
        return gitpython.Git(self.directory)

    def start(self, command: list[str], lock: int | None = None) -> Any:
        """GitPython's handle of the running command, which ends it when the handle is dropped."""
        environment = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **self.environment}
        # GitPython can add variables but not remove them, so `env` does that.
        unset = [f"-u{name}" for name in inherited_git_variables() if name not in environment]
        return self._client.execute(
            ["env", *unset, *command] if unset else command,
            as_process=True,
            istream=subprocess.PIPE,
            env=environment,
            pass_fds=() if lock is None else (lock,),
        )

    def _execute(self, command: list[str], stdin: bytes, lock: int | None) -> Finished:
        running = self.start(command, lock)
        # A git that has closed its pipes is about to end. A wait with a time limit would poll, and sleep first.
        wait = running.proc.wait
        running.proc.wait = lambda timeout=None: wait()
        try:
            stdout, stderr = running.proc.communicate(stdin, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise Finished(command, -9, b"", f"stopped after {TIMEOUT_SECONDS} seconds").error() from None
        finally:
            running.proc.kill()
            running.proc.wait()
        return Finished(command, running.proc.returncode, stdout, stderr.decode(errors="replace"))


def inherited_git_variables() -> list[str]:
    return [name for name in os.environ if name.startswith("GIT_") and not name.startswith(_KEPT_VARIABLES)]


def config_variables(settings: Iterable[tuple[str, str]], first: int = 0) -> dict[str, str]:
    """Config for one process, which unlike `-c` shows in no argument list."""
    variables: dict[str, str] = {}
    index = first
    for key, value in settings:
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        index += 1
    return variables | {"GIT_CONFIG_COUNT": str(index)}


def terminated(items: Iterable[str], end: str = "\n") -> bytes:
    return os.fsencode("".join(item + end for item in items))


@cache
def require_supported_git() -> None:
    with logged("git version") as call:
        version = gitpython.Git().version_info
        call.outcome = ".".join(map(str, version))
    if version[:2] < OLDEST_GIT:
        raise GateError(
            Code.UNSUPPORTED_GIT,
            f"git {call.outcome} is too old: merge-gate needs 2.39 or later.",
            "Install a newer git.",
        )
