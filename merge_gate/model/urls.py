"""Repository names, as remotes and people spell them."""

import re
from typing import NamedTuple

_SLUG = r"(?P<slug>\w[\w.-]*/[\w.-]+?)(?:\.git)?"
_FORMS = (
    rf"{_SLUG}/?",  # owner/name
    rf"(?:https?|ssh|git)://(?:[^/]+@)?(?P<host>[^/:]+)(?::\d+)?/{_SLUG}(?:[/?#].*)?",  # a URL
    rf"(?:[^/@]+@)?(?P<host>[^/:]+):{_SLUG}/?",  # git@host:owner/name
    rf"(?P<host>[\w-]+(?:\.[\w-]+)+)/{_SLUG}(?:/.*)?",  # host/owner/name
)
URL_PASSWORD = re.compile(r'(?P<user>://[^/\s":]*:)(?P<password>[^/\s"]+)@')


class RepoName(NamedTuple):
    slug: str
    host: str | None


def parse_repo(text: str) -> RepoName | None:
    for form in _FORMS:
        if found := re.fullmatch(form, text, re.IGNORECASE):
            return RepoName(found["slug"], found.groupdict().get("host"))
    return None


def without_credentials(text: str) -> str:
    """A web address loses its user too, since that may be a token."""
    text = re.sub(r'(?i)(https?://)[^/\s":?#]*(:[^/\s"]*)?@', r"\1", text)
    return URL_PASSWORD.sub(r"\g<user>***@", text)
