"""Finds the uses of a name that certainly find no definition, in any language."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from posixpath import dirname

from merge_gate.conflicts.names.edits import Suspect
from merge_gate.model.facts import Use
from merge_gate.syntax.code import ParsedFile
from merge_gate.syntax.language import Language, Origin, Role
from merge_gate.syntax.languages import language_of
from merge_gate.syntax.sources import Sources


def broken_uses(suspect: Suspect, sources: Sources, unchanged: Collection[str] = ()) -> set[Use]:
    """`unchanged` are the files that can hold no new use."""
    language = language_of(suspect.path)
    assert language
    paths = _possible_users(suspect, language, _only(sources, lambda path: path not in unchanged))
    if not paths or _is_still_there(suspect, language, sources):
        return set()
    try:
        uses = {use for path in paths for use in _uses_in(path, suspect, language, sources)}
    except RecursionError:  # generated code can nest deeper than we can walk
        return set()
    if not uses or _may_come_from_elsewhere(suspect, language, sources):
        return set()
    return uses


def _possible_users(suspect: Suspect, language: Language, sources: Sources) -> list[str]:
    """Those that name where it was, and those in its folder, which may reach it without that. It spares parsing."""
    words = filter(None, (suspect.name, suspect.owner))
    paths = sources.mentioning(*words)
    home = language.import_word(suspect.path)
    folder = dirname(suspect.path)
    return [path for path in paths if home in sources.texts[path] or path.startswith(folder)]


def _in_its_scope(suspect: Suspect, word: str, language: Language, sources: Sources) -> list[ParsedFile | None]:
    scope = language.scope_of(suspect.path)
    in_scope = _only(sources, lambda path: language.scope_of(path) == scope)
    return [sources.code(path) for path in in_scope.mentioning(word)]


def _only(sources: Sources, is_wanted: Callable[[str], bool]) -> Sources:
    """So that a search need not read the other texts."""
    return replace(sources, texts={path: text for path, text in sources.texts.items() if is_wanted(path)})


def _is_still_there(suspect: Suspect, language: Language, sources: Sources) -> bool:
    """A file that cannot be read may hold it."""
    if suspect.is_module:
        return language.has_module(suspect.path, sources)
    if suspect.path not in sources.paths and language.has_module(suspect.path, sources):
        return True
    if not suspect.owner and language.has_submodule(suspect.path, suspect.name, sources):
        return True
    files = _in_its_scope(suspect, suspect.name, language, sources)
    return any(not code or suspect.owner in code.owners_of(suspect.name) for code in files)


def _may_come_from_elsewhere(suspect: Suspect, language: Language, sources: Sources) -> bool:
    """By an assignment from outside, or, for a member, from any other type, which may be a subclass or a mixin."""
    if suspect.is_module:
        return False
    roles = (Role.ASSIGNMENT, Role.MEMBER) if suspect.owner else (Role.ASSIGNMENT,)
    for code in map(sources.code, sources.mentioning(suspect.name)):
        if code and any(word.role in roles for word in code.words(suspect.name)):
            return True
    if not suspect.owner:
        return False
    files = _in_its_scope(suspect, suspect.owner, language, sources)
    return None in files or language.may_have_any_member(suspect.owner, [code for code in files if code])


def _uses_in(path: str, suspect: Suspect, language: Language, sources: Sources) -> Iterator[Use]:
    code = sources.code(path)
    if not code:
        return
    for line, target in code.references(suspect.name):
        if suspect.is_module:
            is_broken = _imports_the_module(target, path, suspect, language, sources)
        else:
            modules = _looks_for_it_in(target, suspect)
            is_broken = any(_is_lacking_in(module, path, suspect, language, sources) for module in modules)
        if is_broken:
            yield Use(path, line)


def _imports_the_module(target: Origin, user: str, suspect: Suspect, language: Language, sources: Sources) -> bool:
    modules = (Origin(target.source, target.parts[:end]) for end in range(len(target.parts) + 1))
    return any(language.leads_to(module, user, suspect.path, sources) for module in modules)


def _looks_for_it_in(target: Origin, suspect: Suspect) -> Iterator[Origin]:
    name = (suspect.owner, suspect.name) if suspect.owner else (suspect.name,)
    for start in range(len(target.parts)):
        if target.parts[start : start + len(name)] == name:
            yield Origin(target.source, target.parts[:start])


def _is_lacking_in(module: Origin, user: str, suspect: Suspect, language: Language, sources: Sources) -> bool:
    is_a_bare_name = module == Origin(None) and language.scope_of(user) == language.scope_of(suspect.path)
    if suspect.owner:
        return is_a_bare_name or language.leads_to_type(module, user, suspect.path, sources)
    if is_a_bare_name:
        code = sources.code(user)
        return bool(code and not language.may_see_anything(code))
    if not language.leads_to(module, user, suspect.path, sources):
        return False
    if suspect.path not in sources.paths:
        return True
    definer = sources.code(suspect.path)
    return bool(definer and not language.may_export_anything(definer))
