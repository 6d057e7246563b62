"""The error codes, JSON keys and library names in the manual are the real ones, and none is missing."""

from collections import defaultdict

import pytest

import merge_gate
from merge_gate.catalog import COMMANDS
from merge_gate.model.errors import Code
from tests.support.action import ROOT
from tests.support.manual import code_in, table_rows

REFERENCE = ROOT / "docs/reference.md"
# Objects that several reports hold, each with its name under "Shared objects".
SHARED = {"Validation": "A validation", "Check": "A check", "Finding": "A finding", "ResolvedFile": "A resolved file"}
DESCRIBED_ELSEWHERE = {"ClashReport", "Conflict", "TaskReport", "ErrorInfo"}
COMMON_KEYS = {"message", "warnings", "cut"}
# The keys of the first two are in docs/directive.md. The demo's report is for a person.
WITHOUT_A_TABLE = {"pre-push", "format-ci", "demo"}


def meanings_under(heading):
    return {name: meaning for names, meaning in table_rows(REFERENCE, heading) for name in code_in(names)}


def documented_keys(heading):
    """For each command or object, each key's path, such as `changes[].status`, with its meaning."""
    documented = defaultdict(dict)
    for place, keys, meaning in table_rows(REFERENCE, heading):
        if holders := code_in(place):
            prefixes = [f"{holder}." for holder in holders]
        elif place:
            owner, prefixes = documented[place.strip("*")], [""]
        owner.update({holder.removesuffix("[]"): meaning for holder in holders})
        for key in code_in(keys):
            owner.update({prefix + key: meaning for prefix in prefixes})
    return documented


def real_keys(model, definitions, prefix=""):
    """Each key's path, with the values that it is limited to."""
    keys = {}
    for key, shape in model["properties"].items():
        (shape, *_) = shape.get("anyOf", [shape])
        item = shape.get("items", shape)
        keys[prefix + key] = item.get("enum", [])
        inner = item.get("$ref", "").rpartition("/")[2]
        if inner and inner not in SHARED.keys() | DESCRIBED_ELSEWHERE:
            brackets = "[]" if "items" in shape else ""
            keys |= real_keys(definitions[inner], definitions, f"{prefix}{key}{brackets}.")
    return keys


def assert_describes(rows, keys):
    """A key that has no row of its own must be one that means the same everywhere."""
    general = meanings_under("JSON keys")
    assert set(rows) <= set(keys)
    meanings = {key: rows.get(key) or general[key.rpartition(".")[2]] for key in keys}
    unnamed = [(key, value) for key, values in keys.items() for value in values if f"`{value}`" not in meanings[key]]
    assert unnamed == []


def test_the_error_codes():
    assert set(meanings_under("Error codes")) == set(Code)


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in WITHOUT_A_TABLE])
def test_the_keys_of_a_report(name):
    report = COMMANDS[name].schema()["report"]
    keys = real_keys(report, report.get("$defs", {}))
    assert_describes(documented_keys("Reports")[name], {key: keys[key] for key in keys.keys() - COMMON_KEYS})


@pytest.mark.parametrize("model", SHARED)
def test_the_keys_of_a_shared_object(model):
    definitions = COMMANDS["resolve"].schema()["report"]["$defs"]
    assert_describes(documented_keys("Shared objects")[SHARED[model]], real_keys(definitions[model], definitions))


def test_the_librarys_names():
    expected = {"Code", "Failure", "Result", "Success"}
    assert all(f"`{name}`" in (ROOT / "docs/agents.md").read_text() for name in expected)
    for command in COMMANDS.values():
        if command.name != "hook":
            report_type = getattr(merge_gate, command.python_name).__orig_class__.__args__[1]
            expected |= {command.python_name, command.spec.input.__name__, report_type.__name__}
    assert set(merge_gate.__all__) == expected
