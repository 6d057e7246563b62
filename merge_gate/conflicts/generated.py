"""Files that a tool writes, and that are therefore rebuilt instead of merged by hand."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree, list_files, write_files
from merge_gate.directives.advice import as_one_command
from merge_gate.model.config import path_matcher
from merge_gate.model.facts import RawConflict


class Lock(NamedTuple):
    # It brings the lock up to date with its manifests. As far as the tool allows, it installs nothing, runs no
    # lifecycle script and upgrades nothing. Agents are given it to paste.
    command: str
    # Patterns for file names. A workspace has them in folders below the lock too.
    manifests: list[str]
    # What merge-gate runs in its place in a throwaway checkout, of which it keeps only the lock. A venv
    # must be made inside that, or one would be left in the user's home each time.
    in_throwaway: str | None = None


_NODE = ["package.json", "pnpm-workspace.yaml"]
_NPM = Lock("npm install --package-lock-only --ignore-scripts --no-audit", _NODE)
_BUN = Lock("bun install --lockfile-only --ignore-scripts", _NODE)
# Yarn 1 cannot write a lock without installing, and later ones refuse its flag.
_YARN = 'yarn install $(yarn --version | grep -q "^1[.]" && echo --ignore-scripts || echo --mode=update-lockfile)'
# Poetry 1 upgrades everything without this flag, and Poetry 2 refuses it.
_POETRY = "poetry lock $(poetry help lock | grep -o -e --no-update)"
_PIPENV = "pipenv upgrade --lock-only"
# Tidying may drop a requirement from go.mod. The merged go.mod still has it, so its sums are put back.
_GO_SUM_ALONE = "go mod tidy && { git diff --quiet go.mod || { git checkout go.mod && GOWORK=off go mod download; }; }"
LOCK_FILES = {
    "package-lock.json": _NPM,
    "npm-shrinkwrap.json": _NPM,
    "yarn.lock": Lock(_YARN, _NODE),
    "pnpm-lock.yaml": Lock("pnpm install --lockfile-only --ignore-scripts --no-frozen-lockfile", _NODE),
    "bun.lock": _BUN,
    "bun.lockb": _BUN,
    "deno.lock": Lock("deno install --lockfile-only --frozen=false", ["deno.json", "deno.jsonc", "package.json"]),
    "poetry.lock": Lock(_POETRY, ["pyproject.toml"], in_throwaway=f"POETRY_VIRTUALENVS_IN_PROJECT=true {_POETRY}"),
    "uv.lock": Lock("UV_FROZEN=0 UV_LOCKED=0 uv lock", ["pyproject.toml", "uv.toml"]),
    "pdm.lock": Lock("pdm lock --update-reuse --skip=:all", ["pyproject.toml"]),
    "Pipfile.lock": Lock(_PIPENV, ["Pipfile"], in_throwaway=f"PIPENV_VENV_IN_PROJECT=1 {_PIPENV}"),
    "Cargo.lock": Lock("cargo update --workspace", ["Cargo.toml"]),
    "go.sum": Lock("go mod tidy", ["go.mod"], in_throwaway=_GO_SUM_ALONE),
    "Gemfile.lock": Lock("bundle lock", ["Gemfile", "*.gemspec"]),
    "composer.lock": Lock("composer update --minimal-changes --no-install --no-scripts --no-audit", ["composer.json"]),
    "mix.lock": Lock("mix deps.get", ["mix.exs"]),
    "pubspec.lock": Lock("dart pub get", ["pubspec.yaml"]),
    "Podfile.lock": Lock("pod install", ["Podfile", "*.podspec"]),
    "packages.lock.json": Lock("dotnet restore --force-evaluate", ["*.csproj", "*.fsproj", "*.vbproj", "*.props"]),
    "flake.lock": Lock("nix flake lock", ["flake.nix"]),
}
# Yarn 1 and Bun have no flag that overrides these settings.
_FREEZING_FILES = (".yarnrc", "bunfig.toml")
_FREEZING_SETTING = re.compile(rb'((?:frozen|pure)-lockfile"?\s+|frozenLockfile\s*=\s*)"?true"?')


def is_lock_file(path: str) -> bool:
    return posixpath.basename(path) in LOCK_FILES


def lock_program(path: str) -> str:
    words = LOCK_FILES[posixpath.basename(path)].command.split()
    return next(word for word in words if "=" not in word)


def command_in_throwaway(path: str, command: str) -> str:
    """A configured command stays as it is."""
    folder, name = posixpath.split(path)
    lock = LOCK_FILES.get(name)
    if lock and lock.in_throwaway and command == as_one_command(lock.command, folder):
        return as_one_command(lock.in_throwaway, folder)
    return command


def with_locks_unfrozen(scratch: Scratch, tree: str) -> str:
    """For a throwaway checkout: the tree, with the settings turned off that forbid a tool to write its lock."""
    files = {}
    for path, entry in list_files(scratch, tree).items():
        if posixpath.basename(path) in _FREEZING_FILES:
            files[path] = (entry.mode, _FREEZING_SETTING.sub(rb"\1false", scratch.read_file(entry)))
    if not files:
        return tree
    return edit_tree(scratch, tree, write_files(scratch, files))


def has_source_among(path: str, others: Iterable[str]) -> bool:
    """Whether a generated file is made from any of these. Only a lock's sources are known; else any file may be one."""
    folder, name = posixpath.split(path)
    if name not in LOCK_FILES:
        return any(other != path for other in others)
    below = [posixpath.basename(other) for other in others if not folder or other.startswith(f"{folder}/")]
    return any(fnmatch.filter(below, pattern) for pattern in LOCK_FILES[name].manifests)


def regenerate_commands(paths: Iterable[str], configured: Mapping[str, str]) -> dict[str, str]:
    """For each generated path, the command that rebuilds it when run at the repository's root."""
    rules = [(path_matcher([pattern]), command) for pattern, command in configured.items()]
    commands = {}
    for path in paths:
        folder, name = posixpath.split(path)
        configured_command = next((command for matches, command in rules if matches(path)), None)
        if configured_command:
            commands[path] = configured_command
        elif name in LOCK_FILES:
            commands[path] = as_one_command(LOCK_FILES[name].command, folder)
    return commands


def with_regenerate_commands(conflicts: Sequence[RawConflict], configured: Mapping[str, str]) -> list[RawConflict]:
    on_both_sides = [each.path for each in conflicts if each.on_base and each.kind in ("content", "add/add", "binary")]
    commands = regenerate_commands(on_both_sides, configured)
    return [replace(each, regenerate=commands.get(each.path, each.regenerate)) for each in conflicts]
