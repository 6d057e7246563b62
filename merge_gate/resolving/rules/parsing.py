"""Whether a file parses, with no key doubled."""

import ast
import configparser
import json
import tomllib
import warnings
from collections.abc import Callable
from xml.parsers import expat

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode


def parses(suffix: str, content: bytes) -> bool:
    """True for a kind of file that we have no parser for."""
    parse = _PARSERS.get(suffix)
    if parse is None:
        return True
    try:
        parse(content)
    except (ValueError, SyntaxError, RecursionError, configparser.Error, expat.ExpatError, YAMLError):
        return False
    return True


def _refuse_doubles(keys: list[str]) -> None:
    if len(set(keys)) < len(keys):
        raise ValueError("a key is doubled")


def _python(content: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(content)
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            _refuse_doubles([repr(key.value) for key in node.keys if isinstance(key, ast.Constant)])
        if isinstance(node, ast.Call):
            _refuse_doubles([keyword.arg for keyword in node.keywords if keyword.arg])


def _json(content: bytes) -> None:
    json.loads(content, object_pairs_hook=lambda pairs: _refuse_doubles([key for key, _ in pairs]))


def _toml(content: bytes) -> None:
    tomllib.loads(content.decode("utf-8-sig"))


def _ini(content: bytes) -> None:
    configparser.RawConfigParser(allow_no_value=True).read_string(content.decode("utf-8-sig", errors="replace"))


def _xml(content: bytes) -> None:
    expat.ParserCreate().Parse(content, True)


def _yaml(content: bytes) -> None:
    # Nodes, not values, so that a project's own tags need no constructor.
    waiting: list[Node] = list(YAML(typ="safe", pure=True).compose_all(content))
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
