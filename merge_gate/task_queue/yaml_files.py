"""Reads and writes the exchange's YAML. Anyone can put a file there, so what reading one may cost is bounded."""

from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.emitter import RoundTripEmitter
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

MOST_BYTES = 4_000_000
MOST_VALUES = 100_000
MOST_LEVELS = 50

_TOO_DEEP = f"it is nested more than {MOST_LEVELS} levels deep"
_TOO_LARGE = f"it is too large: over {MOST_VALUES:,} values or {MOST_BYTES:,} characters, with its aliases written out"


def read_text(path: Path) -> str:
    """Raises ValueError for a file over the limit."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"it is larger than {MOST_BYTES:,} bytes")
    return path.read_text(encoding="utf-8-sig")


def load_yaml(text: str) -> Any:
    """Keeps comments and quotes, so that they are written back. Raises ValueError for a text over a limit."""
    # The parser reads ahead through comments and through a line's values before the composer can count them.
    if text.count("\n") + text.count(",") > MOST_VALUES:
        raise ValueError(_TOO_LARGE)
    return _new_yaml().load(text)


def dump_yaml(data: Any) -> str:
    text = StringIO()
    _new_yaml().dump(data, text)
    return text.getvalue()


def _new_yaml() -> YAML:
    """One for each file, since a parser that has failed keeps that file's anchors."""
    yaml = YAML()
    yaml.Composer = _BoundedComposer
    yaml.Emitter = _Emitter
    yaml.preserve_quotes = True
    yaml.width = 1 << 20  # never fold a line
    return yaml


class _Emitter(RoundTripEmitter):
    def analyze_scalar(self, scalar: Any) -> Any:
        """It looks at each character for what needs quotes. A block, such as a directive, is never quoted."""
        is_a_block = self.event.style == "|"
        analysis = super().analyze_scalar("\n" if is_a_block else scalar)
        analysis.scalar = scalar
        return analysis


class _Size(NamedTuple):
    """Of a node, with its aliases written out."""

    values: int
    characters: int
    levels: int


class _BoundedComposer(Composer):
    """Measures each node as it is parsed, and so stops before anything has followed an alias."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self._sizes: dict[Node, _Size] = {}
        self._open_levels = 0
        self._values_read = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._open_levels += 1
        self._values_read += 1
        _require_within_limits(_Size(self._values_read, 0, self._open_levels))
        node = super().compose_node(parent, index)
        self._open_levels -= 1
        if node not in self._sizes:
            self._sizes[node] = self._measure(node)
            _require_within_limits(self._sizes[node])
        return node

    def _measure(self, node: Node) -> _Size:
        if isinstance(node, ScalarNode):
            return _Size(values=1, characters=len(node.value), levels=1)
        if node.end_mark is None:  # still being parsed, so this is an alias inside its own anchor
            raise ValueError("it is nested in itself")
        children = node.value
        if isinstance(node, MappingNode):
            children = [child for key_and_value in node.value for child in key_and_value]
        sizes = [self._sizes[child] for child in children]
        return _Size(
            values=1 + sum(size.values for size in sizes),
            characters=sum(size.characters for size in sizes),
            levels=1 + max((size.levels for size in sizes), default=0),
        )


def _require_within_limits(size: _Size) -> None:
    if size.levels > MOST_LEVELS:
        raise ValueError(_TOO_DEEP)
    if size.values > MOST_VALUES or size.characters > MOST_BYTES:
        raise ValueError(_TOO_LARGE)
