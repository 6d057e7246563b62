"""A sample is all that a release had stored at one moment: a remote's history, files, and what it told GitHub."""

import json
import sys
from base64 import b64decode, b64encode
from pathlib import Path

from tests.support.repos import Executable, Repo

VERSION_1 = Path(__file__).parents[1] / "contract/promises/1"
# From a project's folder. A prepared folder's own .git is left out, since `--continue` never reads it.
_STORED = (
    "author/.git/merge-gate/landings/*.json",
    "author/.git/hooks/pre-push",
    "author/.jules/**/*",
    "author/.github/**/*",
    "author/.mcp.json",
    "author/AGENTS.md",
    "prepared/**/*",
)
_OF_A_PULL = ("branch", "labels", "state", "merge_sha")
_OF_A_STATUS = ("context", "state", "description", "target_url")


def save_sample(path, project, github):
    found = sorted(file for pattern in _STORED for file in project.folder.glob(pattern) if file.is_file())
    files = {str(file.relative_to(project.folder)): file for file in found}
    sample = {
        "bundle": b64encode(project.origin.run("bundle", "create", "-", "--all").stdout).decode(),
        "files": {name: file.read_text() for name, file in files.items() if not name.startswith("prepared/.git/")},
        "pulls": {number: {key: getattr(pull, key) for key in _OF_A_PULL} for number, pull in github.pulls.items()},
        "comments": {number: github.bodies(number) for number in github.pulls},
        "statuses": {
            sha: [{key: status.get(key) for key in _OF_A_STATUS} for status in statuses]
            for sha, statuses in github.statuses.items()
            if statuses
        },
    }
    text = json.dumps(sample, indent=1, ensure_ascii=False)
    for name, value in _surroundings(project, github).items():
        text = text.replace(value, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n", encoding="utf-8")


def restore_sample(path, project, github):
    """Into an empty project."""
    text = path.read_text(encoding="utf-8")
    for name, value in _surroundings(project, github).items():
        text = text.replace(name, value)
    sample = json.loads(text)
    bundle = project.folder / "history.bundle"
    bundle.write_bytes(b64decode(sample["bundle"]))
    project.origin.git("fetch", "-q", bundle, "refs/*:refs/*")
    project.author.git("fetch", "-q", "--update-head-ok", "origin", "refs/heads/*:refs/heads/*")
    project.author.git("reset", "-q", "--hard")
    for name, content in sample["files"].items():
        Repo(project.folder).write({name: Executable(content) if "/hooks/" in name else content})
    for number, pull in sample["pulls"].items():
        github.open_pull(int(number), **pull).head_sha = project.origin.sha(f"refs/pull/{number}/head")
        for body in sample["comments"][number]:
            github.add_comment(int(number), body)
    for sha, statuses in sample["statuses"].items():
        github.statuses[sha] = [{"id": 1, "created_at": github.now(), **status} for status in statuses]
    return sample


def _surroundings(project, github):
    """What differs between machines, by the word that stands for it in a sample."""
    return {"{PYTHON}": sys.executable, "{FOLDER}": str(project.folder), "{SERVER}": github.url}
