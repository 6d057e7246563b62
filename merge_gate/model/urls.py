"""Addresses, as remotes and people spell them: which repository, on which GitHub server, with which API."""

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
GITHUB_COM = "https://github.com"
# GitHub's own hosts: github.com, and the NAME.ghe.com of each company that has Enterprise Cloud with data residency.
_CLOUD_HOST = re.compile(r"(?:(?:www|ssh|api)\.)?(github\.com|[\w-]+\.ghe\.com)")
_OTHER_FORGE = re.compile(
    r"(?:.+\.)?(?:gitlab|bitbucket|gitea|forgejo|codeberg|gitee)\..+"
    r"|(?:.+\.)?(?:dev\.azure\.com|visualstudio\.com|sr\.ht|googlesource\.com|huggingface\.co)"
)
_URL = re.compile(r"(?P<scheme>https?|git|ssh|git\+ssh)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?P<port>:\d+)?(?:/.*)?")
_SSH_SHORTHAND = re.compile(r"(?:[^/:]*@)?(?P<host>\w[\w.-]*):(?!//|:).*")


class RepoName(NamedTuple):
    slug: str
    host: str | None


def parse_repo(text: str) -> RepoName | None:
    for form in _FORMS:
        if found := re.fullmatch(form, text, re.IGNORECASE):
            return RepoName(found["slug"], found.groupdict().get("host"))
    return None


def pull_ref(number: int) -> str:
    return f"refs/pull/{number}/head"


def without_credentials(text: str) -> str:
    """A web address loses its user too, since that may be a token."""
    if "://" not in text or "@" not in text:  # a report holds whole files, in which the patterns are slow
        return text
    text = re.sub(r'(?i)(https?://)[^/\s":?#]*(:[^/\s"]*)?@', r"\1", text)
    return URL_PASSWORD.sub(r"\g<user>***@", text)


class Address(NamedTuple):
    scheme: str
    host: str
    # With its colon, or empty.
    port: str = ""

    @property
    def is_web(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def cloud_host(self) -> str | None:
        found = _CLOUD_HOST.fullmatch(self.host)
        return found[1] if found else None

    @property
    def server(self) -> str | None:
        """None for a known forge of another make. Any other host is taken for a GitHub Enterprise Server."""
        if self.cloud_host:
            return f"https://{self.cloud_host}"
        if _OTHER_FORGE.fullmatch(self.host):
            return None
        if self.is_web:
            return f"{self.scheme}://{self.host}{self.port}"
        return f"https://{self.host}"


def parse_address(url: str) -> Address | None:
    """None for a path on this machine."""
    if found := _URL.fullmatch(url.lower()):
        return Address(found["scheme"].removeprefix("git+"), found["host"], found["port"] or "")
    if found := _SSH_SHORTHAND.fullmatch(url):
        return Address("ssh", found["host"].lower())
    return None


def api_of(server: str) -> str:
    """The REST API. PyGithub finds the GraphQL API from it."""
    address = parse_address(server)
    if address and address.cloud_host:
        return f"https://api.{address.cloud_host}"
    return f"{server}/api/v3"


def server_of_api(api: str) -> str | None:
    """None where the address does not tell, as a proxy's may not."""
    address = parse_address(api)
    if address and address.cloud_host:
        return address.server
    if api.endswith("/api/v3"):
        return api.removesuffix("/api/v3")
    return None
