import os
from pathlib import Path

import pytest

from tests.image.engines import ENGINES, WORKSPACE


@pytest.fixture(scope="session")
def engine():
    if os.environ.get("IMAGE_ENGINE") not in ENGINES:
        pytest.fail("Run these with `make test-image`, or set IMAGE_ENGINE to docker or buildah.", pytrace=False)
    built = ENGINES[os.environ["IMAGE_ENGINE"]]()
    built.build()
    return built


class Runner:
    """Starts the image with the mounts, variables and owners that GitHub's runner uses."""

    # Root hands the files to a hosted runner's user. Anyone else already differs from the container's root.
    OWNER = os.getuid() or 1001

    def __init__(self, engine, action, github):
        self._engine, self._action, self._github = engine, action, github
        self.entrypoint = engine.config()["Entrypoint"]

    def __call__(self, event_name, event, checkout=None, *, command=None, variables=None, **inputs):
        on_host = self._action.environment(event_name, event, checkout, **inputs)
        files, workspace = Path(on_host["GITHUB_OUTPUT"]).parent, Path(on_host["GITHUB_WORKSPACE"])
        (files / "home").mkdir()
        mounts = {workspace: WORKSPACE, files / "home": "/github/home", files: "/github/file_commands"}
        inside = self._github.environment() | on_host | {"HOME": "/github/home", "CI": "true"}
        del inside["GITHUB_TOKEN"]
        for source, target in mounts.items():
            inside = {name: value.replace(str(source), target) for name, value in inside.items()}
        for path in self._paths(mounts):
            os.lchown(path, self.OWNER, -1)

        done = self._engine.run(command or self.entrypoint, mounts, inside | (variables or {}))

        left = self._paths(mounts)
        assert [path for path in left if path.lstat().st_uid != self.OWNER] == []
        token = self._github.token
        assert [path for path in left if path.is_file() and token.encode() in path.read_bytes()] == []
        assert token not in f"{done.stdout}{done.stderr}{self._github.all_comments}"
        return self._action.collect(on_host, done.returncode, done.stdout + done.stderr)

    @staticmethod
    def _paths(folders):
        return [path for folder in folders for path in (folder, *folder.rglob("*"))]


@pytest.fixture
def runner(engine, action, github):
    """Every run is checked for files left to root, and for the token in anything that it wrote."""
    return Runner(engine, action, github)
