"""What an agent may do to clear a clash, though any other edit of that sort would count as lost work."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from merge_gate.conflicts.clashes.edits import block_at, keys_in_data, names_in_code
from merge_gate.conflicts.clashes.numbers import read_number
from merge_gate.model.facts import Clash, Entry
from merge_gate.syntax.lines import as_text


def renumbered_folders(clashes: Iterable[Clash]) -> tuple[str, ...]:
    """Those in which the branch's files may be renamed, and a merge migration added. Each is a prefix of paths."""
    paths = (clash.on_branch.path for clash in clashes if clash.kind in ("number", "parent"))
    return tuple(path.removesuffix(posixpath.basename(path)) for path in paths)


def is_numbered_in(path: str, folders: Sequence[str]) -> bool:
    """Whether it is a numbered file or a migration there, or lies in a numbered folder there."""
    for folder in folders:
        name, is_deeper, _ = path.removeprefix(folder).partition("/")
        if path.startswith(folder) and (read_number(name) or (folder and name.endswith(".py") and not is_deeper)):
            return True
    return False


def find_new_names(gone: Mapping[str, Entry], new: Mapping[str, Entry]) -> dict[str, str]:
    """For each of the files that are gone, the new one that differs in name only by its number, or has its content."""
    unclaimed = dict(new)
    names = {}
    for path, entry in gone.items():
        same_title = [other for other in unclaimed if re.sub(r"\d+", "", other) == re.sub(r"\d+", "", path)]
        same_content = [other for other in unclaimed if unclaimed[other].sha == entry.sha]
        if successors := same_title or same_content:
            names[path] = successors[0]
            del unclaimed[successors[0]]
    return names


def lines_that_may_go(clashes: Sequence[Clash], path: str, given: bytes) -> bytes:
    """Both halves of each double in the file, with the imports, and the lines that name a number which is to change."""
    lines = given.split(b"\n")
    texts = as_text(given).split("\n")
    places: set[int] = set()
    for clash in clashes:
        if clash.kind == "number":
            number = re.compile(rf"(?<!\d){re.escape(clash.name)}(?!\d)")
            places.update(place for place, text in enumerate(texts) if number.search(text))
        if clash.kind == "definition" and path in clash.paths:
            places.update(_imports(texts))
        for place in (clash.on_branch, clash.on_base):
            if place.path == path and place.line and place.line <= len(texts):
                places.update(block_at(texts, place.line - 1))
    return b"".join(lines[place] + b"\n" for place in sorted(places))


def _imports(lines: Sequence[str]) -> Iterator[int]:
    """Their places. One may have served only the half that goes, and Go refuses an import that is not used."""
    for place, line in enumerate(lines):
        if re.match(r"(import|from|use|package)\s", line):
            yield from block_at(lines, place)


def both_are_gone(clash: Clash, given: Sequence[bytes], result: Sequence[bytes]) -> bool:
    """Of a double. `given` and `result` are its files."""
    read = keys_in_data if clash.kind == "key" else names_in_code
    names = read(clash.on_base.text) & read(clash.on_branch.text)

    def count(files: Sequence[bytes]) -> int:
        return sum(names <= read(line) for file in files for line in as_text(file).split("\n"))

    return bool(names) and count(result) < count(given) - 1
