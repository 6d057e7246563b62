"""The user's repository. Nothing here writes to it."""

import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from merge_gate.adapters.files import return_to_owner
from merge_gate.adapters.git.output import OBJECT_ID, parse_stages
from merge_gate.adapters.git.process import Git, config_variables
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Stages

_QUIET_CONFIG = [("core.fsmonitor", "false"), ("core.hooksPath", os.devnull)]


def user_git(directory: Path, *settings: tuple[str, str]) -> Git:
    """Git with the user's own config, less the parts that start programs on their own."""
    already_set = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return Git(directory, config_variables([*_QUIET_CONFIG, *settings], already_set))


def read_config(git: Git) -> list[tuple[str, str]]:
    entries = (entry.partition("\n") for entry in git.run("config", "--list", "-z").fields)
    return [(key, value if separator else "true") for key, separator, value in entries]


@dataclass(frozen=True)
class Checkout:
    git: Git
    git_dir: Path
    common_dir: Path
    root: Path | None  # None in a bare repository
    object_format: str
    trusts_any_owner: bool

    @classmethod
    def find(cls, directory: Path, *, trusts_any_owner: bool = False) -> Self | None:
        if not directory.is_dir():
            raise invalid_input(f"The folder {directory} does not exist.")
        settings = [("safe.directory", "*")] if trusts_any_owner else []
        git = user_git(directory, *settings)
        found = git.run(
            *("rev-parse", "--show-object-format", "--path-format=absolute", "--git-dir", "--git-common-dir"),
            "--show-toplevel",  # last, since it fails in a bare repository
            ok=None,
        )
        if len(found.lines) < 3:
            if "not a git repository (or any" in found.stderr:
                return None
            raise found.error(Code.NOT_A_REPOSITORY)
        object_format, git_dir, common_dir, *top = found.lines
        root = Path(top[0]) if top else None
        at_root = Git(root or Path(git_dir), git.environment)
        return cls(at_root, Path(git_dir), Path(common_dir), root, object_format, trusts_any_owner)

    @cached_property
    def config(self) -> list[tuple[str, str]]:
        return read_config(self.git)

    def setting(self, key: str) -> str | None:
        return next((value for name, value in self.config if name == key), None)

    def remote_names(self) -> list[str]:
        keys = [key for key, _ in self.config if key.startswith("remote.") and key.endswith(".url")]
        return [key.removeprefix("remote.").removesuffix(".url") for key in keys]

    def push_remote(self, branch: str) -> str | None:
        """Where the config has this branch pushed."""
        config = dict(self.config)
        keys = [f"branch.{branch}.pushremote", "remote.pushdefault"]
        if config.get(f"branch.{branch}.merge") == f"refs/heads/{branch}":  # else it only started from there
            keys.append(f"branch.{branch}.remote")
        name = next((config[key] for key in keys if key in config), None)
        return name if name in self.remote_names() else None

    def commit_of(self, revision: str) -> str | None:
        found = self.git.offline().run(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}", ok=None
        )
        return found.text if found.status == 0 else None

    def full_name(self, revision: str) -> str | None:
        """The ref that a revision names, following symbolic refs; None for a commit id or an expression."""
        if OBJECT_ID.fullmatch(revision):
            return None
        found = self.git.run("rev-parse", "-q", "--verify", "--symbolic-full-name", revision, ok=None)
        return found.text if found.text.startswith("refs/") else None

    def head(self) -> tuple[str | None, str | None]:
        """Its commit, unless it has none yet, and the full name of its branch, unless it is detached."""
        found = self.git.offline().run("rev-parse", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--", ok=None)
        if found.status:
            return None, None
        commit, ref = found.lines[:2]
        return commit, ref if ref.startswith("refs/") else None

    def stands_on(self, commit: str) -> bool:
        """False for a commit that is not here."""
        asked = self.git.offline().run("merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD", ok=None)
        return asked.status == 0

    def state_file(self, name: str) -> str | None:
        """One of the files in which git keeps an operation in progress, such as MERGE_HEAD.

        REBASE_HEAD, CHERRY_PICK_HEAD and REVERT_HEAD are refs, which need not be files: ask `commit_of` for those.
        """
        path = self.git_dir / name
        return os.fsdecode(path.read_bytes()).strip() if path.is_file() else None

    def is_rebasing(self) -> bool:
        return bool(self.state_file("rebase-merge/onto") or self.state_file("rebase-apply/onto"))

    def unmerged(self) -> dict[str, Stages]:
        """As git numbers them: `branch` is HEAD's side, whichever side that really is."""
        if not self.root:
            return {}
        listed = self.git.run("ls-files", "--unmerged", "-z", ok=None)
        if listed.status:
            raise listed.error(Code.GIT_STATUS_FAILED)
        return parse_stages(listed.fields)

    def is_left_behind(self, submodule: str, commit: str) -> bool:
        """True if the submodule stands at a commit that is not staged, and that some branch has recorded for it."""
        path = ("--", f":(literal){submodule}")
        if commit in self.git.run("ls-files", "--stage", *path).text:
            return False
        search = ("log", "--all", "-1", "--format=%H", f"--find-object={commit}")
        return bool(self.git.offline().run(*search, *path, ok=None).text)

    def snapshot_tree(self, scratch: Path) -> str:
        """The tree that `git add -A` would stage, written to the scratch repository with an index of its own."""
        index = scratch / "snapshot-index"
        index.unlink(missing_ok=True)
        if (self.git_dir / "index").exists():
            shutil.copy2(self.git_dir / "index", index)  # with its time, by which git spots very recent edits
        git = self.git.with_environment(GIT_INDEX_FILE=str(index), GIT_OBJECT_DIRECTORY=str(scratch / "objects"))
        private = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", f"lfs.storage={scratch / 'lfs'}")
        added = git.run(*private, "add", "--all", "--sparse", "--ignore-errors", ok=None)
        return_to_owner(self.common_dir)  # the git-lfs filter notes its version in the config
        # A nested repository with no commit holds nothing that could be pushed.
        errors = [line for line in added.stderr.splitlines() if line.startswith(("error:", "fatal:"))]
        harmless = ("does not have a commit checked out", "/'")
        if added.status and not (errors and all(line.endswith(harmless) for line in errors)):
            raise added.error(Code.GIT_STATUS_FAILED)
        return git.run(*private, "write-tree", "--missing-ok").text


def not_a_repository(directory: str) -> GateError:
    return GateError(
        Code.NOT_A_REPOSITORY,
        f"{Path(directory).resolve()} is not in a git repository.",
        "Run it in a checkout, or name one with -C DIR.",
    )
