"""Python."""

import builtins
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from merge_gate.syntax.code import ParsedFile
from merge_gate.syntax.language import Definition, Import, Language, Mark, NameList, Origin, Role
from merge_gate.syntax.nodes import ancestors, enclosing, field_text, outside, parent_of, place_of, places, text_of
from merge_gate.syntax.sources import Sources

_PATTERNS = places("""
    pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern tuple list
    parenthesized_expression expression_list
""")
_BINDINGS = places("""
    assignment.left augmented_assignment.left for_statement.left for_in_clause.left named_expression.name
    function_definition.name class_definition.name parameters lambda_parameters typed_parameter
    default_parameter.name typed_default_parameter.name as_pattern_target delete_statement nonlocal_statement
""")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_MISSING_ERRORS = re.compile(r"\b(ImportError|ModuleNotFoundError|NameError|AttributeError)\b")
_MAKES_NAMES = ("globals", "locals", "vars", "exec", "__dict__", "modules", "setattr")
_MAKES_MEMBERS = re.compile(r"\b(__getattr__|__getattribute__|__new__|__dict__|setattr|vars)\b")
# These decorators add to an earlier definition of the same name.
_EXTENDS = re.compile(r"(^|\.)(overload|setter|getter|deleter|register|expression|dispatch)$")
_SOURCE_FOLDERS = ("src", "lib")

_Parts = tuple[str, ...]


class Python(Language):
    comment = "#"
    name_list = NameList(
        r"(?s)(\s*from \S+ import \(?)((?<=\()(?:[^)#]|#[^\n]*+)*+|[^#(\n]*?)( *(?:\).*|#.*|\n))",
        brackets="()",
        width=88,
        indent="    ",
        setting_for_one_name=r"(?i)force.single.line\W+true|reorder.python.imports|profile\W+google",
    )
    # A variable that is indented further is nearly always a local one.
    may_define = re.compile(
        r"(?m)^[ \t]*(?:async +)?(?:def|class|type) +(\w+)|\bimport +(.*)|^[ \t]*self\.(\w+) *[:=,]"
        r"|^(?: {0,4}|\t)(\w+(?:, *\w+)*) *[:=]|^(?: {1,8}|\t+)((?:\w+(?: as |, *))*\w+) *(?:,? *(?:#|$)|\))"
    )
    may_start_a_definition = re.compile(r"\b(def|class) ")
    manifest = "__init__.py"
    allows_repeated_imports = True
    import_query = "[(import_statement) (import_from_statement)] @import"
    key_query = """
        (dictionary (pair key: [(string) (integer)] @key)) @list
        (argument_list (keyword_argument name: (_) @key)) @list
    """
    functions = ("function_definition", "lambda")
    accesses = {"attribute": ("object", "attribute")}
    wrappers = {"call": "function", "type": None}
    own_words = ("self", "cls")

    @cached_property
    def provided(self) -> re.Pattern[str]:
        """With the built-ins of newer Pythons and of Windows. It is slow to compile, and few runs need it."""
        return re.compile("|".join([*dir(builtins), r"__\w+__", "_", "WindowsError", "PythonFinalizationError"]))

    def define(self, node: Node, marks: Sequence[Node]) -> Definition | None:
        if node.type == "if_statement" and _is_for_type_checking(node):
            return Definition((), node.child_by_field_name("consequence"))
        if node.type == "expression_statement" and node.named_children[0].type == "assignment":
            return _variable(node.named_children[0])
        decorators = tuple(_mark(each) for each in node.named_children if each.type == "decorator")
        node = node.child_by_field_name("definition") or node
        name = field_text(node, "name")
        if node.type == "class_definition":
            return Definition((name,), node.child_by_field_name("body"), marks=decorators, bases=_bases(node))
        if node.type == "function_definition":
            may_repeat = name == "_" or any(_EXTENDS.search(each.name) for each in decorators)
            return Definition((name,), marks=decorators, may_repeat=may_repeat)
        return None

    def imports(self, node: Node) -> list[Import]:
        return list(_imports(node)) if node.type in _IMPORTS else []

    def import_order(self, node: Node, marks: Sequence[Node]) -> str | None:
        module = field_text(node, "module_name")
        if node.type == "import_statement":
            return f"0 {field_text(node, 'name')}"
        # `__future__` must come first, and a later `*` overrides an earlier one's names.
        if node.type == "future_import_statement" or _has_a_star(node):
            return None
        return f"{2 if module.startswith('.') else 1} {module}"

    def role(self, word: Node) -> Role | None:
        if word.type == "string_content":
            call = enclosing(word, "call")
            return Role.ASSIGNMENT if call and field_text(call, "function").endswith(("setattr", "hasattr")) else None
        place = place_of(word)
        if word.type != "identifier" or place in ("keyword_argument.name", "keyword_pattern"):
            return None
        if place == "attribute.attribute":
            if place_of(outside(parent_of(word), _PATTERNS)) not in _BINDINGS:
                return Role.USE
            return Role.MEMBER if field_text(parent_of(word), "object") in self.own_words else Role.ASSIGNMENT
        if place == "global_statement":
            return Role.ASSIGNMENT
        if not _binds(word):
            return Role.USE
        is_a_name = place.endswith("_definition.name")
        scope = enclosing(parent_of(word) if is_a_name else word, "class_definition", *self.functions)
        return Role.MEMBER if scope and scope.type == "class_definition" else Role.BINDING

    def owner_at(self, node: Node) -> str | None:
        """Only a class at the top level has a name that other files can use."""
        owner = enclosing(parent_of(node), "class_definition")
        if owner and not enclosing(owner, "class_definition", *self.functions):
            return field_text(owner, "name")
        return None

    def type_of(self, binding: Node) -> Node | None:
        declaration = parent_of(binding)
        value = declaration.child_by_field_name("right")
        if declaration.type == "assignment" and value and value.type == "call":
            return value
        return declaration.child_by_field_name("type")

    def may_be_missing(self, node: Node) -> bool:
        return any(_guards_against_missing_names(each) for each in ancestors(node) if each.type == "block")

    def may_see_anything(self, code: ParsedFile) -> bool:
        if super().may_see_anything(code) or code.words("globals"):
            return True
        return any(not enclosing(each.node, *self.functions) for word in _MAKES_NAMES for each in code.words(word))

    def may_export_anything(self, code: ParsedFile) -> bool:
        return self.may_see_anything(code) or None in code.owners_of("__getattr__")

    def module_name(self, path: str) -> str | None:
        return _module_parts(path)[-1]

    def has_module(self, path: str, sources: Sources) -> bool:
        """A package, a stub or a compiled module counts too."""
        stem = "/".join(_module_parts(path))
        return any(each.startswith((f"{stem}/", f"{stem}.")) for each in sources.paths)

    def has_submodule(self, path: str, name: str, sources: Sources) -> bool:
        return self.has_module("/".join((*_module_parts(path), name)), sources)

    def leads_to(self, module: Origin, user: str, definer: str, sources: Sources) -> bool:
        parts = _module_parts(definer)
        if module.source is None or _is_hidden_by_its_package(parts, sources):
            return False
        if module.source:
            return (*user.split("/")[: -len(module.source)], *module.parts) == parts
        written = module.parts
        if not written or parts[-len(written) :] != written or written[0] in sys.stdlib_module_names:
            return False
        root = parts[: -len(written)]
        if _is_a_package(root, sources):
            return False
        is_on_the_path = (
            tuple(user.split("/")[: len(root)]) == root
            or root[-1] in _SOURCE_FOLDERS
            or _is_a_package((*root, written[0]), sources)
        )
        return is_on_the_path and not _has_a_namesake(parts, written, sources)


def load(suffix: str) -> Language:
    return Python("tree_sitter_python:language")


def _is_for_type_checking(node: Node) -> bool:
    return field_text(node, "condition").endswith("TYPE_CHECKING") and not node.child_by_field_name("alternative")


def _variable(assignment: Node) -> Definition | None:
    """An assignment is a statement, and in a class it may be a positional field."""
    name, value = field_text(assignment, "left"), assignment.child_by_field_name("right")
    if not name.isidentifier():
        return None
    is_a_constant = name.isupper() or enclosing(assignment, "class_definition")
    is_an_update = name in re.findall(r"\w+", text_of(value))
    return Definition((name,), has_fixed_place=True, may_repeat=is_an_update or not is_a_constant, value=value)


def _mark(decorator: Node) -> Mark:
    call = decorator.named_children[0]
    arguments = call.child_by_field_name("arguments")
    if not arguments:
        return Mark(text_of(call), None)
    subjects = []
    for each in arguments.named_children:
        if each.type != "keyword_argument" and not each.is_extra:
            subjects.append(text_of(each))
        elif field_text(each, "name") in ("name", "path", "rule", "id"):
            subjects.append(field_text(each, "value"))
    return Mark(field_text(call, "function"), subjects[0] if subjects else "", text_of(arguments))


def _bases(node: Node) -> tuple[str, ...] | None:
    decorators = [text_of(each) for each in parent_of(node).named_children if each.type == "decorator"]
    if any("dataclass" not in each for each in decorators) or _MAKES_MEMBERS.search(text_of(node)):
        return None
    listed = node.child_by_field_name("superclasses")
    bases = map(text_of, listed.named_children if listed else ())
    return tuple(base for base in bases if base not in ("object", "ABC", "abc.ABC"))


def _has_a_star(node: Node) -> bool:
    return any(each.type == "wildcard_import" for each in node.named_children)


def _imports(node: Node) -> Iterator[Import]:
    written = field_text(node, "module_name") or "__future__"
    path = written.lstrip(".")
    module = Origin(written.removesuffix(path), tuple(filter(None, path.split("."))))
    if _has_a_star(node):
        yield Import("*", module, node)
    for each in node.children_by_field_name("name"):
        alias = field_text(each, "alias")
        parts = (field_text(each, "name") or text_of(each)).split(".")
        if node.type != "import_statement":
            yield Import(alias or parts[0], module.then(*parts), each)
        elif alias:
            yield Import(alias, Origin("", tuple(parts)), each)
        else:  # `import a.b` binds `a`, and needs `a.b`
            yield Import(parts[0], Origin("", (parts[0],)), each)
            if parts[1:]:
                yield Import("", Origin("", tuple(parts)), each)


def _binds(word: Node) -> bool:
    if place_of(outside(word, _PATTERNS)) in _BINDINGS:
        return True
    if enclosing(word, "case_pattern"):  # a capture, unless it is a class or part of a dotted name
        return text_of(parent_of(word)) == text_of(word) and place_of(parent_of(word)) != "class_pattern"
    holder = parent_of(parent_of(word))
    return place_of(parent_of(word)) == "type_alias_statement.left" or place_of(holder).endswith(".type_parameters")


def _guards_against_missing_names(block: Node) -> bool:
    statement = parent_of(block)
    if statement.type == "with_statement":
        return bool(_MISSING_ERRORS.search(text_of(statement.named_children[0])))
    handlers = [each for each in statement.named_children if each.type == "except_clause"]
    return any(_MISSING_ERRORS.search(field_text(each, "value") or "NameError") for each in handlers)


def _module_parts(path: str) -> _Parts:
    return tuple(re.sub(r"(/?__init__)?\.pyi?$", "", path).split("/"))


def _is_hidden_by_its_package(parts: _Parts, sources: Sources) -> bool:
    """As after `from .app import app`, when `package.app` is no longer the module."""
    package = sources.code("/".join((*parts[:-1], "__init__.py")))
    if not package or None not in package.owners_of(parts[-1]):
        return False
    meanings = {each.target for each in package.imports if each.name == parts[-1]}
    return meanings.isdisjoint([Origin(".", parts[-1:]), Origin("", parts[-2:])])


def _is_a_package(folder: _Parts, sources: Sources) -> bool:
    return bool(folder) and "/".join((*folder, "__init__.py")) in sources.paths


def _has_a_namesake(definer: _Parts, written: _Parts, sources: Sources) -> bool:
    """Whether the same import would find another file, were that one's folder first on the path."""
    others = (_module_parts(path) for path in sources.paths if written[-1] in path and path.endswith(".py"))
    return any(
        other != definer and other[-len(written) :] == written and not _is_a_package(other[: -len(written)], sources)
        for other in others
    )
