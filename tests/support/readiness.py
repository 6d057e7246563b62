"""Asks about the open pull requests as a landing does, and lands nothing."""

import os

from merge_gate.landing.assess.pulls import ReadinessReader
from merge_gate.landing.assess.survey import survey
from merge_gate.landing.change import as_change
from merge_gate.model.context import Context
from merge_gate.model.inputs import LandingInput, RepositoryInput
from merge_gate.repository.open_changes import open_pulls
from merge_gate.repository.workspace import open_workspace


def readiness_of(read, label="ship"):
    """What `read` says of each, oldest first, in one run."""
    with open_workspace(RepositoryInput(), Context.from_environment(os.environ), for_pulls=True) as workspace:
        changes = list(map(as_change, open_pulls(workspace, None)))
        surveyed = survey(workspace, changes[0].target.base, changes)
        reader = ReadinessReader(workspace, LandingInput(), label)
        return [read(reader, change) for change in surveyed.changes]


def causes(readiness):
    return [reason.cause for reason in readiness.reasons]
