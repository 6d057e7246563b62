"""Removed names in Rust: items and methods that are gone from every file, and a file's imports."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from merge_gate.conflicts.names.sources import Definition, Language, Sources, Suspect
from merge_gate.conflicts.names.tokens import LINE_COMMENT, Tokens, is_word, tokenizer
from merge_gate.model.facts import Use

_COMMENT = rf"{LINE_COMMENT}|/\*(?s:/\*.*?\*/|.)*?\*/"
_LITERAL = r"""[bc]?r(?P<hashes>#*)"(?s:.*?)"(?P=hashes)|"(?:\\(?s:.)|[^"\\])*+"|'(?:\\.[^'\n]*|[^'\\\n])'|'\w+"""
tokens_of = tokenizer(_COMMENT, _LITERAL)
_MAY_DEFINE = re.compile(
    r"(?m)\b(?:fn|struct|enum|trait|type|const|static|union|mod|macro_rules!) +(\w+)|\buse +(.*)|^ +([\w, ]+),$"
)
_DECLARING = ("fn", "struct", "enum", "trait", "type", "const", "static", "union", "mod")
_OWN_ROOTS = ("crate", "super", "self")
# The prelude and the standard library's macros, and what `derive` and the blanket implementations give to a type.
_PROVIDED = re.compile(
    r"Result|Option|Ok|Err|Some|None|Vec|String|Box|Default|Debug|Clone|Copy|(Try)?(From|Into)\w*|To\w+|As(Ref|Mut)"
    r"|\w*Iterator|Future|Fn(Mut|Once)?|Drop|Send|Sync|Hash|(Partial)?(Eq|Ord)|drop|size_of\w*|align_of\w*|assert\w*|e?print(ln)?|write(ln)?|format"
    r"|vec|matches|env|panic|self|default|clone|fmt|eq|ne|cmp|partial_cmp|hash|(try_)?(from|into)|to_string|to_owned"
    r"|parse|builder|(de)?serialize|std|core|alloc"
)


def _definitions(text: str) -> set[Definition] | None:
    tokens = tokens_of(text)
    if not tokens:
        return None
    found = {Definition(tokens[i]) for use in _use_statements(tokens) for i in use if _is_imported(tokens, i)}
    found |= {Definition(word, _owner(tokens, i)) for i, word in enumerate(tokens.texts) if _is_declared(tokens, i)}
    return {each for each in found if not _PROVIDED.fullmatch(each.name)}


def _is_declared(tokens: Tokens, index: int) -> bool:
    before = tokens[index - 1]
    if before in ("!", "mut"):
        return tokens[index - 2] in ("macro_rules", "static")
    is_a_pointer = before == "const" and tokens[index - 2] == "*"
    return before in _DECLARING and is_word(tokens[index]) and tokens[index] != "fn" and not is_a_pointer


def _head_of(tokens: Tokens, opener: int) -> list[str]:
    """The tokens of the item that this brace opens."""
    start = opener
    while tokens[start - 1] not in ("", ";", "{", "}", "]"):
        start -= 1
    return tokens.texts[start:opener]


def _owner(tokens: Tokens, index: int) -> str | None:
    """The type or trait whose block it stands in."""
    if tokens.parents[index] < 0:
        return None
    head = re.sub(r"<[^<>]*(<[^<>]*>[^<>]*)*>| where .*", "", " ".join(_head_of(tokens, tokens.parents[index])))
    found = re.match(r"(?:pub (?:\(.*\) )?)?(?:unsafe )?(?:trait (\w+)|impl .*?(\w+) *$)", head)
    return found and (found[1] or found[2])


def _use_statements(tokens: Tokens) -> list[range]:
    return [tokens.until(index + 1, ";") for index in tokens.find("use") if tokens[index + 1] != "<"]


def _is_imported(tokens: Tokens, index: int) -> bool:
    return is_word(tokens[index]) and tokens[index + 1] in (",", "}", ";")


def _broken_uses(suspect: Suspect, sources: Sources) -> list[Use]:
    definer = sources.parsed(suspect.path, tokens_of)
    uses = []
    if definer and not suspect.owner:
        uses = [Use(suspect.path, definer.lines[index]) for index in _bare_uses(definer, suspect.name)]
    if not definer or _may_provide(definer, suspect.name) or _may_provide_anything(definer, suspect):
        return uses
    qualified = list(_qualified_uses(suspect, sources))
    # Any `pub use` may lead to a definition in another file, so a path is judged only if there is none at all.
    everywhere = (sources.parsed(path, tokens_of) for path in sources.mentioning(suspect.name) if path.endswith(".rs"))
    if qualified and any(not tokens or _may_provide(tokens, suspect.name) for tokens in everywhere):
        return uses
    return uses + qualified


def _may_provide(tokens: Tokens, name: str) -> bool:
    for index in tokens.find(name):
        opener = tokens.parents[index]
        is_given_to_a_macro = tokens[opener - 1] == "!" and tokens.parents[opener] < 0
        if _is_declared(tokens, index) or tokens[index - 1] == "as" or is_given_to_a_macro:
            return True
        if opener >= 0 and "enum" in _head_of(tokens, opener):
            return True
    from_elsewhere = (use for use in _use_statements(tokens) if tokens[use.start - 2] in ("pub", ")"))
    return any(tokens[index] == name for use in from_elsewhere for index in use)


def _bare_uses(tokens: Tokens, name: str) -> list[int]:
    """In the file that had it, which now neither defines nor imports it."""
    if name not in tokens.texts or _may_provide(tokens, name):
        return []
    for use in _use_statements(tokens):
        # In a nested module, `use super::*` brings only this file's own names.
        is_own = tokens.parents[use.start] >= 0 and tokens.texts[use.start : use.stop] == ["super", "::", "*"]
        if not is_own and any(tokens[i] == "*" or (tokens[i] == name and tokens[i + 1] != "::") for i in use):
            return []
        if any((tokens[i], tokens[i + 2], tokens[i + 3]) == (name, "{", "self") for i in use):
            return []
    bare = [
        index
        for index in tokens.find(name)
        if tokens[index - 1] not in (".", "::") and not _in_attribute(tokens, index)
    ]
    if name[0].isupper():
        is_a_parameter = any(tokens[i - 1] in ("<", ",") and tokens[i + 1] == ":" for i in bare)
        return [] if is_a_parameter or len(name) == 1 else [i for i in bare if tokens[i + 1] != "="]
    calls = [index for index in bare if tokens[index + 1] == "("]
    # Any other mention may be a variable that holds a function, or a crate.
    return calls if calls == bare else []


def _in_attribute(tokens: Tokens, index: int) -> bool:
    while (index := tokens.parents[index]) >= 0:
        if "#" in (tokens[index - 1], tokens[index - 2]):
            return True
    return False


def _qualified_uses(suspect: Suspect, sources: Sources) -> Iterator[Use]:
    module = basename(suspect.path).removesuffix(".rs")
    if module == "mod":
        module = basename(dirname(suspect.path))
    qualifier = suspect.owner or module
    if qualifier in ("lib", "main"):
        qualifier = "crate"
    for path in sources.mentioning(suspect.name, qualifier):
        is_of_another_crate = qualifier == "crate" and not path.startswith(dirname(suspect.path))
        tokens = sources.parsed(path, tokens_of)
        if not tokens or is_of_another_crate or _is_foreign(tokens, qualifier, sources):
            continue
        for index in tokens.find(suspect.name):
            before = _qualifier_of(tokens, index)
            if suspect.owner and before in ("self", "Self"):
                before = _enclosing_owner(tokens, index)
            if before == qualifier:
                yield Use(path, tokens.lines[index])


def _may_provide_anything(definer: Tokens, suspect: Suspect) -> bool:
    if suspect.owner:
        return "Deref" in definer.texts
    public = (use for use in _use_statements(definer) if definer[use.start - 2] in ("pub", ")"))
    return "include" in definer.texts or any(definer[index] == "*" for use in public for index in use)


def _qualifier_of(tokens: Tokens, index: int) -> str | None:
    """The `a` of `a::name`, of `use a::{name}` and of `a.name()`."""
    opener = tokens.parents[index]
    if tokens[index - 1] in ("{", ",") and tokens[opener - 1] == "::":
        return tokens[opener - 2]
    if tokens[index - 1] == "::" or (tokens[index - 1], tokens[index - 2], tokens[index + 1]) == (".", "self", "("):
        return tokens[index - 2]
    return None


def _enclosing_owner(tokens: Tokens, index: int) -> str | None:
    while index >= 0:
        if owner := _owner(tokens, index):
            return owner
        index = tokens.parents[index]
    return None


def _is_foreign(tokens: Tokens, qualifier: str, sources: Sources) -> bool:
    """Whether the file reaches a module or type of that name through another crate, as in `std::fs`."""
    manifests = (text for path, text in sources.texts.items() if basename(path) == "Cargo.toml")
    crates = {name.replace("-", "_") for text in manifests for name in re.findall(r'(?m)^name *= *"(.+)"', text)}
    for index in tokens.find(qualifier):
        root = index
        while _qualifier_of(tokens, root) and tokens[root - 1] != ".":
            root = root - 2 if tokens[root - 1] == "::" else tokens.parents[root] - 2
        if root != index and tokens[root] not in (*_OWN_ROOTS, *crates):
            return True
    return False


RUST = Language((".rs",), _MAY_DEFINE, _definitions, _broken_uses, manifest="Cargo.toml")
