"""Reads our Markdown as GitHub's renderer would."""

import json

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark").enable("table")


def embedded_report(text):
    return json.loads([token.content for token in _PARSER.parse(text) if token.info == "json"][-1])


def spans(text, kind):
    """The inline pieces of one kind: "text", "code_inline", "html_inline", "link_open"."""
    return [child.content for token in _PARSER.parse(text) for child in token.children or () if child.type == kind]


def html_blocks(text):
    return [token.content.strip() for token in _PARSER.parse(text) if token.type == "html_block"]
