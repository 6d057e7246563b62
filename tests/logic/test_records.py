"""Landing records under faults."""

import json
import os
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.landing.publish.records import LandingRecord, OpenRecord, Records
from merge_gate.model import clock
from merge_gate.model.context import Context
from merge_gate.model.errors import GateError


@pytest.fixture
def checkout(project):
    project.diverge({"f": "x"}, {"mine": "x"}, {"theirs": "x"})
    return Checkout.find(project.author.path)


def new_landing(**facts):
    return LandingRecord(id="20260102-030405-00ff00ff", created_at=clock.now(), updated_at=clock.now(), **facts)


@contextmanager
def start_record(checkout, landing):
    records = Records(checkout, Context())
    with records.hold(landing.id):
        records.save(landing)
        yield OpenRecord(landing, records)


def test_each_change_of_a_batch_has_a_record(cli, project, checkout):
    project.push("second", {"second": "x"})
    report = cli("land", "--all", "-C", checkout.root, "--refs", "feature", "second", "--test", "true")
    landings = cli("reconcile", "-C", checkout.root)["landings"]
    assert [each["state"] for each in landings] == ["completed", "completed"]
    assert [each["mergedSha"] for each in landings] == [each["mergedSha"] for each in report["changes"]]


@pytest.mark.parametrize("step", ["os.fsync", "os.replace"])
def test_a_failed_write_leaves_the_old_record_and_no_temporary_file(checkout, mocker, step):
    mocker.patch("merge_gate.model.clock.now", return_value=datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC))
    with start_record(checkout, new_landing(remote="origin")) as record:
        mocker.patch(step, side_effect=OSError(28, "No space left on device"))
        with pytest.raises(GateError, match="No space left"):
            record.move_to("in_progress")
    path = Records(checkout, Context()).path(record.landing.id)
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
    with start_record(checkout, new_landing(remote="origin")):
        Records(checkout, Context()).path("0-damaged").write_text('{"version": 1, "id"')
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


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_landing_whose_fate_is_unknown_is_unfinished(cli, project, checkout, flags):
    cli("land", "-C", checkout.root, "--head", "feature", "--test", "true")
    records = Records(checkout, Context())
    path = records.path(records.ids()[0])
    path.write_text(json.dumps(json.loads(path.read_text()) | {"state": "in_progress", "mergedSha": None}))
    project.origin.path.rename(project.origin.path.with_name("elsewhere"))
    report = cli("reconcile", "-C", checkout.root, *flags)
    assert (report.code, report["status"]) == (1, "unfinished")


def test_a_damaged_record_is_named_even_if_it_is_the_only_one(cli, checkout):
    with start_record(checkout, new_landing(remote="origin")) as record:
        Records(checkout, Context()).path(record.landing.id).write_text("{")
    text = cli("reconcile", "-C", checkout.root, "--format", "text").stdout
    assert (record.landing.id in text, "no landing" in text) == (True, False)
