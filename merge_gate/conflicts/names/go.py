"""Removed names in Go: a package's functions, types, variables and constants."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from merge_gate.conflicts.names.sources import Definition, Language, Sources, Suspect
from merge_gate.conflicts.names.tokens import BLOCK_COMMENT, LINE_COMMENT, Tokens, is_word, tokenizer
from merge_gate.model.facts import Use

tokens_of = tokenizer(f"{LINE_COMMENT}|{BLOCK_COMMENT}", r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`""")
_MAY_DEFINE = re.compile(r"(?m)^(?:(?:func|type|var|const) +|\t)(\w+)")
_DECLARING = ("func", "type", "var", "const")
_NO_USE_AFTER = (".", "package", "goto", "break", "continue")
# Built-ins that projects used to define for themselves, and the names that nothing can refer to.
_NEVER_MISSING = {"min", "max", "clear", "any", "comparable", "_", "init"}


def _definitions(text: str) -> set[Definition] | None:
    tokens = tokens_of(text)
    if not tokens:
        return None
    names = {word for index, word in enumerate(tokens.texts) if is_word(word) and _is_declared(tokens, index)}
    return {Definition(name) for name in names - _NEVER_MISSING}


def _is_declared(tokens: Tokens, index: int) -> bool:
    """At the top level, alone or in a group."""
    while tokens[index - 1] == "," and is_word(tokens[index - 2]):
        index -= 2
    group = tokens.parents[index]
    if group < 0:
        return tokens[index - 1] in _DECLARING
    is_group = tokens.parents[group] < 0 and tokens[group - 1] in ("type", "var", "const")
    return is_group and (tokens.starts_a_line(index) or tokens[index - 1] in ("(", ";"))


def _may_bind(tokens: Tokens, index: int) -> bool:
    """As a variable, a parameter, a field or a method."""
    if tokens[index - 1] in _DECLARING or tokens[tokens.parents[index] - 1] in ("interface", "var", "const", "import"):
        return _is_first_in_its_entry(tokens, index)
    if tokens[index - 1] == ")" and tokens.parents[index] < 0 and tokens[index + 1] == "(":
        return True
    last = index
    while tokens[last + 1] == "," and is_word(tokens[last + 2]):
        last += 2
    following = tokens[last + 1]
    if tokens.starts_a_line(last + 1):
        return False
    if following == "[":  # an array's type, unless it is an index
        after = tokens.closers[last + 1] + 1
        return not tokens.starts_a_line(after) and (is_word(tokens[after]) or tokens[after] in ("*", "["))
    return is_word(following) or following in (":=", "*", "...", "<")


def _is_first_in_its_entry(tokens: Tokens, index: int) -> bool:
    return tokens.starts_a_line(index) or tokens[index - 1] in (*_DECLARING, "(", "{", ",", ";")


def _broken_uses(suspect: Suspect, sources: Sources) -> Iterator[Use]:
    folder = dirname(suspect.path)
    files = {path: sources.parsed(path, tokens_of) for path in sources.mentioning(suspect.name) if path.endswith(".go")}
    for path, tokens in files.items():
        if dirname(path) == folder and (not tokens or any(_is_declared(tokens, i) for i in tokens.find(suspect.name))):
            return
    for path, tokens in files.items():
        if not tokens:
            continue
        if dirname(path) == folder:
            indexes = _bare_uses(tokens, suspect.name)
        else:
            indexes = _qualified_uses(tokens, suspect.name, folder, sources)
        yield from (Use(path, tokens.lines[index]) for index in indexes)


def _imports(tokens: Tokens) -> Iterator[tuple[str, str]]:
    """The name in this file, and the path."""
    for start in tokens.find("import"):
        end = tokens.closers.get(start + 1, start + 2)
        for index in range(start + 1, end + 1):
            if tokens[index].startswith('"'):
                path = tokens[index].strip('"')
                before = tokens[index - 1]
                has_alias = before == "." or (is_word(before) and before != "import")
                yield before if has_alias else basename(path), path


def _bare_uses(tokens: Tokens, name: str) -> list[int]:
    # A package's name is only most often the last part of its path.
    if any(alias in (".", name) or name in re.split(r"\W", path) for alias, path in _imports(tokens)):
        return []
    bare = [index for index in tokens.find(name) if tokens[index - 1] not in _NO_USE_AFTER]
    if any(_may_bind(tokens, index) for index in bare):
        return []
    # Before a colon it may be a field or a label.
    return [index for index in bare if tokens[index + 1] != ":" or tokens[index - 1] == "case"]


def _qualified_uses(tokens: Tokens, name: str, folder: str, sources: Sources) -> list[int]:
    aliases = [alias for alias, path in _imports(tokens) if _is_import_of(folder, path, sources)]
    unshadowed = [alias for alias in aliases if not any(tokens[i + 1] == ":=" for i in tokens.find(alias))]
    return [
        i for i in tokens.find(name) if tokens[i - 1] == "." and tokens[i - 2] in unshadowed and tokens[i - 3] != "."
    ]


def _is_import_of(folder: str, imported: str, sources: Sources) -> bool:
    for path, text in sources.texts.items():
        module = re.search(r'(?m)^module\s+"?([^\s"]+)', text) if basename(path) == "go.mod" else None
        if module and f"{imported}/".startswith(f"{module[1]}/"):
            inside = imported.removeprefix(module[1])
            if f"{dirname(path)}{inside}".strip("/") == folder:
                return True
    return False


GO = Language((".go",), _MAY_DEFINE, _definitions, _broken_uses, scope_of=dirname, manifest="go.mod")
