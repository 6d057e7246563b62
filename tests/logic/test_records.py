"""Landing records under faults."""

import os
from datetime import UTC, datetime

import pytest

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.core.errors import GateError
from merge_gate.landing.records import Records, new_landing, start_journal


@pytest.fixture
def checkout(project):
    project.diverge({"f": "x"}, {"mine": "x"}, {"theirs": "x"})
    return Checkout.find(project.author.path)


@pytest.mark.parametrize("step", ["os.fsync", "os.replace"])
def test_a_failed_write_leaves_the_old_record_and_no_temporary_file(checkout, mocker, step):
    mocker.patch("merge_gate.core.clock.now", return_value=datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC))
    with start_journal(checkout, new_landing(remote="origin")) as journal:
        mocker.patch(step, side_effect=OSError(28, "No space left on device"))
        with pytest.raises(GateError, match="No space left"):
            journal.move_to("in_progress")
    path = Records(checkout).path(journal.landing.id)
    assert sorted(each.suffix for each in path.parent.iterdir()) == [".json", ".lock"]
    assert ('"pending"' in path.read_text(), '"2026-01-02T03:04:05Z"' in path.read_text()) == (True, True)


@pytest.mark.parametrize("states", [["completed"], ["failed", "in_progress"], ["in_progress", "completed", "failed"]])
def test_only_valid_changes_of_state(states):
    landing = new_landing(remote="origin")
    for state in states[:-1]:
        landing = landing.moved_to(state)
    with pytest.raises(ValueError, match="cannot go"):
        landing.moved_to(states[-1])


def test_a_running_landing_is_left_alone_and_a_damaged_record_stops_nothing(cli, checkout):
    with start_journal(checkout, new_landing(remote="origin")):
        Records(checkout).path("0-damaged").write_text('{"version": 1, "id"')
        report = cli("reconcile", "-C", checkout.root)
        assert (report["damaged"], report["landings"][0]["state"], "damaged" in report.stderr) == (
            ["0-damaged"],
            "pending",
            True,
        )
    assert cli("reconcile", "-C", checkout.root, "--dry-run")["landings"][0]["state"] == "pending"
    assert cli("reconcile", "-C", checkout.root)["landings"][0]["state"] == "failed"
    assert cli("reconcile", "-C", checkout.root, "../x").error["code"] == "INVALID_INPUT"


def test_a_record_that_cannot_be_closed_is_a_warning_beside_the_first_error(cli, project, checkout, mocker):
    replace = os.replace

    def refuse_once_the_remote_is_gone(source, target):
        if not project.origin.path.exists() and str(target).endswith(".json"):
            raise OSError(28, "No space left on device")
        replace(source, target)

    mocker.patch("os.replace", refuse_once_the_remote_is_gone)
    outcome = cli("land", "-C", checkout.root, "--head", "feature", "--test", f"rm -rf {project.origin}")
    assert (outcome.error["code"], "exited with 128" in outcome.error["message"]) == ("REMOTE_UNREACHABLE", True)
    assert "No space left" in outcome["warnings"][0]
