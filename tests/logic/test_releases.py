"""No entry joins a release that was made without it, however versions are headed."""

import pytest

from merge_gate.resolving.rules.driver import ConflictedFile, Settled, settle
from merge_gate.syntax.prose.releases import LateEntry, late_entries
from tests.support.three_versions import settled_text

STYLES = [
    ("CHANGELOG.md", "## [{}]\n"),
    ("CHANGELOG.md", "**{}**\n"),
    ("CHANGELOG.md", "__Version {}__\n\n### Fixed\n"),
    ("CHANGELOG.md", "<h2>{}</h2>\n"),
    ("CHANGELOG.md", "{}\n-----\n"),
    ("CHANGES.rst", "=====\n{}\n=====\n"),
    ("ChangeLog", "= Shop {}\n"),
    ("History.rdoc", "=== {} / soon\n"),
    ("CHANGELOG.adoc", "== {}\n\n=== Fixed\n"),
    ("CHANGES.textile", "h2. {}\n"),
    ("readme.txt", "= {} ="),
    ("NEWS", "{}:"),
    ("NEWS", "Changes in {}\n"),
    ("NEWS", "* {}"),
    ("debian/changelog", "shop ({}) unstable; urgency=low\n"),
]


def log(style, top, *more):
    entries = "".join(f"  * {entry}\n" for entry in ("Keep the cart.", *more))
    return f"{style.format(top)}\n{entries}\n{style.format('1.0.0')}\n  * First.\n"


def cleanly_merged(path, ancestor, base, branch, merged):
    return ConflictedFile(path, branch.encode(), ancestor.encode(), base.encode(), [merged.encode()])


@pytest.mark.parametrize(("path", "style"), STYLES)
def test_an_entry_stays_unreleased_beside_a_conflict(path, style):
    text = settled_text(
        path, log(style, "Unreleased"), log(style, "1.1.0", "Escape names."), log(style, "Unreleased", "Sort lists.")
    )
    assert text.index("Unreleased") < text.index("Sort lists.") < text.index("1.1.0") < text.index("Keep the cart.")


@pytest.mark.parametrize(("path", "style"), STYLES)
def test_an_entry_that_git_merged_into_a_release_is_moved_back(path, style):
    ancestor, base = log(style, "Unreleased"), log(style, "1.1.0")
    branch, merged = log(style, "Unreleased", "Sort lists."), log(style, "1.1.0", "Sort lists.")
    result = settle(cleanly_merged(path, ancestor, base, branch, merged))
    assert isinstance(result, Settled)
    assert result.content.index(b"Sort lists.") < result.content.index(b"1.1.0")


def test_a_late_entry_has_its_line_its_release_and_who_made_that():
    style = "## [{}]\n"
    sides = log(style, "1.1.0"), log(style, "Unreleased"), log(style, "Unreleased", "Sort lists.")
    crlf = [text.replace("\n", "\r\n") for text in (*sides, log(style, "1.1.0", "Sort lists."))]
    assert late_entries("CHANGELOG.md", *crlf) == [
        LateEntry(text="* Sort lists.", line=4, release="1.1.0", released_by="branch")
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [("Keep the cart.", "Keep the whole cart."), ("First.", "First!"), ("First.\n", "First.\n  * Forgotten.\n")],
    ids=["reworded", "an old typo", "put under an old version"],
)
def test_an_edit_that_is_no_new_work_is_not_late(old, new):
    ancestor, base = log("## {}\n", "Unreleased"), log("## {}\n", "1.1.0")
    branch, merged = ancestor.replace(old, new), base.replace(old, new)
    assert late_entries("CHANGELOG.md", branch, ancestor, base, merged) == []
    assert settle(cleanly_merged("CHANGELOG.md", ancestor, base, branch, merged)) is None


def test_a_maintenance_release_that_is_merged_forward_has_nothing_late():
    page = "## 2.0 (unreleased)\n\n- New.\n{}\n## 1.0.1 ({})\n\n- Fix.\n{}".format
    ancestor = page("", "unreleased", "")
    branch, base = page("", "2024-02-02", "- Backport.\n"), page("- Backport.\n- Newer.\n", "unreleased", "")
    merged = page("- Backport.\n- Newer.\n", "2024-02-02", "- Backport.\n")
    assert late_entries("CHANGELOG.md", branch, ancestor, base, merged) == []


@pytest.mark.parametrize("title", ["~~ Shop, the 1.1.0 edition ~~", "[[Bookworm]]", "## Bookworm", "- Bookworm"])
@pytest.mark.parametrize("old_title", ["", "Next up\n"])
def test_an_entry_is_not_put_under_a_title_in_an_unknown_style(title, old_title):
    page = "{}\n  * Keep the cart.\n{}".format
    sides = page(old_title, ""), page(title + "\n", "  * Escape names.\n"), page(old_title, "  * Sort lists.\n")
    assert settled_text("NEWS", *sides, union=True) is None
