"""Names and numbers as they stand in a sentence or a command."""

import os
import re
import shlex
from collections.abc import Iterable

# Control characters, line separators and the marks that reorder text on a screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def valid_unicode(text: str) -> str:
    """Replaces the bytes of a name that were not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), valid_unicode(text))


def shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def some_of(names: Iterable[str], limit: int = 3) -> str:
    listed = list(names)
    shown = ", ".join(listed[:limit])
    if len(listed) <= limit:
        return shown
    return f"{shown} and {len(listed) - limit:,} more"


def shell_word(text: str) -> str:
    """Quotes for sh. Bytes that cannot be shown are spelled for printf, so that a command stays one exact line."""
    if one_line(text) == text or text.endswith("\n"):  # $(...) would drop a final newline
        return shlex.quote(text)
    spelled = "".join(map(_for_printf, os.fsencode(text)))
    return f"\"$(printf '{spelled}')\""


def _for_printf(byte: int) -> str:
    if bytes([byte]).isalnum():
        return chr(byte)
    return f"\\{byte:03o}"


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]  # git's own test
