"""Go."""

import re
from collections.abc import Sequence
from posixpath import basename, dirname

from tree_sitter import Node

from merge_gate.syntax.code import ParsedFile
from merge_gate.syntax.language import Definition, Import, Language, Origin, Role
from merge_gate.syntax.nodes import enclosing, field_text, nodes_of, outside, parent_of, place_of, places, text_of
from merge_gate.syntax.sources import Sources

_GROUPS = ("import_declaration", "const_declaration", "var_declaration", "type_declaration")
# These calls only make a value, so it does not matter which runs first.
_MAKES_A_VALUE = re.compile(r"errors\.New|fmt\.Errorf|regexp\.MustCompile|make|new|\(\*.*\)")
_LISTS = places("expression_list")
_BINDINGS = places("short_var_declaration.left range_clause.left type_switch_statement.alias receive_statement.left")
# A file whose name ends like this is built only for one system or processor.
_FOR_ONE_PLATFORM = re.compile(
    r"_(aix|android|darwin|\w+bsd|dragonfly|illumos|ios|js|linux|plan9|solaris|wasip1|windows|zos"
    r"|386|amd64|arm(64)?|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)(_test)?\.go$"
)


class Go(Language):
    # Built-ins that projects used to define for themselves, and the names that nothing can refer to.
    provided = re.compile(r"min|max|clear|any|comparable|_|init")
    may_define = re.compile(r'(?m)^(?:func +(?:\(.*?\) +)?|(?:type|var|const|import) +|\t)(\w+)|^(?:\t|import )"(.*)"')
    manifest = "go.mod"
    import_query = "(import_spec) @import"
    key_query = """
        (literal_value (keyed_element key: (_) @key)) @list
        (statement_list (short_var_declaration left: (expression_list . (identifier) @key .))) @list
        (expression_switch_statement value: (_) (expression_case value: (expression_list (_) @key))) @list
    """
    functions = ("function_declaration", "method_declaration", "func_literal", "function_type", "method_elem")
    accesses = {"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")}
    wrappers = {"pointer_type": None, "generic_type": "type", "composite_literal": "type"}

    def define(self, node: Node, marks: Sequence[Node]) -> Definition | None:
        names = tuple(text_of(each) for each in node.children_by_field_name("name") if each.is_named)
        if node.type in _GROUPS:
            inside = node.named_children[0] if node.named_children else node
            return Definition((), inside if inside.type.endswith("_list") else node)
        if node.type == "function_declaration" and names[0].startswith("Test"):
            return Definition(names, node.child_by_field_name("body"))
        if node.type == "expression_statement":
            return _subtest(node.named_children[0])
        if node.type == "function_declaration":  # those named `init` run in the order of the file
            return Definition(names, has_fixed_place=names == ("init",), may_repeat=names[0] in ("init", "_"))
        if node.type == "method_declaration":
            return Definition(names, owner=self._receiver(node))
        if node.type in ("type_spec", "type_alias"):
            return _type(names, node.child_by_field_name("type"))
        if node.type in ("const_spec", "var_spec"):
            return _variable(names, node)
        if node.type == "field_declaration":  # a literal may give a struct's fields by their positions
            return Definition(names, has_fixed_place=True, may_repeat="_" in names)
        return Definition(names) if node.type == "method_elem" else None

    def nodes_in(self, body: Node) -> list[Node]:
        lists = [each for each in body.named_children if each.type == "statement_list"]
        return (lists[0] if lists else body).named_children

    def imports(self, node: Node) -> list[Import]:
        if node.type != "import_spec":
            return []
        path = field_text(node, "path")[1:-1]
        name = field_text(node, "name") or re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2]
        return [Import({".": "*", "_": ""}.get(name, name), Origin(path), node)]

    def import_order(self, node: Node, marks: Sequence[Node]) -> str | None:
        return field_text(node, "path")[1:-1]

    def role(self, word: Node) -> Role | None:
        place = place_of(word)
        if word.type == "field_identifier":
            return Role.USE if place == "selector_expression.field" else Role.MEMBER
        if word.type not in ("identifier", "type_identifier") and place != "qualified_type.package":
            return None
        if place_of(parent_of(word)) == "keyed_element.key":  # most often a field
            return None
        if place.endswith(".name") and place != "qualified_type.name":
            return Role.BINDING
        return Role.BINDING if place_of(outside(word, _LISTS)) in _BINDINGS else Role.USE

    def owner_at(self, node: Node) -> str | None:
        holder = parent_of(node)
        if holder.type == "method_declaration":
            return self._receiver(holder)
        declared = parent_of(enclosing(node, "struct_type", "interface_type") or node)
        return field_text(declared, "name") if not enclosing(declared, *self.functions) else None

    def _receiver(self, method: Node) -> str:
        parameters = method.children_by_field_name("receiver")[0].named_children
        path = self.path_of(parameters[0].child_by_field_name("type")) if parameters else None
        return text_of(path[-1]) if path else ""

    def may_need_unnamed(self, imported: str, code: ParsedFile) -> bool:
        """Go allows no unused import, so this package's name is not the last part of its path."""
        return not code.words(imported)

    def scope_of(self, path: str) -> str:
        return dirname(path)

    def import_word(self, path: str) -> str:
        return basename(dirname(path))

    def shares_its_names(self, path: str, code: ParsedFile) -> str | None:
        if _FOR_ONE_PLATFORM.search(path) or re.search(rb"(?m)^// ?(go:|\+)build ", code.source):
            return None
        clauses = [each for each in code.root.named_children if each.type == "package_clause"]
        return text_of(clauses[0].named_children[0]) if clauses else None

    def leads_to(self, module: Origin, user: str, definer: str, sources: Sources) -> bool:
        if module.source is None or module.parts:
            return False
        for path, text in sources.named("go.mod"):
            root = re.search(r'(?m)^module\s+"?([^\s"]+)', text)
            if root and f"{module.source}/".startswith(f"{root[1]}/"):
                inside = module.source.removeprefix(root[1])
                if f"{dirname(path)}{inside}".strip("/") == dirname(definer):
                    return True
        return False


def load(suffix: str) -> Language:
    return Go("tree_sitter_go:language")


def _subtest(call: Node) -> Definition | None:
    listed = call.child_by_field_name("arguments")
    arguments = listed.named_children if listed else []
    kinds = [each.type for each in arguments]
    if field_text(call, "function") != "t.Run" or kinds != ["interpreted_string_literal", "func_literal"]:
        return None
    title, function = arguments
    return Definition((text_of(title),), function.child_by_field_name("body"), may_repeat=True, has_own_scope=True)


def _type(names: tuple[str, ...], written: Node | None) -> Definition:
    if not written or written.type not in ("struct_type", "interface_type"):
        return Definition(names, bases=None)
    body = written.named_children[0] if written.type == "struct_type" else written
    embeds = any(not each.is_extra and not each.child_by_field_name("name") for each in body.named_children)
    return Definition(names, body, bases=None if embeds else ())


def _variable(names: tuple[str, ...], node: Node) -> Definition:
    values = node.child_by_field_name("value")
    calls = nodes_of(node, ["call_expression"], not_inside=["func_literal"]) if node.type == "var_spec" else ()
    runs_code = not all(_MAKES_A_VALUE.fullmatch(field_text(call, "function")) for call in calls)
    # A constant with no value repeats the one above it, and `iota` counts the lines of its group.
    group = parent_of(node)
    is_counted = node.type == "const_spec" and (not values or b"iota" in (group.text or b""))
    value = values.named_children[0] if values and len(names) == 1 else None
    return Definition(names, has_fixed_place=runs_code or is_counted, may_repeat="_" in names, value=value)
