"""Reads the versions that a lock file pins, to say which a branch moved and whether a regenerated lock keeps them."""

import json
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.reporting import read_within_limits
from merge_gate.model.facts import RawConflict
from merge_gate.model.text import some_of

# A package's name, its version, and its whole entry, in which a git dependency has its commit.
_Package = tuple[str, str, object]
# Yarn 1 writes a tarball's checksum in the same form.
_COMMIT = r"(?<!\.tgz#)\b[0-9a-f]{40}\b"
# A file to download, in a TOML lock. It says nothing of a version, and such lines are most of the time to parse.
_DOWNLOAD = r"(?m)^(?:sdist = \{ url = .*\}| +\{ ?(?:url|file) = .*\},)$"
_FORMAT = rb"""(?:# yarn lockfile v|__metadata:\s+version: |lockfileVersion"?: *['"]?)(\d+)"""
# Composer before 2.9 and older Pipenvs upgrade everything, and Pipenv keeps a package that is no longer needed.
_MAY_CHANGE_TOO_MUCH = ("composer.lock", "Pipfile.lock")


def with_packages(scratch: Scratch, conflicts: Sequence[RawConflict]) -> list[RawConflict]:
    versions = {
        each.path: (each.stages.ancestor, each.stages.branch)
        for each in conflicts
        if posixpath.basename(each.path) in _READERS and each.stages.ancestor and each.stages.branch
    }
    moved = {path: moved_packages(path, *locks) for path, locks in read_within_limits(scratch, versions).items()}
    return [replace(conflict, packages=moved.get(conflict.path, ())) for conflict in conflicts]


def moved_packages(path: str, before: bytes, after: bytes) -> tuple[str, ...]:
    old, new = _read(path, before), _read(path, after)
    if old is None or new is None:
        return ()
    moved = []
    for name in sorted(old.keys() | new.keys()):
        if added := new[name] - old[name]:
            moved.append(f"{name} {_listed(added)}")
        elif not new[name]:
            moved.append(f"{name} removed")
    return tuple(moved)


def why_format_is_lost(locks: Sequence[bytes]) -> str | None:
    """Another version of a tool converts a lock unasked, to one that the project's own version may not read."""
    _, branch, base, result = (re.search(_FORMAT, lock) for lock in locks)
    if not (branch and base and result) or result[1] in (branch[1], base[1]):
        return None
    return (
        f"Regenerating it changes its format from version {int(base[1])} to {int(result[1])}. "
        "Install the version of its tool that the project uses."
    )


def why_versions_are_lost(path: str, locks: Sequence[bytes], declared: str) -> str | None:
    """`locks` are the ancestor's, the branch's, the base's and the regenerated one.

    `declared` holds the lines that the branch or its resolution wrote in the lock's manifests.
    """
    old, branch, base, result = versions = [_read(path, lock) for lock in locks]
    if old is None or not (branch and base and result):
        if not any(versions) and lines_of(locks[0]) <= lines_of(locks[1]) & lines_of(locks[2]):
            return None  # both sides only added lines, so neither replaced a version
        return "Its versions cannot be read, so regenerating it might undo a side's change unseen."
    lost = []
    for name in sorted(old):
        for side, kept in (("the branch", branch[name]), ("the base", base[name])):
            if kept and (back := (old[name] - kept) & result[name]):
                lost.append(f"{name} {_listed(back)}, which {side} replaced with {_listed(kept)}")
    if lost:
        return f"Regenerating it brings back {some_of(lost)}."
    # Where both sides moved a package, the tool keeps the base's version, unless a manifest asks for another.
    named = set(re.findall(r"[\w@][\w@./-]*", declared))
    for name in sorted(old):
        if not old[name] - branch[name] or not result[name] or name in named:
            continue
        for version in sorted(branch[name] - old[name] - result[name]):
            is_overtaken = any(_release(other) > _release(version) for other in result[name] - old[name])
            if not is_overtaken and version not in named:
                lost.append(f"{name} {_listed(result[name])}, where the branch has {version}")
    if posixpath.basename(path) in _MAY_CHANGE_TOO_MUCH:
        for name in sorted(old):
            has_new_version = base[name] != old[name] or branch[name] - old[name]
            if not has_new_version and name not in named and (unasked := result[name] - branch[name]):
                lost.append(f"{name} {_listed(unasked)}, which nobody asked for")
    return f"Regenerating it gives {some_of(lost)}." if lost else None


def lines_of(content: bytes) -> Counter[bytes]:
    """Without the comma that a line gains when an entry is added below it."""
    return Counter(line.rstrip(b",") for line in content.splitlines())


def _release(version: str) -> list[int]:
    """The numbers by which versions are ordered. A bare commit has none."""
    numbers = re.match(r"v?(\d+(?:\.\d+)*)\b", version)
    return [int(number) for number in numbers[1].split(".")] if numbers else []


def _listed(versions: Iterable[str]) -> str:
    return "/".join(sorted(versions))


def _read(path: str, lock: bytes) -> defaultdict[str, set[str]] | None:
    """None for a format that has no reader, and for a lock that is not in its format."""
    versions: defaultdict[str, set[str]] = defaultdict(set)
    if not lock.strip():
        return versions
    try:
        reader = _READERS[posixpath.basename(path)]
        for name, version, entry in reader(lock.decode("utf-8-sig").replace("\r\n", "\n")):
            commits = sorted(set(re.findall(_COMMIT, str(entry))))
            versions[name].add(" ".join([version, *(sha[:12] for sha in commits if sha not in version)]).strip())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return versions


def _npm(text: str) -> Iterator[_Package]:
    lock = json.loads(text)
    for folder, entry in lock.get("packages", {}).items():
        if folder:  # the project itself has none
            yield folder.rpartition("node_modules/")[2], entry.get("version", ""), entry
    holders = [] if "packages" in lock else [lock]  # version 1 nests them
    while holders:
        for name, entry in holders.pop().get("dependencies", {}).items():
            holders.append(entry)
            yield name, entry["version"], entry.get("resolved")


def _toml(text: str) -> Iterator[_Package]:
    import tomllib  # not at the top, since most conflicts are in no lock

    for entry in tomllib.loads(re.sub(_DOWNLOAD, "", text)).get("package", []):
        yield entry["name"], entry.get("version", ""), entry


def _composer(text: str) -> Iterator[_Package]:
    lock = json.loads(text)
    for entry in [*lock["packages"], *lock.get("packages-dev", [])]:
        yield entry["name"], entry["version"], entry


def _pipenv(text: str) -> Iterator[_Package]:
    for group, entries in json.loads(text).items():
        if group != "_meta":
            yield from ((name, entry.get("version", "").lstrip("="), entry) for name, entry in entries.items())


def _nuget(text: str) -> Iterator[_Package]:
    for entries in json.loads(text)["dependencies"].values():
        yield from ((name, entry.get("resolved", ""), entry) for name, entry in entries.items())


def _flake(text: str) -> Iterator[_Package]:
    for name, node in json.loads(text)["nodes"].items():
        if locked := node.get("locked"):
            yield name, locked.get("rev") or locked.get("narHash", ""), None


def _by_pattern(patterns: Sequence[str], text: str) -> Iterator[_Package]:
    for pattern in patterns:
        for entry in re.finditer(pattern, text, re.MULTILINE):
            yield entry[1], entry[2], entry[0]


# For formats that we have no parser for, or only YAML's, which takes many seconds for a large lock. Each pattern
# matches a package's entry, and captures its name and its version.
_PATTERNS = {
    # An alias, as in `old@npm:semver@5`, shares its entry with the package that it names.
    "yarn.lock": [r'^"?(?:@?[^@\s"]+@npm:(?=@?[^@\s"]+@))?(@?[^@\s"]+)@.*:\n +version:? "?([^"\s]+).*(?:\n +.*)*'],
    "pnpm-lock.yaml": [
        r"^  '?/?(@?[^@\s']+?)(?:@|/(?=\d+\.\d+\.|[0-9a-f]{40}))([^\s'(_]+)\S*:(?: \{\})?$(?:\n    resolution: .*)?"
    ],
    "bun.lock": [r'": \["(@?[^@"]+)@([^"]+)"'],
    "deno.lock": [r'^ *"(@?[^@":]+)@([^"_]+)[^"]*": \{'],
    "go.sum": [r"^(\S+) (v[^\s/]+) "],
    "Gemfile.lock": [r"^    (\S+) \(([^)]+)\)$", r"^  remote: (\S+)\n  revision: (\w+)"],
    "Podfile.lock": [r'^  - "?(\S+) \((\d[^)]*)\)', r'^  "?([^\s"]+)"?:\n    :commit: (\w+)'],
    "mix.lock": [r'"([^"]+)": \{:hex, [^,]+, "([^"]+)"', r'"([^"]+)": \{:git, "[^"]+", "(\w+)"'],
    "pubspec.lock": [r'^  (\w+):\n(?:    .*\n)*?    version: "([^"]+)"'],
}
_READERS: Mapping[str, Callable[[str], Iterable[_Package]]] = {
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _npm),
    **dict.fromkeys(("poetry.lock", "uv.lock", "pdm.lock", "Cargo.lock"), _toml),
    "composer.lock": _composer,
    "Pipfile.lock": _pipenv,
    "packages.lock.json": _nuget,
    "flake.lock": _flake,
    **{name: partial(_by_pattern, patterns) for name, patterns in _PATTERNS.items()},
}
