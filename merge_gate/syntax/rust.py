"""Rust."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, join, normpath

from tree_sitter import Node

from merge_gate.syntax.code import ParsedFile
from merge_gate.syntax.language import Definition, Import, Language, Mark, NameList, Origin, Role
from merge_gate.syntax.nodes import ancestors, enclosing, field_text, outside, parent_of, place_of, places, text_of
from merge_gate.syntax.sources import Sources

_VALUES = ("function_item", "function_signature_item", "const_item", "static_item")
_TYPES = ("struct_item", "enum_item", "union_item", "trait_item", "type_item", "associated_type", "mod_item")
# Their order gives discriminants, the layout, the order of drops and what `derive(Ord)` compares first.
_ORDERED = ("field_declaration", "enum_variant", "macro_definition")
_PATTERNS = places("""
    tuple_pattern tuple_struct_pattern struct_pattern field_pattern.pattern field_pattern.name slice_pattern
    ref_pattern mut_pattern reference_pattern or_pattern captured_pattern match_pattern
""")
# Each file directly in one of these is the root of a crate of its own.
_CRATE_FOLDERS = ("tests", "benches", "examples", "bin")
_NOT_DECLARED = places("scoped_identifier.name scoped_type_identifier.name struct_expression.name type_binding.name")


class Rust(Language):
    name_list = NameList(
        width=100, indent="    ", long_layout="filled lines", setting_for_one_name=r"(?i)imports_granularity\W+item"
    )
    # The prelude and the standard library's macros, and what `derive` and blanket implementations give to a type.
    provided = re.compile(
        r"Result|Option|Ok|Err|Some|None|Vec|String|Box|Default|Debug|Clone|Copy|(Try)?(From|Into)\w*|To\w+|As(Ref|Mut)"
        r"|\w*Iterator|Future|Fn(Mut|Once)?|Drop|Send|Sync|Hash|(Partial)?(Eq|Ord)|drop|size_of\w*|align_of\w*"
        r"|assert\w*|e?print(ln)?|write(ln)?|format|vec|matches|env|panic|self|default|clone|fmt|eq|ne|cmp|partial_cmp"
        r"|hash|(try_)?(from|into)|to_string|to_owned|parse|builder|(de)?serialize|std|core|alloc|\w+Builder"
    )
    may_define = re.compile(
        r"(?m)^.*\b(?:fn|struct|enum|trait|type|const|static|union|mod|macro_rules!) +(\w+)|\buse +(.*)"
        r"|^ ++([\w, ]+),$|^ ++([A-Z]\w*) ?[({]"
    )
    manifest = "Cargo.toml"
    import_query = "[(use_declaration) (mod_item !body)] @import"
    key_query = "(field_initializer_list (field_initializer . field: (_) @key)) @list"
    functions = ("function_item", "function_signature_item", "closure_expression", "mod_item", "type_parameters")
    mark_types = ("attribute_item",)
    accesses = {
        "scoped_identifier": ("path", "name"),
        "scoped_type_identifier": ("path", "name"),
        "field_expression": ("value", "field"),
    }
    wrappers = {"generic_type": "type", "reference_type": "type"}
    own_words = ("self", "Self")

    def define(self, node: Node, marks: Sequence[Node]) -> Definition | None:
        attributes = tuple(map(_mark, marks))
        condition = " ".join(text_of(mark) for mark in marks if "cfg" in text_of(mark))
        body = node.child_by_field_name("body")
        name = field_text(node, "name")
        if node.type == "impl_item":
            name = " ".join(field_text(node, "type").split())
            if trait := field_text(node, "trait"):
                name = f"<{name} as {trait}>"
            name += condition
            return Definition((name,), body, may_repeat=not trait, variant="impl", marks=attributes)
        if node.type not in (*_VALUES, *_TYPES, *_ORDERED):
            return None
        if node.type in _VALUES or (body and body.type == "ordered_field_declaration_list"):
            body = None
        # A macro is seen only by the code that follows it.
        has_fixed_place = node.type in _ORDERED or any(mark.name == "macro_use" for mark in attributes)
        return Definition(
            (name + condition if body and condition != "#[cfg(test)]" else name,),
            body,
            has_fixed_place=has_fixed_place,
            comes_last=node.type == "mod_item" and condition == "#[cfg(test)]",
            may_repeat=name == "_" or node.type == "macro_definition",
            variant=condition + {"field_declaration": "field", "mod_item": "mod"}.get(node.type, ""),
            marks=attributes,
            value=node.child_by_field_name("value"),
        )

    def imports(self, node: Node) -> list[Import]:
        if node.type == "mod_item" and not node.child_by_field_name("body"):
            name = field_text(node, "name")
            return [Import(name, Origin("", ("self", name)), node, is_exported=True, variant="mod")]
        if node.type != "use_declaration":
            return []
        is_exported = node.named_children[0].type == "visibility_modifier"
        found = []
        for name, parts, where in _used(node.children_by_field_name("argument")[0], ()):
            parts = _from_the_file(parts, node)
            # In a nested module, `use super::*` brings only this file's own names. A crate needs no `use`.
            is_known_anyway = parts == ("self",) if name == "*" else parts == (name,)
            found.append(Import("" if is_known_anyway else name, Origin("", parts), where, is_exported))
        return found

    def import_order(self, node: Node, marks: Sequence[Node]) -> str | None:
        if any("macro_use" in text_of(mark) for mark in marks):
            return None
        return field_text(node, "name") or field_text(node, "argument").partition("{")[0]

    def role(self, word: Node) -> Role | None:
        place, parent = place_of(word), parent_of(word)
        if not word.type.endswith("identifier") or enclosing(word, "attribute", "lifetime", "label"):
            return None
        if parent.type.startswith("token_"):
            return _role_in_a_macro(word)
        if place.endswith(".name") and place not in _NOT_DECLARED and parent.type != "field_pattern":
            is_in_a_type = parent_of(parent_of(parent)).type in ("impl_item", "trait_item")
            is_a_member = is_in_a_type or parent.type in ("field_declaration", "enum_variant")
            return Role.MEMBER if is_a_member else Role.BINDING
        if word.type == "field_identifier":
            return Role.USE if place == "field_expression.field" else None
        outer = outside(word, _PATTERNS)
        is_in_a_pattern = place_of(outer).endswith((".pattern", "closure_parameters"))
        # In a pattern, a name with a capital is a constant or a variant.
        return Role.BINDING if is_in_a_pattern and not text_of(word)[0].isupper() else Role.USE

    def owner_at(self, node: Node) -> str | None:
        holder = enclosing(node, "impl_item", "trait_item", "struct_item", "enum_item")
        if not holder or (text_of(node) == "self" and text_of(node.next_sibling) == "::"):
            return None
        path = self.path_of(holder.child_by_field_name("name") or holder.child_by_field_name("type"))
        return text_of(path[-1]) if path else None

    def type_of(self, binding: Node) -> Node | None:
        return parent_of(binding).child_by_field_name("type") if place_of(binding).endswith(".pattern") else None

    def path_to(self, word: Node) -> list[Node] | None:
        """A macro's arguments are bare tokens."""
        if not parent_of(word).type.startswith("token_"):
            return super().path_to(word)
        path = [word]
        while (sign := path[0].prev_sibling) and sign.type in ("::", "."):
            if not sign.prev_sibling or not text_of(sign.prev_sibling).isidentifier():
                return None
            path.insert(0, sign.prev_sibling)
        return path

    def target_of(self, path: Sequence[Node]) -> Origin:
        return Origin(None, _from_the_file(tuple(map(text_of, path)), path[0]))

    def may_need_unnamed(self, imported: str, code: ParsedFile) -> bool:
        """A trait's methods are called without its name."""
        as_a_trait = (
            rf"(\bimpl(<.*>)?|\bdyn|\+|\b[A-Z]\w*:) {re.escape(imported)}\b|derive\(.*\b{re.escape(imported)}\b"
        )
        is_named = any(word.role is Role.USE for word in code.words(imported))
        return imported[0].isupper() and (not is_named or bool(re.search(as_a_trait.encode(), code.source)))

    def has_module(self, path: str, sources: Sources) -> bool:
        folder = _module_folder(path)
        is_inline = any(f"mod {basename(folder)} {{" in text for text in sources.texts.values())
        return is_inline or not sources.paths.isdisjoint([path, f"{folder}.rs", f"{folder}/mod.rs"])

    def may_see_anything(self, code: ParsedFile) -> bool:
        return super().may_see_anything(code) or bool(re.search(rb"\binclude!", code.source))

    def may_export_anything(self, code: ParsedFile) -> bool:
        return super().may_export_anything(code) or b"include!" in code.source

    def may_have_any_member(self, owner: str, files: Sequence[ParsedFile]) -> bool:
        """A type's methods may stand in any file, so the search has looked at all of them."""
        return any(code.words("Deref") for code in files)

    def leads_to_type(self, module: Origin, user: str, definer: str, sources: Sources) -> bool:
        """Any `pub use` may lead to it, so every path counts that is not into another project's crate."""
        return not module.parts or module.parts[0] in ("crate", "super", "self", *_crates(sources))

    def leads_to(self, module: Origin, user: str, definer: str, sources: Sources) -> bool:
        if not module.parts:
            return False
        first, *rest = module.parts
        folder = _module_folder(user)
        if first == "crate":
            folder = _crate_folder(user, sources)
        elif first in (crates := _crates(sources)):
            folder = crates[first]
        else:
            rest.insert(0, first)
        steps = [{"self": ".", "super": ".."}.get(part, part) for part in rest]
        return normpath(join(folder, *steps)) == normpath(_module_folder(definer))


def load(suffix: str) -> Language:
    return Rust("tree_sitter_rust:language")


def _mark(item: Node) -> Mark:
    name, opened, arguments = text_of(item)[2:-1].partition("(")
    literal = re.match(r'\s*(?:(?:name|path|id) *= *)?("[^"]*"|\d+)', arguments)
    return Mark(name.strip(), (literal[1] if literal else "") if opened else None, arguments)


def _used(node: Node, prefix: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...], Node]]:
    """Each name that a `use` binds, with its whole path."""
    if node.type in ("use_list", "scoped_use_list"):
        inner = (*prefix, *re.findall(r"\w+", field_text(node, "path")))
        for each in (node.child_by_field_name("list") or node).named_children:
            if not each.is_extra:
                yield from _used(each, inner)
        return
    written = field_text(node, "path") if node.type == "use_as_clause" else text_of(node)
    parts = (*prefix, *re.findall(r"\w+", written))
    if parts[1:] and parts[-1] == "self":
        parts = parts[:-1]
    yield "*" if node.type == "use_wildcard" else field_text(node, "alias") or parts[-1], parts, node


def _from_the_file(parts: tuple[str, ...], node: Node) -> tuple[str, ...]:
    """A path as it would be written at the top of the file, outside any nested module."""
    modules = [field_text(each, "name") for each in ancestors(node) if each.type == "mod_item"][::-1]
    if not modules or parts[:1] not in (("super",), ("self",)):
        return parts
    while modules and parts[:1] == ("super",):
        modules, parts = modules[:-1], parts[1:]
    return ("self", *modules, *parts)


def _role_in_a_macro(word: Node) -> Role | None:
    """Only a call or a path is certainly a use there. Any other mention may define the name."""
    before, after = text_of(word.prev_sibling), text_of(word.next_sibling)
    if not enclosing(word, "function_item"):
        return Role.ASSIGNMENT
    if before in (".", "::") or (after.startswith(("(", "::")) and before not in ("fn", "struct", "let")):
        return Role.USE
    return Role.BINDING


def _module_folder(path: str) -> str:
    """Where the files of its submodules are."""
    is_a_root = basename(path) in ("mod.rs", "lib.rs", "main.rs") or basename(dirname(path)) in _CRATE_FOLDERS
    return dirname(path) if is_a_root else path.removesuffix(".rs")


def _crate_folder(path: str, sources: Sources) -> str:
    folder = dirname(path)
    while folder and basename(folder) not in ("src", *_CRATE_FOLDERS):
        if join(folder, "main.rs") in sources.paths or join(folder, "lib.rs") in sources.paths:
            break
        folder = dirname(folder)
    return folder


def _crates(sources: Sources) -> dict[str, str]:
    """The folder of each library in the tree, by the name that other crates use."""
    folders = {}
    for path, text in sources.named("Cargo.toml"):
        if name := re.search(r'(?m)^name *= *"(.+)"', text):
            folders[name[1].replace("-", "_")] = join(dirname(path), "src")
    return folders
