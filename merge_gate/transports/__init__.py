"""Ways in: each parses, calls a command and prints."""
