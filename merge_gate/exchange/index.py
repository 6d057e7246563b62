"""issues/index.md. We keep one marked block of it; every other line is someone else's."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from merge_gate.adapters.files import write_atomically
from merge_gate.core.markdown import inline
from merge_gate.exchange.store import Exchange, Record

BEGIN, END = "<!-- merge-gate: begin -->", "<!-- merge-gate: end -->"
_LINK = re.compile(r"(?i)[\w%.-]+/[\w%.-]+\.ya?ml")


def rewrite_index(exchange: Exchange, issues: Sequence[Record], removed: Record | None = None) -> None:
    """Also drops someone else's entry for `removed`, which would now lead nowhere."""
    path = exchange.checked(exchange.folder / "issues" / "index.md")
    if not (issues or path.exists()):
        return
    old = path.read_bytes().decode(errors="surrogateescape") if path.exists() else "# Open issues\n"
    newline = "\r\n" if "\r\n" in old else "\n"
    found = re.search(f"(?s){BEGIN}(.*?){END}", old)
    before, after = (old[: found.start()], old[found.end() :]) if found else (old.rstrip("\r\n") + newline * 2, newline)
    inside = [
        line
        for line in (found[1].splitlines() if found else ())
        if line.strip() and not line.endswith("<!-- listed -->")
    ]
    if removed:
        before, after = (_without_entry(text, _link(removed)) for text in (before, after))
    mentioned = set(_LINK.findall(" ".join([before, after, *inside])))
    rows = [
        f"- {each.priority}: [{inline(each.title)}]({_link(each)}) <!-- listed -->"
        for each in issues
        if _link(each) not in mentioned
    ]
    if (new := before + newline.join([BEGIN, *rows, *inside, END]) + after) != old:
        write_atomically(path, new.encode(errors="surrogateescape"))


def _without_entry(text: str, link: str) -> str:
    """An entry is about the first issue that it links to, and only refers to any other."""
    entries = r"(?m)^[ \t]*([-*|]|\d+\.) .*\n?"
    return re.sub(entries, lambda entry: "" if _LINK.findall(entry[0])[:1] == [link] else entry[0], text)


def _link(issue: Record) -> str:
    return quote(f"{issue.path.parent.name}/{issue.path.name}", errors="surrogateescape")
