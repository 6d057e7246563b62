"""One parsed file, in any language: what it defines, imports and uses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node, QueryCursor

from merge_gate.syntax.language import Definition, Import, Language, Origin, Role
from merge_gate.syntax.nodes import ancestors, parent_of, place_of, text_of
from merge_gate.syntax.sources import whole_word


class Statement(NamedTuple):
    """A statement of a file, or a member of a type."""

    node: Node
    # The attributes or decorators above it, where the grammar keeps them apart.
    marks: Sequence[Node]
    definition: Definition | None
    imports: Sequence[Import]
    # The names of the definitions that it stands in, each with a dot after it.
    scope: str
    members: Sequence["Statement"]

    @property
    def text(self) -> str:
        return text_of(self.node)

    @property
    def condition(self) -> str:
        """The attributes of an import, which may say when it holds."""
        return "".join(map(text_of, self.marks))

    @property
    def value_text(self) -> str:
        return text_of(self.definition.value) if self.definition else ""

    @property
    def rows(self) -> range:
        """Its lines, counted from 0, with its marks."""
        first = self.marks[0] if self.marks else self.node
        return range(first.start_point.row, self.node.end_point.row + bool(self.node.end_point.column))

    @property
    def member_rows(self) -> range | None:
        """The lines between its head and its closing bracket. None if a member shares a line with either."""
        body = self.definition and self.definition.body
        if not body:
            return None
        is_bracketed = body.children[-1].type in ("}", ")") if body.children else False
        # Python's block starts with its first statement, and the colon stands before it.
        signs = [each for each in (body if is_bracketed else parent_of(body)).children if each.type in ("{", "(", ":")]
        if not signs:
            return None
        rows = range(signs[0].start_point.row + 1, body.end_point.row if is_bracketed else self.rows.stop)
        has_own_lines = all(each.rows.start in rows and each.rows.stop <= rows.stop for each in self.members)
        return rows if has_own_lines and rows.start <= rows.stop else None

    @property
    def line(self) -> int:
        return self.node.start_point.row + 1

    @property
    def names(self) -> list[str]:
        """Those that it defines, each with its scope."""
        if not self.definition:
            return []
        owner = f"{self.definition.owner}." if self.definition.owner else ""
        return [f"{self.scope}{owner}{name}" for name in self.definition.names]


class Reference(NamedTuple):
    line: int
    target: Origin


class Word(NamedTuple):
    node: Node
    role: Role


class _Scopes(NamedTuple):
    """Where one word is bound."""

    by_function: dict[Node, list[Node]]
    # Python's members are plain names, which code that stands directly in their class sees.
    members_by_body: dict[Node | None, Node]


class ParsedFile:
    def __init__(self, language: Language, source: bytes, root: Node) -> None:
        self.language = language
        self.source = source
        self.root = root
        self._words: dict[str, list[Word]] = {}
        self._scopes: dict[str, _Scopes] = {}

    @cached_property
    def statements(self) -> list[Statement]:
        return list(self._statements(self.root, ""))

    def _statements(self, body: Node, scope: str) -> Iterator[Statement]:
        marks: list[Node] = []
        for node in self.language.nodes_in(body):
            if node.is_extra:  # a comment
                continue
            if node.type in self.language.mark_types:
                marks.append(node)
                continue
            imports = self.language.imports(node)
            definition = None if imports else self.language.define(node, marks)
            members = []
            if definition and definition.body:
                inner = scope + "".join(f"{name}." for name in definition.names)
                members = list(self._statements(definition.body, inner))
            yield Statement(node, marks, definition, imports, scope, members)
            marks = []

    def walk(self) -> Iterator[Statement]:
        """Every statement and member, each after what holds it."""
        pending = self.statements[::-1]
        while pending:
            statement = pending.pop()
            yield statement
            pending += statement.members[::-1]

    @cached_property
    def definitions(self) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for statement in self.walk():
            for name in statement.names:
                found[name].append(statement)
        return dict(found)

    @cached_property
    def _import_statements(self) -> dict[Node, list[Import]]:
        """At any depth, also inside functions."""
        found = QueryCursor(self.language.import_finder).captures(self.root)
        nodes = sorted(found.get("import", []), key=lambda node: node.start_byte)
        return {node: imports for node in nodes if (imports := self.language.imports(node))}

    @cached_property
    def imports(self) -> list[Import]:
        return [each for imports in self._import_statements.values() for each in imports]

    @cached_property
    def _import_spans(self) -> list[range]:
        return [range(*node.byte_range) for node in self._import_statements]

    def doubles(self) -> dict[str, list[int]]:
        """The lines of each name that is defined twice in one scope, and of each key twice in one literal."""
        lines: defaultdict[tuple[str, object], list[int]] = defaultdict(list)
        for name, variant, line in self._unique_names(self.statements, 0):
            lines[name, variant].append(line)
        for _, match in QueryCursor(self.language.key_finder).matches(self.root):
            key = match["key"][0]
            lines[text_of(key).strip("'\""), match["list"][0]].append(key.start_point.row + 1)
        found: defaultdict[str, list[int]] = defaultdict(list)
        for (name, holder), where in lines.items():
            if len(where) > 1:
                scope = self._scope_at(holder) if isinstance(holder, Node) else ""
                found[scope + name] += where
        return dict(found)

    def _unique_names(self, statements: Sequence[Statement], holder: int) -> Iterator[tuple[str, object, int]]:
        """Each name that may stand only once, with what else two of it must share to be a double, and its line."""
        imported = set()
        for statement in statements:
            if definition := statement.definition:
                yield from self._unique_names(statement.members, statement.line if definition.has_own_scope else holder)
            if definition and not definition.may_repeat:
                yield from ((name, (holder, definition.variant), statement.line) for name in statement.names)
            for each in statement.imports:
                name = statement.scope + each.name
                if each.name in ("", "*", "_") or (name, each.target) in imported:
                    continue
                if self.language.allows_repeated_imports:
                    imported.add((name, each.target))
                yield name, (holder, statement.condition + each.variant), each.node.start_point.row + 1

    def _scope_at(self, node: Node) -> str:
        around = set(ancestors(node))
        names = [statement.names[0] for statement in self.walk() if statement.names and statement.node in around]
        return f"{names[-1]}." if names else ""

    def shared_names(self, path: str) -> dict[str, int]:
        """Those that no other file with the same `language.scope_of` may define, each with its line."""
        group = self.language.shares_its_names(path, self)
        if group is None:
            return {}
        lines: dict[str, int] = {}
        for statement in self.statements:
            # One with no name is a group, such as Go's `const (...)`.
            for each in [statement] if statement.names else statement.members:
                if each.definition and not each.definition.may_repeat:
                    lines |= {f"{group}.{name}": each.line for name in each.names}
        return lines

    def words(self, word: str) -> list[Word]:
        """Its places in the code, outside imports. A walk of the whole tree would take many times as long."""
        if word not in self._words:
            self._words[word] = list(self._find(word))
        return self._words[word]

    def _find(self, word: str) -> Iterator[Word]:
        if word.encode() not in self.source:  # it spares compiling a pattern
            return
        for found in re.finditer(whole_word(word).encode(), self.source):
            node = self.root.descendant_for_byte_range(*found.span())
            if not node or node.byte_range != found.span():
                continue
            if any(found.start() in span for span in self._import_spans):
                continue
            if role := self.language.role(node):
                yield Word(node, role)

    def owners_of(self, name: str) -> set[str | None]:
        """The types that define it as a member, and None if the file defines or imports it at its top level."""
        owners: set[str | None] = set()
        if self.root in self._scopes_of(name).by_function:
            owners.add(None)
        for node, role in self.words(name):
            if role is Role.MEMBER:
                owners.add(self.language.owner_at(node) or "")
        return owners

    def references(self, word: str) -> Iterator[Reference]:
        """Each import and each use of the word that is not of a local name."""
        for each in self.imports:
            has_the_word = word in each.target.parts or word in (each.target.source or "")
            if has_the_word and not self.language.may_be_missing(each.node):
                yield Reference(each.node.start_point.row + 1, each.target)
        for node, role in self.words(word):
            if role is not Role.USE:
                continue
            path = self.language.path_to(node)
            target = path and self._resolve(path)
            # What a bare name was imported as has been given with the import.
            if path and target and (len(path) > 1 or target.source is None) and not self.language.may_be_missing(node):
                yield Reference(node.start_point.row + 1, target)

    def _resolve(self, path: Sequence[Node], *, follows_types: bool = True) -> Origin | None:
        """An object stands for its type, since it has that type's members."""
        first, *rest = map(text_of, path)
        if first in self.language.own_words and rest and (owner := self.language.owner_at(path[0])):
            return Origin(None, (owner, *rest))
        scope, bindings = self._visible_bindings(path[0])
        imports = [each for each in self.imports if each.name == first and each.node in bindings]
        if imports:
            is_certain = len(imports) == len(bindings) and len({each.target for each in imports}) == 1
            return imports[0].target.then(*rest) if is_certain else None
        if len(bindings) == 1 and rest and follows_types:
            type_path = self.language.path_of(self.language.type_of(bindings[0]))
            if type_path and (target := self._resolve(type_path, follows_types=False)):
                return target.then(*rest)
        return self.language.target_of(path) if scope == self.root else None

    def _scopes_of(self, name: str) -> _Scopes:
        if name not in self._scopes:
            scopes = _Scopes({}, {})
            imported = [Word(each.node, Role.BINDING) for each in self.imports if each.name == name]
            for node, role in [*imported, *self.words(name)]:
                if role is Role.BINDING:
                    scopes.by_function.setdefault(self._function_around(node), []).append(node)
                elif role is Role.MEMBER and node.type == "identifier":
                    scopes.members_by_body[self._body_around(node)] = node
            self._scopes[name] = scopes
        return self._scopes[name]

    def _visible_bindings(self, use: Node) -> tuple[Node, list[Node]]:
        """The nearest scope that binds the word. A block counts as its function, so a doubtful name is local."""
        by_function, members = self._scopes_of(text_of(use))
        if member := members and members.get(self._body_around(use)):
            return member, [member]
        is_a_module = text_of(use.next_sibling) == "::"  # which no variable hides
        for scope in ancestors(use):
            bindings = by_function.get(scope, [])
            if is_a_module:
                bindings = [node for node in bindings if not place_of(node).endswith((".pattern", "token_tree"))]
            if bindings:
                return scope, bindings
        return self.root, []

    def _function_around(self, binding: Node) -> Node:
        """A function's own name belongs outside it."""
        holder = parent_of(binding)
        if holder.child_by_field_name("name") == binding and holder.type in self.language.functions:
            binding = holder
        return next((each for each in ancestors(binding) if each.type in self.language.functions), self.root)

    def _body_around(self, node: Node) -> Node | None:
        """The nearest body of a named definition."""
        for each in ancestors(node):
            holder = parent_of(each)
            if holder.child_by_field_name("body") == each and holder.child_by_field_name("name"):
                return each
        return None
