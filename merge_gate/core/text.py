"""Keeps text from a repository text, wherever it is put."""

import json
import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

# Control characters, line separators and the marks that reorder text on a screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def valid_unicode(text: str) -> str:
    """Replaces the bytes of a name that were not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), valid_unicode(text))


def printable_lines(text: str) -> str:
    return "\n".join(one_line(line.removesuffix("\r")) for line in text.split("\n"))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Iterable[str], limit: int = 3) -> str:
    listed = list(names)
    return ", ".join(listed[:limit]) + (f" and {len(listed) - limit:,} more" if len(listed) > limit else "")


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, longest_backtick_run(text) + 1)
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def shell_word(text: str) -> str:
    """Quotes for sh. Bytes that cannot be shown are spelled for printf, so that a command stays one exact line."""
    if one_line(text) == text or text.endswith("\n"):  # $(...) would drop a final newline
        return shlex.quote(text)
    spelled = "".join(chr(byte) if bytes([byte]).isalnum() else f"\\{byte:03o}" for byte in os.fsencode(text))
    return f"\"$(printf '{spelled}')\""


def git_on_paths(command: str, *paths: str) -> str:
    """A git command line that touches exactly these paths, even ones that look like patterns or options."""
    literal = any(re.search(r"[*?\[\\]|^:", path) for path in paths)
    return f"git {'--literal-pathspecs ' if literal else ''}{command} -- {' '.join(map(shell_word, paths))}"


def inert_in_log(text: str) -> str:
    """Breaks up what an Actions runner would take for a command."""
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", printable_lines(text)).replace("##[", "## [")


def to_json_text(value: Any, indent: int | None = None) -> str:
    """JSON that is also harmless in a runner's log and on a terminal."""
    text = json.dumps(value, indent=indent, ensure_ascii=False, separators=None if indent else (",", ":"))
    escaped = re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)
    return escaped.replace("##[", "#\\u0023[")


def to_json_in_markdown(value: Any) -> str:
    """JSON that cannot close its fence, open an HTML comment, or wake a bot that searches a comment for its name."""
    text = to_json_text(value, indent=1)
    return text.replace("```", "\\u0060" * 3).replace("<!--", "\\u003c!--").replace("@", "\\u0040")
