"""Finds the submodules of a commit, and gets the commit that each one records."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from merge_gate.adapters.git.access import REMOTE
from merge_gate.adapters.git.process import Finished
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.sources import Source, is_local
from merge_gate.adapters.git.trees import list_files
from merge_gate.model.errors import Code, GateError


@dataclass(frozen=True)
class Submodule:
    name: str
    path: str
    commit: str
    url: str | None


def list_submodules(source: Source, commit: str) -> list[Submodule]:
    """Those that `git clone --recurse-submodules` would check out."""
    entries = list_files(source.scratch, commit)
    links = {path: entry.sha for path, entry in entries.items() if entry.type_name == "submodule"}
    if not links:
        return []
    settings = _read_gitmodules(source, commit)
    names = _names_by_path(settings)
    submodules = []
    for path, recorded in links.items():
        name = names.get(path)
        if name is None:
            source.context.warn(f"{source.path / path} is left empty, as in any clone: .gitmodules does not list it.")
        elif settings.get(f"submodule.{name}.update") != "none":
            submodules.append(Submodule(name, path, recorded, settings.get(f"submodule.{name}.url")))
    return submodules


def obtain_submodule(parent: Source, submodule: Submodule) -> Source:
    """A source whose scratch repository has the recorded commit."""
    git_dirs = _local_copies(parent, submodule)
    local = replace(
        parent,
        git_dirs=git_dirs,
        worktrees=[worktree / submodule.path for worktree in parent.worktrees],
        path=parent.path / submodule.path,
    )
    why = "It is not on this machine, and --no-fetch was given."
    if parent.may_fetch:
        why = "It is not on this machine, and .gitmodules gives no URL."
    for url, may_be_local in _urls(parent, submodule):
        settings = [("protocol.file.allow", "always")] if may_be_local else []
        scratch = parent.new_scratch(url, git_dirs, settings)
        if url and parent.may_fetch and not _is_whole(scratch, submodule.commit):
            fetched = _fetch(scratch, submodule.commit)
            why = f"{url} did not serve it. {fetched.stderr.strip()[-500:]}"
        if _is_whole(scratch, submodule.commit):
            return replace(local, scratch=scratch, url=url)
    raise parent.cannot_check_out(
        f"the submodule {local.path} at {submodule.commit[:7]}",
        why,
        "Push that commit and give access to its repository, or run `git submodule update --init --recursive`.",
    )


def why_unpublished(source: Source, commit: str, links: Mapping[str, str]) -> str | None:
    """Why a fresh clone of `commit` could not get one of these submodule commits, which are given by path."""
    settings = _read_gitmodules(source, commit)
    names = _names_by_path(settings)
    for path, recorded in links.items():
        url = settings.get(f"submodule.{names[path]}.url") if path in names else None
        if not url:
            return f"{path} is a repository of its own with no URL in .gitmodules, so no clone could get its files."
        if not _is_served(source, Submodule(names[path], path, recorded, url)):
            return f"The submodule {path} is at {recorded[:7]}, which its remote lacks. Push that commit first."
    return None


def _is_served(parent: Source, submodule: Submodule) -> bool:
    """The URL that every clone uses decides. The user's own is asked only if that one cannot be reached."""
    complaint = ""
    for url, may_be_local in reversed(_urls(parent, submodule)):
        settings = [("protocol.file.allow", "always")] if may_be_local else []
        scratch = parent.new_scratch(url, [], settings)
        fetched = _fetch(scratch, submodule.commit, "--filter=tree:0")
        if scratch.has_commit(submodule.commit):
            return True
        if scratch.git.with_environment(GIT_PROTOCOL_FROM_USER="0").run("ls-remote", REMOTE, ok=None).status == 0:
            return False
        complaint = fetched.stderr.strip()[-500:]
    message = f"Could not learn whether the remote of the submodule {submodule.path} has its commit. {complaint}"
    suggestion = "Give the credentials access to the submodule's repository."
    raise GateError(Code.REMOTE_UNREACHABLE, message, suggestion, recoverable=True)


def _names_by_path(settings: Mapping[str, str]) -> dict[str, str]:
    return {
        os.path.normpath(value): key.removeprefix("submodule.").removesuffix(".path")
        for key, value in settings.items()
        if key.endswith(".path")
    }


def resolve_url(url: str, parent_url: str) -> str:
    """As git reads it: each `../` takes one part off the parent's URL."""
    if not url.startswith(("./", "../")):
        return url
    start = parent_url.rstrip("/") + "/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            start = re.sub(r"[^/:]+/$", "", start)
    return start + url


def _read_gitmodules(source: Source, commit: str) -> dict[str, str]:
    name = f"{commit}:.gitmodules"
    content = source.scratch.read_optional([name]).get(name, b"").removeprefix(b"\xef\xbb\xbf")
    listed = source.scratch.git.run("config", "--file", "-", "--no-includes", "--list", "-z", stdin=content, ok=None)
    if listed.status:
        raise source.cannot_check_out("the submodules", listed.stderr.strip(), f"Correct {source.path}/.gitmodules.")
    return dict(entry.partition("\n")[::2] for entry in listed.fields)


def _local_copies(parent: Source, submodule: Submodule) -> list[Path]:
    candidates = [worktree / submodule.path / ".git" for worktree in parent.worktrees]
    name = Path(submodule.name)
    if not name.is_absolute() and ".." not in name.parts:  # git refuses a name that leads out of `modules`
        candidates += [git_dir / "modules" / name for git_dir in parent.git_dirs]
    return [candidate for candidate in candidates if (candidate / "objects").is_dir()]


def _urls(parent: Source, submodule: Submodule) -> Sequence[tuple[str | None, bool]]:
    """Each URL to try, and whether it may name a folder. A repository from a server cannot have ours read."""
    urls = []
    users_own = dict(parent.user_config).get(f"submodule.{submodule.name}.url")
    if users_own and parent.path == Path():
        urls.append((users_own, True))
    if submodule.url and parent.url:
        declared = resolve_url(submodule.url, parent.url)
        if (declared, True) not in urls:
            urls.append((declared, is_local(parent.url)))
    return urls or [(None, False)]


def _is_whole(scratch: Scratch, commit: str) -> bool:
    """A partial clone may have a commit without its files."""
    return scratch.git.offline().run("rev-list", "--objects", "--quiet", "--no-walk", commit, ok=None).status == 0


def _fetch(scratch: Scratch, commit: str, *options: str) -> Finished:
    # As `git submodule` does, since the URL comes from the repository.
    git = scratch.git.with_environment(GIT_PROTOCOL_FROM_USER="0")
    fetch = ("fetch", "--quiet", "--no-auto-gc", "--no-recurse-submodules", "--update-shallow", *options, REMOTE)
    by_id = git.run(*fetch, commit, ok=None)
    if by_id.status:  # not every server serves a commit by its id
        git.run(*fetch, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", ok=None)
    return by_id
