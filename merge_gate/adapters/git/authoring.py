"""Makes commits that outlive the scratch repository, as the user's own git would make them."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from merge_gate.adapters.git.access import Settings
from merge_gate.adapters.git.checkout import Checkout, user_git
from merge_gate.adapters.git.process import Git, terminated
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.model.errors import Code, GateError


class Person(NamedTuple):
    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"

    @property
    def key(self) -> str:
        """The same for two spellings of one person."""
        return (self.email or self.name).lower()


class Authored(NamedTuple):
    """A commit, with all that a copy of it keeps."""

    sha: str
    parents: list[str]
    author: Person
    date: str
    message: str


_NOBODY = Person("merge-gate", "merge-gate@invalid")


def read_authored(scratch: Scratch, revisions: Sequence[str], *options: str) -> list[Authored]:
    """Oldest first, without merges."""
    fields = scratch.ask(
        *("log", "--no-merges", "--topo-order", "--reverse", "-z", "--date=raw", *options),
        *("--format=%H%x00%P%x00%an%x00%ae%x00%ad%x00%B", "--stdin"),
        stdin=terminated(revisions),
    ).fields
    rows = (fields[start : start + 6] for start in range(0, len(fields), 6))
    return [
        Authored(sha, parents.split(), Person(name, email), date, message)
        for sha, parents, name, email, date, message in rows
    ]


class Committer:
    """Reads the user's config, and writes to the scratch repository alone."""

    def __init__(
        self,
        scratch: Scratch,
        checkout: Checkout | None,
        user_config: Settings,
        find_account: Callable[[], Person | None],
    ) -> None:
        """`find_account` is asked only where git knows no user."""
        self._find_account = find_account
        self._config = dict(user_config)
        if checkout:
            self._users_git = checkout.git.with_environment(GIT_OBJECT_DIRECTORY=str(scratch.path / "objects"))
        else:
            self._users_git = user_git(scratch.path).with_environment(GIT_DIR=str(scratch.path))

    def commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        *,
        author: Person | None = None,
        date: str | None = None,
        may_sign: bool = True,
    ) -> str:
        """`author` and `date` are those of work that is copied. A dry run need not ask for a key: see `may_sign`."""
        git = self._git
        if author and author.name:
            git = git.with_environment(GIT_AUTHOR_NAME=author.name, GIT_AUTHOR_EMAIL=author.email)
        if date:
            git = git.with_environment(GIT_AUTHOR_DATE=f"@{date}")
        options = [f"-p{parent}" for parent in parents]
        signs = may_sign and self.signs
        if signs:
            options.append("-S")
        text = terminated([message.rstrip("\n")])
        made = git.run("-c", "i18n.commitEncoding=UTF-8", "commit-tree", *options, tree, stdin=text, ok=None)
        if made.status and signs:
            problem = f"commit.gpgsign is set, but the commit could not be signed. {made.describe()}"
            raise GateError(Code.GIT_FAILED, problem, "Unlock the signing key, and run it again.", recoverable=True)
        if made.status:
            raise made.error()
        return made.text

    @cached_property
    def signs(self) -> bool:
        if "commit.gpgsign" not in self._config:
            return False
        return self._users_git.run("config", "--type=bool", "commit.gpgsign").text == "true"

    @cached_property
    def _git(self) -> Git:
        """Where git knows no user, as on a runner, merge-gate fills in what is missing."""
        variables = {}
        for role in ("AUTHOR", "COMMITTER"):
            if self._users_git.run("var", f"GIT_{role}_IDENT", ok=None).status == 0:
                continue
            for key in Person._fields:
                name = f"GIT_{role}_{key.upper()}"
                given = os.environ.get(name) or self._config.get(f"user.{key}")
                variables[name] = given or getattr(self._account, key)
        return self._users_git.with_environment(**variables)

    @cached_property
    def _account(self) -> Person:
        return self._find_account() or _NOBODY
