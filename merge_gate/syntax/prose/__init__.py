"""Reads Markdown, reStructuredText and plain text as an outline of headings and entries."""
