"""A squash's subject, author and credits."""

import pytest

from merge_gate.adapters.git.authoring import Authored, Person
from merge_gate.landing.assemble.commits import squash_message

FIRST, SECOND = Person("First", "first@example.com"), Person("Second", "second@example.com")


def commit(message, author=FIRST):
    return Authored("0" * 40, [], author, "0 +0000", message)


@pytest.mark.parametrize(
    ("subjects", "expected"),
    [
        (["wip", "Add search", "fix typo in search"], "Add search"),
        (["Initial plan", "fixup! Other", "Add search"], "Add search"),
        (["WIP: half of it", "Add search"], "Add search"),
        (["wip", "[WIP] Add search"], "Add search"),
        (["Add search [skip ci]"], "Add search"),
        (["Wipe the cache"], "Wipe the cache"),
        (["検索を追加"], "検索を追加"),
        (["wip", "wip 2", "...", "[ci skip]"], "Squash it"),
        ([], "Squash it"),
    ],
)
def test_the_subject_describes_the_work(subjects, expected):
    assert squash_message(list(map(commit, subjects)), "Squash it").subject == expected


def test_everyone_is_credited_once_and_no_marker_is_inherited():
    trailers = "co-authored-by: Third <third@example.com>\r\nCo-Authored-By: F <FIRST@example.com>\r\n"
    commits = [commit(f"Add search\n\nWhy [No CI].\n\n{trailers}"), commit("Rank it\n\nskip-checks: true", SECOND)]
    squash = squash_message([*commits, commit("wip", SECOND)], "Squash it")
    credits = f"Co-authored-by: Third <third@example.com>\nCo-authored-by: {SECOND}"
    assert (squash.author, squash.message) == (FIRST, f"Add search\n\nWhy.\n\n* Rank it\n\n{credits}")


def test_under_a_title_the_first_author_is_credited_too():
    squash = squash_message([commit("Add search")], "Squash it", "Search [skip ci] (#7)")
    assert squash.message == f"Search (#7)\n\n* Add search\n\nCo-authored-by: {FIRST}"
