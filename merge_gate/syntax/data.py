"""Data files: whether one parses, and which of its keys are doubled."""

import ast
import configparser
import json
import posixpath
import tomllib
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from xml.parsers import expat

from merge_gate.syntax import keys

# Each names a package once for each version and source, in a list of tables.
_PACKAGE_LISTS = ("Cargo.lock", "uv.lock", "poetry.lock", "pdm.lock")
# By a file's name, or else by its suffix.
_KEY_READERS: dict[str, keys.KeyReader] = {
    **dict.fromkeys((".json", ".jsonc", ".json5", ".arb", ".webmanifest", ".code-workspace"), keys.json_keys),
    **dict.fromkeys((".babelrc", ".eslintrc", ".swcrc", ".xcstrings"), keys.json_keys),
    **dict.fromkeys(("composer.lock", "Pipfile.lock", "flake.lock", "deno.lock", "bun.lock"), keys.json_keys),
    **dict.fromkeys((".yml", ".yaml", ".cff", "yarn.lock", "pubspec.lock"), keys.yaml_keys),
    **dict.fromkeys((".toml", "Pipfile"), keys.toml_keys),
    **dict.fromkeys(_PACKAGE_LISTS, keys.package_keys),
    **dict.fromkeys((".ini", ".cfg", ".flake8", ".coveragerc", ".pylintrc", ".npmrc"), keys.ini_keys),
    **dict.fromkeys((".env", ".ftl", ".strings", ".tfvars"), keys.assigned_keys),
    ".properties": keys.property_keys,
    **dict.fromkeys((".xml", ".svg", ".csproj", ".props", ".targets", ".xaml", ".resx"), keys.xml_keys),
}


def is_data(path: str) -> bool:
    return _key_reader(path) is not None


def is_package_list(path: str) -> bool:
    return posixpath.basename(path) in _PACKAGE_LISTS


def doubled_keys(path: str, text: str) -> dict[str, list[int]] | None:
    """The lines of each key that stands twice in one place, by its full name. None if the keys cannot be read."""
    read = _key_reader(path)
    if not read:
        return {}
    lines: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    try:
        for key in read(text.removeprefix("\ufeff").replace("\r\n", "\n")):
            lines[key.name, key.holder].append(key.line)
    except keys.Unreadable:
        return None
    doubled: defaultdict[str, list[int]] = defaultdict(list)
    for (name, _), where in lines.items():
        if len(where) > 1:
            doubled[name] += where
    return dict(doubled)


def _key_reader(path: str) -> keys.KeyReader | None:
    name = posixpath.basename(path)
    read = _KEY_READERS.get(name) or _KEY_READERS.get(posixpath.splitext(name)[1])
    if not read and (name.startswith(".env.") or name.endswith(("env.example", "env.sample"))):
        return keys.assigned_keys
    return read


def parses(suffix: str, content: bytes) -> bool:
    return why_unparsable(suffix, content) is None


def why_unparsable(suffix: str, content: bytes) -> str | None:
    """By a strict parser, which also refuses a doubled key. None for a kind of file that we have no parser for."""
    parse = _PARSERS.get(suffix)
    if parse is None:
        return None
    try:
        parse(content)
    except (ValueError, SyntaxError, RecursionError, configparser.Error, expat.ExpatError) as error:
        return " ".join(f"{error}.".replace("<unknown>, ", "").split())
    return None


def _refuse_doubles(keys: list[str]) -> None:
    if len(set(keys)) < len(keys):
        raise ValueError(f"the key {Counter(keys).most_common(1)[0][0]} stands twice")


def _python(content: bytes) -> None:
    """Its tree-sitter grammar also takes what Python refuses, such as a wrong indent."""
    with warnings.catch_warnings(action="ignore"):
        ast.parse(content)


def _json(content: bytes) -> None:
    json.loads(content, object_pairs_hook=lambda pairs: _refuse_doubles([key for key, _ in pairs]))


def _toml(content: bytes) -> None:
    tomllib.loads(content.decode("utf-8-sig"))


def _ini(content: bytes) -> None:
    configparser.RawConfigParser(allow_no_value=True).read_string(content.decode("utf-8-sig", errors="replace"))


def _xml(content: bytes) -> None:
    expat.ParserCreate().Parse(content, True)


def _yaml(content: bytes) -> None:
    # Imported here, since it is slow to load and the search for doubled keys does without it.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

    try:
        # Nodes, not values, so that a project's own tags need no constructor.
        waiting: list[Node] = list(YAML(typ="safe", pure=True).compose_all(content))
    except YAMLError as error:
        raise ValueError(str(error)) from error
    seen = set()
    while waiting:
        node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, SequenceNode):
            waiting += node.value
        if isinstance(node, MappingNode):
            _refuse_doubles([key.value for key, _ in node.value if isinstance(key, ScalarNode)])
            waiting += [value for _, value in node.value]


_PARSERS: dict[str, Callable[[bytes], None]] = {
    ".py": _python,
    ".pyi": _python,
    ".json": _json,
    ".ipynb": _json,
    ".toml": _toml,
    ".ini": _ini,
    ".cfg": _ini,
    ".xml": _xml,
    ".svg": _xml,
    ".csproj": _xml,
    ".yml": _yaml,
    ".yaml": _yaml,
}
