"""Names the packages that a branch moved in a lock file, so that a regenerated lock can be checked for them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.reporting import over_the_limits
from merge_gate.model.facts import RawConflict

_TOML = r'^name = "([^"]+)"\nversion = "([^"]+)"'
_JSON_BY_NAME = r'^ *"(?:[^"\n]*node_modules/)?([^"\n]+)": \{[^{}]*?"version": "=*([^"]+)"'
# For each lock file, what finds a package's name and its version.
_NAME_AND_VERSION = {
    "package-lock.json": _JSON_BY_NAME,
    "npm-shrinkwrap.json": _JSON_BY_NAME,
    "Pipfile.lock": _JSON_BY_NAME,
    "packages.lock.json": r'^ *"([^"\n]+)": \{[^{}]*?"resolved": "([^"]+)"',
    "composer.lock": r'"name": "([^"]+)",\n *"version": "([^"]+)"',
    "yarn.lock": r'^"?(@?[^@\s"]+)@.*:\n +version:? "?([^"\s]+)',
    "pnpm-lock.yaml": r"^  '?/?(@?[^@\s']+)@([^:'(\s]+)",
    "bun.lock": r'\["(@?[^@"]+)@([^"]+)"',
    "deno.lock": r'^ *"(@?[^@":]+)@([^"]+)": \{',
    "poetry.lock": _TOML,
    "uv.lock": _TOML,
    "pdm.lock": _TOML,
    "Cargo.lock": _TOML,
    "go.sum": r"^(\S+) (v[^\s/]+) ",
    "Gemfile.lock": r"^    (\S+) \(([^)]+)\)$",
    "Podfile.lock": r'^  - "?(\S+) \((\d[^)]*)\)',
    "mix.lock": r'"([^"]+)": \{:hex, :\w+, "([^"]+)"',
    "pubspec.lock": r'^  (\w+):\n(?:    .*\n)*?    version: "([^"]+)"',
}


def with_packages(scratch: Scratch, conflicts: Sequence[RawConflict]) -> list[RawConflict]:
    versions = {
        each.path: (each.stages.ancestor, each.stages.branch)
        for each in conflicts
        if posixpath.basename(each.path) in _NAME_AND_VERSION and each.stages.ancestor and each.stages.branch
    }
    readable = versions.keys() - over_the_limits(scratch, versions)
    blobs = scratch.read_blobs(entry.sha for path in readable for entry in versions[path])
    moved = {path: moved_packages(path, *(blobs[entry.sha] for entry in versions[path])) for path in readable}
    return [replace(conflict, packages=moved.get(conflict.path, ())) for conflict in conflicts]


def moved_packages(path: str, before: bytes, after: bytes) -> tuple[str, ...]:
    old = _versions_by_name(path, before)
    new = _versions_by_name(path, after)
    moved = []
    for name in sorted(old.keys() | new.keys()):
        added = new[name] - old[name]
        if added:
            moved.append(f"{name} {'/'.join(sorted(added))}")
        elif not new[name]:
            moved.append(f"{name} removed")
    return tuple(moved)


def _versions_by_name(path: str, lock: bytes) -> defaultdict[str, set[str]]:
    text = lock.decode(errors="replace").replace("\r\n", "\n")
    versions = defaultdict(set)
    for name, version in re.findall(_NAME_AND_VERSION[posixpath.basename(path)], text, re.MULTILINE):
        versions[name].add(version)
    return versions
