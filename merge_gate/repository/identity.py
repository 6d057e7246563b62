"""Who commits where git knows no user. Checks of authorship, such as a CLA's, refuse an address with no account."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from merge_gate.adapters.git.authoring import Person
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.context import Context

if TYPE_CHECKING:
    from merge_gate.adapters.github.client import GitHubClient


def tokens_account(github: "GitHubClient", context: Context) -> Person | None:
    """As GitHub writes it in the commits that it makes. A commit is never held up for this."""
    try:
        login = github.login
    except GitHubError as error:
        context.warn(f"Git knows no user, so commits are by merge-gate@invalid. {error.message}")
        return None
    address = f"{login}@users.noreply.{urlsplit(context.server_url).hostname}"
    try:
        number = github.account_id(login)
    except GitHubError:
        number = None  # GitHub also knows the address without it, until the account is renamed
    return Person(login, f"{number}+{address}" if number else address)
