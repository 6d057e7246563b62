"""Reads the manual's pages, and runs their examples.

A `sh` block runs in the demo's repository, after the page's earlier blocks. Each merge-gate command in it must exit 0,
unless its comment says `exits 1` or `exits 2`. A `text` block right below is how the last command's output begins,
and a `json` block a part of it. A `shell` block needs GitHub, so its commands are only parsed.
"""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from tests.support.action import ROOT

README = ROOT / "README.md"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@dataclass
class Example:
    lines: list[str]
    # The block that follows it at once, if any does.
    output_language: str
    output: str


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks(page, language):
    return [token.content for token in tokens(page) if token.info == language]


def table_rows(page, heading):
    """The cells of each row of the table under a heading, without the table's head."""
    section = re.search(rf"(?ms)^#+ {re.escape(heading)}\n(.*?)(?=^#|\Z)", page.read_text())[1]
    rows = [line for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows[2:]]


def code_in(cell):
    return re.findall("`(.+?)`", cell)


def examples(page):
    found = []
    for block, following in pairwise([*tokens(page), None]):
        if block.info != "sh":
            continue
        lines = block.content.splitlines()
        if page == README:  # its other commands install and test this project
            lines = [line for line in lines if is_ours(line)]
        if following and following.info in ("text", "json"):
            found.append(Example(lines, following.info, following.content))
        elif lines:
            found.append(Example(lines, "", ""))
    return found


def is_ours(line):
    return line.startswith("merge-gate ")


def arguments_of(line):
    return shlex.split(line.replace("$PWD", os.getcwd()), comments=True)[1:]


def run_line(cli, line):
    """What the line prints on a terminal, once its exit status is found to be the one that it shows."""
    if line.startswith("cd "):
        os.chdir(line.removeprefix("cd "))
        return ""
    if not is_ours(line):
        done = subprocess.run(["sh", "-ec", line], capture_output=True, encoding="utf-8", timeout=120)
        assert done.returncode == 0, (line, done.stdout, done.stderr)
        return done.stdout
    arguments = arguments_of(line)
    if {"--format", "--brief"}.isdisjoint(arguments):
        arguments += ["--format", "text"]
    outcome = cli(*arguments)
    shown_status = re.search(r"#.*\bexits (\d)", line)
    assert outcome.code == (int(shown_status[1]) if shown_status else 0), f"{line}\n{outcome.stdout}{outcome.stderr}"
    return outcome.stdout


def links(page):
    spans = [span for token in tokens(page) for span in token.children or ()]
    return [span.attrs.get("href") or span.attrs["src"] for span in spans if span.type in ("link_open", "image")]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = [text.content for start, text in pairwise(tokens(page)) if start.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
