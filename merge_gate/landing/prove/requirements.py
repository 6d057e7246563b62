"""Reads what a change needs to land on one base."""

from dataclasses import replace

from merge_gate.checks.registry import why_untested
from merge_gate.landing.assess.policy import demands_of
from merge_gate.landing.prove.evidence import Requirements
from merge_gate.landing.run import Run
from merge_gate.model.facts import Base
from merge_gate.model.validation import validation_of
from merge_gate.repository.workspace import Workspace


def read_requirements(run: Run, base: Base, planned_tip: str) -> Requirements:
    """Tests are looked for in `planned_tip`, since a change may bring the first of them."""
    why_no_tests = run.testers.untestable.get(base.name)
    if "test" not in run.options.checks:
        why_no_tests = why_untested(validation_of([]))
    elif not (why_no_tests or run.testers.on(base).builder.finds_tests(planned_tip)):
        why_no_tests = "No test command is set, and none was detected."
    demands = demands_of(run.options, run.workspace.config(base).land)
    needs = Requirements(why_no_tests, run.options.allow_untested, demands.require_fresh)
    if not run.request.takes_pulls:
        return needs
    from merge_gate.adapters.github.rules import base_rules

    rules = base_rules(run.workspace.github, base.name)
    wants_the_tip = run.workspace.github.once(("wants the tip", base.name), lambda: False)
    return replace(
        needs,
        requires_checks=rules.requires_checks or bool(demands.required) or wants_the_tip,
        requires_up_to_date=rules.requires_up_to_date or wants_the_tip,
        requires_approvals=rules.required_approvals > 0,
    )


def note_that_it_wants_the_tip(workspace: Workspace, base: Base) -> None:
    """Classic protection shows most tokens that a branch must be up to date only by refusing a merge."""
    workspace.github.once(("wants the tip", base.name), lambda: True, afresh=True)
