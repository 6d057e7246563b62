"""What users have stored with a release opens whole. Files under promises/ are only added to."""

import json
import shutil
import tomllib
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.landing.records import Records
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
    stored, records = json.loads((VERSION_1 / "landing.json").read_text()), Records(Checkout.find(project.author.path))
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
