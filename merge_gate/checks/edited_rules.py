"""Finds the rules and scripts that a test command runs, and which of them a branch has changed.

They are followed by their names alone. Finding a rule too many costs only a second test run.
"""

import json
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from merge_gate.adapters.git.plain_checkout import EXECUTABLE
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import list_files
from merge_gate.checks.recipes import SCRIPT
from merge_gate.model.facts import Entry

_MAKEFILE = re.compile(r"(?i)(^|/)((gnu)?makefile(\.\w+)?|justfile|[^/]+\.(mk|mak|make))$")
_PACKAGE = re.compile(r"(^|/)package\.json$")
_RUNS_MAKE = {"make", "gmake", "MAKE", "just"}
_RUNS_PACKAGE = {"npm", "npx", "pnpm", "yarn", "bun", "turbo", "--run"}
# A file in another language holds tests, which a branch may change, unless its name or folder says that it runs them.
_SCRIPT = re.compile(
    r"(?i)(^|/)([^./]+|[^/]+\.(ba|z)?sh|(run[_-]?(all|test|check)|(ci|scripts)/)[^/]*\.(py|rb|\w?[jt]s))$"
)
# What a test starts may be the very code under test, whose base's version would hide a fault.
_FOR_TESTING = re.compile(r"(?i)(?<![a-z])(test|check|spec|unit|suite|verif|valid|lint|run|ci\b|scripts/)")
# The name of each program that a shell line starts, directly or through `sh`.
_STARTED = re.compile(r"(?m)(?:^|[;&|(]|\b(?:ba|z)?sh(?: -\w+)* )\s*(?=(?:\S*/)?([\w.-]+))")
# A line, with the indented lines below it.
_MAKE_BLOCK = re.compile(r"(?m)^.*\S.*(?:\n+[\t ].*)*")
# Make reads those three variables unasked, so they always count.
_MAKE_VARIABLE = re.compile(r"(?!SHELL|MAKEFLAGS|PATH)(\w+)\s*[:+?!]*=")
_MAKE_RULE = re.compile(r"(\w[\w ./-]*):(?!:?=)")
_FIRST_RULE = "the rule that a bare `make` runs"


class _Definition(NamedTuple):
    # It is used if any of these is named. With none, as for an `include` or a pattern rule, it always is.
    names: Collection[str]
    text: str


def bases_versions(scratch: Scratch, base: str, commit: str, command: str) -> dict[str, bytes | None]:
    """The files to put into `commit`, or to remove, so that `command` runs what it runs on `base`."""
    changes = scratch.changes(base, commit)
    if not any(_may_hold_rules(each.path) for each in changes):
        return {}
    on_base, words = _follow(scratch, base, command)
    added = {PurePosixPath(each.path).stem for each in changes if not each.old}
    versions: dict[str, bytes | None] = {}
    for path in (each.path for each in changes if each.path != SCRIPT):
        if path not in on_base and not _may_take_over(path, on_base):
            continue
        old = on_base.get(path)
        new = scratch.read_optional([f"{commit}:{path}"]).get(f"{commit}:{path}")
        if _what_runs(path, old, words, added) == _what_runs(path, new, words, added):
            continue
        versions[path] = old
        if _PACKAGE.search(path) and old and new:
            versions[path] = _with_scripts_of(old, new, words)
    return versions


def scripts_run_by(scratch: Scratch, commit: str, command: str) -> list[str]:
    """The files that say what `command` does, and not the tests that it runs."""
    return list(_follow(scratch, commit, command)[0])


def _may_hold_rules(path: str) -> bool:
    return "node_modules/" not in path and any(kind.search(path) for kind in (_MAKEFILE, _PACKAGE, _SCRIPT))


def _may_take_over(path: str, on_base: Collection[str]) -> bool:
    """A new makefile can be included, or hide the one beside it. Any other new file runs only by a changed rule."""
    folders = {PurePosixPath(each).parent for each in on_base if _MAKEFILE.search(each)}
    new = PurePosixPath(path)
    return bool(_MAKEFILE.search(path) and folders and (new.suffix or new.parent in folders))


def _follow(scratch: Scratch, commit: str, command: str) -> tuple[dict[str, bytes], set[str]]:
    """The files that the command leads to, and the words on the way. There are none if its rule does not exist."""
    candidates = {path: entry for path, entry in list_files(scratch, commit).items() if _may_hold_rules(path)}
    words = _words(command)
    if re.search(r"(?m)\bmake( +-\S+)* *($|[;&|])", command):
        words.add(_FIRST_RULE)
    while True:
        reached = {path: entry.sha for path, entry in candidates.items() if _is_run(path, entry, words, command)}
        blobs = scratch.read_blobs(reached.values())
        files = {path: blobs[sha] for path, sha in reached.items()}
        used = [each for path, content in files.items() for each in _used(path, content, words)]
        further = _words("\n".join(each.text for each in used))
        if further <= words:
            return (files if any(each.names for each in used) else {}), words
        words |= further


def _words(text: str) -> set[str]:
    """Also names like `test:unit` and `test:*`. The build is the branch's own affair, which the tests judge."""
    return {*re.findall(r"[\w.-]+", text), *re.findall(r"[\w-]+(?::[\w*-]+)+", text)} - {"build"}


def _is_run(path: str, entry: Entry, words: set[str], command: str) -> bool:
    file = PurePosixPath(path)
    if not entry.is_file:
        return False
    if _MAKEFILE.search(path):
        return not words.isdisjoint(_RUNS_MAKE)
    if _PACKAGE.search(path):
        return not words.isdisjoint(_RUNS_PACKAGE)
    if file.name in _STARTED.findall(command):
        return True
    is_a_program = bool(file.suffix) or entry.mode == EXECUTABLE
    holds_tests = re.match(r"test_|.*[._]test\.", file.name)
    return file.name in words and is_a_program and not holds_tests and bool(_FOR_TESTING.search(path))


def _what_runs(path: str, content: bytes | None, words: set[str], added: Collection[str]) -> list[str]:
    """Its words, other than a new file that has joined a list of files, as a new source does."""
    text = "\n".join(each.text for each in _used(path, content or b"", words))
    kept = [""]
    for word in re.findall(r"\S+|\n", text):
        file = PurePosixPath(word)
        is_in_a_list = file.suffix in (".c", ".cc", ".cpp", ".h", ".o") or re.search(r"(\.\w+|=)$", kept[-1])
        if not (file.suffix and file.stem in added and is_in_a_list):
            kept.append(word)
    return kept


def _used(path: str, content: bytes, words: set[str]) -> list[_Definition]:
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    text = re.sub(r"(?m)^\s*#(?!!).*\n?", "", text).replace("\\\n", " ")
    if _MAKEFILE.search(path):
        definitions = list(_make_definitions(text))
    elif _PACKAGE.search(path):
        scripts = sorted(_package(content)["scripts"].items())
        definitions = [_Definition(_names_of_script(name), f"{name} {script}") for name, script in scripts]
    else:
        definitions = [_Definition([PurePosixPath(path).name], text)]
    return [each for each in definitions if not each.names or _is_named(each.names, words)]


def _is_named(names: Collection[str], words: set[str]) -> bool:
    return not words.isdisjoint(names) or any(fnmatch(name, word) for word in words if "*" in word for name in names)


def _make_definitions(text: str) -> Iterator[_Definition]:
    if_first = [_FIRST_RULE]
    for block in _MAKE_BLOCK.findall(text):
        if block.startswith(".PHONY"):
            yield from (_Definition([name], ".PHONY") for name in block.split()[1:])
        elif variable := _MAKE_VARIABLE.match(block):
            yield _Definition([variable[1]], block)
        elif rule := _MAKE_RULE.match(block):
            targets = [PurePosixPath(target).name for target in rule[1].split()]
            yield _Definition([*targets, *if_first], block)
            if_first = []
        else:
            yield _Definition([], block)


def _names_of_script(name: str) -> list[str]:
    """npm runs `pretest` and `posttest` with `test`."""
    return [name, re.sub("^(pre|post)", "", name)]


def _package(content: bytes) -> dict[str, Any]:
    try:
        package = dict(json.loads(content))
        return package | {"scripts": dict(package.get("scripts") or {})}
    except (ValueError, TypeError):
        return {"scripts": {}}


def _with_scripts_of(old: bytes, new: bytes, words: set[str]) -> bytes:
    """The rest of package.json, such as a new dependency, stays the branch's."""
    package = _package(new)
    kept = {name: text for name, text in package["scripts"].items() if not _is_named(_names_of_script(name), words)}
    return json.dumps(package | {"scripts": _package(old)["scripts"] | kept}).encode()
