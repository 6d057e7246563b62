"""Removed names in JavaScript and TypeScript: a module's top-level declarations and imports, and modules."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join, normpath

from merge_gate.conflicts.names.sources import Definition, Language, Sources, Suspect
from merge_gate.conflicts.names.tokens import BLOCK_COMMENT, LINE_COMMENT, Tokens, is_word, tokenizer
from merge_gate.model.facts import Use

_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_STRING = r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'"""
_TEMPLATE = r"`(?:\\(?s:.)|\$\{(?:[^{}`]|`[^`]*`|\{[^{}]*\})*+\}|[^`\\])*+`"
# A slash starts a regular expression only where no value stands before it.
_NO_VALUE_BEFORE = r"(?:(?<=[(,=:\[!&|?])|(?<=[,=:&|?>] )|(?<=return )|(?<=  ))"
_REGEX = _NO_VALUE_BEFORE + r"/(?![/*> ])(?:\\.|\[(?:\\.|[^]\\\n])*+]|[^/\\\n])++/[a-z]*"
# The text between two JSX tags.
_MARKUP_TEXT = r"(?<=[\w\"'}/]>)[^<>{};=]+(?=</|<\w[^<>()]*>[^(]|\{[^{}]*\}[^<>{};=]*</)"
tokens_of = tokenizer(f"{LINE_COMMENT}|{BLOCK_COMMENT}", f"{_STRING}|{_TEMPLATE}|{_REGEX}|{_MARKUP_TEXT}")
_MAY_DEFINE = re.compile(
    r"(?m)\b(?:function\*?|class|const|let|var|interface|type|enum|as) +([\w$]+)|exports\.([\w$]+)"
    r"|^(?:import|export|const|let|var|module\.exports)\b([^(]*?)(?:$|from|require)|^\s+([\w$]+),?$"
)
_DECLARING = ("function", "class", "const", "let", "var", "interface", "type", "enum", "namespace")
_BEFORE_A_VALUE = ("return", "new", "await", "throw", "case", "extends", "implements", "instanceof", "=", "+")
_COMPARING = ("==", "===", "!=", "!==", "<=", ">=", "&&", "||", "=>", "/", "!")
# Runtimes and test runners provide these, so an import of one may go while its uses stay.
_GLOBAL = re.compile(
    r"fetch|Headers|Request|Response|FormData|Blob|File|URL\w*|Text(En|De)coder|Abort\w+|\w+Stream|Event\w*|WebSocket"
    r"|Buffer|process|console|crypto|performance|structuredClone|[ab]to[ab]|(set|clear)(Timeout|Interval|Immediate)"
    r"|Promise|Map|Set|Symbol|require|__dirname|__filename|window|document|React|JSX|describe|it|test|expect|jest|vi"
    r"|Object|Array|String|Number|Boolean|Date|Math|JSON|RegExp|(Type|Range|Aggregate)?Error"
    r"|(before|after)(Each|All)?|define[A-Z]\w+"
)


def _definitions(text: str) -> set[Definition] | None:
    tokens = tokens_of(text)
    if not tokens:
        return None
    declared = {Definition(word) for index, word in enumerate(tokens.texts) if _is_declared(tokens, index)}
    return declared | {Definition(name) for name in _listed_exports(tokens)}


def _is_declared(tokens: Tokens, index: int) -> bool:
    if not is_word(tokens[index]) or tokens[index] in (*_DECLARING, "as", "from"):
        return False
    parent = tokens.parents[index]
    if parent < 0:
        return tokens[index - 1] in (*_DECLARING, "import") or (tokens[index - 2], tokens[index - 1]) == ("*", "as")
    is_list = tokens[parent] == "{" and tokens[parent - 1] in ("import", "type", "const", "let", "var", ",")
    return is_list and tokens.parents[parent] < 0 and tokens[index + 1] in (",", "}")


def _listed_exports(tokens: Tokens) -> Iterator[str]:
    for index in tokens.find("export", "exports"):
        opener = index + 2 if tokens[index + 1] in ("=", "type") else index + 1
        if tokens[index + 1] == ".":
            yield tokens[index + 2]
        elif tokens[opener] == "{":
            inside = range(opener + 1, tokens.closers[opener])
            yield from (tokens[i] for i in inside if is_word(tokens[i]) and tokens[i + 1] in (",", "}", ":"))


def _stem(path: str) -> str:
    """What an import of the file says, however it spells the suffix."""
    return re.sub(r"(/index)?(\.d)?(\.[cm]?[jt]sx?)?$", "", path, count=1)


def _imports_of(definer: str, path: str, tokens: Tokens) -> Iterator[int]:
    """The indexes of the relative paths that name `definer`. Other paths depend on a config that we do not read."""
    for index in tokens.find("from", "import", "require"):
        at = index + 2 if tokens[index + 1] == "(" else index + 1
        is_relative = tokens[at].startswith(('".', "'."))
        if is_relative and _stem(normpath(join(dirname(path), tokens[at][1:-1]))) == _stem(definer):
            yield at


def _broken_uses(suspect: Suspect, sources: Sources) -> Iterator[Use]:
    stem = _stem(suspect.path)
    others = {path for path in sources.paths if path.startswith((f"{stem}.", f"{stem}/index."))} - {suspect.path}
    # A file of another type, or a declaration file, may answer the same import.
    has_namesake = any(_stem(path) == stem or path == f"{stem}.json" for path in others)
    is_imported_in_vain = not has_namesake and _lacks(suspect, sources)
    for path in sources.mentioning(suspect.name):
        if path != suspect.path and not is_imported_in_vain:
            continue
        tokens = sources.parsed(path, tokens_of)
        if not tokens:
            continue
        indexes: list[int] = []
        if path == suspect.path and not suspect.is_module:
            indexes = _uses_in_own_file(tokens, suspect.name)
        elif is_imported_in_vain:
            indexes = list(_imports_of(suspect.path, path, tokens))
            if not suspect.is_module:
                indexes = [use for at in indexes for use in _uses_through(tokens, at, suspect.name)]
        yield from (Use(path, tokens.lines[index]) for index in indexes)


def _lacks(suspect: Suspect, sources: Sources) -> bool:
    if suspect.path not in sources.paths:
        return True
    tokens = sources.parsed(suspect.path, tokens_of)
    if suspect.is_module or not tokens or _may_export_anything(tokens):
        return False
    if any(token[1:-1] == suspect.name for token in tokens.texts if token[0] in "'\""):
        return False
    return all(_is_certain_use(tokens, index) for index in tokens.find(suspect.name))


def _may_export_anything(tokens: Tokens) -> bool:
    for index in tokens.find("export"):
        if tokens[index + 1] in ("*", "=") or tokens[index + 2] == "*":
            return True
    for index in tokens.find("exports"):
        if (tokens[index + 1], tokens[index + 2]) == ("=", "{"):
            if {"...", "["} & set(tokens.texts[index : tokens.closers[index + 2]]):
                return True
        elif tokens[index + 1] != ".":
            return True
    return False


def _uses_through(tokens: Tokens, at: int, name: str) -> list[int]:
    """The uses of `name` by way of the import whose path is at `at`."""
    if tokens[at - 1] == "from":
        end = at - 2
    elif tokens.texts[at - 3 : at] == ["=", "require", "("] and tokens[at + 2] not in (".", "(", "["):
        end = at - 4
    else:
        return []
    bare = [index for index in tokens.find(name) if tokens[index - 1] != "."]
    if tokens[end] == "}":
        listed = [index for index in bare if tokens.closers.get(tokens.parents[index]) == end]
        return [index for index in listed if tokens[index - 1] in ("{", ",", "type") and tokens[index + 1] != "="]
    alias = tokens[end]
    is_namespace = tokens[end - 1] in ("as", "const", "let", "var")
    if not is_namespace or any(index != end and _may_bind(tokens, index) for index in tokens.find(alias)):
        return []
    return [i for i in tokens.find(name) if (tokens[i - 2], tokens[i - 1]) == (alias, ".") and tokens[i - 3] != "."]


def _uses_in_own_file(tokens: Tokens, name: str) -> list[int]:
    # A script that is no module shares its names with every other script on its page.
    is_module = not {"import", "export", "require", "exports"}.isdisjoint(tokens.texts)
    bare = [index for index in tokens.find(name) if tokens[index - 1] not in (".", "#")]
    if not is_module or _GLOBAL.fullmatch(name) or any(_may_bind(tokens, index) for index in bare):
        return []
    return [index for index in bare if _is_certain_use(tokens, index)]


def _may_bind(tokens: Tokens, index: int) -> bool:
    before, after = tokens[index - 1], tokens[index + 1]
    if before in (*_DECLARING, "import", "as", "infer", "using") or after in ("=>", "="):
        return True
    if before == "*" and tokens[index - 2] == "function":
        return True
    if after in (".", "("):
        return False
    if before == "<":  # a type parameter, unless it is a JSX tag
        return is_word(tokens[index - 2]) and tokens[index - 2] != "return"
    if before not in ("(", ",", "{", "[", ":", "...", "readonly", "private", "public", "protected"):
        return False
    return not _is_an_argument(tokens, index)


def _is_an_argument(tokens: Tokens, index: int) -> bool:
    """Of a call or a condition, as opposed to a parameter."""
    opener = tokens.parents[index]
    if tokens[opener] != "(" or tokens[index - 1] not in ("(", ",") or tokens[index + 1] in (":", "?"):
        return False
    if tokens[opener - 1] in ("if", "while", "switch"):
        return True
    return is_word(tokens[opener - 1]) and tokens.after_brackets(opener) not in ("=>", "{", ":")


def _is_certain_use(tokens: Tokens, index: int) -> bool:
    before, after = tokens[index - 1], tokens[index + 1]
    if before in (".", "#") or _may_bind(tokens, index):
        return False
    if after == "(":  # a call, unless it is the head of a method
        return tokens.after_brackets(index + 1) not in ("{", ":")
    if after == ".":
        return is_word(tokens[index + 2]) and not tokens.starts_a_line(index + 2)
    if before == "<" or tokens[index - 2] == "<":
        return before == "<" and tokens[index][0].isupper()
    return before in (*_BEFORE_A_VALUE, *_COMPARING) or _is_an_argument(tokens, index)


JAVASCRIPT = Language(
    _SUFFIXES, _MAY_DEFINE, _definitions, _broken_uses, module_name=lambda path: basename(_stem(path))
)
