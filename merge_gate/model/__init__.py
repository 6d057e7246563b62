"""Errors, results, the config, and the types that reports share. Nothing here does I/O."""
