"""Takes changes through one pipeline: gather, assess, assemble, prove, publish, tell. Start at pipeline.py."""
