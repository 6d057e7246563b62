"""What a handler gets beside its input: credentials, addresses, and somewhere to put warnings."""

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.servers import GITHUB_COM, api_of, server_of_api
from merge_gate.model.text import valid_unicode
from merge_gate.model.urls import without_credentials

# Git's own variables are here too, since under a hook they would point the program at the user's repository.
_PRIVATE_VARIABLES = re.compile(
    r"(INPUT|ACTIONS|STATE)_.*|(GITHUB|GH)_.*TOKEN|JULES_API_KEY|GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)"
    r"|PYDANTIC_DISABLE_PLUGINS|GIT_(?!SSL_|EXEC_PATH|CEILING_|CONFIG_NOSYSTEM).*"
)


def _no_stdin() -> bytes:
    raise invalid_input("Only the command line reads stdin.", "Give a path, or the text itself.")


@dataclass
class Context:
    github_token: str | None = field(default=None, repr=False)
    jules_api_key: str | None = field(default=None, repr=False)
    jules_api_url: str = "https://jules.googleapis.com/v1alpha"
    # What the environment names. Read them through `server_url` and `api_url`.
    named_server: str | None = None
    named_api: str | None = None
    # The server that the checkout's remote is on, once a workspace is open.
    remote_server: str | None = None
    # False where git has credentials of its own for the server.
    git_gets_token: bool = True
    graphql_url: str | None = None
    repository: str | None = None
    run_url: str | None = None
    # Set on a runner.
    event_name: str | None = None
    event_sha: str | None = None
    event_pull_number: int | None = None
    run_id: str | None = None
    job: str | None = None
    workflow_name: str | None = None
    # A runner's workspace is another user's, which git would otherwise refuse.
    trusts_any_owner: bool = False
    # False for a caller that may only judge: nothing is written, and none of the repository's commands is run.
    allows_effects: bool = True
    read_stdin: Callable[[], bytes] = _no_stdin
    progress: Callable[[str, int, int], None] = lambda step, done, total: None
    # True after SIGTERM, Ctrl-C or an MCP cancellation.
    is_cancelled: Callable[[], bool] = lambda: False
    # Steps that must wait until the report is written. None where returning the report is all that delivers it.
    after_report: list[Callable[[], None]] | None = None
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        given = {name: value.strip() for name, value in environment.items() if value.strip()}
        api = given.get("GITHUB_API_URL", "").rstrip("/")
        server = given.get("GITHUB_SERVER_URL", "").rstrip("/") or server_of_api(api)
        repository = given.get("GITHUB_REPOSITORY")
        run_id = given.get("GITHUB_RUN_ID")
        pull = re.match(r"refs/pull/([0-9]+)/", given.get("GITHUB_REF", ""))
        return cls(
            event_pull_number=int(pull[1]) if pull else None,
            github_token=given.get("GITHUB_TOKEN") or given.get("GH_TOKEN"),
            jules_api_key=given.get("JULES_API_KEY"),
            jules_api_url=given.get("JULES_API_URL", cls.jules_api_url).rstrip("/"),
            named_server=server,
            named_api=api or None,
            graphql_url=given.get("GITHUB_GRAPHQL_URL"),
            repository=repository,
            run_id=run_id,
            job=given.get("GITHUB_JOB"),
            workflow_name=given.get("GITHUB_WORKFLOW"),
            event_name=given.get("GITHUB_EVENT_NAME"),
            event_sha=given.get("GITHUB_SHA"),
            run_url=f"{server or GITHUB_COM}/{repository}/actions/runs/{run_id}" if repository and run_id else None,
        )

    @property
    def server_url(self) -> str:
        return self.named_server or self.remote_server or GITHUB_COM

    @property
    def api_url(self) -> str:
        return self.named_api or api_of(self.server_url)

    def stop_if_cancelled(self) -> None:
        """Call this just before each write. A thread gets no signal, and Python can swallow an interrupt."""
        if self.is_cancelled():
            message = "It was cancelled, so nothing more was published."
            raise GateError(Code.INTERRUPTED, message, "Run it again.", recoverable=True)

    def usable_token(self) -> str | None:
        """The token, refused early if it cannot be a header, since HTTP libraries quote a bad header in errors."""
        token = self.github_token
        if token and not (token.isascii() and token.isprintable() and " " not in token):
            raise invalid_input("The GitHub token holds a space, a line break or a non-ASCII character.")
        return token

    @property
    def git_credential(self) -> str | None:
        return self.github_token and base64.b64encode(f"x-access-token:{self.github_token}".encode()).decode()

    @property
    def _secrets(self) -> list[str]:
        return [secret for secret in (self.git_credential, self.github_token, self.jules_api_key) if secret]

    def without_secrets(self, environment: Mapping[str, str]) -> dict[str, str]:
        """For a program that is not ours: no token, no Action input, and none of the files that command the runner."""
        return {
            name: value
            for name, value in environment.items()
            if not _PRIVATE_VARIABLES.fullmatch(name) and not any(secret in value for secret in self._secrets)
        }

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return valid_unicode(without_credentials(text))

    def warn(self, message: str) -> None:
        message = self.redact(message)
        if message not in self.warnings:
            self.warnings.append(message)
