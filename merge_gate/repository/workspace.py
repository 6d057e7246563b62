"""One run's view of a repository: the checkout to read, the remote to fetch from, and the scratch to merge in."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from merge_gate.adapters.git.access import Settings, absolute_url, access_settings, trust_local_remotes, with_push_urls
from merge_gate.adapters.git.checkout import Checkout, not_a_repository, read_config, user_git
from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.process import Git, config_variables, require_supported_git
from merge_gate.adapters.git.remote import Remote, object_format_of
from merge_gate.adapters.git.remote_address import remote_address
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.worktrees import list_worktrees
from merge_gate.adapters.github import connect
from merge_gate.adapters.threads import alongside
from merge_gate.model.config import CONFIG_PATH, Config, parse_config
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError, did_you_mean, invalid_input
from merge_gate.model.facts import Base
from merge_gate.model.inputs import ChecksInput, DeliveryInput, RepositoryInput, SourceInput
from merge_gate.model.urls import GITHUB_COM, Address, parse_repo, without_credentials

if TYPE_CHECKING:
    from merge_gate.adapters.git.authoring import Committer, Person
    from merge_gate.adapters.git.sources import Source
    from merge_gate.adapters.github.client import GitHubClient
    from merge_gate.repository.store import Store


@dataclass
class Workspace:
    """What only a command that writes or tests needs is imported on first use, so that `pre-push` starts sooner."""

    inputs: RepositoryInput
    context: Context
    checkout: Checkout | None
    scratch: Scratch
    remote: Remote | None  # None when there is none, or when fetching is off
    repo: str | None
    user_config: Settings
    # False with no checkout, and where --repo names another repository than the checkout's.
    uses_own_remote: bool = True
    # What lasts as long as the run, such as the folders in which its tests run.
    at_the_end: ExitStack = field(default_factory=ExitStack)
    _configs: dict[str, tuple[Config, list[str]]] = field(default_factory=dict)

    def require_checkout(self) -> Checkout:
        if not self.checkout:
            raise not_a_repository(self.inputs.directory)
        return self.checkout

    def local_commit(self, revision: str) -> str | None:
        """An id is asked of the reader that runs already, which spares a process."""
        if not OBJECT_ID.fullmatch(revision):
            return self.require_checkout().commit_of(revision)
        name = f"{revision}^{{commit}}"
        return self.scratch.objects.find([name]).get(name)

    def require_remote(self, purpose: str) -> Remote:
        if not self.remote:
            why = "--no-fetch was given" if self.inputs.no_fetch else f"there is no remote named '{self.inputs.remote}'"
            raise invalid_input(f"{purpose} needs the remote, but {why}.")
        return self.remote

    @property
    def has_no_remote(self) -> bool:
        """Then the checkout's own branches are all that there is."""
        return bool(self.checkout and self.uses_own_remote and not self.checkout.remote_names())

    @property
    def has_github(self) -> bool:
        """Whether there is a token, and a repository on GitHub that this run may talk to."""
        return bool(self.context.github_token and self.repo and self.remote)

    @cached_property
    def committer(self) -> Committer:
        from merge_gate.adapters.git.authoring import Committer
        from merge_gate.repository.identity import tokens_account

        def find_account() -> Person | None:
            return tokens_account(self.github, self.context) if self.has_github else None

        return Committer(self.scratch, self.checkout, self.user_config, find_account)

    @cached_property
    def store(self) -> Store:
        """None is kept on a runner, where an earlier job may have run a fork's code in the same checkout."""
        from merge_gate.repository.store import Store

        context = self.context
        is_on_a_runner = context.trusts_any_owner or context.event_name
        if not self.checkout or is_on_a_runner or not context.allows_effects:
            return Store(None, is_read=False)
        works_afresh = isinstance(self.inputs, ChecksInput) and self.inputs.no_cache
        return Store(self.checkout.common_dir / "merge-gate" / "cache", is_read=not works_afresh)

    @cached_property
    def github(self) -> GitHubClient:
        return connect(self.context, self.repo)

    @cached_property
    def worktree_of_branch(self) -> dict[str, Path]:
        """Empty where the repository has one worktree only, so that there is no wrong one to be in."""
        if not self.checkout or not (self.checkout.common_dir / "worktrees").is_dir():
            return {}
        return {each.branch: each.path for each in list_worktrees(self.checkout) if each.branch and each.path.is_dir()}

    @cached_property
    def own_tips(self) -> set[str]:
        """The tips of the remote's branches."""
        return set(self.remote.branches().values()) if self.remote else set()

    def source(self, worktrees: Sequence[Path] = (), *, may_fetch: bool = True) -> Source:
        from merge_gate.adapters.git.sources import Source, remote_url

        url = remote_url(self.scratch)
        git_dirs = []
        if checkout := self.checkout:
            git_dirs = [checkout.common_dir, *checkout.common_dir.glob("worktrees/*")]
            url = url or str(checkout.git.directory)  # without a remote, git reads relative URLs from here
        return Source(self.scratch, url, git_dirs, worktrees, self.user_config, self.context, may_fetch)

    def read_config(self, commit: str) -> tuple[Config, list[str]]:
        """The config in a commit or tree, and its faults."""
        if commit not in self._configs:
            name = f"{commit}:{CONFIG_PATH}"
            self._configs[commit] = parse_config(self.scratch.read_optional([name]).get(name, b""))
        return self._configs[commit]

    def config(self, base: Base) -> Config:
        """The base's config. A fault only warns, so that the change that fixes it can pass."""
        config, faults = self.read_config(base.sha)
        for fault in faults:
            self.context.warn(f"Ignored part of {CONFIG_PATH} on {base.name}: {fault}")
        return config

    def sound_config(self, base: Base) -> Config:
        """For commands that write to the base, which must not run by rules that could not be read."""
        config, faults = self.read_config(base.sha)
        if faults:
            message = f"{CONFIG_PATH} on {base.name} is faulty: {'; '.join(faults)}"
            raise GateError(Code.INVALID_CONFIG, message, "Have a person land its fix first.")
        root = self.checkout.root if self.checkout else None
        if root and (root / CONFIG_PATH).exists() and not self.scratch.find_entries([f"{base.sha}:{CONFIG_PATH}"]):
            self.context.warn(f"The checkout's {CONFIG_PATH} was not used. It counts once it is on {base.ref}.")
        return config


@contextmanager
def open_workspace(inputs: RepositoryInput, context: Context, *, for_pulls: bool = False) -> Iterator[Workspace]:
    """`for_pulls` says that pull requests will be fetched, which only the repository that has them can serve."""
    directory = Path(inputs.directory).absolute()
    with alongside(require_supported_git):
        checkout = Checkout.find(directory, trusts_any_owner=context.trusts_any_owner)
    if checkout:
        inputs = _with_a_known_remote(inputs, checkout.remote_names())
    own_url, own_repo = _own_remote(checkout, inputs.remote) if checkout else (None, None)
    address = remote_address(checkout, inputs.remote) if checkout and not context.named_server else None
    context.remote_server = address.server if address else None
    _refuse_another_servers_url(inputs, context)
    repo = inputs.repo or context.repository
    is_on_another_forge = address and not address.server and not context.named_api
    if not repo and not is_on_another_forge:
        repo = own_repo
    is_elsewhere = repo and own_repo and repo.lower() != own_repo.lower() and (inputs.repo or for_pulls)
    uses_own_remote = bool(checkout and not is_elsewhere)
    url = own_url
    if not uses_own_remote:
        if not repo or (inputs.no_fetch and not checkout):
            raise not_a_repository(inputs.directory)
        url = f"{context.server_url}/{repo}"
    if address and address.server and not address.cloud_host:
        delivers = isinstance(inputs, DeliveryInput) and inputs.delivers
        only_judges_local_work = isinstance(inputs, SourceInput) and not (for_pulls or delivers)
        _keep_token_from_unknown_host(context, own_url or "", warns=not only_judges_local_work)
        # The token must not displace what the clone was made with.
        context.git_gets_token = not uses_own_remote
    user_config = checkout.config if checkout else read_config(user_git(directory))
    settings = access_settings(url, inputs.remote if uses_own_remote else None, user_config, context) if url else []
    if checkout and url and uses_own_remote:
        settings = with_push_urls(settings, user_config, inputs.remote, checkout.git.directory)
    shown_url = without_credentials(url or "")
    with tempfile.TemporaryDirectory(prefix="merge-gate-") as folder:
        path = Path(folder)
        if checkout:
            object_format = checkout.object_format
        else:
            isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **config_variables(settings)}
            object_format = object_format_of(Git(path, isolated), shown_url)
        scratch = Scratch(path, object_format, checkout, settings)
        trust_local_remotes(path, user_config)
        remote = Remote(scratch, inputs.remote, shown_url, starts_empty=not checkout)
        reachable = remote if url and not inputs.no_fetch else None
        workspace = Workspace(inputs, context, checkout, scratch, reachable, repo, user_config, uses_own_remote)
        with closing(scratch), workspace.at_the_end:
            yield workspace


def _keep_token_from_unknown_host(context: Context, remote_url: str, *, warns: bool) -> None:
    """Anyone can serve a repository, so a remote's URL alone must not decide who gets a token."""
    token = context.github_token
    host_has_it_already = token and f":{token}@" in remote_url
    if not token or context.named_api or host_has_it_already:
        return
    context.withhold_token()
    if warns:
        context.warn(
            "The GitHub token was not used, since only the remote names this host. "
            f"If it is your GitHub Enterprise Server, set GITHUB_SERVER_URL to {context.server_url}."
        )


def _refuse_another_servers_url(inputs: RepositoryInput, context: Context) -> None:
    """The token may be that server's, so it must not go to github.com. Nor may an input choose where it goes."""
    if not inputs.pasted_host or context.named_server or context.named_api or context.server_url != GITHUB_COM:
        return
    server = Address("https", inputs.pasted_host.lower()).server
    if server != GITHUB_COM:
        raise invalid_input(
            f"The URL is on {inputs.pasted_host}, but the server in use is github.com.",
            "Run it in a clone from that server, set GITHUB_SERVER_URL, or give OWNER/NAME.",
        )


def _with_a_known_remote(inputs: RepositoryInput, names: list[str]) -> RepositoryInput:
    """Without `origin`, a stale local base must not decide while there is a remote to ask."""
    if inputs.remote in names:
        return inputs
    if inputs.remote != "origin" or (names and "remote" in inputs.model_fields_set):
        raise invalid_input(f"There is no remote named '{inputs.remote}'.{did_you_mean(inputs.remote, names)}")
    if len(set(names)) == 1:
        return inputs.model_copy(update={"remote": names[0]})
    if names and not inputs.no_fetch:
        choices = " or ".join(f"--remote {name}" for name in dict.fromkeys(names))
        raise invalid_input("There is no remote named 'origin'.", f"Name the one that has the base: {choices}.")
    return inputs


def _own_remote(checkout: Checkout, name: str) -> tuple[str | None, str | None]:
    """The URL of the checkout's remote, and the repository that it names."""
    if not (url := checkout.setting(f"remote.{name}.url")):
        return None, None
    if (absolute := absolute_url(url, checkout.git.directory)) != url:
        return absolute, None
    named = parse_repo(url)
    return url, named.slug if named and named.host else None
