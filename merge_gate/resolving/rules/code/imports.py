"""The part of `keyed-entries` for code: the sides added or removed different imports."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from posixpath import basename

from merge_gate.conflicts.hunks import Versions, hunks_of
from merge_gate.resolving.rules.code.entries import code_format, code_of, statement_of
from merge_gate.resolving.rules.code.import_names import join_imports
from merge_gate.resolving.rules.keyed.entries import KeyedEntry, is_closing
from merge_gate.resolving.rules.keyed.settling import settle_as
from merge_gate.resolving.rules.text import Merged, TextConflict, with_side
from merge_gate.syntax.code import ParsedFile
from merge_gate.syntax.language import Import
from merge_gate.syntax.languages import read_code
from merge_gate.syntax.lines import split_lines
from merge_gate.syntax.sources import whole_word

# It only saves parsing, so it may match too much.
_IMPORT_LINE = re.compile(
    r"""(?s)\s*+(?:(?:import|from|export|use|pub|mod|if)\b|[#})]|.*\brequire\("""
    r"""|(?:[\w$:{}*, ]*+|[\w. ]*+"[^"]*")\s*+(?://|#|$)).*"""
)


def settle_imports(conflict: TextConflict) -> Merged | None:
    if not any(map(_may_be_imports, hunks_of(conflict.merged))):
        return None
    form = code_format(conflict)._replace(
        join=partial(_join, conflict), may_settle=_may_be_imports, allows=_differ_only_in_imports, may_remove=True
    )
    merged = settle_as(form, conflict)
    return merged if merged and not _lacks_a_used_import(conflict, merged) else None


def _may_be_imports(hunk: Versions[str]) -> bool:
    return all(_IMPORT_LINE.fullmatch(line) for side in hunk for line in split_lines(side))


def _differ_only_in_imports(*versions: Sequence[KeyedEntry]) -> bool:
    branch, ancestor, remote = (list(_other_than_imports(entries)) for entries in versions)
    return branch == ancestor == remote


def _other_than_imports(entries: Sequence[KeyedEntry]) -> Iterator[str]:
    for entry in entries:
        statement = statement_of(entry)
        if is_closing(entry) or (statement and statement.imports):
            continue
        if not entry.children or (statement and statement.names):
            yield entry.text + entry.tail
        yield from _other_than_imports(entry.children or ())


def _join(conflict: TextConflict, branch: str, ancestor: str | None, remote: str) -> str:
    language = code_of(conflict.path, conflict.remote).language
    joined = join_imports(language, branch, ancestor, remote)
    if ancestor or "," in branch + remote or not _imports_one_name_a_line(conflict):
        return joined
    return "".join(sorted((remote, branch), key=str.lower))


def _imports_one_name_a_line(conflict: TextConflict) -> bool:
    """By the file's own imports, or else by the project's settings, or else by the imports of the files near it."""
    sides = [code_of(conflict.path, text) for text in (conflict.branch, conflict.remote)]
    if lead := _lead_of_single_names(sides):
        return lead > 0
    nearby = conflict.files_nearby()
    setting = sides[0].language.name_list.setting_for_one_name
    if setting and any(re.search(setting, text) for text in nearby.values()):
        return True
    return _lead_of_single_names(filter(None, (read_code(*file) for file in nearby.items()))) > 0


def _lead_of_single_names(files: Iterable[ParsedFile]) -> int:
    """How many more imports repeat a module for one more name than list several names."""
    lead = 0
    for code in files:
        modules: Counter[object] = Counter()
        for statement in code.statements:
            # A formatter may give a renamed import or a type a line of its own in any project.
            if statement.imports and not re.search(r"\b(as|type)\b|^import [\w.]+$", statement.text):
                lead -= len(statement.imports) > 1
                modules[statement.imports[0].target.source, statement.imports[0].target.parts[:-1]] += 1
        lead += modules.total() - len(modules)
    return lead


def _lacks_a_used_import(conflict: TextConflict, merged: Merged) -> bool:
    """One side removed it, and the other side's work may need it."""
    branch, ancestor, remote = (code_of(conflict.path, text) for text in conflict.versions)
    results = [read_code(conflict.path, with_side(merged, side)) for side in ("branch", "remote")]
    if not (results[0] and results[1]):
        return True
    kept = {_identity(each) for result in results if result for each in result.imports}
    disputed = "".join(hunk.ancestor for hunk in hunks_of(conflict.merged))
    for keeper, text in ((branch, conflict.branch), (remote, conflict.remote)):
        # What git itself took out is for the search for removed names to judge.
        lost = [each for each in keeper.imports if _identity(each) not in kept and each.text in disputed]
        if any(_may_be_used(each, conflict, ancestor, _new_code(conflict, keeper, text)) for each in lost):
            return True
    return False


def _identity(imported: Import) -> object:
    return imported.target if imported.name in ("", "*", "_") else imported.name


def _new_code(conflict: TextConflict, side: ParsedFile, text: str) -> str:
    """The lines that this side added, other than imports."""
    imports = {row for statement in side.walk() if statement.imports for row in statement.rows}
    lines = Counter(line for row, line in enumerate(split_lines(text)) if row not in imports)
    return "".join(lines - Counter(split_lines(conflict.ancestor)))


def _may_be_used(imported: Import, conflict: TextConflict, ancestor: ParsedFile, new_code: str) -> bool:
    word = imported.name or "".join(imported.target.parts[1:][-1:])
    if word in ("", "*", "_") or re.search(whole_word(word), new_code):
        return True
    if new_code.strip() and ancestor.language.may_need_unnamed(word, ancestor):
        return True
    is_a_package = basename(conflict.path) == ancestor.language.manifest
    is_for_other_files = is_a_package or any(each.is_exported for each in ancestor.imports)
    return is_for_other_files and word in conflict.words_added()
