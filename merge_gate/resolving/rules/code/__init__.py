"""The rules for source code: imports, and new definitions."""
