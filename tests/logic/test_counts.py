"""A count that both sides raised alike, beside a list that each lengthened."""

import pytest

from tests.support.resolving import Resolver
from tests.support.three_versions import outcome, settled_text


def sides(line, before, after):
    page = (line + "\n\nThey are:\n\n- build\n- serve\n{}").format
    return page(before, ""), page(after, "- clean\n"), page(after, "- deploy\n")


@pytest.mark.parametrize(
    ("line", "before", "after"),
    [
        ("It has {} commands.", 2, 3),
        ("{} commands", "Two", "Three"),
        ("There {}:", "is one entry", "are two entries"),
        ("{} of them", "twenty", "twenty-one"),
        ("Run {} commands.", "both", "all three"),
        ("![](https://a.test/badge/commands-{}-blue)", 2, 3),
        ("![](https://a.test/badge/tests-{}%20passed)", 41, 42),
        ("Version {} commands", "1.1 has 2", "1.2 has 3"),
    ],
)
def test_a_count_that_both_raised_alike_is_left(line, before, after):
    assert "in this file" in outcome("README.md", *sides(line, before, after)).reason


@pytest.mark.parametrize(
    ("line", "before", "after"),
    [
        ("Shop {}", "1.2.0", "1.2.1"),
        ("Copyright {}", 2024, 2025),
        ("Updated {}", "2024-01-01", "2024-01-02"),
        ("Uses checkout@v{}", 3, 4),
        ("API version: {}", 2, 3),
        ("It waits {} seconds.", 30, 60),
    ],
)
def test_a_version_a_date_or_a_setting_is_no_count(line, before, after):
    assert settled_text("README.md", *sides(line, before, after)).endswith("- clean\n- deploy\n")


def test_a_count_in_data_is_left():
    data = '{{\n"count": {},\n"items": {{\n"a": true{}\n}}\n}}\n'.format
    assert outcome("a.json", data(1, ""), data(2, ',\n"b": true'), data(2, ',\n"c": true')).reason


def test_a_count_in_code_is_left():
    code = "def a(): ...\n{}\n\nassert len(steps) == {}\n".format
    assert outcome("a.py", code("", 1), code("def b(): ...\n", 2), code("def c(): ...\n", 2)).reason


def test_a_count_stands_where_one_side_has_all_of_the_others_entries():
    page = "Count: {}\n\nThey are:\n\n- a\n{}".format
    larger = page(2, "- b\n\nMore to come.\n")
    assert settled_text("a.md", page(1, ""), page(2, "- b\n"), larger) == larger


def test_a_count_in_another_file_is_left(cli, project):
    def files(count, more):
        return {"README.md": f"It knows {count} errors.\n", "errors.yml": f"gone: Gone\nlate: Late\n{more}"}

    project.diverge(files(2, ""), files(3, "full: Full\n"), files(3, "busy: Busy\n"))
    assert "errors.yml" in Resolver(cli, project).why_blocked()
