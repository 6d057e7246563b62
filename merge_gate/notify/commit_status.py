"""Our commit status: which one follows which, and how it remembers the checks that failed.

A status has no field for data, and there may be no comment to hold any. So the checks are kept in the fragment of its
link, which a browser ignores.
"""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode

from merge_gate.model.github import PostedStatus
from merge_gate.notify.verdict import Verdict, name_failures

_FRAGMENT_START = "#merge-gate:"
# What 1.0.0 wrote before the names of the checks. It stays as it is, however a status is worded.
_FAILED_IN_1_0 = "Validation failed:"


@dataclass(frozen=True)
class CommitStatus:
    state: str
    description: str
    failed: tuple[str, ...] = ()
    # Also true of a status that we cannot account for. Only a clean merge clears either.
    may_conflict: bool = False

    def link(self, run_url: str | None, commit_url: str) -> str | None:
        if not self.failed:
            return run_url
        fields = [("failed", name) for name in self.failed]
        if self.may_conflict:
            fields.append(("conflict", "true"))
        return (run_url or commit_url) + _FRAGMENT_START + urlencode(fields)


def read_status(posted: PostedStatus) -> CommitStatus:
    if posted.state == "success":
        return CommitStatus(posted.state, posted.description)
    if posted.link and _FRAGMENT_START in posted.link:
        fields = parse_qs(posted.link.partition(_FRAGMENT_START)[2])
        failed = tuple(fields.get("failed", ()))
        return CommitStatus(posted.state, posted.description, failed, may_conflict="conflict" in fields)
    return _read_as_1_0_wrote_it(posted)


def _read_as_1_0_wrote_it(posted: PostedStatus) -> CommitStatus:
    """It named the failed checks only in the description. A status that names none may be a conflict's."""
    names = posted.description.partition(_FAILED_IN_1_0)[2]
    return CommitStatus(
        posted.state,
        posted.description,
        failed=tuple(re.findall(r"\w+", names)),
        may_conflict=not posted.description.startswith(_FAILED_IN_1_0),
    )


def next_status(present: CommitStatus | None, verdict: Verdict) -> CommitStatus:
    """Equal to `present` when there is nothing to write. A pass clears only the checks that it ran."""
    still_failed: tuple[str, ...] = ()
    if present:
        still_failed = tuple(name for name in present.failed if name not in verdict.passed)
    if verdict.is_a_conflict:
        description = verdict.summary
        if still_failed:
            description += f". {name_failures(still_failed)}"
        return CommitStatus("failure", description, still_failed, may_conflict=True)
    if verdict.directive and verdict.topic == "validation":  # failed CI is red by itself
        return CommitStatus("failure", verdict.summary, tuple(dict.fromkeys((*verdict.failed, *still_failed))))
    if present and present.state == "success":
        return present
    if present and present.may_conflict and not verdict.has_tried_the_merge:
        return present
    if still_failed:
        return CommitStatus("failure", name_failures(still_failed), still_failed)
    return CommitStatus("success", verdict.summary)
