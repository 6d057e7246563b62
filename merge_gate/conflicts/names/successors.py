"""What became of a removed name: the commit that removed it, and its new name or file."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from merge_gate.adapters.git.log import read_changes
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.names.edits import WORD, SourceEdit, read_versions
from merge_gate.model.facts import RemovedName
from merge_gate.syntax.code import ParsedFile, Statement
from merge_gate.syntax.languages import read_code
from merge_gate.syntax.lines import as_text
from merge_gate.syntax.nodes import text_of

# Of a definition's words, other than its name.
_LEAST_SHARED = 0.7
_MOST_WORDS = 400


def with_successor(
    scratch: Scratch, name: RemovedName, edit: SourceEdit, edits: Sequence[SourceEdit], stretch: Sequence[str]
) -> RemovedName:
    """`edit` removed it, and is one of that side's `edits`. `stretch` gives that side's commits, as `A ^B`."""
    change = edit.change
    word = name.name.rpartition(".")[2]
    name = replace(name, commit=_removing_commit(scratch, name, edit, stretch))
    if name.is_module:
        return replace(name, new_path=change.path if change.new else None)
    old, new = read_versions(scratch, edit)
    if old and new and (new_name := _renamed_to(name.name, old, new)):
        return replace(name, new_name=new_name)
    for other in edits:
        if other is not edit and word in other.may_have_added:
            old, new = read_versions(scratch, other)
            if old and new and name.name in new.definitions and name.name not in old.definitions:
                return replace(name, new_path=other.change.path)
    return replace(name, new_path=change.path) if edit.left_its_scope else name


def _removing_commit(scratch: Scratch, name: RemovedName, edit: SourceEdit, stretch: Sequence[str]) -> str | None:
    """The newest one before which the file had it. A later one may only have mended a caller."""
    owner, _, word = name.name.rpartition(".")
    path = edit.change.old_path
    is_whole_file = name.is_module or edit.left_its_scope
    options = ["--no-renames", "--diff-filter=D"] if is_whole_file else ["-G" + word.replace("$", ".")]
    for commit, changes in read_changes(scratch, stretch, {path, edit.change.path}, "--diff-merges=off", *options):
        for change in changes:
            before = None if is_whole_file else read_code(path, as_text(scratch.read_file(change.old)))
            if is_whole_file or (before and (owner or None) in before.owners_of(word)):
                return commit
    return None


def _renamed_to(name: str, old: ParsedFile, new: ParsedFile) -> str | None:
    """The one new definition in its scope that is much like it."""
    if name not in old.definitions:
        return None
    before = old.definitions[name][0]
    scope = name.rpartition(".")[0]
    likeness = {}
    for each, (after, *_) in new.definitions.items():
        if each not in old.definitions and each.rpartition(".")[0] == scope and after.node.type == before.node.type:
            likeness[each] = SequenceMatcher(None, _words(before, name), _words(after, each), autojunk=False).ratio()
    best = max(likeness.values(), default=0)
    names = [each for each in likeness if likeness[each] == best >= _LEAST_SHARED]
    return names[0] if len(names) == 1 else None


def _words(statement: Statement, name: str) -> list[str]:
    own = name.rpartition(".")[2]
    return [word for word in WORD.findall(text_of(statement.node))[:_MOST_WORDS] if word != own]
