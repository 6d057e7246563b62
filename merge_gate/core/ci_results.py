"""What a commit's check runs and statuses add up to."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from merge_gate.core.standing import STATUS_CONTEXT
from merge_gate.core.text import some_of


class CiResult(NamedTuple):
    name: str
    # Results with one name and one source are runs of the same check.
    source: str
    sequence: int
    outcome: Literal["passed", "failed", "pending", "neutral"]
    is_running: bool = False
    url: str = ""


class CiVerdict(NamedTuple):
    reasons: list[str]
    green: list[str]


def weigh(results: Iterable[CiResult], run_id: str | None, job: str | None) -> CiVerdict:
    """`run_id` and `job` say which workflow job we are running in, if any."""
    ordered = sorted(results, key=lambda result: result.sequence)
    running_here = [each for each in ordered if each.is_running and run_id and f"/runs/{run_id}/" in f"{each.url}/"]
    # A job with a `name:` is not known by its id, but then it is the only one that can be us.
    own = running_here if len(running_here) == 1 else [each for each in running_here if each.name == job]
    latest = [each for each in {(each.name, each.source): each for each in ordered}.values() if each not in own]
    # A status is replaced by the next one; a check run goes on beside its rerun.
    unfinished = [
        each for each in ordered if each.outcome == "pending" and each not in own and (each.source or each in latest)
    ]
    failed = [each for each in latest if each.outcome == "failed"]
    reasons = [
        f"Checks {said}: {some_of(dict.fromkeys(each.name for each in found), 10)}."
        for said, found in (("have failed", failed), ("have not finished", unfinished))
        if found
    ]
    # Our own status may say no more than that the branch merges.
    return CiVerdict(
        reasons, [each.name for each in latest if each.outcome == "passed" and each.name != STATUS_CONTEXT]
    )
