"""Whether the sides' new definitions get in each other's way, though their names differ."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from merge_gate.resolving.rules.claims import CLAIM_ONE_THING, Claims, Slot, claim_one_thing, words_of
from merge_gate.resolving.rules.patterns import any_shadows
from merge_gate.resolving.rules.text import TextConflict
from merge_gate.syntax.code import ParsedFile, Statement
from merge_gate.syntax.languages import read_code

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_FOR_ANY_METHOD = ("route", "api_route", "all", "websocket")
_ENTRY_POINTS = (*_METHODS, *_FOR_ANY_METHOD, "command", "group")
# A decorator with one of these words adds to a chain, which runs in the order of the file.
_CHAIN = re.compile(
    r"middleware|before|after|teardown|startup|shutdown|hook|listener|listens|receiver|subscribe|event|interceptor"
    r"|processor|callback|validator|handler"
)
_LITERAL = r"""-?\d[\w.]*|"[^"\n]*"|'[^'\n]*'|1 << \d+"""
# Also as `Code(3)`, `3 as const` or `3 as u8`.
_VALUE = re.compile(rf"(?:[\w.:]+\()?({_LITERAL})(?:\)| as \w+)?")
_NUMBERED_NAME = re.compile(r"(?!_?test)(\D*)(\d+)_?\D.*", re.IGNORECASE)

_ByScope = dict[str, list[Statement]]


def has_a_fixed_place(statement: Statement) -> bool:
    definition = statement.definition
    if not definition:
        return False
    # With an argument such as 404, a handler is found by that.
    marks = [mark for mark in definition.marks if not (mark.subject and mark.name.endswith(("handler", "validator")))]
    words = [word for mark in marks for word in words_of(mark.name.rpartition(".")[2])]
    return definition.has_fixed_place or any(map(_CHAIN.fullmatch, words))


def why_definitions_are_rivals(conflict: TextConflict) -> str | None:
    branch, ancestor, remote = (read_code(conflict.path, text) for text in conflict.versions)
    if not (branch and ancestor and remote):
        return None
    old = _by_scope(ancestor)
    by_branch, by_remote = _by_scope(branch, ancestor, remote), _by_scope(remote, ancestor, branch)
    for scope in by_branch.keys() & by_remote.keys():
        sides = (old.get(scope, []), by_branch[scope], by_remote[scope])
        claims = [[found for found in map(_claims, statements) if found] for statements in sides]
        if claim_one_thing(*claims) or _share_a_route(*sides[1:]) or _share_a_subject(remote, *sides):
            return CLAIM_ONE_THING
        if not _short_names(sides[1]).isdisjoint(_short_names(sides[2])):
            return CLAIM_ONE_THING
    for new, other in ((by_branch, remote), (by_remote, branch)):
        for name in (name for statements in new.values() for statement in statements for name in statement.names):
            if _other_uses(name, other) > _other_uses(name, ancestor):
                return f"One side defines `{name}`, and the other began to use that name for something else."
    return None


def _by_scope(code: ParsedFile, *unless_in: ParsedFile) -> _ByScope:
    found: _ByScope = defaultdict(list)
    for name, statements in code.definitions.items():
        if not any(name in other.definitions for other in unless_in):
            found[statements[0].scope] += statements
    return dict(found)


def _short_names(statements: Sequence[Statement]) -> set[str]:
    """So that `fmt::Display` and `std::fmt::Display` are one trait."""
    return {re.sub(r"(?<= as )(\w+::)+", "", name) for statement in statements for name in statement.names}


def _other_uses(name: str, code: ParsedFile) -> int:
    """In a file that does not define it: as a built-in, or as a member that a method sets."""
    owner, _, word = name.rpartition(".")
    if owner:
        return word.isidentifier() and owner in code.owners_of(word)
    return sum(target == (None, (name,)) for _, target in code.references(name))


def _claims(statement: Statement) -> Claims:
    """Its own value, those of its members or of the keys in it, and the numbers in its name and its decorators."""
    claims: dict[Slot, str] = {}
    if numbered := _NUMBERED_NAME.fullmatch(statement.names[0].rpartition(".")[2]):
        claims[numbered[1], ""] = numbered[2]
    for mark in statement.definition.marks if statement.definition else ():
        for key, number in re.findall(r"(?:^\(?|\b(\w+) *[=:] *)(\d+)(?![\w.])", mark.arguments):
            claims[(mark.name, key) if key else (mark.name,)] = number
    for each in (statement, *statement.members):
        value = each.value_text
        returned = re.findall(r"(?m)\breturn (.*?);?\s*}?$", each.text) if each is not statement else []
        if len(returned) == 1:
            value = returned[0]
        name = each.names[0].rpartition(".")[2] if each.names else ""
        if literal := _VALUE.fullmatch(value):
            slots = [(), tuple(words_of(name)[-1:])] if each is statement else [(name,)]
            claims |= dict.fromkeys(slots, literal[1].strip("'\""))
        elif re.fullmatch(r"(?s)[&\w. ]*\{.*", value):
            claims |= {(key,): found.strip("'\"") for key, found in re.findall(rf"\b(\w+)['\"]?: *({_LITERAL})", value)}
    return claims


def _marks(statements: Sequence[Statement]) -> Iterator[tuple[str, str | None, str]]:
    """The name and subject of each decorator that may register something, and the name of what it decorates."""
    for statement in statements:
        name = statement.names[0].rpartition(".")[2]
        marks = statement.definition.marks if statement.definition else ()
        found = [(each.name, each.subject and re.sub(r"^\w?['\"]|['\"]$", "", each.subject), name) for each in marks]
        if name.lower().startswith("test") or any(mark.name.endswith("test") for mark in marks):
            # No test is found by its decorators, but a route may have such a name.
            yield from (each for each in found if str(each[1]).startswith("/"))
        else:
            # The other decorators of a route or a command only describe it.
            yield from [each for each in found if each[0].lower().rpartition(".")[2] in _ENTRY_POINTS] or found


def _routes(statements: Sequence[Statement]) -> dict[tuple[str, str], list[str]]:
    """By their router and their method, which is empty for any."""
    found = defaultdict(list)
    for name, subject, _ in _marks(statements):
        router, _, method = name.lower().rpartition(".")
        if subject is not None and (method in (*_METHODS, *_FOR_ANY_METHOD) or subject.startswith("/")):
            found[router, method if method in _METHODS else ""].append("/" + subject.removeprefix("/"))
    return found


def _share_a_route(branch: Sequence[Statement], remote: Sequence[Statement]) -> bool:
    for (ours, our_paths), (theirs, their_paths) in product(_routes(branch).items(), _routes(remote).items()):
        is_one_method = ours[1] == theirs[1] or "" in (ours[1], theirs[1])
        if ours[0] == theirs[0] and is_one_method and any_shadows(our_paths, their_paths):
            return True
    return False


def _share_a_subject(code: ParsedFile, *sides: Sequence[Statement]) -> bool:
    """As two `@app.errorhandler(404)` do. Where an older definition has the same decorator, it may be shared."""
    modules = {each.name for each in code.imports if len(each.target.parts) < 2}
    old, branch, remote = (set(_subjects(statements, modules)) for statements in sides)
    return bool(branch & remote - old)


def _subjects(statements: Sequence[Statement], modules: set[str]) -> Iterator[tuple[str, str | None]]:
    for name, subject, decorated in _marks(statements):
        if subject is not None:  # with no argument, `@cli.command()` takes the function's name
            yield name, (subject or decorated).replace("_", "-")
        elif "." in name and name.partition(".")[0] not in modules:  # an object keeps one, as `@login.user_loader`
            yield name, None
