"""Whether a file passes its format's own strict parser."""

import ast
import configparser
import json
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from xml.parsers import expat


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
    documents, _ = read_yaml(content.decode(json.detect_encoding(content)))  # YAML allows JSON's encodings
    waiting = list(documents)
    seen = set()
    while waiting:
        node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if node.id == "sequence":
            waiting += node.value
        if node.id == "mapping":
            _refuse_doubles([key.value for key, _ in node.value if key.id == "scalar"])
            waiting += [value for _, value in node.value]


@lru_cache(maxsize=8)  # the parser is slow, and a rule and the checks of its result read the same versions
def read_yaml(text: str) -> tuple[list[Any], bool]:
    """Each document's root node, and whether an anchor's name is used twice. Raises ValueError.

    Nodes, not values, so that a project's own tags need no constructor.
    """
    from ruamel.yaml import YAML  # it is slow to load
    from ruamel.yaml.error import ReusedAnchorWarning, YAMLError

    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            documents = list(YAML(typ="safe", pure=True).compose_all(text))
        except YAMLError as error:
            raise ValueError(str(error)) from error
    return documents, any(each.category is ReusedAnchorWarning for each in warned or ())


_PARSERS: dict[str, Callable[[bytes], None]] = {
    **dict.fromkeys((".py", ".pyi"), _python),
    **dict.fromkeys((".json", ".ipynb"), _json),
    **dict.fromkeys((".ini", ".cfg"), _ini),
    **dict.fromkeys((".xml", ".svg", ".csproj"), _xml),
    **dict.fromkeys((".yml", ".yaml"), _yaml),
    ".toml": _toml,
}
