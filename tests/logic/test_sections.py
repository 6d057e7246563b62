"""New sections of prose, and entries of prose that claim one thing."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from merge_gate.resolving.rules.driver import Settled, settle
from tests.support.three_versions import conflicted, outcome, settled_text

GUIDE = "# Guide\n\n## Start\n\nRun it.\n§\n## Licence\n\nMIT.\n"
RST = "Guide\n=====\n\nStart\n-----\n\nRun it.\n§\n.. _end:\n\nEnd\n---\n\nMIT.\n"
CODES = "| Error | Code | Since |\n|---|---|---|\n| Gone | E103 | 1.0 |\n§"


def with_each(page, *parts):
    return [page.replace("§", part) for part in parts]


BOTH_KEPT = {
    "sections": (
        "a.md",
        GUIDE,
        "\n## Carts\n\nOne.\n\n```sh\n## a\n```\n",
        "\n## Wishes\n\n1. Two.\n\n```sh\nb\n```\n",
    ),
    "one template": ("a.md", GUIDE, "\n### Export to CSV\n\nOne.\n", "\n### Export to PDF\n\nTwo.\n"),
    "at the end": ("a.md", "# Guide\n\nText.\n§", "\n## Carts\n\nOne.\n", "\n## Wishes\n\nTwo.\n"),
    "dividing lines": ("a.md", "## A\n\nText.\n§", "\n---\n\n## Carts\n\nOne.\n", "\n---\n\n## Wishes\n\nTwo.\n"),
    "labels": ("a.rst", RST, "\n.. _carts:\n\nCarts\n-----\n\nOne.\n", "\nWishes\n------\n\nTwo::\n\n  b\n"),
    "a paragraph above": ("a.md", GUIDE, "\nThen wait.\n", "\n### Wishes\n\nTwo.\n"),
    "below a component": ("a.mdx", "<Tab>\n```\na\n\nb\n```\n</Tab>\n\n- a\n§", "- b\n", "- c\n"),
    "two codes": ("a.md", CODES, "| Late | E104 | 1.1 |\n", "| Full | E105 | 1.1 |\n"),
    "two methods": ("a.md", "|Use|Verb|Path|\n|-|-|-|\n|a|GET|/a|\n§", "|b|GET|/b|\n", "|c|POST|/b|\n"),
    "one default": ("a.md", "|Flag|Default|\n|-|-|\n|a|1|\n§", "|b|5|\n", "|c|5|\n"),
}


@pytest.mark.parametrize(("path", "page", "remote", "branch"), BOTH_KEPT.values(), ids=BOTH_KEPT)
def test_both_are_kept_whole(path, page, remote, branch):
    *sides, expected = with_each(page, "", remote, branch, remote + branch)
    assert outcome(path, *sides) == Settled(expected.encode(), ("list-entries",))


def test_a_new_section_stands_beside_an_edit_of_its_neighbour():
    page = "## Start\n\n{}\n{}".format
    sides = page("Run it.", ""), page("Run it.", "\n## Carts\n\nOne.\n"), page("Run it twice.", "")
    assert settled_text("a.md", *sides) == page("Run it twice.", "\n## Carts\n\nOne.\n")


def test_a_new_section_stands_above_a_heading_that_was_renamed():
    page = "# Guide\n\n{}## {}\n\nMIT.\n".format
    sides = page("", "License"), page("## Carts\n\nOne.\n\n", "License"), page("", "Terms")
    assert settled_text("a.md", *sides) == page("## Carts\n\nOne.\n\n", "Terms")


def test_each_side_rewords_its_own_of_two_neighbouring_entries():
    page = "- Carts are {}.\n- Wishes are {}.\n".format
    assert settled_text("a.md", page("a", "b"), page("kept", "b"), page("a", "shared")) == page("kept", "shared")


LEFT = {
    "one heading, two bodies": ("a.md", GUIDE, "\n## Carts\n\nOne.\n", "\n## Carts\n\nTwo.\n"),
    "one heading at two levels": ("a.md", GUIDE, "\n## Carts\n\nOne.\n", "\n### Carts\n\nTwo.\n"),
    "one topic": ("a.md", GUIDE, "\n## Installing\n\nOne.\n", "\n## Installation\n\nTwo.\n"),
    "numbered": ("a.md", GUIDE, "\n## 2. Carts\n\nOne.\n", "\n## 2. Wishes\n\nTwo.\n"),
    "steps": ("a.md", GUIDE, "\n## Step 2: pay\n\nOne.\n", "\n## Step 3: ship\n\nTwo.\n"),
    "one record": ("a.md", GUIDE, "\n## ADR-007 Queue\n\nOne.\n", "\n## ADR-007 Cache\n\nTwo.\n"),
    "one label": ("a.rst", RST, "\n.. _x:\n\nCarts\n-----\n\nOne.\n", "\n.. _x:\n\nWishes\n------\n\nTwo.\n"),
    "one footnote": ("a.md", GUIDE, "\n## B\n\nB[^1]\n\n[^1]: Of b.\n", "\n## C\n\nC[^1]\n\n[^1]: Of c.\n"),
    "two new underlines": ("a.rst", RST, "\nCarts\n~~~~~\n\nOne.\n", "\nWishes\n^^^^^^\n\nTwo.\n"),
    "one code": ("a.md", CODES, "| Late | `E104` | 1.1 |\n", "| Full | E104 | 1.2 |\n"),
    "one port": ("a.rst", "=== ====\nApp Port\n=== ====\na   80\n§=== ====\n", "b   81\n", "c   81\n"),
    "one number in a link": ("a.md", "- [0006 Tax](6.md)\n§", "- [0007 Queue](q.md)\n", "- [0007 Cache](c.md)\n"),
    "one code in a bullet": ("a.md", "- Gone (E103)\n§", "- Late (E104)\n", "- Full (E104)\n"),
    "one step": ("a.md", "- Step 3: pack\n§", "- Step 4: ship\n", "- Step 4: bill\n"),
    "one key binding": ("a.md", "- Help\n§", "- **Ctrl+K** finds\n", "- <kbd>ctrl</kbd>+<kbd>k</kbd> kills\n"),
    "one route": ("a.md", "- `GET /`\n§", "- `GET /u/:id` shows\n", "- `GET /u/me` is you\n"),
}


@pytest.mark.parametrize(("path", "page", "remote", "branch"), LEFT.values(), ids=LEFT)
def test_what_needs_a_decision_is_left(path, page, remote, branch):
    assert settled_text(path, *with_each(page, "", remote, branch)) is None


def test_two_documents_under_one_name_are_left():
    assert outcome("a.md", None, "# Carts\n\nOne.\n\n- a\n", "# Wishes\n\nTwo.\n\n- b\n") is None


BODIES = st.lists(st.sampled_from(["Text.\n", "```\n## a\n```\n", "- a\n", "Run:\n\n    b\n"]), min_size=1, max_size=3)
SECTIONS = st.lists(st.tuples(st.integers(0, 2), BODIES), min_size=1, max_size=2)


def sections_with(**sides):
    placed = [((place, 1), f"## old{place}\n\nText.\n\n```\n## a\n```\n") for place in (0, 1)]
    for name, added in sides.items():
        for number, (place, body) in enumerate(added):
            placed.append(((place, 0), "\n".join([f"## {name}{number}\n", f"Of {name}{number}.\n", *body])))
    return "\n".join(text for _, text in sorted(placed, key=lambda each: each[0]))


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(SECTIONS, SECTIONS)
def test_every_new_section_stays_whole(by_base, by_branch):
    file = conflicted("a.md", sections_with(), sections_with(base=by_base), sections_with(branch=by_branch))
    assume(file)
    result = settle(file)
    assume(isinstance(result, Settled))
    assert result.content.decode() == sections_with(base=by_base, branch=by_branch)
