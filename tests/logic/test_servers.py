"""Which server gets the token. Only loopback is ever contacted: other hosts are read from the context."""

import shutil

import pytest
from github import Github

from merge_gate.model.context import Context
from merge_gate.model.errors import GateError
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.workspace import open_workspace
from tests.support.repos import SLUG

GITHUB = ("https://github.com", "https://api.github.com")
TENANT = ("https://acme.ghe.com", "https://api.acme.ghe.com")
ENTERPRISE = ("https://git.acme.example", "https://git.acme.example/api/v3")


@pytest.fixture
def opened(project):
    """The context and the repository of a run in a clone of this URL. Nothing is fetched."""

    def run(url, repo=None, **environment):
        project.author.git("remote", "set-url", "origin", url)
        context = Context.from_environment(environment)
        with open_workspace(RepositoryInput(directory=project.author, no_fetch=True, repo=repo), context) as workspace:
            return (context.server_url, context.api_url), workspace.repo

    return run


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/acme/shop.git", GITHUB),
        ("http://someone:secret@WWW.GitHub.com/acme/shop", GITHUB),
        ("ssh://git@ssh.github.com:443/acme/shop.git", GITHUB),
        ("git@github.com:acme/shop.git", GITHUB),
        ("https://acme.ghe.com/acme/shop", TENANT),
        ("acme@acme.ghe.com:acme/shop.git", TENANT),
        ("https://git.acme.example/acme/shop.git", ENTERPRISE),
        ("ssh://git@git.acme.example:2222/acme/shop.git", ENTERPRISE),
        ("git@git.acme.example:acme/shop.git", ENTERPRISE),
        (
            "https://github.com.example:8443/acme/shop",
            ("https://github.com.example:8443", "https://github.com.example:8443/api/v3"),
        ),
    ],
)
def test_the_remote_names_the_server(opened, url, expected):
    assert opened(url) == (expected, SLUG)


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"GITHUB_SERVER_URL": "https://github.com/"}, GITHUB),
        ({"GITHUB_SERVER_URL": TENANT[0]}, TENANT),
        ({"GITHUB_API_URL": TENANT[1]}, TENANT),
        ({"GITHUB_API_URL": ENTERPRISE[1]}, ENTERPRISE),
        ({"GITHUB_API_URL": "https://proxy.example"}, ("https://other.example", "https://proxy.example")),
    ],
)
def test_the_environment_wins(opened, environment, expected):
    assert opened("https://other.example/acme/shop", **environment) == (expected, SLUG)


def test_graphql_is_found_from_the_rest_api():
    found = [Github(base_url=api).requester.graphql_url for _, api in (GITHUB, TENANT, ENTERPRISE)]
    assert found == [f"{GITHUB[1]}/graphql", f"{TENANT[1]}/graphql", f"{ENTERPRISE[0]}/api/graphql"]


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh")
@pytest.mark.parametrize(("host", "expected"), [("github.com", GITHUB), ("git.acme.example", ENTERPRISE)])
def test_aliases_are_followed(opened, project, tmp_path, host, expected):
    (tmp_path / "ssh-config").write_text(f"Host work\n  HostName {host}\n")
    project.author.git("config", "core.sshCommand", f"ssh -F {tmp_path}/ssh-config")
    assert opened("git@work:acme/shop.git") == (expected, SLUG)
    project.author.git("config", f"url.https://{host}/.insteadOf", "short:")
    assert opened("short:acme/shop") == (expected, SLUG)


@pytest.mark.parametrize("url", ["git@gitlab.com:acme/shop.git", "https://bitbucket.acme.example/acme/shop"])
def test_another_forge_is_not_asked_and_names_no_repository(opened, url):
    assert opened(url) == (GITHUB, None)
    assert opened(url, repo=SLUG) == (GITHUB, SLUG)


def test_a_pasted_url_neither_chooses_the_server_nor_passes_for_github_com(opened):
    pasted = f"{ENTERPRISE[0]}/{SLUG}"
    assert opened(pasted, repo=pasted) == (ENTERPRISE, SLUG)
    assert opened("../elsewhere", repo=f"{GITHUB[0]}/{SLUG}") == (GITHUB, SLUG)
    with pytest.raises(GateError, match=r"is on git\.acme\.example"):
        opened("../elsewhere", repo=pasted)


def test_an_enterprise_clone_talks_to_its_own_server(cli, project, github, monkeypatch):
    project.conflict()
    github.open_pull(7)
    clone = project.clone()
    clone.git("remote", "set-url", "origin", f"{github.url}/{SLUG}.git")
    for name in ("GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name)
    # Were the server not derived, the request would end here and not at github.com.
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert cli("pre-push", "-C", clone).error["code"] == "REMOTE_UNREACHABLE"
    assert not any(request.headers.get("Authorization") for request in github.requests)

    clone.git(
        "remote", "set-url", "origin", f"{github.url}/{SLUG}.git".replace("//", f"//x-access-token:{github.token}@")
    )
    assert cli("scan", "-C", clone, "--comment")["changes"][0]["status"] == "conflict"
    assert len(github.comments(7)) == 1


@pytest.mark.parametrize("command", [("scan", "--comment"), ("pre-push", "--siblings", "--pr", "7", "--base", "main")])
def test_a_host_that_only_the_remote_names_gets_no_token(cli, project, github, monkeypatch, command):
    """It may be anyone's server, and the token one for github.com."""
    project.conflict()
    github.open_pull(7)
    clone = project.clone("feature")
    clone.git("remote", "set-url", "origin", f"{github.url}/{SLUG}.git")
    clone.git("config", f"url.{project.origin.path}.insteadOf", f"{github.url}/{SLUG}.git")
    for name in ("GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name)
    outcome = cli(*command, "-C", clone)
    assert not any(request.headers.get("Authorization") for request in github.requests)
    assert f"set GITHUB_SERVER_URL to {github.url}" in outcome.stdout
