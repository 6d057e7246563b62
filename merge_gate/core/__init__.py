"""Models, wording and decisions. Nothing here does I/O."""
