"""Turns documents into text or Markdown, quotes, and fits to a size."""
