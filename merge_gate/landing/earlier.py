"""Whether work has landed before, and whether it has stayed."""

from typing import NamedTuple

from merge_gate.adapters.git.log import read_commits, read_reverts, reverts_among
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.merging.landed import landing_commits


class EarlierLanding(NamedTuple):
    commit: str
    reverted_in: str | None


def has_reverts(scratch: Scratch, head: str, base: str) -> bool:
    """Whether the base has reverted anything since the head left it."""
    return bool(read_reverts(scratch, [base, f"^{head}"]))


def find_earlier_landing(scratch: Scratch, head: str, base: str, ancestor: str) -> EarlierLanding | None:
    later = read_commits(scratch, [base, f"^{head}"])
    if ancestor == head:
        landed_as = next((sha for sha, commit in reversed(later.items()) if head in commit.parents[1:]), head)
    elif not (landed_as := landing_commits(scratch, base, {head: ancestor}).get(head, "")):
        return None
    return EarlierLanding(landed_as, reverts_among(later.values()).of(landed_as))
