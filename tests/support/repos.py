"""Real repositories for tests."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.copying import copy_history, read_folder, what_git_inherits, write_folder

SLUG = "acme/shop"
_clock = itertools.count(1_700_000_000, 60)
_empty_repositories = {}
_REF_STORES = ("packed-refs", "reftable")


class Link(NamedTuple):
    target: str


class Submodule(NamedTuple):
    sha: str


class Executable(NamedTuple):
    text: str


def lines(count=20, prefix="line", **changed):
    """Numbered lines; `l5="x"` replaces the fifth and `l5=None` drops it."""
    rows = (changed.get(f"l{number}", f"{prefix} {number}") for number in range(1, count + 1))
    return "".join(f"{row}\n" for row in rows if row is not None)


def git_environment():
    date = f"{next(_clock)} +0000"
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "agent", f"GIT_{role}_EMAIL": "agent@example.com", f"GIT_{role}_DATE": date}
    return environment | {"GIT_EDITOR": "true"}


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    def __fspath__(self):
        return str(self.path)

    def __str__(self):
        return str(self.path)

    def run(self, *arguments, stdin=None):
        command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *map(str, arguments)]
        return subprocess.run(command, cwd=self.path, env=git_environment(), input=stdin, capture_output=True)

    def git(self, *arguments, stdin=None):
        done = self.run(*arguments, stdin=stdin)
        assert done.returncode == 0, f"git {arguments}: {done.stdout}{done.stderr}"
        return os.fsdecode(done.stdout).strip()

    def init(self, *options):
        """Git makes the first of each kind, and later ones are copies."""
        self.path.mkdir(parents=True)
        variables, files_at_home = what_git_inherits()
        variables.pop("GIT_CEILING_DIRECTORIES", None)  # it has no bearing on a new repository
        kind = repr((options, variables))
        if kind in _empty_repositories and not files_at_home:
            write_folder(self.path, _empty_repositories[kind])
            return
        self.git("init", "-q", "--template=", *options)
        if not files_at_home:
            _empty_repositories[kind] = read_folder(self.path)

    def sha(self, revision="HEAD"):
        loose = self.path / revision  # in a bare repository, git's own file saves a process
        if revision.startswith("refs/heads/") and loose.is_file():
            return loose.read_text().strip()
        return self.git("rev-parse", revision)

    def _checked_out_ref(self):
        """From git's own file, which saves a process. None where only git can tell."""
        head = self.path / ".git/HEAD"
        if not head.is_file():
            return None
        text = os.fsdecode(head.read_bytes())
        if not text.startswith("ref: "):
            return None
        return text.removeprefix("ref: ").removesuffix("\n")

    def _new_commit(self):
        ref = self._checked_out_ref()
        if ref and (self.path / ".git" / ref).is_file():
            return self.read(f".git/{ref}").strip()
        return self.sha()

    def write_ref(self, ref, text):
        """In a git folder. At one stroke, since a server may be reading it."""
        (self.path / ref).parent.mkdir(parents=True, exist_ok=True)
        (self.path / f"{ref}.lock").write_text(text)
        (self.path / f"{ref}.lock").replace(self.path / ref)

    def switch(self, branch):
        """False if there is no such branch."""
        if self._checked_out_ref() == f"refs/heads/{branch}":
            return True
        git_dir = self.path / ".git"
        if git_dir.is_dir() and not any((git_dir / name).exists() for name in (f"refs/heads/{branch}", *_REF_STORES)):
            return False
        return self.run("switch", "-q", "--no-guess", branch).returncode == 0

    def read(self, name):
        return (self.path / name).read_text()

    def write(self, files):
        """None deletes a path."""
        for name, content in sorted(files.items(), key=lambda item: item[1] is not None):
            path = self.path / name
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif os.path.lexists(path):
                path.unlink()
            if content is None:
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(content.target)
            elif isinstance(content, Submodule):
                path.mkdir()
                self.git("update-index", "--add", "--cacheinfo", f"160000,{content.sha},{name}")
            elif isinstance(content, Executable):
                path.write_text(content.text)
                path.chmod(0o755)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self._new_commit()

    def fingerprint(self):
        """Every file, .git included, to prove that a run wrote nothing but what it may remember."""
        files = [path for path in self.path.rglob("*") if path.is_file() and not path.match("merge-gate/cache/*")]
        return {path: path.read_bytes() for path in files}


class Project:
    """A bare remote, and a clone through which its branches are written."""

    def __init__(self, folder, default="main", object_format="sha1"):
        self.folder = Path(folder)
        self.default = default
        self.origin = Repo(self.folder / "server" / f"{SLUG}.git")
        self.author = Repo(self.folder / "author")
        self._clones = itertools.count(1)
        self.origin.init(f"--object-format={object_format}", "-b", default, "--bare")
        self.author.init(f"--object-format={object_format}", "-b", default)
        with open(self.origin.path / "config", "a") as config:
            config.write("[uploadpack]\nallowFilter = true\n[http]\nreceivepack = true\n[receive]\nautogc = false\n")
        with open(self.author.path / ".git/config", "a") as config:
            config.write(f'[remote "origin"]\nurl = "{self.origin}"\nfetch = +refs/heads/*:refs/remotes/origin/*\n')
        self._first_settings = self._settings()

    def start(self, files):
        sha = self.author.commit(files, "Start")
        self.publish(self.default)
        return sha

    def publish(self, branch):
        if not self._publish_by_copying(branch):
            self.author.git("push", "-q", "-f", "origin", f"{branch}:refs/heads/{branch}")
        self.on_push(branch)

    def _publish_by_copying(self, branch):
        """A push is six processes. It is left to git once the test has set up anything that could change it."""
        git_dir = self.author.path / ".git"
        tip = git_dir / "refs/heads" / branch
        if not tip.is_file() or self._settings() != self._first_settings:
            return False
        if not copy_history(tip.read_text().strip(), git_dir, self.origin.path):
            return False
        self.origin.write_ref(f"refs/heads/{branch}", tip.read_text())
        Repo(git_dir).write_ref(f"refs/remotes/origin/{branch}", tip.read_text())
        return True

    def _settings(self):
        git_dirs = [self.origin.path, self.author.path / ".git"]
        configs = [(git_dir / "config").read_bytes() for git_dir in git_dirs]
        extras = [(git_dir / name).exists() for git_dir in git_dirs for name in ("hooks", "shallow")]
        return configs, extras, (Path.home() / ".gitconfig").exists()

    def on_push(self, branch):
        """The GitHub server replaces this, to move a pull request's ref."""

    def push(self, branch, files, message="Change", start=None):
        """Commits to a branch; a new one starts at `start`, else at the default branch."""
        if start or not self.author.switch(branch):
            self.author.git("switch", "-q", "--no-track", "-C", branch, start or self.default)
        sha = self.author.commit(files, message)
        self.publish(branch)
        return sha

    def land(self, files, message="Change"):
        return self.push(self.default, files, message)

    def diverge(self, ancestor, branch, base, message="Change the base (#41)"):
        """`feature` and the default branch each change `ancestor`. Returns the three commits."""
        return self.start(ancestor), self.push("feature", branch, "Change the branch"), self.land(base, message)

    def conflict(self):
        return self.diverge({"app.txt": lines()}, {"app.txt": lines(l5="branch")}, {"app.txt": lines(l5="base")})

    def clone(self, branch=None, *options):
        path = self.folder / f"clone-{next(self._clones)}"
        chosen = ["--branch", branch] if branch else []
        self.author.git("clone", "-q", "--template=", *chosen, *options, f"file://{self.origin}", path)
        return Repo(path)
