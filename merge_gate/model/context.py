"""What a handler gets beside its input: credentials, addresses, and somewhere to put warnings."""

import base64
import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Self, TypeVar, cast

from pydantic import BaseModel

from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.secrets import SHORTEST_SECRET, is_distinctive, masked, says_secret, secret_values
from merge_gate.model.text import some_of, valid_unicode
from merge_gate.model.urls import GITHUB_COM, api_of, server_of_api, without_credentials

T = TypeVar("T")

_OUR_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
# The runner's variables, and git's, which under a hook would point a program at the user's repository.
_PRIVATE_VARIABLES = re.compile(
    r"(INPUT|ACTIONS|STATE)_.*|GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)|SSH_(AGENT_PID|ASKPASS.*)"
    r"|PYDANTIC_DISABLE_PLUGINS|GIT_(?!SSL_|EXEC_PATH|CEILING_|CONFIG_NOSYSTEM).*"
)
# Each empty value overrides what the user's git config names.
_NO_GIT_CREDENTIALS = {"GIT_CONFIG_PARAMETERS": "'credential.helper='", "GIT_ASKPASS": "", "GIT_TERMINAL_PROMPT": "0"}
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def _no_stdin() -> bytes:
    raise invalid_input("Only the command line reads stdin.", "Give a path, or the text itself.")


@dataclass
class Context:
    github_token: str | None = field(default=None, repr=False)
    jules_api_key: str | None = field(default=None, repr=False)
    # The values of the environment's secret variables, and the passwords of its URLs.
    secrets: list[str] = field(default_factory=list, repr=False)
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
    # True in the Docker Action, which sees none of the runner's processes.
    is_in_a_container: bool = False
    # False for a caller that may only judge: nothing is written, and none of the repository's commands is run.
    allows_effects: bool = True
    # False where only a view of the report is printed, which may leave out what is slow to find.
    gives_whole_report: bool = True
    read_stdin: Callable[[], bytes] = _no_stdin
    progress: Callable[[str, int, int], None] = lambda step, done, total: None
    # Says that a slow step starts, such as a test run.
    announce: Callable[[str], None] = lambda step: None
    # True after SIGTERM, Ctrl-C or an MCP cancellation.
    is_cancelled: Callable[[], bool] = lambda: False
    # Steps that must wait until the report is written. None where returning the report is all that delivers it.
    after_report: list[Callable[[], None]] | None = None
    warnings: list[str] = field(default_factory=list)
    _withheld: list[str] = field(default_factory=list, repr=False)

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
            secrets=secret_values(environment),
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

    def withhold_token(self) -> None:
        """The run goes on as if there were none, and still keeps it from programs and from all that is printed."""
        self._withheld = self._own_secrets
        self.github_token = None

    @property
    def git_credential(self) -> str | None:
        return self.github_token and base64.b64encode(f"x-access-token:{self.github_token}".encode()).decode()

    @property
    def _own_secrets(self) -> list[str]:
        own = (self.git_credential, self.github_token, self.jules_api_key, *self._withheld)
        return [secret for secret in own if secret and len(secret) >= SHORTEST_SECRET]

    @property
    def distinctive_secrets(self) -> list[str]:
        return [*self._own_secrets, *filter(is_distinctive, self.secrets)]

    def environment(self, passed: Collection[str]) -> dict[str, str]:
        """All that a build, a test, a generator or an agent may see. `passed` names what the user hands on."""
        if any("=" in name for name in passed):
            raise invalid_input("--pass-env takes names, and no values.", "Set the variable, and give only its name.")
        if any(name in _OUR_TOKENS for name in passed):
            self.warn("merge-gate's own GitHub token is never handed on. Use another token, under another name.")
        environment = dict(_NO_GIT_CREDENTIALS)
        for name, value in self._without_our_tokens().items():
            if name in passed or not (says_secret(name) or _PRIVATE_VARIABLES.fullmatch(name)):
                environment[name] = value
        return environment

    def kept_back(self, passed: Collection[str]) -> str:
        """A sentence to append to a program's failure, or nothing if no secret was kept from it."""
        secret = [name for name, value in self._without_our_tokens().items() if value and says_secret(name)]
        names = sorted(name for name in secret if name not in passed and not _PRIVATE_VARIABLES.fullmatch(name))
        if not names:
            return ""
        return f" These secrets were kept from it: {some_of(names, 30)}. If it needs one, use --pass-env NAME."

    def _without_our_tokens(self) -> dict[str, str]:
        own = self._own_secrets
        return {
            name: value
            for name, value in os.environ.items()
            if name not in _OUR_TOKENS and not any(secret in value for secret in own)
        }

    def redact(self, value: T) -> T:
        """The pass over all that is printed, stored or posted: a text, or the texts in a model, list or dict."""
        redacted = cache(partial(_redacted, secrets=self.distinctive_secrets))  # a long report repeats most texts
        return cast(T, _with_texts(value, redacted))

    def redact_log(self, output: str) -> str:
        """For a program's output, before it is cut. Even a secret that is a plain word is hidden here."""
        plain = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output)  # a colour code could stand inside a secret
        return masked(without_credentials(plain), [*self._own_secrets, *self.secrets])

    def warn(self, message: str) -> None:
        message = self.redact(message)
        if message not in self.warnings:
            self.warnings.append(message)


def _redacted(text: str, secrets: list[str]) -> str:
    if _COMMIT_ID.fullmatch(text):  # a variable such as CACHE_KEY may hold one
        return text
    return valid_unicode(masked(without_credentials(text), secrets))


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """What does not change is given back as it is, so an enum keeps its type and YAML its comments."""
    if isinstance(value, str):
        changed: Any = change(value)
    elif isinstance(value, list):
        changed = [_with_texts(item, change) for item in value]
    elif isinstance(value, dict):
        changed = {_with_texts(key, change): _with_texts(item, change) for key, item in value.items()}
    elif isinstance(value, BaseModel):
        fields = _with_texts(value.__dict__, change)
        return value if fields is value.__dict__ else value.model_copy(update=fields)
    else:
        return value
    return value if changed == value else changed
