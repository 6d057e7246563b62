"""What each language is asked about the nodes of its grammar, and the forms of its answers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

import tree_sitter
from tree_sitter import Node

from merge_gate.syntax.nodes import parent_of, text_of

if TYPE_CHECKING:
    from merge_gate.syntax.code import ParsedFile
    from merge_gate.syntax.sources import Sources


class Origin(NamedTuple):
    """What a name or a dotted path stands for."""

    # Where an import looks, as it spells that. None for a name that no import brings.
    source: str | None
    parts: tuple[str, ...] = ()

    def then(self, *parts: str) -> "Origin":
        return Origin(self.source, (*self.parts, *parts))


class Import(NamedTuple):
    # What it is called in this file: `*` for all of a module's names, and empty if it binds none.
    name: str
    target: Origin
    node: Node
    # Whether it is there for other files to import.
    is_exported: bool = False
    # See `Definition.variant`.
    variant: str = ""

    @property
    def text(self) -> str:
        return text_of(self.node)


class Mark(NamedTuple):
    """A decorator or an attribute."""

    name: str
    # The text of the argument that says what it is for. Empty for a call without one, and None where it is no call.
    subject: str | None
    arguments: str = ""


class Definition(NamedTuple):
    names: tuple[str, ...]
    # The node that holds its members.
    body: Node | None = None
    # For a method that stands outside its type.
    owner: str | None = None
    # Its place has a meaning: it runs code, or its position is its number.
    has_fixed_place: bool = False
    # Linters want nothing below it.
    comes_last: bool = False
    # The language lets it share its name, as an overload does.
    may_repeat: bool = False
    # Another of its name shares no members with it, as two test suites of one title do not.
    has_own_scope: bool = False
    # Two of one name are doubles only if they agree in this: a getter and its setter do not.
    variant: str = ""
    marks: tuple[Mark, ...] = ()
    # What a constant is set to.
    value: Node | None = None
    # What a type inherits members from. None if it may have members that no file shows.
    bases: tuple[str, ...] | None = ()


class Role(Enum):
    """What a word does in its place."""

    USE = auto()
    BINDING = auto()
    # It defines a method or a field.
    MEMBER = auto()
    # It may define the name in another file or object, as `x.name = 1` does.
    ASSIGNMENT = auto()


class NameList(NamedTuple):
    """How the usual formatter writes the names of one import."""

    # Its three groups are what comes before the names, the names, and the rest.
    pattern: str = r"([^{}]*\{)([^{}]*)(\}[^{}]*)"
    brackets: str = "{}"
    width: int = 80
    indent: str = "  "
    long_layout: str = "a line each"
    # Finds the setting, in a project's configuration, that asks for an import of its own for each name.
    setting_for_one_name: str | None = None


class Language(ABC):
    comment = "//"
    name_list = NameList()
    # Its groups hold every name that a line may define. It only saves parsing, so it may match too much.
    may_define: re.Pattern[str]
    # Finds a line that may start a definition with no fixed place. It too only saves parsing.
    may_start_a_definition = re.compile(r"\w")
    # The name of the files that say where imports lead.
    manifest: str | None = None
    # Whether a name may be imported twice from one place.
    allows_repeated_imports = False
    # Valid code that the grammar cannot read. Each pattern's match is replaced with a text of the same length.
    grammar_gaps: Sequence[tuple[bytes, bytes]] = ()

    # A query for the nodes that `imports` reads.
    import_query: str
    # A query for each `@key` that may stand only once in its `@list`.
    key_query: str
    # The types of the nodes that hold local names.
    functions: tuple[str, ...]
    # The types of the nodes that stand above a definition and belong to it.
    mark_types: tuple[str, ...] = ()
    # For each type of node like `a.b`, the fields of its two parts.
    accesses: Mapping[str, tuple[str, str]]
    # The types of the nodes that have the members of what is in them, each with that child's field, if it has one.
    wrappers: Mapping[str, str | None]
    # The words for the object or type that a method belongs to.
    own_words: tuple[str, ...] = ()

    def __init__(self, grammar: str) -> None:
        """`grammar` names the function that gives it, as `package:function`."""
        self._grammar = grammar

    @cached_property
    def grammar(self) -> tree_sitter.Language:
        return tree_sitter.Language(resolve_name(self._grammar)())

    @cached_property
    def import_finder(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.import_query)

    @cached_property
    def key_finder(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.key_query)

    @property
    @abstractmethod
    def provided(self) -> re.Pattern[str]:
        """The names that the language or its runtimes provide, so that a definition may go while its uses stay."""

    @abstractmethod
    def define(self, node: Node, marks: Sequence[Node]) -> Definition | None:
        """For a statement or a member. One with no names only groups the statements of its body."""

    @abstractmethod
    def imports(self, node: Node) -> list[Import]:
        """Empty for a node that is no import."""

    @abstractmethod
    def import_order(self, node: Node, marks: Sequence[Node]) -> str | None:
        """Its module, as a sorted list of imports would sort it. None for an import whose place has a meaning."""

    @abstractmethod
    def role(self, word: Node) -> Role | None:
        """None for a word that is no name. It is not asked of one inside an import."""

    @abstractmethod
    def owner_at(self, node: Node) -> str | None:
        """The type that this member belongs to, or that one of `own_words` means here."""

    @abstractmethod
    def leads_to(self, module: Origin, user: str, definer: str, sources: "Sources") -> bool:
        """Whether `module`, written in the file `user`, certainly means the file `definer`."""

    def nodes_in(self, body: Node) -> list[Node]:
        """Its statements or members."""
        return body.named_children

    def leads_to_type(self, module: Origin, user: str, definer: str, sources: "Sources") -> bool:
        """Whether a type that is looked for in `module` is the one whose member `definer` had."""
        return self.leads_to(module, user, definer, sources)

    def type_of(self, binding: Node) -> Node | None:
        """The annotation or value that tells what a variable is."""
        declaration = parent_of(binding)
        return declaration.child_by_field_name("type") or declaration.child_by_field_name("value")

    def path_to(self, word: Node) -> list[Node] | None:
        """The words of the dotted path that ends with this one. None if the path does not start with a name."""
        parent = parent_of(word)
        if parent.type in self.accesses and parent.child_by_field_name(self.accesses[parent.type][1]) == word:
            return self.path_of(parent)
        return [word]

    def path_of(self, node: Node | None) -> list[Node] | None:
        while node and node.type in self.wrappers:
            field = self.wrappers[node.type]
            node = node.child_by_field_name(field) if field else node.named_children[-1]
        if node and node.type in self.accesses:
            left, right = map(node.child_by_field_name, self.accesses[node.type])
            start = self.path_of(left)
            return [*start, right] if start and right else None
        return [node] if node and not node.named_child_count else None

    def target_of(self, path: Sequence[Node]) -> Origin:
        """For a path whose first word nothing in the file binds."""
        return Origin(None, tuple(map(text_of, path)))

    def may_be_missing(self, node: Node) -> bool:
        """Whether the code around it expects that a name may not be there."""
        return False

    def may_need_unnamed(self, imported: str, code: "ParsedFile") -> bool:
        """Whether code like this file's can need that import without naming it."""
        return False

    def may_see_anything(self, code: "ParsedFile") -> bool:
        """Whether its code may use names that it neither defines nor imports."""
        return any(each.name == "*" for each in code.imports)

    def may_export_anything(self, code: "ParsedFile") -> bool:
        return any(each.name == "*" and each.is_exported for each in code.imports)

    def may_have_any_member(self, owner: str, files: Sequence["ParsedFile"]) -> bool:
        """`files` are those that mention the type, in the scope that had its member."""
        pending = [owner]
        for name in pending:
            found = [each.definition for code in files for each in code.definitions.get(name, ())]
            if not found or any(each is None or each.bases is None for each in found):
                return True
            pending += [base for each in found if each for base in each.bases or () if base not in pending]
        return False

    def scope_of(self, path: str) -> str:
        """The files that give one answer see each other's names with no import."""
        return path

    def shares_its_names(self, path: str, code: "ParsedFile") -> str | None:
        """The group of files in its scope, such as a Go package, of which only one may define a name. None if none."""
        return None

    def module_name(self, path: str) -> str | None:
        """The word that a file is imported by, where files are imported."""
        return None

    def import_word(self, path: str) -> str:
        """What every file in another folder spells to reach this one's names. It may be empty."""
        return self.module_name(path) or ""

    def has_module(self, path: str, sources: "Sources") -> bool:
        """Whether an import of that file would find something, in any form."""
        return path in sources.paths

    def has_submodule(self, path: str, name: str, sources: "Sources") -> bool:
        """Whether an import of that name from the file would find another file."""
        return False
