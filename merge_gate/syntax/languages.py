"""Which language a file is in. A grammar is loaded only when a file needs it."""

import re
from functools import cache, lru_cache
from importlib import import_module
from posixpath import splitext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from merge_gate.syntax.code import ParsedFile
    from merge_gate.syntax.language import Language

# For each module of this package that reads a language, its files. Files of one module can import each other.
SUFFIXES = {
    "python": (".py", ".pyi"),
    "javascript": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    "go": (".go",),
    "rust": (".rs",),
}
_FAMILIES = {suffix: family for family, suffixes in SUFFIXES.items() for suffix in suffixes}


def family_of(path: str) -> str | None:
    """A key of `SUFFIXES`. It loads nothing."""
    return _FAMILIES.get(splitext(path)[1])


def language_of(path: str) -> "Language | None":
    return _load(splitext(path)[1])


@cache
def _load(suffix: str) -> "Language | None":
    if suffix not in _FAMILIES:
        return None
    language: Language = import_module(f"merge_gate.syntax.{_FAMILIES[suffix]}").load(suffix)
    return language


def read_code(path: str, text: str) -> "ParsedFile | None":
    """None for a file of no known language, and for one that its grammar cannot read. Lines end at `\\n`, as in git."""
    language = language_of(path)
    return _read(language, text) if language else None


@lru_cache(maxsize=128)  # a scan reads the base's files again for each change
def _read(language: "Language", text: str) -> "ParsedFile | None":
    from tree_sitter import Parser

    from merge_gate.syntax.code import ParsedFile

    # Bytes that are not UTF-8 can stand only in strings and comments, where any character does as well.
    source = text.removeprefix("\ufeff").encode(errors="replace")
    root = Parser(language.grammar).parse(source).root_node
    if root.has_error and language.grammar_gaps:
        readable = source
        for pattern, replacement in language.grammar_gaps:
            readable = re.sub(pattern, replacement, readable)
        root = Parser(language.grammar).parse(readable).root_node
    return None if root.has_error else ParsedFile(language, source, root)
