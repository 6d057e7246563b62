"""One package per command: spec.py, handler.py and view.py."""
