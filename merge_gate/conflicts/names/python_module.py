"""What a Python module defines, and what each name in it refers to."""

import ast
import re
import warnings
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from merge_gate.conflicts.names.sources import whole_word

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_SCOPES = (*_FUNCTIONS, ast.ClassDef)
# Code that catches one of these expects that a name may be missing.
_MISSING_ERRORS = {"ImportError", "ModuleNotFoundError", "NameError", "AttributeError"}
_NAME_MAKERS = {"globals", "locals", "vars", "exec", "__dict__", "modules", "setattr"}
_PLAIN_BASES = {"object", "ABC"}


class Dotted(NamedTuple):
    # As in an import: 0 is absolute, and more counts the dots. None starts in the module itself.
    level: int | None
    parts: tuple[str, ...]


class Reference(NamedTuple):
    line: int
    to: Dotted


# What a name stands for: an import, a class that it is an instance of, or something unknown.
_Meaning = Dotted | ast.expr | None
_Scope = Mapping[str, _Meaning]


@dataclass(frozen=True)
class Module:
    tree: ast.Module
    text: str
    # One search asks about many names, and these are the same for each.
    _scope_of: Callable[[ast.AST], _Scope] = field(default_factory=lambda: cache(_scope), init=False, compare=False)
    _members: dict[str, set[str] | None] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def names(self) -> _Scope:
        declared = [name for node in self.nodes_around("global") if isinstance(node, ast.Global) for name in node.names]
        return {**_scope(self.tree), **dict.fromkeys(declared)}

    @cached_property
    def classes(self) -> dict[str, ast.ClassDef]:
        return {node.name: node for node in self.tree.body if isinstance(node, ast.ClassDef)}

    @cached_property
    def may_define_anything(self) -> bool:
        if "*" in self.names or "__getattr__" in self.names:
            return True
        at_import = _words(*_own_nodes(self.tree))
        return "globals" in _words(*self.nodes_around("globals")) or not _NAME_MAKERS.isdisjoint(at_import)

    def assigns_attribute(self, name: str) -> bool:
        """Also by a string, or by asking whether it is there."""
        for node in self.nodes_around(name):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr == name:
                return True
            if not (isinstance(node, ast.Call) and _words(node.func) & {"setattr", "hasattr"}):
                continue
            if any(isinstance(each, ast.Constant) and each.value == name for each in node.args):
                return True
        return False

    def nodes_around(self, word: str) -> Iterator[ast.AST]:
        """Those of the statements that hold the word. A walk of the whole tree would take many times as long."""
        lines = self._lines_with(word)
        pending: list[ast.AST] = [self.tree]
        while pending:
            node = pending.pop()
            yield node
            pending += [child for child in ast.iter_child_nodes(node) if _may_reach(child, lines)]

    @cached_property
    def references(self) -> list[Reference]:
        return list(self._references(self.tree, [], None, range(1, len(self._lines) + 1)))

    def references_around(self, word: str) -> Iterator[Reference]:
        """In the statements that hold the word."""
        return self._references(self.tree, [], None, self._lines_with(word))

    def _lines_with(self, word: str) -> list[int]:
        pattern = whole_word(word)
        return [number for number, line in enumerate(self._lines, 1) if word in line and pattern.search(line)]

    @cached_property
    def _lines(self) -> list[str]:
        """As the parser counts them."""
        return re.split(r"\r\n?|\n", self.text)

    def all_members(self, name: str) -> set[str] | None:
        """With the inherited ones. None if the class may have members that this module does not show."""
        if name not in self._members:
            self._members[name] = self._find_members(name, ())
        return self._members[name]

    def _find_members(self, name: str, below: Sequence[str]) -> set[str] | None:
        node = self.classes.get(name)
        if not node or node.keywords or name in below:
            return None
        if any("dataclass" not in _words(*ast.walk(decorator)) for decorator in node.decorator_list):
            return None
        found = members(node)
        if found & {"__getattr__", "__getattribute__", "__new__"} or _NAME_MAKERS & _words(*ast.walk(node)):
            return None
        for base in node.bases:
            if _PLAIN_BASES & _words(base):
                continue
            inherited = self._find_members(ast.unparse(base), [*below, name])
            if inherited is None:
                return None
            found |= inherited
        return found

    def _references(
        self, node: ast.AST, scopes: list[_Scope], class_scope: _Scope | None, lines: Sequence[int]
    ) -> Iterator[Reference]:
        """`scopes` are those of the enclosing functions, innermost first. No function sees a class's scope."""
        visible = scopes if class_scope is None else [class_scope, *scopes]
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (Reference(alias.lineno, _imported(node, alias)) for alias in node.names)
        elif isinstance(node, ast.Name) and not any(node.id in scope for scope in visible):
            yield Reference(node.lineno, Dotted(None, (node.id,)))
        elif isinstance(node, ast.Attribute) and (dotted := self._resolve(node, visible)):
            yield Reference(node.end_lineno or node.lineno, dotted)
        for child in _unguarded_children(node):
            if not _may_reach(child, lines):
                continue
            if isinstance(child, ast.ClassDef):
                yield from self._references(child, scopes, self._scope_of(child), lines)
            elif isinstance(child, _FUNCTIONS):
                # Defaults, decorators and annotations do see the class around them.
                outside = {name: None for name in _words(*_signature_nodes(child)) if name in (class_scope or ())}
                scope = {**outside, **self._scope_of(child), **self._self(node, child)}
                yield from self._references(child, [scope, *scopes], None, lines)
            else:
                yield from self._references(child, scopes, class_scope, lines)

    def _self(self, parent: ast.AST, function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> _Scope:
        if not isinstance(parent, ast.ClassDef) or self.classes.get(parent.name) is not parent:
            return {}
        return {
            each.arg: Dotted(None, (parent.name,)) for each in function.args.args[:1] if each.arg in ("self", "cls")
        }

    def _resolve(self, node: ast.expr, scopes: Sequence[_Scope], *, follow: bool = True) -> Dotted | None:
        """A call stands for what is called, since an instance has its class's members."""
        if isinstance(node, ast.Call):
            return self._resolve(node.func, scopes, follow=False)
        if isinstance(node, ast.Attribute):
            owner = self._resolve(node.value, scopes, follow=follow)
            return owner and Dotted(owner.level, (*owner.parts, node.attr))
        if not isinstance(node, ast.Name):
            return None
        scope = next((scope for scope in scopes if node.id in scope), self.names)
        meaning = scope.get(node.id)
        if isinstance(meaning, ast.expr):
            return self._resolve(meaning, scopes, follow=False) if follow else None
        if meaning is None and scope is self.names:
            return Dotted(None, (node.id,))
        return meaning


@lru_cache(maxsize=8)
def parse_module(text: str) -> Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as those for a bad escape, which are not ours to print
            return Module(ast.parse(text), text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _may_reach(node: ast.AST, lines: Sequence[int]) -> bool:
    """False for a statement that stands on none of these lines, which are in order."""
    if not isinstance(node, ast.stmt):
        return True
    decorators = getattr(node, "decorator_list", ())
    first = decorators[0].lineno if decorators else node.lineno
    position = bisect_left(lines, first)
    return position < len(lines) and lines[position] <= (node.end_lineno or first)


def members(node: ast.ClassDef) -> set[str]:
    return {*_scope(node), *_stored_attributes(node)}


def _stored_attributes(root: ast.AST) -> set[str]:
    return {node.attr for node in ast.walk(root) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}


def _words(*nodes: ast.AST) -> set[str]:
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return names | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def _signature_nodes(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(function):
        if not isinstance(child, ast.stmt):
            yield from ast.walk(child)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Not those inside a nested function or class."""
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)


def _unguarded_children(node: ast.AST) -> Iterator[ast.AST]:
    guards: list[ast.AST] = []
    body: list[ast.stmt] = []
    if isinstance(node, ast.Try):
        guards = [handler.type or ast.Name("NameError") for handler in node.handlers]
        body = node.body
    elif isinstance(node, ast.With):
        guards = [item.context_expr for item in node.items]
        body = node.body
    is_guarded = any(_MISSING_ERRORS & _words(*ast.walk(guard)) for guard in guards)
    return (child for child in ast.iter_child_nodes(node) if not (is_guarded and child in body))


def _imported(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Dotted:
    if isinstance(node, ast.Import):
        return Dotted(0, tuple(alias.name.split(".")))
    package = node.module.split(".") if node.module else []
    return Dotted(node.level, (*package, alias.name))


def _scope(scope: ast.AST) -> _Scope:
    """A name that is bound in two ways has no known meaning."""
    meanings: defaultdict[str, set[_Meaning]] = defaultdict(set)
    calls: dict[ast.AST, ast.expr] = {}
    for node in _own_nodes(scope):  # an assignment comes before its targets
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            calls |= dict.fromkeys(node.targets, node.value)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            meanings[node.id].add(calls.get(node))
        elif isinstance(node, ast.arg):
            meanings[node.arg].add(node.annotation)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                if isinstance(node, ast.Import) and not alias.asname:
                    package = alias.name.partition(".")[0]
                    meanings[package].add(Dotted(0, (package,)))
                else:
                    meanings[alias.asname or alias.name].add(_imported(node, alias))
        elif not isinstance(node, ast.alias):
            # Functions, classes, `except ... as`, the captures of a `match`, and type parameters.
            name = getattr(node, "name", None) or getattr(node, "rest", None)
            if isinstance(name, str):
                meanings[name].add(None)
    return {name: found.pop() if len(found) == 1 else None for name, found in meanings.items()}
