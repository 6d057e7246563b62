"""What users have stored with a release opens whole. Files under promises/ are only added to."""

import json
import re
import shutil
import tomllib
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.landing.publish.records import Records
from merge_gate.model.config import parse_config
from merge_gate.model.context import Context
from merge_gate.notify.comment_state import read_state
from merge_gate.task_queue.store import Exchange, stored_problem

VERSION_1 = Path(__file__).parent / "promises/1"


def test_a_config_opens_whole():
    config, faults = parse_config((VERSION_1 / "config.toml").read_bytes())
    assert faults == []
    assert config.model_dump(by_alias=True, exclude_unset=True) == tomllib.loads(
        (VERSION_1 / "config.toml").read_text()
    )


def test_a_comments_state_opens_whole():
    line = (VERSION_1 / "comment.md").read_text()
    assert (
        read_state(line).to_json().items()
        >= json.loads(line.removeprefix("<!-- merge-gate ").partition(" -->")[0]).items()
    )


def test_a_landing_record_opens_whole(project):
    stored, records = (
        json.loads((VERSION_1 / "landing.json").read_text()),
        Records(Checkout.find(project.author.path), Context()),
    )
    records.path(stored["id"]).parent.mkdir(parents=True)
    shutil.copy(VERSION_1 / "landing.json", records.path(stored["id"]))
    assert records.load(stored["id"]).to_json().items() >= stored.items()


def test_the_exchanges_files_open_whole():
    exchange = Exchange(VERSION_1 / "jules/exchange", Context())
    kinds = [exchange.events(), exchange.issues(), exchange.taken(), exchange.rejections()]
    assert ([len(records) for records in kinds], exchange.context.warnings) == ([1, 1, 1, 1], [])
    for (record,) in kinds:
        assert stored_problem(record.problem) == record.data["problem"]
        assert record.problem.fingerprint == (record.text("fingerprint") or record.id)


def with_commit_ids(sample, *ids):
    """A sample's commits are in no repository, so this test's own take their places, in order."""
    remaining = iter(ids)
    return re.sub(r"[0-9a-f]{40}", lambda _: next(remaining), (VERSION_1 / sample).read_text())


def test_a_prepared_folder_can_be_continued(cli, project, tmp_path):
    project.diverge({"app.txt": "start\n"}, {"app.txt": "branch\n"}, {"app.txt": "base\n"})
    clone, folder = project.clone("feature"), tmp_path / "prepared"
    cli("resolve", "-C", clone, "--prepare", folder)
    state = with_commit_ids("prepared/.merge-gate-resolve/state.json", clone.sha(), clone.sha("origin/main"))
    (folder / ".merge-gate-resolve/state.json").write_text(state)
    (folder / "app.txt").write_text("base branch\n")

    assert cli("resolve", "-C", clone, "--continue", folder)["status"] == "resolved"
    assert clone.read("app.txt") == "base branch\n"


def test_a_trailer_still_tells_that_a_resolved_branch_has_landed(cli, project):
    project.diverge({"app.txt": "start\n"}, {"app.txt": "branch\n"}, {"app.txt": "base\n"})
    message = with_commit_ids("landed-commit.txt", project.origin.sha("feature"))
    project.land({"app.txt": "base branch\n"}, message)

    (change,) = cli("scan", "-C", project.author, "--refs", "origin/feature")["changes"]
    assert change["status"] == "landed"
