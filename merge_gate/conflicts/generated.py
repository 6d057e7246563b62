"""Files that a tool writes, and that are therefore rebuilt instead of merged by hand."""

import fnmatch
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from merge_gate.model.config import path_matcher
from merge_gate.model.facts import RawConflict
from merge_gate.model.text import shell_word


class Lock(NamedTuple):
    # It brings the lock up to date with its manifests, and upgrades as little as the tool allows.
    command: str
    # Patterns for file names. A workspace has them in folders below the lock too.
    manifests: list[str]


_NODE = ["package.json", "pnpm-workspace.yaml"]
LOCK_FILES = {
    "package-lock.json": Lock("npm install --package-lock-only", _NODE),
    "npm-shrinkwrap.json": Lock("npm install --package-lock-only", _NODE),
    "yarn.lock": Lock("yarn install", _NODE),
    "pnpm-lock.yaml": Lock("pnpm install --lockfile-only", _NODE),
    "bun.lock": Lock("bun install", _NODE),
    "bun.lockb": Lock("bun install", _NODE),
    "deno.lock": Lock("deno install", ["deno.json", "deno.jsonc", "package.json"]),
    "poetry.lock": Lock("poetry lock", ["pyproject.toml"]),
    "uv.lock": Lock("uv lock", ["pyproject.toml", "uv.toml"]),
    "pdm.lock": Lock("pdm lock --update-reuse", ["pyproject.toml"]),
    "Pipfile.lock": Lock("pipenv lock", ["Pipfile"]),
    "Cargo.lock": Lock("cargo update --workspace", ["Cargo.toml"]),
    "go.sum": Lock("go mod tidy", ["go.mod"]),
    "Gemfile.lock": Lock("bundle lock", ["Gemfile", "*.gemspec"]),
    "composer.lock": Lock("composer update --minimal-changes --no-install", ["composer.json"]),
    "mix.lock": Lock("mix deps.get", ["mix.exs"]),
    "pubspec.lock": Lock("dart pub get", ["pubspec.yaml"]),
    "Podfile.lock": Lock("pod install", ["Podfile", "*.podspec"]),
    "packages.lock.json": Lock("dotnet restore --force-evaluate", ["*.csproj", "*.fsproj", "*.vbproj", "*.props"]),
    "flake.lock": Lock("nix flake lock", ["flake.nix"]),
}


def is_lock_file(path: str) -> bool:
    return posixpath.basename(path) in LOCK_FILES


def lock_program(path: str) -> str:
    return LOCK_FILES[posixpath.basename(path)].command.split()[0]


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
            commands[path] = in_folder(folder, LOCK_FILES[name].command)
    return commands


def in_folder(folder: str, command: str) -> str:
    if folder in ("", "."):
        return command
    return f"(cd {shell_word('./' + folder)} && {command})"


def with_regenerate_commands(conflicts: Sequence[RawConflict], configured: Mapping[str, str]) -> list[RawConflict]:
    on_both_sides = [each.path for each in conflicts if each.on_base and each.kind in ("content", "add/add", "binary")]
    commands = regenerate_commands(on_both_sides, configured)
    return [replace(each, regenerate=commands.get(each.path, each.regenerate)) for each in conflicts]
