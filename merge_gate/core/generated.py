"""Files that a tool writes, and that are therefore rebuilt instead of merged by hand."""

import posixpath
from collections.abc import Iterable, Mapping

from merge_gate.core.patterns import path_matcher
from merge_gate.core.text import shell_word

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


def regenerate_commands(paths: Iterable[str], configured: Mapping[str, str]) -> dict[str, str]:
    """For each generated path, the command that rebuilds it when run at the repository's root."""
    rules = [(path_matcher([pattern]), command) for pattern, command in configured.items()]
    commands = {}
    for path in paths:
        folder, name = posixpath.split(path)
        if command := next((command for matches, command in rules if matches(path)), None):
            commands[path] = command
        elif command := LOCK_FILES.get(name):
            commands[path] = f"(cd {shell_word('./' + folder)} && {command})" if folder else command
    return commands
