"""Removed names in Python: a module's functions, classes, variables and imports, a class's members, and modules."""

import ast
import builtins
import re
import sys
from collections.abc import Iterable
from functools import lru_cache

from merge_gate.conflicts.names.python_module import Dotted, Reference, members, parse_module
from merge_gate.conflicts.names.sources import Definition, Language, Sources, Suspect
from merge_gate.model.facts import Use

_MAY_DEFINE = re.compile(
    r"(?m)\b(?:def|class|as) +(\w+)|\bimport +(.*)|^[ \t]*(?:self\.)?(\w+(?:, *\w+)*) *(?:[:=,)#]|$)"
)
# With those of newer Pythons and of Windows.
_BUILTINS = {*dir(builtins), "_", "WindowsError", "PythonFinalizationError"}
_SOURCE_FOLDERS = ("src", "lib")

_Parts = tuple[str, ...]


@lru_cache(maxsize=256)  # changes that began near each other have the same old files
def _definitions(text: str) -> set[Definition] | None:
    module = parse_module(text)
    if not module:
        return None
    found = {Definition(name) for name in module.names}
    found |= {Definition(name, owner) for owner, node in module.classes.items() for name in members(node)}
    return {each for each in found if not (each.name.startswith("__") and each.name.endswith("__"))}


def _module_parts(path: str) -> _Parts:
    return tuple(path.removesuffix(".py").removesuffix("__init__").rstrip("/").split("/"))


def _broken_uses(suspect: Suspect, sources: Sources) -> list[Use]:
    try:
        if _may_exist(suspect, sources):
            return []
        paths = _possible_users(suspect, sources) - sources.unchanged
        uses = [use for path in paths for use in _uses(suspect, path, sources)]
        return [] if uses and _is_given_elsewhere(suspect, sources) else uses
    except RecursionError:  # generated code can nest deeper than we can walk
        return []


def _possible_users(suspect: Suspect, sources: Sources) -> set[str]:
    """Those that name the module, and those that may reach it with dots alone."""
    words = [suspect.name, suspect.owner] if suspect.owner else [suspect.name]
    naming = sources.mentioning(*words, _module_parts(suspect.path)[-1])
    package = suspect.path.removesuffix("__init__.py")
    return {*naming, *(path for path in sources.mentioning(*words) if path.startswith(package))}


def _is_a_module(parts: _Parts, sources: Sources) -> bool:
    """In any form: a package, a stub or a compiled one too."""
    stem = "/".join(parts)
    return any(path.startswith((f"{stem}/", f"{stem}.")) for path in sources.paths)


def _may_exist(suspect: Suspect, sources: Sources) -> bool:
    parts = _module_parts(suspect.path)
    if suspect.is_module:
        return _is_a_module(parts, sources) or _is_hidden_by_its_package(parts, sources)
    if suspect.path not in sources.paths:
        return bool(suspect.owner) or _is_a_module(parts, sources)
    module = sources.parsed(suspect.path, parse_module)
    if not module:
        return True
    if not suspect.owner:
        return suspect.name in module.names or module.may_define_anything
    known = module.all_members(suspect.owner)
    return known is None or suspect.name in known


def _is_given_elsewhere(suspect: Suspect, sources: Sources) -> bool:
    """By an assignment from outside, or by another class, which may be a subclass or a mixin."""
    if suspect.is_module:
        return False
    for path in sources.mentioning(suspect.name):
        module = sources.parsed(path, parse_module)
        if not module:
            continue
        if module.assigns_attribute(suspect.name):
            return True
        classes = (node for node in module.nodes_around(suspect.name) if isinstance(node, ast.ClassDef))
        if suspect.owner and any(suspect.name in members(node) for node in classes):
            return True
    return False


def _uses(suspect: Suspect, path: str, sources: Sources) -> list[Use]:
    module = sources.parsed(path, parse_module)
    if not module:
        return []

    def uses_among(references: Iterable[Reference]) -> list[Use]:
        named = (each for each in references if suspect.name in each.to.parts)
        return [Use(path, each.line) for each in named if _refers_to(suspect, each.to, path, sources)]

    uses = uses_among(module.references_around(suspect.name))
    if uses and suspect.is_module:  # once imported, it may be used anywhere under another name
        return uses_among(module.references)
    return uses


def _refers_to(suspect: Suspect, dotted: Dotted, path: str, sources: Sources) -> bool:
    definer = _module_parts(suspect.path)
    if suspect.is_module:
        prefixes = (dotted.parts[:end] for end in range(1, len(dotted.parts) + 1))
        return any(_is_import_of(definer, dotted.level, prefix, path, sources) for prefix in prefixes)
    name = (suspect.owner, suspect.name) if suspect.owner else (suspect.name,)
    if dotted.parts[-len(name) :] != name:
        return False
    prefix = dotted.parts[: -len(name)]
    if dotted.level is None:
        return path == suspect.path and not prefix and name[0] not in _BUILTINS
    is_imported = _is_import_of(definer, dotted.level, prefix, path, sources)
    if not is_imported or _is_a_module((*definer, *name), sources):
        return False
    return bool(suspect.owner) or not _is_hidden_by_its_package(definer, sources)


def _is_hidden_by_its_package(parts: _Parts, sources: Sources) -> bool:
    """As after `from .app import app`, when `package.app` is no longer the module."""
    package = sources.parsed("/".join((*parts[:-1], "__init__.py")), parse_module)
    if not package or parts[-1] not in package.names:
        return False
    meaning = package.names[parts[-1]]
    return meaning not in (Dotted(1, parts[-1:]), Dotted(0, parts[-2:]))


def _is_import_of(definer: _Parts, level: int | None, parts: _Parts, importer: str, sources: Sources) -> bool:
    if level is None:
        return False
    if level:
        return (*importer.split("/")[:-level], *parts) == definer
    if not parts or definer[-len(parts) :] != parts or parts[0] in sys.stdlib_module_names:
        return False
    root = definer[: -len(parts)]
    if _is_a_package(root, sources):
        return False
    is_on_the_path = (
        tuple(importer.split("/")[: len(root)]) == root
        or root[-1] in _SOURCE_FOLDERS
        or _is_a_package((*root, parts[0]), sources)
    )
    return is_on_the_path and not _has_a_namesake(definer, parts, sources)


def _is_a_package(folder: _Parts, sources: Sources) -> bool:
    return bool(folder) and "/".join((*folder, "__init__.py")) in sources.paths


def _has_a_namesake(definer: _Parts, parts: _Parts, sources: Sources) -> bool:
    """Whether the same import would find another file, were that one's folder first on the path."""
    others = (_module_parts(path) for path in sources.paths if parts[-1] in path and path.endswith(".py"))
    return any(
        other != definer and other[-len(parts) :] == parts and not _is_a_package(other[: -len(parts)], sources)
        for other in others
    )


PYTHON = Language(
    (".py",),
    _MAY_DEFINE,
    _definitions,
    _broken_uses,
    module_name=lambda path: _module_parts(path)[-1],
    manifest="__init__.py",
)
