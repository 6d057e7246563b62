"""Finds merge conflicts between coding agents and turns them into tasks that an agent can finish."""

from importlib import import_module
from typing import TYPE_CHECKING

from merge_gate.model.version import __version__ as __version__

if TYPE_CHECKING:
    from merge_gate.transports.library import *  # noqa: F403
else:
    # Loaded on first use, so that the command line pays only for the command that it runs.
    def __getattr__(name):
        if name == "__all__" or not name.startswith("_"):
            library = import_module("merge_gate.transports.library")
            if name == "__all__" or name in library.__all__:
                return getattr(library, name)
        raise AttributeError(f"module 'merge_gate' has no attribute '{name}'")

    def __dir__():
        return [*__getattr__("__all__"), "__version__"]
