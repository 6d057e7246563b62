"""`land --all`. Start at run.py."""
