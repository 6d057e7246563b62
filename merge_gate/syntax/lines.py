"""A text's lines, as git sees them."""

import re


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, it breaks only where git does."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def indent_of(line: str) -> int:
    expanded = line.expandtabs()
    return len(expanded) - len(expanded.lstrip())
