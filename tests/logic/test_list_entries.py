"""`list-entries`: what it settles, to the byte, and what it leaves."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from merge_gate.conflicts.hunks import Versions
from merge_gate.resolving.rules.driver import Settled, settle
from tests.support.three_versions import conflicted, outcome, settled_text

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

TABLE = "| Flag | Use |\n|---|---|\n| a | one |\n{}\nEnd.\n"
TEMPLATE = ": an example that shows how to run the shop on a machine of your own.\n"
GRID = "+---+---+\n| a | 1 |\n+---+---+\n{}\nEnd.\n"
LOG = "# Changelog\n\n{}## 1.0.0 - 2024-01-01\n\n### Added\n\n- First.\n"
RST_LOG = "{}Version 1.0\n-----------\n\nReleased 2024-01-01\n\n-   First.\n"


def rst(version, date, *entries):
    return f"Version {version}\n-----------\n\n{date}\n\n" + "".join(f"-   {each}\n" for each in entries) + "\n\n"


BOTH_KEPT = {
    "last in the file": ("a.md", "- a\n{}", "- b\n", "- c\n"),
    "first in the list": ("a.md", "# T\n\n{}- a\n", "- b\n", "- c\n"),
    "a new list": ("a.md", "# T\n\n{}\n# U\n", "- b\n", "- c\n"),
    "same last line": ("a.md", "- a\n  Thanks.\n{}\nEnd.\n", "- b\n  Thanks.\n", "- c\n  Thanks.\n"),
    "same nested entry": ("a.md", "- a\n{}", "- b\n  - new\n", "- c\n  - new\n"),
    "nested": ("a.md", "- a\n  - x\n{}- z\n", "  - b\n", "  - c\n"),
    "nested in a step": ("a.md", "1. a\n   - x\n{}2. z\n", "   - b\n", "   - c\n"),
    "loose": ("a.md", "- a\n\n{}End.\n", "- b\n\n", "- c\n\n"),
    "with code": ("a.md", "- a\n{}", "- b\n\n  ```\n  ## x\n  ```\n", "- c\n"),
    "quoted": ("a.md", "> - a\n{}", "> - b\n", "> - c\n"),
    "tasks": ("a.md", "- [x] a\n{}", "- [ ] b\n", "- [ ] c\n"),
    "rows": ("a.md", TABLE, "| b | two |\n", "| c | two |\n"),
    "rows of one kind": ("a.md", TABLE, "| a | two |\n", "| a | three |\n"),
    "one template": ("a.md", "- a\n{}", f"- Queue{TEMPLATE}", f"- Cron{TEMPLATE}"),
    "links": ("a.md", "Text.\n\n[a]: /a\n{}", "[b]: /b\n", "[c]: /c\n"),
    "own headings": ("a.md", "## A\n\n- a\n\n{}## Z\n", "## B\n\n- b\n\n", "## C\n\n- c\n\n"),
    "alike": ("a.md", "- a\n{}", "- Add the queue example.\n", "- Add the cron example.\n"),
    "numbered names": ("a.md", "- a\n{}", "- Add example 1 to the shop\n", "- Add example 2 to the shop\n"),
    "two packages": ("CHANGES.md", "- a\n{}", "- Bump click to 8.1\n", "- Bump rich to 13.0\n"),
    "rst": ("a.rst", "T\n===\n\n* a\n{}\nEnd.\n", "* b\n  more\n", "* c\n  more\n"),
    "rst links": ("a.rst", ".. _a: /a\n{}", ".. _b: /b\n", ".. _c: /c\n"),
    "toctree": ("a.rst", ".. toctree::\n   :maxdepth: 1\n\n   a\n{}\nEnd.\n", "   b\n", "   c\n"),
    "simple table": ("a.rst", "=== ===\na   1\n{}=== ===\n", "b   2\n", "c   3\n"),
    "grid table": ("a.rst", GRID, "| b | 2 |\n+---+---+\n", "| c | 3 |\n+---+---+\n"),
    "plain text": ("NEWS", "1.1 (unreleased)\n  * a\n{}\n1.0\n  * z\n", "  * b\n", "  * c\n"),
}


@pytest.mark.parametrize(("path", "page", "remote", "branch"), BOTH_KEPT.values(), ids=BOTH_KEPT)
def test_both_sides_entries_are_kept_whole_with_the_bases_first(path, page, remote, branch):
    result = outcome(path, page.format(""), page.format(remote), page.format(branch))
    assert result == Settled(page.format(remote + branch).encode(), ("list-entries",))


LEFT = {
    "steps": ("a.md", "1. a\n{}", "", "2. b\n", "2. c\n"),
    "steps all numbered 1": ("a.md", "1. a\n{}", "", "1. b\n", "1. c\n"),
    "rst steps": ("a.rst", "#. a\n{}", "", "#. b\n", "#. c\n"),
    "a code fence": ("a.md", "```yaml\n## steps\n- a\n{}```\n", "", "- b\n", "- c\n"),
    "a fence in an entry": ("a.md", "- x\n  ```\n  - a\n{}  ```\n", "", "  - b\n", "  - c\n"),
    "indented code": ("a.md", "Run:\n\n    - a\n{}", "", "    - b\n", "    - c\n"),
    "front matter": ("a.md", "---\nsteps:\n- a\n{}---\n", "", "- b\n", "- c\n"),
    "a literal block": ("a.rst", "Run::\n\n  - a\n{}", "", "  - b\n", "  - c\n"),
    "a code directive": ("a.rst", ".. code-block:: yaml\n\n  - a\n{}", "", "  - b\n", "  - c\n"),
    "not prose": ("steps.yml", "- a\n{}", "", "- b\n", "- c\n"),
    "paragraphs": ("a.md", "- a\n\n{}", "", "One thing.\n", "Another.\n"),
    "an entry and a paragraph": ("a.md", "- a\n{}", "", "- b\n", "- c\n\nWhy.\n"),
    "one entry reworded twice": ("a.md", "- a\n{}- z\n", "- old\n", "- new\n", "- newer\n"),
    "reworded and removed": ("a.md", "- a\n{}- z\n", "- old\n", "- new\n", ""),
    "a removed line below an entry": ("a.md", "- a\n\n{}", "None.\n", "- b\n", "- c\nNone.\n"),
    "removed and moved": ("CHANGES.md", "- a\n{}", "- b\n", "\n### Fixed\n\n- b\n", "- c\n"),
    "one entry continued twice": ("a.md", "- a\n{}", "", "  one\n", "  two\n"),
    "one row twice": ("a.md", TABLE, "", "| b | two |\n", "| b | three |\n"),
    "one link twice": ("a.md", "[a]: /a\n{}", "", "[b]: /b\n", "[B]: /c\n"),
    "one term twice": ("a.md", "- a\n{}", "", "- `size`: 10\n", "- `size`: 20\n"),
    "one entry in two wordings": ("a.md", "- a\n{}", "", f"- A{TEMPLATE}", f"- A{TEMPLATE.replace('shop', 'app')}"),
    "two versions": ("a.md", "- a\n{}", "", "- Requires Python 3.11 or newer\n", "- Requires Python 3.12 or newer\n"),
    "two values": ("CHANGES.md", "- a\n{}", "", "- The timeout is now 30 s.\n", "- The timeout is now 60 s.\n"),
    "two targets": ("CHANGES.md", "- a\n{}", "", "- Raise the limit to 5\n", "- Raise the limit to 10\n"),
    "two bumps": ("CHANGES.md", "- a\n{}", "", "- Bump click to 8.1\n", "- Bump click to 8.2\n"),
    "two fractions": ("a.md", "- a\n{}", "", "- The delay is 0.5 s\n", "- The delay is 2 s\n"),
    "one task twice": ("a.md", "- a\n{}", "", "- [ ] b\n", "- [x] b\n"),
    "one change twice": ("CHANGES.md", "- a\n{}", "", "- Faster (#7).\n", "- Add a cache (#7).\n"),
    "a new column": ("a.md", "{}", "|A|\n|-|\n|a|\n", "|A|B|\n|-|-|\n|a|1|\n", "|A|\n|-|\n|a|\n|b|\n"),
    "one version twice": ("CHANGES.md", LOG, "", "## 1.1.0\n\n- b\n\n", "## 1.1.0\n\n- c\n\n"),
    "an entry for the base's release": ("CHANGES.md", LOG, "", "## 1.1.0\n\n- b\n", "## 1.1.0\n\n- b\n- c\n"),
    "two new versions": ("CHANGES.md", LOG, "", "## 1.1.0\n\n- b\n\n", "## 1.2.0\n\n- c\n\n"),
    "no version to go to": (
        "CHANGES.rst",
        RST_LOG,
        rst("1.1", "Unreleased", "a"),
        rst("1.1", "Released 2024-02-02", "a", "b"),
        rst("1.1", "Unreleased", "a", "c"),
    ),
}


@pytest.mark.parametrize(("path", "page", "ancestor", "remote", "branch"), LEFT.values(), ids=LEFT)
def test_what_needs_a_decision_is_left(path, page, ancestor, remote, branch):
    assert outcome(path, *map(page.format, (ancestor, remote, branch))) is None


OPEN = "## Unreleased\n\n"
CUT = "## 1.1.0 - 2024-02-02\n\n"
ADDED = "### Added\n\n"
FIXED = "### Fixed\n\n"
CHANGELOGS = {
    "both start the section": (
        "",
        f"{OPEN}{ADDED}- b\n\n",
        f"{OPEN}{ADDED}- c\n\n",
        f"{OPEN}{ADDED}- b\n- c\n\n",
    ),
    "headings in another order": (
        OPEN,
        f"{OPEN}{ADDED}- b\n\n{FIXED}- x\n\n",
        f"{OPEN}{FIXED}- y\n\n{ADDED}- c\n\n",
        f"{OPEN}{ADDED}- b\n- c\n\n{FIXED}- x\n- y\n\n",
    ),
    "an entry stays above the other side's heading": (
        f"{OPEN}{ADDED}- a\n\n",
        f"{OPEN}{ADDED}- a\n- s\n\n{FIXED}- b\n\n",
        f"{OPEN}{ADDED}- a\n- c\n\n",
        f"{OPEN}{ADDED}- a\n- s\n- c\n\n{FIXED}- b\n\n",
    ),
    "a shared entry": (OPEN, f"{OPEN}- s\n- b\n\n", f"{OPEN}- s\n- c\n\n", f"{OPEN}- s\n- b\n- c\n\n"),
    "a shared entry that git would double": (
        f"{OPEN}- a\n- z\n\n",
        f"{OPEN}- s\n- a\n- z\n- b\n\n",
        f"{OPEN}- a\n- z\n- s\n- c\n\n",
        f"{OPEN}- s\n- a\n- z\n- b\n- c\n\n",
    ),
    "a placeholder": (f"{OPEN}_Nothing yet._\n\n", f"{OPEN}- b\n\n", f"{OPEN}- c\n\n", f"{OPEN}- b\n- c\n\n"),
    "beside a reworded entry": (f"{OPEN}- a\n\n", f"{OPEN}- aa\n\n", f"{OPEN}- a\n- c\n\n", f"{OPEN}- aa\n- c\n\n"),
    "the base released": (
        f"{OPEN}{ADDED}- a\n\n",
        f"{OPEN}{CUT}{ADDED}- a\n- b\n\n",
        f"{OPEN}{ADDED}- a\n- c\n\n",
        f"{OPEN}{ADDED}- c\n\n{CUT}{ADDED}- a\n- b\n\n",
    ),
    "the base renamed the section": (
        f"{OPEN}- a\n\n",
        f"{CUT}- a\n- b\n\n",
        f"{OPEN}- a\n- c\n\n",
        f"{OPEN}- c\n\n{CUT}- a\n- b\n\n",
    ),
    "the base released and went on": (
        f"{OPEN}{ADDED}- a\n\n",
        f"{OPEN}{ADDED}- n\n\n{CUT}{ADDED}- a\n- b\n\n",
        f"{OPEN}{ADDED}- a\n- c\n\n",
        f"{OPEN}{ADDED}- n\n- c\n\n{CUT}{ADDED}- a\n- b\n\n",
    ),
    "git would release one entry without a conflict": (
        f"{OPEN}{ADDED}- a\n\n{FIXED}- x\n\n",
        f"{OPEN}{CUT}{ADDED}- a\n\n{FIXED}- x\n- b\n\n",
        f"{OPEN}{ADDED}- a\n- c\n\n{FIXED}- x\n- y\n\n",
        f"{OPEN}{ADDED}- c\n\n{FIXED}- y\n\n{CUT}{ADDED}- a\n\n{FIXED}- x\n- b\n\n",
    ),
    "the branch released": (
        f"{OPEN}- a\n\n",
        f"{OPEN}- a\n- b\n\n",
        f"{OPEN}{CUT}- a\n- c\n\n",
        f"{OPEN}- b\n\n{CUT}- a\n- c\n\n",
    ),
    "unreleased goes above a new release": ("", f"{CUT}- b\n\n", f"{OPEN}- c\n\n", f"{OPEN}- c\n\n{CUT}- b\n\n"),
    "headings that look like releases": (
        f"{OPEN}### Development\n\n- a\n\n",
        f"{OPEN}{CUT}### Development\n\n- a\n- b\n\n### Upgrading to 1.1.0\n\nWait.\n\n",
        f"{OPEN}### Development\n\n- a\n- c\n\n",
        f"{OPEN}### Development\n\n- c\n\n{CUT}### Development\n\n- a\n- b\n\n### Upgrading to 1.1.0\n\nWait.\n\n",
    ),
    "bold headings": (
        OPEN,
        f"{OPEN}**Fixes**\n- b\n\n",
        f"{OPEN}**Fixes**\n- c\n\n",
        f"{OPEN}**Fixes**\n- b\n- c\n\n",
    ),
}


@pytest.mark.parametrize("versions", CHANGELOGS.values(), ids=CHANGELOGS)
def test_a_changelog_keeps_its_headings_and_releases(versions):
    *sides, expected = map(LOG.format, versions)
    assert settled_text("CHANGELOG.md", *sides) == expected


def test_an_entry_goes_on_to_the_next_version_that_is_open():
    released = rst("1.1", "Released 2024-02-02", "a", "b")
    ancestor, branch = rst("1.1", "Unreleased", "a"), rst("1.1", "Unreleased", "a", "c")
    sides = map(RST_LOG.format, (ancestor, rst("1.2", "Unreleased", "n") + released, branch))
    assert settled_text("CHANGES.rst", *sides) == RST_LOG.format(rst("1.2", "Unreleased", "n", "c") + released)


def test_a_fix_release_goes_below_the_next_feature_release():
    fix, feature = rst("1.0.1", "Released 2024-02-02", "b"), rst("1.10", "Unreleased", "c")
    assert settled_text("CHANGES.rst", *map(RST_LOG.format, ("", fix, feature))) == RST_LOG.format(feature + fix)


def test_a_plain_changelog_has_releases_too():
    log = "{}1.0 (2024-01-01)\n- z\n".format
    sides = log("Unreleased\n- a\n\n"), log("1.1 (2024-02-02)\n- a\n- b\n\n"), log("Unreleased\n- a\n- c\n\n")
    assert settled_text("CHANGES.txt", *sides) == log("Unreleased\n- c\n\n1.1 (2024-02-02)\n- a\n- b\n\n")


def test_union_puts_no_entry_in_a_release_either():
    sides = map(LOG.format, CHANGELOGS["the base released"][:3])
    assert outcome("CHANGELOG.md", *sides, rules=["union"], union=True) is None


def test_a_file_that_both_sides_added():
    assert settled_text("a.md", None, "# T\n\n- b\n", "# T\n\n- c\n") == "# T\n\n- b\n- c\n"


def test_a_list_is_settled_although_a_paragraph_is_not():
    page = "{}\n\nMore.\n\n- a\n{}".format
    result = outcome("a.md", page("Old.", ""), page("New.", "- b\n"), page("Newer.", "- c\n"))
    hunk = Versions(branch=b"Newer.\n", ancestor=b"Old.\n", remote=b"New.\n")
    assert result.pieces == [b"", hunk, b"\nMore.\n\n- a\n- b\n- c\n"]


additions = st.lists(st.tuples(st.sampled_from("AB"), st.integers(0, 2), st.sampled_from(["", "  more\n", "  - x\n"])))


@seeded
@given(additions, additions, st.booleans(), st.sampled_from(["", "\n"]), st.sampled_from(["a.md", "NEWS"]))
def test_every_new_entry_stands_once_under_its_heading(by_remote, by_branch, released, gap, path):
    def sections(side, added):
        found = {heading: [f"- old{heading}{number}\n" for number in range(2)] for heading in "AB"}
        for number, (heading, at, rest) in enumerate(added):
            found[heading].insert(at, f"- {side}{number}\n{rest}")
        return found

    def log(found, top=OPEN):
        return LOG.format(top + "".join(f"### {name}\n\n{gap.join(each)}\n" for name, each in found.items()))

    remote, branch = sections("remote", by_remote), sections("branch", by_branch)
    file = conflicted(path, log(sections("", [])), log(remote, OPEN + CUT if released else OPEN), log(branch))
    assume(file)
    text = settle(file, ["list-entries"]).content.decode()
    for side in (remote, branch):
        for heading, entries in side.items():
            for entry in entries:
                assert text.count(entry) == 1
                above = text.partition(entry)[0]
                assert above.rpartition("### ")[2].startswith(heading)
                assert (CUT in above) == (released and "branch" not in entry)
    assert set(text.split("\n")) <= set((file.branch + file.remote).decode().split("\n"))


def test_a_heading_in_a_code_block_of_plain_text_does_not_end_that_block():
    page = "Usage\n=====\n\n```\nlisting\n\nTitle\n-----\n\n- a\n{}```\n\nMore\n====\n\n- a\n{}".format
    assert settled_text("a.rst", page("", ""), page("- b\n", ""), page("- c\n", "")) is None
    assert settled_text("a.rst", page("", ""), page("", "- b\n"), page("", "- c\n")) == page("", "- b\n- c\n")


def test_requirements_that_are_named_like_a_changelog_are_still_merged_by_key():
    merged = settled_text("requirements/changelog.txt", "towncrier\n", "towncrier\nclick\n", "towncrier\njinja2\n")
    assert merged == "towncrier\nclick\njinja2\n"
