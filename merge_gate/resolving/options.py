"""What a caller chooses about a resolution."""

from dataclasses import dataclass
from typing import Literal

from merge_gate.model.inputs import DEFAULT_ATTEMPTS, ChecksInput


@dataclass(frozen=True)
class Options:
    # With `checks=["markers", "undone"]` nothing is built or tested. Its timeout holds for the agent too.
    checks: ChecksInput
    method: Literal["merge", "rebase"] = "merge"
    # None for the rules alone. The config's agent is not implied: see `chosen_agent`.
    agent: str | None = None
    attempts: int = DEFAULT_ATTEMPTS
    # Whether a person named the work with `--head`, which decides if its code may run.
    is_named: bool = False
    # False for a commit that is not to be kept, for which nobody should be asked for a key.
    may_sign: bool = True
