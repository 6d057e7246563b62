"""Finds one number twice in a folder of numbered files, such as migrations or decision records."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.clashes.parents import read_migrations
from merge_gate.conflicts.clashes.sides import Finder, MergedSides
from merge_gate.model.facts import Clash, Place

# Flyway's `V2_1__title`, or such as `0002_title` and `ADR-002-title`.
_NUMBERED = re.compile(
    r"(?P<series>[A-Za-z]{1,10}[-_ ]?|)(?P<number>\d+(?:[._]\d+)*(?=__)|\d+(?=[-_ ]|\.\D))[-_. ]+(?P<title>.+)"
)
# What the files of one item add to its title.
_PART = re.compile(r"(?i)^(un)?do\.|([-_](up|down|undo|rollback|revert|test))?(\..*)?$")
_KNOWN_FOLDER = re.compile(r"(?i)(^|[/_.-])(migrations?|migrate|adrs?|decisions?|decision[-_]records|rfcs?)/")
_KNOWN_SERIES = ("", "adr", "rfc")
_DATE = re.compile(r"(19|20)\d\d($|[01]\d$|[01]\d[0-3]\d$)|[23]\d[01]\d[0-3]\d$")


class Numbered(NamedTuple):
    # Such as `adr`. Each series in a folder has numbers of its own.
    series: str
    number: tuple[int, ...]
    # The files of one item share it, as `.up.sql` and `.down.sql` do.
    title: str
    # The series and the number, as the name spells them.
    label: str


def read_number(name: str) -> Numbered | None:
    """None for a name that starts with no number, or with a date, which many files may share."""
    found = _NUMBERED.fullmatch(name)
    if not found or _DATE.match(found["number"]):
        return None
    number = tuple(map(int, re.findall(r"\d+", found["number"])))
    title = _PART.sub("", found["title"]) if "." in found["title"] or "." not in name else ""
    return Numbered(found["series"].lower().rstrip("-_ "), number, title, name[: found.end("number")])


def _folders(path: str) -> Iterator[str]:
    """A numbered item may be a folder itself."""
    folder = ""
    for name in path.split("/"):
        if _NUMBERED.fullmatch(name):
            yield folder or "/"
        folder += f"{name}/"


def _claims(scratch: Scratch, folder: str, change: FileChange) -> Collection[str]:
    name = change.path.removeprefix(folder).partition("/")[0]
    numbered = read_number(name) if not change.old else None
    return [f"{numbered.series} {numbered.number}"] if numbered else []


# For each series and number, each title's first file.
_Items = dict[tuple[str, tuple[int, ...]], dict[str, str]]


def _items(names: Iterable[str]) -> _Items:
    items: _Items = defaultdict(dict)
    for name in sorted(names):
        if numbered := read_number(name):
            items[numbered.series, numbered.number].setdefault(numbered.title, name)
    return items


def _find(sides: MergedSides, folder: str) -> Iterator[Clash]:
    commits = sides.commits
    trees = (sides.merged, commits.ancestor, commits.branch, commits.base)
    merged, ancestor, on_branch, on_base = (_items(sides.folder(tree, folder)) for tree in trees)
    prefix = folder.removeprefix("/")
    for key, titles in merged.items():
        if len(titles) < 2 or len(on_branch[key]) > 1 or len(on_base[key]) > 1:
            continue
        if ancestor[key] and titles.keys().isdisjoint(ancestor[key]):  # each side renamed it, which git stops on
            continue
        the_bases_first = sorted(titles, key=lambda title: title not in on_base[key])
        base_name = titles[the_bases_first[0]]
        branch_name = titles[the_bases_first[-1]]
        if _has_repeats(on_base) or not _is_a_sequence(prefix + base_name, key, merged):
            continue
        is_python = base_name.endswith(".py")
        if is_python and read_migrations(sides, sides.merged, folder).are_joined(branch_name, base_name):
            continue
        numbered = read_number(branch_name)
        assert numbered
        yield Clash("number", numbered.label, Place(prefix + branch_name), Place(prefix + base_name), commits)


def _has_repeats(items: _Items) -> bool:
    """Whether files share numbers so often that it is no slip."""
    counts = [len(titles) for titles in items.values() if titles]
    return sum(count > 1 for count in counts) * 10 > len(counts)


def _is_a_sequence(path: str, key: tuple[str, tuple[int, ...]], items: _Items) -> bool:
    """It is none where the numbers are priorities, sizes or those of issues."""
    series, number = key
    name = path.rpartition("/")[2]
    if series == "v" and "__" in name:
        return True
    is_a_schema = name.endswith(".sql") and ".d/" not in path  # in such as `initdb.d`, a number is a priority
    if is_a_schema or _KNOWN_FOLDER.search(path):
        return series in _KNOWN_SERIES or bool(re.match(r"\D*0", name))
    numbers = {each[1] for each in items if each[0] == series}
    following = [each for each in numbers if (each[0] - 1,) in numbers]
    return series in _KNOWN_SERIES and number in following and len(following) * 2 >= len(numbers)


NUMBERS = Finder(_folders, _claims, _find, reads=lambda path: False)
