"""Starts the command, before anything heavy is imported."""

import gc
import os
import sys


def main() -> int:
    # Imports make many objects and little garbage, so the default threshold only costs time.
    gc.set_threshold(500_000)
    # A thread whose git has answered would else wait 5 ms for its turn, which is longer than git took.
    sys.setswitchinterval(0.0002)
    # Else pydantic reads every installed package's metadata. A project's own commands do not get this variable.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from merge_gate.transports import cli

    status = cli.main()
    gc.freeze()  # spares the interpreter its collections at exit
    return status


if __name__ == "__main__":
    sys.exit(main())
