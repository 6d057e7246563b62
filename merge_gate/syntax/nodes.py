"""Moves about in a tree of any grammar."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: Node, field: str) -> str:
    return text_of(node.child_by_field_name(field))


def parent_of(node: Node) -> Node:
    """The root is its own parent."""
    return node.parent or node


def ancestors(node: Node) -> Iterator[Node]:
    """The nearest first."""
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def enclosing(node: Node, *types: str) -> Node | None:
    return next((each for each in ancestors(node) if each.type in types), None)


def place_of(node: Node) -> str:
    """Such as `assignment.left`, or `parameters` for a child that has no field."""
    parent = parent_of(node)
    field = parent.field_name_for_child(parent.children.index(node)) if parent != node else None
    return f"{parent.type}.{field}" if field else parent.type


def places(text: str) -> frozenset[str]:
    """Several of what `place_of` gives, with spaces between them."""
    return frozenset(text.split())


def outside(node: Node, places: frozenset[str]) -> Node:
    """The outermost node that holds this one through nothing but these places."""
    while place_of(node) in places:
        node = parent_of(node)
    return node


def nodes_of(node: Node, types: Sequence[str], *, not_inside: Sequence[str] = ()) -> Iterator[Node]:
    """Those of these types in it, at any depth."""
    pending = [node]
    while pending:
        each = pending.pop()
        if each.type in types:
            yield each
        if each.type not in not_inside:
            pending += each.named_children
