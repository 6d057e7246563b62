"""Files that a tool writes, and that are therefore rebuilt instead of merged by hand."""

import fnmatch
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from merge_gate.model.facts import RawConflict
from merge_gate.model.patterns import path_matcher
from merge_gate.model.text import shell_word

# Each command brings the lock up to date with its manifest, and upgrades as little as the tool allows.
LOCK_FILES = {
    "package-lock.json": "npm install --package-lock-only",
    "npm-shrinkwrap.json": "npm install --package-lock-only",
    "yarn.lock": "yarn install",
    "pnpm-lock.yaml": "pnpm install --lockfile-only",
    "bun.lock": "bun install",
    "bun.lockb": "bun install",
    "deno.lock": "deno install",
    "poetry.lock": "poetry lock",
    "uv.lock": "uv lock",
    "pdm.lock": "pdm lock --update-reuse",
    "Pipfile.lock": "pipenv lock",
    "Cargo.lock": "cargo update --workspace",
    "go.sum": "go mod tidy",
    "Gemfile.lock": "bundle lock",
    "composer.lock": "composer update --minimal-changes --no-install",
    "mix.lock": "mix deps.get",
    "pubspec.lock": "dart pub get",
    "Podfile.lock": "pod install",
    "packages.lock.json": "dotnet restore --force-evaluate",
    "flake.lock": "nix flake lock",
}

_NODE = ("package.json", "pnpm-workspace.yaml")
# What each lock is made from, as patterns for file names. A workspace has them in folders below the lock too.
_MANIFESTS = {
    "deno.lock": ("deno.json", "deno.jsonc", "package.json"),
    "poetry.lock": ("pyproject.toml",),
    "uv.lock": ("pyproject.toml", "uv.toml"),
    "pdm.lock": ("pyproject.toml",),
    "Pipfile.lock": ("Pipfile",),
    "Cargo.lock": ("Cargo.toml",),
    "go.sum": ("go.mod",),
    "Gemfile.lock": ("Gemfile", "*.gemspec"),
    "composer.lock": ("composer.json",),
    "mix.lock": ("mix.exs",),
    "pubspec.lock": ("pubspec.yaml",),
    "Podfile.lock": ("Podfile", "*.podspec"),
    "packages.lock.json": ("*.csproj", "*.fsproj", "*.vbproj", "*.props"),
    "flake.lock": ("flake.nix",),
} | dict.fromkeys(
    ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"), _NODE
)


def is_lock_file(path: str) -> bool:
    return posixpath.basename(path) in LOCK_FILES


def lock_program(path: str) -> str:
    return LOCK_FILES[posixpath.basename(path)].split()[0]


def has_source_among(path: str, others: Iterable[str]) -> bool:
    """Whether a generated file is made from any of these. Only a lock's sources are known; else any file may be one."""
    folder, name = posixpath.split(path)
    if name not in _MANIFESTS:
        return any(other != path for other in others)
    below = [posixpath.basename(other) for other in others if not folder or other.startswith(f"{folder}/")]
    return any(fnmatch.filter(below, pattern) for pattern in _MANIFESTS[name])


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
            commands[path] = _in_folder(folder, LOCK_FILES[name])
    return commands


def _in_folder(folder: str, command: str) -> str:
    if not folder:
        return command
    return f"(cd {shell_word('./' + folder)} && {command})"


def with_regenerate_commands(conflicts: Sequence[RawConflict], configured: Mapping[str, str]) -> list[RawConflict]:
    on_both_sides = [each.path for each in conflicts if each.on_base and each.kind in ("content", "add/add", "binary")]
    commands = regenerate_commands(on_both_sides, configured)
    return [replace(each, regenerate=commands.get(each.path, each.regenerate)) for each in conflicts]
