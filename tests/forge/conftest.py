import os
import shutil
import tempfile
from pathlib import Path

import pytest

from merge_gate.adapters.github.client import GitHubClient
from tests.forge.gitea import running_gitea
from tests.support.repos import SLUG


@pytest.fixture(scope="session")
def gitea():
    if not (program := shutil.which(os.environ.get("GITEA", "gitea"))):
        pytest.fail("Run these with `make test-forge`, or set GITEA to the program's path.", pytrace=False)
    # Not under pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder, running_gitea(program, Path(folder)) as server:
        yield server


@pytest.fixture
def merge_in_giteas_words(monkeypatch):
    """Gitea answers GitHub's `PUT .../merge` with 405. It takes a POST, with other names for the same two fields."""
    request = GitHubClient.request

    def reworded(github, verb, path, body=None):
        if verb == "PUT" and path.endswith("/merge"):
            verb, body = "POST", {"Do": body["merge_method"], "head_commit_id": body["sha"]}
        return request(github, verb, path, body)

    monkeypatch.setattr(GitHubClient, "request", reworded)


@pytest.fixture
def forge(gitea, project, monkeypatch, merge_in_giteas_words):
    """An empty repository on Gitea, which `project` pushes to and merge-gate is pointed at."""
    gitea.call("POST", "/user/repos", name=SLUG.partition("/")[2], private=True, default_branch=project.default)
    project.author.git("remote", "set-url", "origin", f"{gitea.url}/{SLUG}.git")
    project.author.git("config", "http.extraHeader", f"Authorization: token {gitea.token}")
    monkeypatch.setenv("GITHUB_SERVER_URL", gitea.url)
    monkeypatch.setenv("GITHUB_API_URL", gitea.api)
    monkeypatch.setenv("GITHUB_REPOSITORY", SLUG)
    monkeypatch.setenv("GITHUB_TOKEN", gitea.token)
    yield gitea
    gitea.repo("DELETE", "")
