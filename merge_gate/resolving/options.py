"""What a caller chooses about a resolution."""

from dataclasses import dataclass
from typing import Literal

from merge_gate.model.inputs import ChecksInput


@dataclass(frozen=True)
class Options:
    # With `checks=["markers", "undone"]` nothing is built or tested. Its timeout holds for the agent too.
    checks: ChecksInput
    method: Literal["merge", "rebase"] = "merge"
    # None for the rules alone. The config's agent is not implied: see `chosen_agent`.
    agent: str | None = None
    attempts: int = 3
    # Whether a person named the work with `--head`, which decides if its code may run.
    is_named: bool = False
    # The branch's commits up to this one have landed by a squash. Without it, that is looked for.
    landed_up_to: str | None = None
    # False for a commit that is not to be kept, for which nobody should be asked for a key.
    may_sign: bool = True
