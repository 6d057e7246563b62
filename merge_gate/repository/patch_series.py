"""Cuts a patch into the diffs that must be applied one after another."""

import re
from collections.abc import Iterator

_NEXT_COMMIT = re.compile(rb"(?m)^(?=(?:From|commit) [0-9a-f]{40,64}\b)")
_NEXT_FILE = re.compile(rb"(?m)^(?=diff --git )")
_MOVE = re.compile(rb"(?m)^(rename|copy) from (.+)\n\1 to (.+)")


def split_series(patch: bytes, *, has_prefixes: bool) -> Iterator[bytes]:
    """At each commit and, where diffs were only joined, at each file that an earlier one has written."""
    for commit in _NEXT_COMMIT.split(patch):
        prose, *sections = _NEXT_FILE.split(commit)
        diff = [prose]
        written: set[bytes] = set()
        for section in sections:
            source, target = _names(section, has_prefixes=has_prefixes)
            if source in written:
                yield b"".join(diff)
                diff = []
                written = set()
            diff.append(section)
            written.add(target)
        yield b"".join(diff)


def _names(section: bytes, *, has_prefixes: bool) -> tuple[bytes | None, bytes]:
    """The file that a section changes or takes away, and the one that it writes."""
    if move := _MOVE.search(section):
        verb, source, target = move.groups()
        if verb == b"copy":  # one diff may both edit a file and copy it as it was
            return None, target.strip(b'"')
        return source.strip(b'"'), target.strip(b'"')
    # The header names the file twice, and the name may hold spaces.
    both_names = section.partition(b"\n")[0].removeprefix(b"diff --git ")
    name = both_names[len(both_names) // 2 + 1 :].strip(b'"')
    if has_prefixes:
        name = name.partition(b"/")[2]
    return name, name
