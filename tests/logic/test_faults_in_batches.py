"""A run is stopped, fails or is overtaken at each step of a batch. Later runs finish the job, and do nothing twice."""

import itertools
import os

import pytest

from tests.support.batch_stages import blaming, landing, landing_by_its_pull, opening, splitting
from tests.support.cli import run_cli
from tests.support.github import BAD_GATEWAY, FORBIDDEN
from tests.support.server import DROP, Reply

pytestmark = pytest.mark.slow

# Each with whether the request takes effect all the same.
FAULTS = [(BAD_GATEWAY, True), (FORBIDDEN, False), (DROP, True), (Reply(429, {"message": "Slow down"}), False)]
# Every fault at every request of every stage takes most of an hour. By default the faults take turns along the calls.
IS_THOROUGH = bool(os.environ.get("EVERY_FAULT"))


@pytest.fixture
def stage(cli, github, prepare, method):
    """Saved, and then run once with no fault, so that the server's log holds the steps."""
    stage = prepare(cli, github, method)
    stage.save()
    stage.restore()
    assert stage.land().code in (0, 1)
    assert stage.writing_steps
    return stage


def sweep(stage, cases):
    """Each case is the arguments of one fault. Many leave the same state behind, which is finished only once."""
    seen = set()
    for effect, options in cases:
        stage.restore()
        stage.github.inject("", effect, **options)
        outcome = stage.land()
        stage.github.faults.clear()
        try:
            assert "UNKNOWN_ERROR" not in outcome.stdout
            assert stage.github.token not in outcome.stdout + outcome.stderr
            if (state := stage.state) not in seen:
                seen.add(state)
                stage.finish()
                stage.assert_finished()
        except AssertionError as error:
            error.add_note(f"After {effect} with {options}: {outcome.stdout[:1000]}")
            raise


@pytest.mark.parametrize(
    ("prepare", "method"),
    [(opening, "merge"), (splitting, "squash"), (landing, "merge"), (landing, "squash"), (landing_by_its_pull, "merge")]
    + [(blaming, "merge"), (landing_by_its_pull, "squash")] * IS_THOROUGH,
)
def test_a_run_that_stops_or_gets_an_error_at_each_step(stage):
    """To GitHub, a run that is killed is one of whose requests no more arrive."""
    steps = stage.writing_steps
    stops = [(Reply(401, {"message": "Bad credentials"}), {"skip": step}) for step in steps]
    requests = enumerate(stage.github.requests)
    places = [place for place, each in requests if each.path.startswith("/api/") or place in steps]
    pairs = zip(places, itertools.cycle(FAULTS), strict=False)
    if IS_THOROUGH:
        pairs = itertools.product(range(len(stage.github.requests)), FAULTS)
    errors = [(reply, {"skip": place, "times": 1, "goes_through": works}) for place, (reply, works) in pairs]
    sweep(stage, stops + errors)


@pytest.mark.parametrize(
    ("prepare", "method"),
    [(opening, "merge"), (landing, "squash")]
    + [(splitting, "squash"), (blaming, "merge"), (landing, "merge"), (landing_by_its_pull, "merge")] * IS_THOROUGH,
)
def test_a_second_run_does_all_its_work_between_two_steps_of_the_first(stage):
    others = []
    steps = stage.writing_steps
    sweep(stage, [(lambda: others.append(run_cli(*stage.arguments)), {"skip": step, "times": 1}) for step in steps])
    assert len(others) == len(steps)
    assert [other.stdout for other in others if other.code not in (0, 1)] == []
