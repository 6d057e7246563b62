"""The facts from which a pull request's readiness is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from merge_gate.landing.ci.jobs import Job
from merge_gate.landing.ci.results import OwnRun
from merge_gate.model import clock
from merge_gate.model.github import BaseRules, CiResult, CiRuns, Pull, Review, ReviewState, RulesInForce


@dataclass(frozen=True)
class PullFacts:
    pull: Pull
    rules: BaseRules = field(default_factory=BaseRules)
    ci: CiRuns = field(default_factory=CiRuns)
    # The checks that the head before an update had failed, while none has started on this one.
    awaited: Sequence[CiResult] = ()
    reviews: Sequence[Review] = ()
    # The approvals among them that do not stand for this head.
    outdated: Sequence[Review] = ()
    holds_base_tip: bool = False
    base_changed_at: datetime | None = None
    jobs: Sequence[Job] = ()
    own_run: OwnRun = field(default_factory=OwnRun)
    now: datetime = field(default_factory=clock.now)
    # When the head arrived. It counts only while no check on it has a time.
    pushed_at: datetime | None = None
    # Whether its head merges the base into its last own commit, and whether it conflicts or clashes with the base.
    was_updated: bool = False
    needs_resolving: bool = False
    review_state: ReviewState = field(default_factory=ReviewState)
    is_last_push_approved: bool = True
    # A maintainer has approved a fork's head, or put the opt-in label on it.
    is_vouched_for: bool = True
    # Only a full read has these three.
    in_force: RulesInForce | None = None
    has_code_owners: bool = True
    is_signed: bool | None = None

    @property
    def is_behind(self) -> bool:
        return (self.rules.requires_up_to_date or self.pull.merge_state == "behind") and not self.holds_base_tip
