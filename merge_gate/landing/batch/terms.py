"""On what terms changes land on one base: the method, and whether our tests or a pull request's checks decide."""

from dataclasses import dataclass

from merge_gate.landing.batch.admission import Admitted, Candidate
from merge_gate.landing.batch.pull_readiness import demands_on
from merge_gate.landing.batch.state import Run
from merge_gate.landing.method import landing_method
from merge_gate.model.facts import Base
from merge_gate.model.github import Method


@dataclass(frozen=True)
class Terms:
    base: Base
    method: Method
    has_tests: bool
    allows_untested: bool
    requires_checks: bool = False
    requires_up_to_date: bool = False

    def tests(self, candidate: Candidate) -> bool:
        return self.has_tests and not candidate.refusal

    def rests_on_checks(self, candidate: Candidate) -> bool:
        return not (self.tests(candidate) or self.allows_untested)

    def must_hold_the_tip(self, candidate: Candidate) -> bool:
        return bool(candidate.target.pull) and (self.requires_up_to_date or self.rests_on_checks(candidate))

    def new_head_needs_checks(self, candidate: Candidate) -> bool:
        return bool(candidate.target.pull) and (self.requires_checks or self.rests_on_checks(candidate))


def read_terms(run: Run, admitted: Admitted) -> Terms:
    workspace, options, base = run.workspace, run.options, admitted.survey.base
    workspace.sound_config(base)
    method = landing_method(workspace, options, base, is_pull=run.request.takes_pulls)
    has_tests = run.tester.expects_tests(base, admitted.planned_tip)
    if not run.request.takes_pulls:
        return Terms(base, method, has_tests, options.allow_untested)
    from merge_gate.adapters.github.rules import base_rules

    rules = base_rules(workspace.github, base.name)
    requires_checks = rules.requires_checks or bool(demands_on(run, base).required)
    return Terms(base, method, has_tests, options.allow_untested, requires_checks, rules.requires_up_to_date)
