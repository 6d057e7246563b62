"""Fingerprints are stored in comments and in tasks. A new one for an old problem would wake every agent again."""

import json
from collections import namedtuple
from pathlib import Path

import pytest

from merge_gate.model.fingerprint import fingerprint
from tests.support.kinds import BASE, BRANCH, KINDS, TEXT
from tests.support.repos import lines

RELEASED = json.loads((Path(__file__).parent / "promises/1/fingerprints.json").read_text())
MARKED = "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n"

CONFLICTS = {name: situation[:3] for name, situation in KINDS.items()} | {
    "rename/rename": ({"f": TEXT}, {"f": None, "g": BRANCH}, {"f": None, "h": TEXT}),
    "a lock file": ({"uv.lock": TEXT}, {"uv.lock": BRANCH}, {"uv.lock": BASE}),
    "two hunks": ({"f": TEXT}, {"f": lines(l2="a", l18="b")}, {"f": lines(l2="c", l18="d")}),
    "accents and CRLF": ({"café": b"a\r\n"}, {"café": b"\xe9\r\n"}, {"café": "é\r\n"}),
    "no final line break": ({"f": "a"}, {"f": "b"}, {"f": "c"}),
}
FAILURES = {
    "markers": ({"new": MARKED}, ["validate", "--head", "feature"]),
    "a test": ({"bad": ""}, ["validate", "--head", "feature", "--test", "test ! -e bad"]),
    "a broken base": ({"new": ""}, ["validate", "--head", "feature", "--test", "test ! -e other"]),
    "a build": ({"bad": ""}, ["validate", "--head", "feature", "--build", "test ! -e bad", "--test", "true"]),
}


def fingerprints(cli, project, *command):
    report = cli(*command, "-C", project.author, "--exchange", "queue/exchange").json
    events = project.author.path.glob("queue/exchange/events/*/*.yml")
    return {"directiveId": report.get("directiveId"), "tasks": sorted(path.stem for path in events)}


@pytest.mark.parametrize("name", CONFLICTS)
def test_a_conflict_keeps_its_fingerprints(name, cli, project):
    project.diverge(*CONFLICTS[name])
    assert fingerprints(cli, project, "format-ci", "--sha", "feature", "--base", "main") == RELEASED[name]


@pytest.mark.parametrize("name", KINDS)
def test_an_unrelated_commit_changes_no_fingerprint(name, cli, project):
    project.diverge(*KINDS[name][:3])
    before = cli("pre-push", "-C", project.author, "--head", "feature")["directiveId"]
    project.land({"unrelated": "x"})
    assert cli("pre-push", "-C", project.author, "--head", "feature")["directiveId"] == before


@pytest.mark.parametrize("name", FAILURES)
def test_a_failed_check_keeps_its_fingerprints(name, cli, project):
    files, command = FAILURES[name]
    project.diverge({"f": TEXT}, files, {"other": TEXT})
    assert fingerprints(cli, project, *command) == RELEASED[name]


def test_a_collision_keeps_its_fingerprint(cli, project):
    project.start({"f": TEXT})
    project.push("agent-1", {"f": BRANCH})
    project.push("agent-2", {"f": BASE})
    assert fingerprints(cli, project, "scan", "--refs", "agent-*") == RELEASED["a collision"]


def test_each_type_of_part_keeps_its_fingerprint():
    assert fingerprint("café", b"\xff", None, True, 7, ("a",), [("b", "c")]) == RELEASED["each type of part"]


class Name(str):
    pass


@pytest.mark.parametrize("part", [object(), Name("a"), namedtuple("Pair", "a b")(1, 2), {"a"}, [("a", Path())]])
def test_a_part_that_is_not_a_plain_value_is_refused(part):
    with pytest.raises(TypeError, match="plain"):
        fingerprint("fine", part)
