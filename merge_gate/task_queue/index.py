"""issues/index.md. We keep one marked block of it; every other line is someone else's."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from merge_gate.adapters.files import write_atomically
from merge_gate.render.markdown import inline
from merge_gate.task_queue.store import Exchange, Record

BEGIN = "<!-- merge-gate: begin -->"
END = "<!-- merge-gate: end -->"
_OUR_ROW = "<!-- listed -->"
_LINK = re.compile(r"(?i)[\w%.-]+/[\w%.-]+\.ya?ml")


def rewrite_index(exchange: Exchange, issues: Sequence[Record], removed: Record | None = None) -> None:
    """Also drops someone else's entry for `removed`, which would now lead nowhere."""
    path = exchange.checked(exchange.folder / "issues" / "index.md")
    if not (issues or path.exists()):
        return
    old = "# Open issues\n"
    if path.exists():
        old = path.read_bytes().decode(errors="surrogateescape")
    new = _rewritten(old, issues, removed)
    if new != old:
        write_atomically(path, new.encode(errors="surrogateescape"))


def _rewritten(old: str, issues: Sequence[Record], removed: Record | None) -> str:
    newline = "\r\n" if "\r\n" in old else "\n"
    before, inside, after = _split_at_our_block(old, newline)
    others_lines = [line for line in inside.splitlines() if line.strip() and not line.endswith(_OUR_ROW)]
    if removed:
        before = _without_entry(before, _link(removed))
        after = _without_entry(after, _link(removed))
    mentioned = set(_LINK.findall(" ".join([before, after, *others_lines])))
    rows = [
        f"- {each.priority}: [{inline(each.title)}]({_link(each)}) {_OUR_ROW}"
        for each in issues
        if _link(each) not in mentioned
    ]
    return before + newline.join([BEGIN, *rows, *others_lines, END]) + after


def _split_at_our_block(text: str, newline: str) -> tuple[str, str, str]:
    """What is before, inside and after it. Where there is none, it goes at the end."""
    found = re.search(f"(?s){BEGIN}(.*?){END}", text)
    if not found:
        return text.rstrip("\r\n") + newline * 2, "", newline
    return text[: found.start()], found[1], text[found.end() :]


def _without_entry(text: str, link: str) -> str:
    """An entry is about the first issue that it links to, and only refers to any other."""

    def unless_about_it(entry: re.Match[str]) -> str:
        first_link = _LINK.search(entry[0])
        if first_link and first_link[0] == link:
            return ""
        return entry[0]

    list_items_and_table_rows = r"(?m)^[ \t]*([-*|]|\d+\.) .*\n?"
    return re.sub(list_items_and_table_rows, unless_about_it, text)


def _link(issue: Record) -> str:
    return quote(f"{issue.path.parent.name}/{issue.path.name}", errors="surrogateescape")
