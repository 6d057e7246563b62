"""Keeps text from a repository text, wherever it is put."""

import json
import re
from typing import Any

from merge_gate.model.text import one_line, shell_word


def printable_lines(text: str) -> str:
    return "\n".join(one_line(line.removesuffix("\r")) for line in text.split("\n"))


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, longest_backtick_run(text) + 1)
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def inline_code(text: str) -> str:
    if not text:
        return ""
    text = one_line(text)
    ticks = "`" * (longest_backtick_run(text) + 1)
    if "`" in text or text != text.strip():
        text = f" {text} "  # Markdown takes one space off each end
    return f"{ticks}{text}{ticks}"


def longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def git_on_paths(command: str, *paths: str) -> str:
    """A git command line that touches exactly these paths, even ones that look like patterns or options."""
    if any(re.search(r"[*?\[\\]|^:", path) for path in paths):
        command = f"--literal-pathspecs {command}"
    return f"git {command} -- {' '.join(map(shell_word, paths))}"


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
