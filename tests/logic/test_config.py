"""A faulty key of the config is named, and the sound ones still hold."""

import pytest

from merge_gate.model.config import parse_config

PATH_KEYS = {
    "validate.allow-markers": "[validate]\nallow-markers = ['fine', '{}']",
    "conflicts.regenerate": "[conflicts.regenerate]\n'{}' = 'make'",
    "land.rule.0.paths": "[[land.rule]]\nbranches = '*'\npaths = '{}'",
}


@pytest.mark.parametrize("key", PATH_KEYS)
@pytest.mark.parametrize("pattern", ["docs\\", "!", "[z-a].md", "docs/[ab"])
def test_a_pattern_that_does_not_compile_is_a_fault(key, pattern):
    _, (fault,) = parse_config(PATH_KEYS[key].format(pattern).encode())
    assert fault.startswith(key)
    assert f"'{pattern}' is not a valid path pattern" in fault


@pytest.mark.parametrize("key", PATH_KEYS)
@pytest.mark.parametrize("pattern", ["./docs/", "!a", "**/[a-c].md", "app/\\[id\\].js", "# a [note"])
def test_a_sound_pattern_is_no_fault(key, pattern):
    assert parse_config(PATH_KEYS[key].format(pattern).encode())[1] == []


def test_one_bad_regenerate_entry_leaves_the_others():
    config, faults = parse_config(b"[conflicts.regenerate]\na = 'x'\n'b\\' = 'y'\nc = ''\nd = 'z'")
    assert (config.conflicts.regenerate, len(faults)) == ({"a": "x", "d": "z"}, 2)


def test_runaway_nesting_is_a_fault():
    assert parse_config(b"a = " + b"[" * 5000 + b"]" * 5000)[1] == ["it is nested too deeply"]
