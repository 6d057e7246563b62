"""Recognises conflict markers after a formatter has spaced, escaped, indented or joined them.

Such text also stands in healthy files, as an example or a quote, so its surroundings decide.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MARKDOWN = (".md", ".markdown", ".mdx")
# Here an indented conflict is an example, or a test's recorded output.
_PLAIN_TEXT = (".rst", ".txt", ".adoc", ".asciidoc", ".pod", ".org", ".snap", ".diff", ".patch")
_NEARBY_LINES = 8

_SIGNS = re.compile(rb"(?<!\S)\\?([<=>])(?: ?\\?\1)*+(?!\S)")
_REF = re.compile(rb"(?![A-Z][a-z]+$|\w+://)\w(?:[\w./:@+~^-]*\w)?")
# What git writes most, which can be told even with other text joined to it.
_USUAL_LABEL = re.compile(
    rb"(HEAD|main|master|(origin|upstream|refs|feat|feature|fix)/\S+|(parent of )?(?=\w*\d)[0-9a-f]{7,64}"
    rb"|Updated upstream|Stashed changes)(\s|$)"
)
_QUOTE = re.compile(rb"\s*((?:> ?)+)")
_FENCE = re.compile(rb"\s*(?:[-*>] )?(`{3,}(?!.*`)|~{3,})")
_COMMENT = re.compile(rb"(^|\s)(#|//|/?\*|--|;|<!--)")
_OPENS_LITERAL_BLOCK = re.compile(rb"(::( \w+)?|[:-] [|>][-+]?|<<[-~]? ?['\"]?[A-Z]+['\"]?.*|r#+\")\s*$")
_STRING_OR_COMMENT = re.compile(
    rb'(?s)""".*?"""|\'\'\'.*?\'\'\'|`[^`]*`|(?<!\S)/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)|<pre\b.*?(?:</pre>|\Z)'
    rb"|(?<!\S)(?:#|//)[^\n]*|(?<!\w)'[^'\n]*'|\"(?:\\.|[^\"\\])*+\""
)
_INLINE_CODE = re.compile(rb'`[^`\n]*`|"[^"\n]*"')
_TALKS_OF_MARKERS = re.compile(rb"(?i)\b(markers?|conflicts?)\b|(,|\b(and|or|then|to|the|by|with))\s+(={7}|>{7})")


class _Candidate(NamedTuple):
    line: int  # from 1
    sign: bytes
    starts_line: bool
    has_label: bool


def is_in_quoted_mail(lines: Sequence[bytes], index: int) -> bool:
    """Seven levels of quotes have other deep levels around them. Three do not count: a doctest has those."""
    for line in lines[max(0, index - _NEARBY_LINES) : index + _NEARBY_LINES + 1]:
        quote = _QUOTE.match(line)
        if quote and quote[1].count(b">") not in (1, 2, 3, 7):
            return True
    return index > 0 and lines[index - 1].rstrip().endswith(b"wrote:")


def reshaped_lines(content: bytes, path: str, size: int) -> set[int]:
    """The lines, from 1, that open or close a conflict."""
    if not re.search(rb"<(?: ?\\?<){%d}|>(?: ?\\?>){%d}" % (size - 1, size - 1), content):
        return set()
    found = set()
    opener = None
    is_separated = False
    for each in _candidates(content.removeprefix(b"\xef\xbb\xbf"), path.lower(), size):
        if each.starts_line and each.has_label:
            found.add(each.line)
        if each.sign == b"<":
            opener = each
            is_separated = False
        elif each.sign == b"=":
            is_separated = True
        elif opener:
            # Markdown turns the separator into a heading, so a closer at a line's start does without it.
            if opener.has_label and (is_separated or each.starts_line):
                found |= {opener.line, each.line}
            opener = None
    return found


def _candidates(content: bytes, path: str, size: int) -> Iterator[_Candidate]:
    lines = _without_examples(content, path)
    for index, line in enumerate(lines):
        runs = [run for run in _SIGNS.finditer(line) if run[0].count(run[1]) == size]
        if not runs or _is_example(lines, index, path):
            continue
        # A Markdown formatter may make a heading, a list item or a table's cell of the line.
        start = len(line) - len(line.lstrip(b" \t#-*|" if path.endswith(_MARKDOWN) else b" \t"))
        for run in runs:
            starts_line = run.start() == start
            if not starts_line and (_TALKS_OF_MARKERS.search(line) or _is_comment(line[: run.start()], path)):
                break
            if run[1] == b">" and _continues_a_quote(lines, index):
                continue
            has_label = run[1] != b"=" and _is_label(line[run.end() :])
            yield _Candidate(index + 1, run[1], starts_line, has_label)


def _without_examples(content: bytes, path: str) -> list[bytes]:
    """The lines, with the text blanked that a formatter leaves alone: code in prose, strings and comments in code."""
    if not path.endswith(_MARKDOWN + _PLAIN_TEXT):
        return _STRING_OR_COMMENT.sub(lambda found: b'""' + b"\n" * found[0].count(b"\n"), content).split(b"\n")
    lines = []
    open_fence = b""
    for line in content.split(b"\n"):
        fence = _FENCE.match(line)
        lines.append(b"" if open_fence else _INLINE_CODE.sub(b'""', line))
        if fence and not open_fence:
            open_fence = fence[1]
        elif fence and fence[1].startswith(open_fence):
            open_fence = b""
    return lines


def _indent(line: bytes) -> int:
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())


def _is_example(lines: Sequence[bytes], index: int, path: str) -> bool:
    """Whether the line is indented because it is shown, in a code block, a here-document or a YAML text."""
    indent = _indent(lines[index])
    if not indent:
        return False
    if path.endswith(_PLAIN_TEXT) or "." not in path.rpartition("/")[2]:
        return True
    if path.endswith(_MARKDOWN):
        return indent >= 4 and b"> >" not in lines[index]
    above = reversed(lines[max(0, index - 200) : index])
    parent = next((line for line in above if line.strip() and _indent(line) < indent), b"")
    return bool(_OPENS_LITERAL_BLOCK.search(parent))


def _is_comment(before: bytes, path: str) -> bool:
    return not path.endswith(_MARKDOWN) and bool(_COMMENT.match(before.lstrip()))


def _continues_a_quote(lines: Sequence[bytes], index: int) -> bool:
    """Prettier quotes the lines after a closer too, and only the first of them is the marker."""
    above = _QUOTE.match(lines[index - 1]) if index else None
    return bool(above and above[1].count(b">") > 3) or is_in_quoted_mail(lines, index)


def _is_label(text: bytes) -> bool:
    # Code formatters put spaces around the signs in a branch's name, and Markdown's escape them.
    label = re.sub(rb" ([/-]) ", rb"\1", text.strip(b" \t\r|;")).replace(b"\\", b"")
    if _TALKS_OF_MARKERS.search(label.partition(b" (")[0].partition(b" ")[2]):
        return False
    return bool(_REF.fullmatch(label) or _USUAL_LABEL.match(label))
