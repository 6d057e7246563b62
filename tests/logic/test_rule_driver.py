"""What holds for every rule, and the rules `same-change` and `union`."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from merge_gate.conflicts.hunks import Versions
from merge_gate.resolving.rules.driver import ConflictedFile, Settled, settle
from merge_gate.resolving.rules.kept_lines import keeps_lines
from merge_gate.resolving.rules.text import TextConflict
from tests.support.three_versions import conflicted, outcome, settled_text

LISTS = ("- é\n", "- é\n- b\n", "- é\n- c\n")
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
    "all of them": lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("path", ["a.md", "CHANGES.rst"])
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_stays_as_it_was_saved(path, save):
    assert outcome(path, *map(save, LISTS)).content == save("- é\n- b\n- c\n")


def test_a_bom_stays_first_when_both_sides_add_a_first_line():
    save = SAVED["bom"]
    assert outcome("a.md", *map(save, ("- a\n", "- b\n- a\n", "- c\n- a\n"))).content == save("- b\n- c\n- a\n")


def test_mixed_line_ends_stay_mixed():
    assert (
        settled_text("a.md", "T\r\n\n- a\n", "T\r\n\n- a\n- b\r\n", "T\r\n\n- a\n- c\n") == "T\r\n\n- a\n- b\r\n- c\n"
    )


@pytest.mark.parametrize(("save", "cause"), [(SAVED["crlf"], "line ends"), (SAVED["latin-1"], "encoding")])
def test_a_side_that_was_saved_another_way_is_left_with_the_reason(save, cause):
    assert cause in outcome("a.md", *LISTS[:2], save(LISTS[2]), union=True).reason


@pytest.mark.parametrize(("encoding", "cause"), [("utf-16", "UTF-16"), ("utf-32-be", "binary")])
def test_a_file_with_no_lines_for_git_is_left_with_the_reason(encoding, cause):
    file = ConflictedFile("a.md", *(text.encode(encoding) for text in LISTS), pieces=[])
    assert cause in settle(file).reason


def test_a_file_that_its_parser_cannot_read_is_left_with_the_reason():
    page = "a = = 1\n{}".format
    assert outcome("a.toml", page(""), page("b = 2\n"), page("c = 3\n")).reason == "It cannot be read as TOML."


def test_only_enabled_rules_run():
    assert outcome("a.md", *LISTS, rules=["same-change", "union"]) is None


def test_a_hunk_that_is_left_keeps_the_files_line_ends():
    page = "{}\r\n\r\nMore.\r\n\r\n- a\r\n{}".format
    result = outcome("a.md", page("1", ""), page("2", "- b\r\n"), page("3", "- c\r\n"))
    hunk = Versions(branch=b"3\r\n", ancestor=b"1\r\n", remote=b"2\r\n")
    assert result.pieces == [b"", hunk, b"\r\nMore.\r\n\r\n- a\r\n- b\r\n- c\r\n"]


@pytest.mark.parametrize(
    ("path", "page", "remote", "branch"),
    [
        ("a.json", '{{\n{}"z": 0\n}}\n', '"a": 1,\n', '"a": 2,\n'),
        ("a.json", "[\n{}]\n", "1\n", "2\n"),
        ("a.toml", "z = 0\n{}", "a = 1\n", "a = 2\n"),
        ("a.yml", "z: !Own 0\n{}", "a: 1\n", "a: 2\n"),
        ("a.ini", "[z]\n{}", "a = 1\n", "a = 2\n"),
        ("a.xml", "<!-- z -->\n{}", "<a/>\n", "<b/>\n"),
        ("a.py", "z = {{\n{}}}\n", "'a': 1,\n", "'a': 2,\n"),
        ("a.py", "if z:\n    pass\n{}", "else:\n    a()\n", "else :\n    b()\n"),
    ],
)
def test_a_result_that_does_not_parse_or_doubles_a_key_is_refused(path, page, remote, branch):
    sides = [page.format(each) for each in ("", remote, branch)]
    assert outcome(path, *sides, union=True) is None
    assert settled_text("a.other", *sides, union=True) == page.format(remote + branch)


@pytest.mark.parametrize(
    ("result", "is_kept"), [("a,\nb,\nc\n", True), ("a\nb\n", False), ("a\nb\nc\nd\n", False), ("a\nb\nb\nc\n", False)]
)
def test_a_lost_or_invented_line_is_noticed(result, is_kept):
    conflict = TextConflict("a", "a\nb\n", "a\n", "a\nc\n", ["a\n", Versions("b\n", "", "c\n")])
    assert keeps_lines(conflict, [result], joins_lines=False) is is_kept


HELD = {
    "one more line below": ("x = 0\n", "x = 1\n", "x = 1\ny = 2\n"),
    "one more line above": ("", "b()\n", "a()\nb()\n"),
    "the next line too": ("x = 0\ny = 0\n", "x = 1\ny = 0\n", "x = 1\ny = 1\n"),
    "the lines around too": ("x = 0\ny = 0\nz = 0\n", "x = 0\ny = 1\nz = 0\n", "x = 1\ny = 1\nz = 1\n"),
    "a wider deletion": ("a()\nb()\n", "b()\n", ""),
}
NOT_HELD = {
    "a longer line": ("x = 0\n", "x = 1\n", "x = 10\n"),
    "a deletion and an edit": ("x = 0\n", "", "x = 1\n"),
    "a deletion and an addition": ("x = 0\n", "", "x = 0\ny = 1\n"),
    "a replaced line is kept": ("x = 0\n", "x = 1\n", "x = 1\nx = 0\n"),
    "a deleted line is edited": ("x = 0\ny = 0\n", "x = 1\n", "x = 1\ny = 1\n"),
    "lines in between": ("", "a()\nb()\n", "a()\nexit()\nb()\n"),
    "commented out": ("", "a()\n", "/*\na()\n*/\n"),
    "another indent": ("", "a()\n", "if x:\n    a()\n"),
    "another function": ("", "    a()\n", "def other():\n    a()\n"),
    "another table": ("", "a = 1\n", "[other]\na = 1\n"),
    "neighbouring lines": ("x = 0\ny = 0\n", "x = 1\ny = 0\n", "x = 0\ny = 1\n"),
}
code = "start\n{}end\n".format


@pytest.mark.parametrize("versions", HELD.values(), ids=HELD)
def test_an_edit_that_holds_the_other_is_taken_from_either_side(versions):
    ancestor, smaller, larger = map(code, versions)
    expected = Settled(larger.encode(), ("same-change",))
    assert outcome("a.c", ancestor, smaller, larger) == outcome("a.c", ancestor, larger, smaller) == expected


@pytest.mark.parametrize("versions", NOT_HELD.values(), ids=NOT_HELD)
def test_an_edit_that_only_resembles_the_other_is_left(versions):
    ancestor, smaller, larger = map(code, versions)
    assert outcome("a.c", ancestor, smaller, larger) is outcome("a.c", ancestor, larger, smaller) is None


def test_union_needs_the_attribute_and_keeps_shared_ends_once():
    file = conflicted("a.log", "a\n", "a\ns\nb\ne\n", "a\ns\nc\ne\n")
    assert settle(file) is None
    assert settle(replace(file, declares_union=True)) == Settled(b"a\ns\nb\nc\ne\n", ("union",))


LINES = [
    "",
    "- a",
    "- b",
    "- c",
    "  - d",
    "  e",
    "1. f",
    "Text",
    "## Unreleased",
    "## 1.1",
    "### G",
    "```",
    "---",
    "::",
]
some_lines = st.lists(st.sampled_from([*LINES, "|h|i|", "|-|-|", "[j]: /k", "- l\r", "\f"]), max_size=5)


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.filter_too_much])
@given(st.tuples(*[some_lines] * 5), st.sampled_from(["a.md", "CHANGES.md", "CHANGES.rst", "a.c"]), st.booleans())
def test_no_added_line_is_lost_and_none_is_invented(parts, path, union):
    above, below, *middles = parts
    ancestor, remote, branch = ([*above, *middle, *below] for middle in middles)
    file = conflicted(
        path, *("".join(f"{line}\n" for line in side) for side in (ancestor, remote, branch)), union=union
    )
    assume(file)
    result = settle(file)
    assume(isinstance(result, Settled))
    lines = {*result.content.decode().split("\n"), "", "\f"}
    assert {*remote, *branch} - {*ancestor} <= lines <= {*remote, *branch, "", "\f"}


def test_union_brings_back_no_line_that_a_side_removed():
    assert outcome("a.log", "a\nb\n", "a\nb\nc\n", "a\nd\n", union=True) is None


@pytest.mark.parametrize(("result", "is_kept"), [("x\nc\n", True), ("x\nx\nc\n", False), ("c\n", False)])
@pytest.mark.parametrize("joins_lines", [False, True])
def test_the_removal_of_one_copy_of_a_line_is_kept(result, is_kept, joins_lines):
    conflict = TextConflict("a", "x\n", "x\nx\n", "x\nx\nc\n", ["x\n", Versions("", "x\n", "x\nc\n")])
    assert keeps_lines(conflict, [result], joins_lines=joins_lines) is is_kept


def test_a_file_of_bare_carriage_returns_says_why_it_is_left():
    assert "line ends" in outcome("a.env", "A=1\r", "A=1\rB=2\r", "A=1\rC=3\r").reason


def test_python_that_only_its_lenient_grammar_would_read_is_left():
    function = "def f():\n    a()\n"
    assert settled_text("a.py", function, function + "c()\n", function + "    b()\n", union=True) is None
