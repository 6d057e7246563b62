"""Which lines an edit added, and the words that those lines may define. It needs no parser and no process."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from merge_gate.syntax.lines import indent_of, without_common_ends

_KEYWORDS = (
    "export|default|declare|abstract|async|public|private|protected|static|readonly|override|accessor|get|set|unsafe"
    "|extern|pub|const|let|var|mut|type|interface|enum|class|struct|union|trait|mod|namespace|def|fn|func|function"
    "|macro_rules!"
)
_KEYWORD = rf"""(?:{_KEYWORDS})(?:\([\w: ]+\))?[\s*]+(?:\(.*?\)\s*|"C"\s+)?"""
_NAME = r"""["']([^"']+)["']|\[?(#?[\w$]+)"""
_DEFINED = re.compile(rf"\s*\*?(?:{_KEYWORD})*(?:{_NAME})")
_NEXT_KEY = re.compile(rf",\s*(?:{_NAME})\s*[:=]")
_IMPORT = re.compile(r"\s*(import|from|(pub\S* )?use|export \{|export type \{)\s|.*\brequire\(")
# The lines inside such a block define names for a scope outside it.
_GROUP = re.compile(r"\s*(impl\b|(const|var|type|import) \()")
_STATEMENT = re.compile(
    r"\s*((return|if|elif|for|while|with|assert|raise|throw|await|yield|defer)\s|(else|try):|(self|this)\.)"
)


def added_lines(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """Their places in `new`, in order. A line that was moved counts, as in git's diff, and so may those it passed."""
    return [place for _, added in _replacements(old, new) for place in added]


def _replacements(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[range, range]]:
    """Each stretch of `new` that differs, after the stretch of `old` that it stands for."""
    old_span, new_span = without_common_ends(old, new, range(len(old)), range(len(new)))
    old_counts = Counter(old[old_span.start : old_span.stop])
    new_counts = Counter(new[new_span.start : new_span.stop])
    old_places = {old[place]: place for place in old_span}
    # A line that stands once in each version is the same line, and parts the text into short stretches.
    kept = [
        (old_places[new[place]], place) for place in new_span if old_counts[new[place]] == new_counts[new[place]] == 1
    ]
    in_order = [pair for pair, expected in zip(kept, sorted(kept), strict=True) if pair == expected]
    old_start, new_start = old_span.start, new_span.start
    for old_stop, new_stop in [*in_order, (old_span.stop, new_span.stop)]:
        if new_start < new_stop:
            yield without_common_ends(old, new, range(old_start, old_stop), range(new_start, new_stop))
        old_start, new_start = old_stop + 1, new_stop + 1


def new_names(old: Sequence[str], new: Sequence[str], names_in: Callable[[str], set[str]]) -> set[str]:
    """Those of the added lines. A name whose line was only edited where it stood is not new."""
    names: set[str] = set()
    for removed, added in _replacements(old, new):
        replaced = set(old[removed.start : removed.stop]).difference(new[added.start : added.stop])
        gained = Counter(name for line in _outermost(new, added) for name in names_in(line))
        lost = Counter(name for line in _outermost(old, removed) if line in replaced for name in names_in(line))
        names.update(gained - lost)
    return names


def _outermost(lines: Sequence[str], stretch: range) -> Iterator[str]:
    """Without the lines inside a block that is itself new, since nobody else can have added to that."""
    following = next((line for line in lines[stretch.stop : stretch.stop + 10] if line.strip()), "")
    # An old line that is indented shows that the blocks around it are old, even if their first lines changed.
    old_indent = indent_of(following)
    new_block: int | None = None
    for line in lines[stretch.start : stretch.stop]:
        indent = indent_of(line)
        if not line.strip() or (new_block is not None and indent > max(new_block, old_indent)):
            continue
        is_a_block = re.match(r"\s*[\w\"'@-]", line) and not _GROUP.match(line)
        new_block = indent if is_a_block else None
        yield line


def names_in_code(line: str) -> set[str]:
    """What a line may define or import, or give as a key."""
    if _IMPORT.match(line):
        return set(re.findall(r"[\w$]+", line)) - {"import", "from", "use", "as", "type", "const", "require"}
    if trait := re.match(r"\s*(?:unsafe )?impl\b.*?(\w+)(?:<.*>)? for .*?(\w+)(?:<| |$)", line):
        return {f"{trait[1]} for {trait[2]}"}
    found = _DEFINED.match(line)
    if not found or _STATEMENT.match(line) or _GROUP.match(line):
        return set()
    name = found[1] or found[2]
    if name in ("it", "test", "describe"):  # known by its title
        return set(re.findall(r"""["'`](.*?)["'`]""", line)[:1]) or {name}
    if "(" in line:
        return {name}
    return {name, *(quoted or bare for quoted, bare in _NEXT_KEY.findall(line))}


def keys_in_data(line: str) -> set[str]:
    """For each key that a line may hold, a part that every spelling of that key has."""
    content = line.strip().removeprefix("- ").removeprefix("export ")
    if header := re.match(r"\[([^\]]+)\]", content):
        return {header[1].split(".")[-1].strip("\"' ")}
    if content.startswith("<") or re.match(r'[\w:.-]+=".*=', content):
        attributes = set(re.findall(r"(?<![\w-])([\w-]+)=", content)) - {"name"}
        return attributes.union(re.findall(r'\bname="([^"]*)"', content))
    keys = re.findall(r"""(?:^|[{,]\s*)["']?\[?([^\s"':=,#{}\[\]]+)""", content)
    return {key.lstrip(".").split(".")[0] if "=" in content else key for key in keys}


def below_decorators(lines: Sequence[str], place: int) -> int:
    """The place of the line that names the definition which starts here."""
    if not lines[place].lstrip().startswith("@"):
        return place
    indent = indent_of(lines[place])
    later = (each for each in range(place, len(lines)) if indent_of(lines[each]) == indent)
    return next((each for each in later if re.match(r"\s*\w", lines[each])), place)


def block_at(lines: Sequence[str], place: int) -> range:
    """The lines of the definition or entry that starts here, with the comments and decorators above it."""
    indent = indent_of(lines[place])
    start = place
    for above in range(place - 1, -1, -1):
        if re.match(r"\s*(#|//|/?\*|@|;)", lines[above]) and indent_of(lines[above]) <= indent + 1:
            start = above
        elif not lines[above].strip() or not (indent_of(lines[above]) > indent or lines[above].strip()[0] == ")"):
            break  # else it may be part of a decorator's arguments
    is_a_table = lines[place].startswith("[")
    stop = place + 1
    while stop < len(lines):
        line = lines[stop]
        is_inside = not line.strip() or indent_of(line) > indent or re.match(r"\s*([)\]}]|- )", line)
        if line.startswith("[") or not (is_a_table or is_inside) or (line.strip() and indent_of(line) < indent):
            break
        stop += 1
    return range(start, stop)
