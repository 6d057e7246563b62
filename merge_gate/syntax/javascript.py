"""JavaScript, TypeScript and TSX."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, join, normpath

from tree_sitter import Node

from merge_gate.syntax.code import ParsedFile
from merge_gate.syntax.language import Definition, Import, Language, Mark, Origin, Role
from merge_gate.syntax.nodes import (
    ancestors,
    enclosing,
    field_text,
    nodes_of,
    outside,
    parent_of,
    place_of,
    places,
    text_of,
)
from merge_gate.syntax.sources import Sources

_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_LAMBDAS = ("arrow_function", "function_expression", "generator_function")
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")
_METHODS = ("method_definition", "method_signature", "abstract_method_signature", "property_signature")
_FIELDS = ("field_definition", "public_field_definition")
_EFFECTS = ("call_expression", "new_expression", "await_expression", "assignment_expression", "update_expression")
_PATTERNS = places("""
    object_pattern array_pattern rest_pattern pair_pattern.value assignment_pattern.left object_assignment_pattern.left
""")
_BINDINGS = places("""
    formal_parameters required_parameter.pattern optional_parameter.pattern arrow_function.parameter
    catch_clause.parameter for_in_statement.left assignment_expression.left infer_type export_specifier.alias
""")
_TEST = re.compile(
    r"(?:Deno\.)?(it|test|describe|context|suite|specify|bench)"
    r"(\.(describe|skip|todo|fixme|fails|failing|concurrent|each|for|\w+If)\b.*)?"
)
# These calls only make a value, so it does not matter which runs first.
_MAKES_A_VALUE = re.compile(
    r"(z|styled)\b|(React\.)?(forwardRef|memo|lazy|createContext)\b|Object\.freeze|Symbol\b"
    r"|new (Weak)?(Map|Set|RegExp)\b"
)


class JavaScript(Language):
    provided = re.compile(
        r"fetch|Headers|Request|Response|FormData|Blob|File|URL\w*|Text(En|De)coder|Abort\w+|\w+Stream|Event\w*"
        r"|WebSocket|Buffer|process|console|crypto|performance|structuredClone|[ab]to[ab]|Promise|Map|Set|Symbol"
        r"|(set|clear)(Timeout|Interval|Immediate)|require|__dirname|__filename|window|document|React|JSX|describe|it"
        r"|test|expect|jest|vi|Object|Array|String|Number|Boolean|Date|Math|JSON|RegExp|(Type|Range|Aggregate)?Error"
        r"|(before|after)(Each|All)?|define[A-Z]\w+|constructor|toString|valueOf|Awaited|NoInfer|Omit|Partial|Record"
    )
    may_define = re.compile(
        r"(?m)^.*\b(?:function\*?|class|const|let|var|interface|type|enum|namespace) +([\w$]+)|exports\.([\w$]+)"
        r"|^(?:import|export|const|let|var|module\.exports)\b([^(]*?)(?:$|from|require)"
        r"|^[ \t]++(?:[a-z]+ |[\w$]+ as )*([\w$]+)(?:,?$|\(.*[{(]$| = )"
    )
    import_query = """
        [(import_statement) (export_statement source: (_))] @import
        (_ (variable_declarator value: (call_expression function: (identifier) @call (#eq? @call "require")))) @import
    """
    key_query = """
        (object [(pair key: [(property_identifier) (string) (number)] @key) (shorthand_property_identifier) @key]) @list
        (_ body: (statement_block (lexical_declaration (variable_declarator name: (identifier) @key))) @list)
    """
    functions = (*_FUNCTIONS, *_LAMBDAS, "method_definition")
    mark_types = ("decorator",)
    accesses = {"member_expression": ("object", "property"), "nested_type_identifier": ("module", "name")}
    wrappers = {"new_expression": "constructor", "type_annotation": None, "generic_type": "name"}
    own_words = ("this",)
    grammar_gaps = (
        (rb"\bexport type \*", rb"export      *"),
        # The variance of a type parameter.
        (rb"(?<=[<,\s])out(?= [A-Z]\w*(?: *[,>=]| extends))", rb"   "),
        (rb"(?<=[<,])(\s*)in(?= +[A-Z]\w*(?: *[,>=]| extends))", rb"\1  "),
        # A generic call signature, after one that has no semicolon.
        (
            rb"(?<=[\w\])>'\"}])((?:\s*+(?://.*+|/\*[^/]*\*/)){0,50}+\s*\n[ \t]*)[ \t]"
            rb"(?=<\s*\w+(?:>\(|,| extends| =))",
            rb"\1;",
        ),
        # An ampersand in JSX that starts no entity. Anywhere else, a bar is as valid.
        (rb"(?<!&)&(?!&)", rb"|"),
    )

    def define(self, node: Node, marks: Sequence[Node]) -> Definition | None:
        decorators = tuple(_mark(each) for each in (*marks, *node.children_by_field_name("decorator")))
        found = self._define(node)
        return found and found._replace(marks=(*decorators, *found.marks))

    def _define(self, node: Node) -> Definition | None:
        name = (field_text(node, "name") or field_text(node, "property")).strip("'\"")
        body = node.child_by_field_name("body")
        words = [each.type for each in node.children if not each.is_named]
        if node.type == "export_statement" and "default" in words:
            inner = node.child_by_field_name("declaration") or node.child_by_field_name("value")
            found = inner and self.define(inner, ())
            return found._replace(has_fixed_place=True) if found else None
        if node.type in ("export_statement", "ambient_declaration", "expression_statement"):
            return self.define(node.child_by_field_name("declaration") or node.named_children[0], ())
        if node.type in (*_FUNCTIONS, "function_signature"):
            return Definition((name,), may_repeat=node.type == "function_signature")
        if node.type in _CLASSES:
            return Definition((name or "default",), body, bases=_bases(node))
        if node.type in ("interface_declaration", "internal_module", "module"):  # TypeScript joins those of one name
            return Definition((name,), body, may_repeat=True, bases=None)
        if node.type == "type_alias_declaration":
            value = node.child_by_field_name("value")
            return Definition((name,), value if value and value.type == "object_type" else None, variant="type")
        if node.type == "enum_declaration":
            return Definition((name,), body)
        if parent_of(node).type == "enum_body":
            return Definition((name or text_of(node),), has_fixed_place=True, value=node.child_by_field_name("value"))
        if node.type in (*_METHODS, *_FIELDS):
            variant = " ".join(word for word in words if word in ("static", "get", "set"))
            is_an_overload = node.type.endswith("method_signature")
            return _constant((name,), node)._replace(variant=variant, may_repeat=is_an_overload)
        if node.type == "lexical_declaration" and node.named_child_count == 1:
            name = field_text(node.named_children[0], "name")
            return _constant((name,), node.named_children[0]) if re.fullmatch(r"[\w$]+", name) else None
        return _test(node) if node.type == "call_expression" else None

    def imports(self, node: Node) -> list[Import]:
        if node.type in ("lexical_declaration", "variable_declaration") and node.named_child_count == 1:
            return list(_required(node.named_children[0]))
        source = node.child_by_field_name("source")
        if node.type not in ("import_statement", "export_statement") or not source:
            return []
        module = Origin(text_of(source)[1:-1])
        found = list(_imported(node, module))
        if node.type == "export_statement":
            return [each._replace(is_exported=True, variant="export") for each in found or [Import("*", module, node)]]
        return found or [Import("", module, node)]

    def import_order(self, node: Node, marks: Sequence[Node]) -> str | None:
        """An import for its effects alone, such as that of a style sheet, has a fixed place."""
        first = self.imports(node)[0]
        is_for_its_effects = not first.name or re.search(r"\.(s?css|less)$", str(first.target.source))
        return None if is_for_its_effects else first.target.source

    def role(self, word: Node) -> Role | None:
        place = place_of(word)
        parent = parent_of(word)
        if place == "member_expression.property":
            if place_of(parent) != "assignment_expression.left":
                return Role.USE
            holder = field_text(parent, "object")
            if holder.endswith("exports"):
                return Role.BINDING
            return Role.MEMBER if holder == "this" else Role.ASSIGNMENT
        if word.type == "property_identifier":
            is_exported = field_text(parent_of(parent_of(parent)), "left") == "module.exports"
            return Role.BINDING if is_exported else Role.MEMBER
        if not word.type.endswith(("identifier", "identifier_pattern")) or word.type == "statement_identifier":
            return None
        if parent.type.startswith("jsx_") and place.endswith(".name"):
            return Role.USE if text_of(word)[0].isupper() else None
        if place in ("export_specifier.name", "generic_type.name", "nested_type_identifier.name"):
            return Role.USE
        place = place_of(outside(word, _PATTERNS))
        return Role.BINDING if place in _BINDINGS or place.endswith(".name") else Role.USE

    def owner_at(self, node: Node) -> str | None:
        """`this` is another thing in a plain function, or in a method of an object literal."""
        holder = enclosing(node, "class_body", "interface_body", "object", "function_expression", *_FUNCTIONS)
        if holder and holder.type == "class_body" and not enclosing(holder, *self.functions):
            return field_text(parent_of(holder), "name")
        return None

    def type_of(self, binding: Node) -> Node | None:
        found = super().type_of(binding)
        return found if found and found.type in self.wrappers else None

    def may_be_missing(self, node: Node) -> bool:
        if parent_of(node).type == "unary_expression":  # `typeof name`
            return field_text(parent_of(node), "operator") == "typeof"
        return node.type != "identifier" and any(place_of(each) == "try_statement.body" for each in ancestors(node))

    def may_need_unnamed(self, imported: str, code: ParsedFile) -> bool:
        """JSX is compiled to calls of these."""
        return imported in ("React", "h", "jsx", "Fragment") and bool(re.search(rb"</|/>", code.source))

    def may_see_anything(self, code: ParsedFile) -> bool:
        """A script that is no module shares its names with every other script on its page."""
        return not code.imports and not re.search(rb"\bexports?\b", code.source)

    def may_export_anything(self, code: ParsedFile) -> bool:
        for statement in code.statements:
            text = text_of(statement.node)
            is_a_plain_list = re.match(r"module\.exports\s*=\s*\{", text) and not re.search(r"\.\.\.|\[", text)
            if re.match(r"export\s*=", text) or (re.search(r"\bexports\b(?!\.)", text) and not is_a_plain_list):
                return True
        return super().may_export_anything(code)

    def module_name(self, path: str) -> str | None:
        return basename(_stem(path))

    def has_module(self, path: str, sources: Sources) -> bool:
        return path in sources.paths or _has_a_namesake(path, sources)

    def leads_to(self, module: Origin, user: str, definer: str, sources: Sources) -> bool:
        """Only by a relative path, or the usual alias. Other paths depend on a config that we do not read."""
        if module.parts or not module.source or not module.source.startswith((".", "@/", "~/")):
            return False
        if not module.source.startswith("."):
            return _is_the_only_file_for(_stem(module.source[1:]), user, definer, sources)
        is_named = _stem(normpath(join(dirname(user), module.source))) == _stem(definer)
        return is_named and not _has_a_namesake(definer, sources)


def load(suffix: str) -> Language:
    if suffix == ".tsx":
        return JavaScript("tree_sitter_typescript:language_tsx")
    if suffix.endswith("ts"):
        return JavaScript("tree_sitter_typescript:language_typescript")
    return JavaScript("tree_sitter_javascript:language")


def _constant(names: tuple[str, ...], node: Node) -> Definition:
    value = node.child_by_field_name("value")
    effects = nodes_of(value, _EFFECTS, not_inside=_LAMBDAS) if value else ()
    runs_code = not all(_MAKES_A_VALUE.match(text_of(each)) for each in effects)
    # A member of a type has no value, but its type may be a literal.
    annotation = node.child_by_field_name("type")
    return Definition(names, has_fixed_place=runs_code, value=value or (annotation and annotation.named_child(0)))


def _test(call: Node) -> Definition | None:
    """A test or a suite is known by its title. Every other call is a statement."""
    listed = call.child_by_field_name("arguments")
    arguments = listed.named_children if listed else []
    kind = _TEST.fullmatch(" ".join(field_text(call, "function").split()))
    functions = (found for each in arguments[1:] for found in nodes_of(each, _LAMBDAS))
    if not kind or not arguments or not ((function := next(functions, None)) or kind[3] == "todo"):
        return None
    is_a_suite = kind[1] in ("describe", "context", "suite") or kind[3] == "describe"
    body = function and function.child_by_field_name("body")
    # The tests of a serial suite build on each other.
    has_members = is_a_suite and body and body.type == "statement_block" and "serial" not in kind[0]
    title = text_of(arguments[0]).strip("'\"`")
    return Definition((f'"{title}"',), body if has_members else None, may_repeat=True, has_own_scope=True)


def _mark(decorator: Node) -> Mark:
    call = decorator.named_children[0]
    arguments = call.child_by_field_name("arguments")
    if not arguments:
        return Mark(text_of(call), None)
    return Mark(field_text(call, "function"), "".join(map(text_of, arguments.named_children[:1])), text_of(arguments))


def _bases(node: Node) -> tuple[str, ...] | None:
    heritage = "".join(text_of(each) for each in node.named_children if each.type == "class_heritage")
    if node.child_by_field_name("decorator") or re.search(r"\bassign\(this|this\[|new Proxy", text_of(node)):
        return None
    return tuple(re.findall(r"extends\s+([^\s<]+)", heritage))


def _imported(node: Node, module: Origin) -> Iterator[Import]:
    for each in node.named_children:
        if each.type in ("import_specifier", "export_specifier"):
            name = field_text(each, "name")
            yield Import(field_text(each, "alias") or name, module.then(name), each)
        elif each.type == "identifier":
            yield Import(text_of(each), module.then("default") if node.type == "import_clause" else module, each)
        else:
            yield from _imported(each, module)


def _required(declarator: Node) -> Iterator[Import]:
    found = re.fullmatch(r"""require\(['"]([^'"]+)['"]\)""", field_text(declarator, "value"))
    pattern = declarator.child_by_field_name("name")
    if not found or not pattern:
        return
    module = Origin(found[1])
    if pattern.type == "identifier":
        yield Import(text_of(pattern), module, pattern)
    for each in pattern.named_children:
        if each.type == "shorthand_property_identifier_pattern":
            yield Import(text_of(each), module.then(text_of(each)), each)
        elif each.type == "pair_pattern":
            yield Import(field_text(each, "value"), module.then(field_text(each, "key")), each)
        elif not each.is_extra:  # it has a default, or takes the rest
            yield Import(text_of(each).strip(".").partition("=")[0].strip(), module, each)


def _stem(path: str) -> str:
    """What an import of the file says, however it spells the suffix."""
    return re.sub(r"(/index)?(\.d)?(\.[cm]?[jt]sx?|\.json|\.vue|\.svelte)?$", "", path, count=1)


def _is_the_only_file_for(ending: str, user: str, definer: str, sources: Sources) -> bool:
    """`@/lib/db` starts at some folder of the user's own package."""
    stem = f"/{_stem(definer)}"
    package = stem.removesuffix(ending).removesuffix("/src")
    if not stem.endswith(ending) or not f"/{user}".startswith(f"{package}/"):
        return False
    others = (f"/{path}" for path in sources.paths if path != definer)
    return not any(ending in path and _stem(path).endswith(ending) for path in others)


def _has_a_namesake(path: str, sources: Sources) -> bool:
    """A file of another type, or a declaration file, may answer the same import."""
    stem = _stem(path)
    return any(each.startswith(stem) and each != path and _stem(each) == stem for each in sources.paths)
