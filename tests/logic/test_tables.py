"""What a table shows, on a terminal and in Markdown."""

import pytest

from merge_gate.render.document import Mono, Table
from merge_gate.render.markdown import to_markdown
from merge_gate.render.names import Names
from merge_gate.render.terminal import to_text
from tests.support.repos import Repo
from tests.support.situations import copy_of_the_shop

BRANCHES = ("discounts", "quantities", "search", "token-scopes", "wishlist")
UNTESTED = "It is untested: no test ran."


@pytest.fixture(params=["terminal", "log", "markdown"])
def render(request, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "dumb")
    if request.param == "markdown":
        return lambda table: to_markdown([table]).replace("`", "")
    return lambda table: to_text([table], on_terminal=request.param == "terminal")


def why(*rows):
    return Table(("Change", "State", "Why"), [(Mono(name), "blocked", reason) for name, reason in rows], reasons="Why")


def test_a_column_with_nothing_in_it_is_left_out(render):
    shown = render(Table(("Change", "Attempts", "Must act"), [("a", "", "an agent"), ("b", (Mono(""),), "")]))
    assert "Must act" in shown
    assert "Attempts" not in shown


def test_a_reason_that_rows_share_is_said_once_with_their_names(render):
    shown = render(why(("a", UNTESTED), ("b", "It is a draft."), ("c", UNTESTED), ("d", "")))
    assert shown.count(UNTESTED) == 1
    assert f"a, c: {UNTESTED}" in shown
    assert "b: It is a draft." in shown
    assert "Why" not in shown


def test_short_reasons_stay_in_their_rows(render):
    rows = render(why(("a", "a fix"), ("b", "a fix"), ("c", UNTESTED))).splitlines()
    assert ["blocked" in row for row in rows if "a fix" in row or UNTESTED in row] == [True] * 3


def test_a_phrase_below_the_table_begins_with_its_columns_title(render):
    phrase = "the checks of its batch, the first"
    table = Table(("Change", "Waits for"), [("a", phrase), ("b", phrase), ("c", "")], reasons="Waits for")
    assert f"a, b: Waits for {phrase}." in render(table)


def test_a_long_reason_is_whole_and_no_name_is_broken_to_make_room_for_it(render):
    name = "agent/" + "long-" * 9 + "name"
    reason = "It failed. " * 60 + "Name it under copy."
    shown = render(why((name, reason)))
    assert reason in " ".join(shown.split())
    assert any(name in row and "blocked" in row for row in shown.splitlines())


def test_a_reason_keeps_its_lines(render):
    rows = render(why(("a", "It said:\nNo.\nToo hard."))).splitlines()
    assert {"No.", "Too hard."} <= {row.strip() for row in rows}


def test_names():
    names = Names(
        {"refs/heads/agent/a": None, "#7": "b", "/w/1/x": "fix", "/w/1/xy": None, "/w/2": "agent/a", "/w/a b": "c"}
    )
    shown = [names.of(each) for each in ("refs/heads/agent/a", "#7", "/w/1/x", "/w/1/xy", "/w/2", "refs/remotes/o/z")]
    assert shown == ["agent/a", "#7", "fix", "xy", "/w/2", "o/z"]
    said = "It builds on /w/1/x, /w/a b and refs/heads/agent/a. See /w/1/x/log, /w/1/x.log and `git -C /w/1/x log`."
    assert names.within(said) == "It builds on fix, c and agent/a. See /w/1/x/log, /w/1/x.log and `git -C /w/1/x log`."
    assert names.within("It is in 2_a.sql (/w/1/x), and in 2_b.sql (/w/1/xy).") == (
        "It is in 2_a.sql (fix), and in 2_b.sql (xy)."
    )


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The demo's repository, with a worktree for each branch."""
    clone = copy_of_the_shop(tmp_path)
    for branch in BRANCHES:
        clone.run("worktree", "add", "-q", tmp_path / "trees" / branch, branch)
    monkeypatch.chdir(clone)
    return clone


@pytest.mark.parametrize(
    "typed", ["scan --worktrees", "land --all --worktrees", "pre-push --head search --siblings", "cleanup"]
)
def test_no_report_shows_a_worktrees_whole_path(cli, shop, tmp_path, typed):
    for style in ("text", "markdown"):
        shown = cli(*typed.split(), "--format", style).stdout
        assert "wishlist" in shown
        assert str(tmp_path) not in shown
        assert "Attempts" not in shown


@pytest.mark.parametrize("typed", ["scan --worktrees", "pre-push --head search --siblings"])
def test_a_worktree_goes_by_its_branch_in_tables_and_in_the_graph(cli, shop, tmp_path, typed):
    Repo(tmp_path / "trees/wishlist").run("switch", "-q", "-c", "wishes")
    shown = cli(*typed.split(), "--format", "markdown").stdout
    assert "`wishes`" in shown
    assert "wishlist" not in shown


def test_land_names_a_worktree_by_its_branch_in_its_report_and_as_it_tests(cli, shop, tmp_path):
    Repo(tmp_path / "trees/search").run("switch", "-q", "-c", "find-things")
    shown = cli("land", "--all", "--worktrees", "--dry-run", "--test", "! test -e shop/search.py", "--format", "text")
    assert "Why find-things is blocked" in shown.stdout
    runs = [row.split(": ", 2)[2] for row in shown.stderr.splitlines() if "Test run" in row]
    assert sorted(runs[0].split(", ")) == ["discounts", "find-things", "wishlist"]
    assert runs[2].endswith("(part of a batch of 3 that failed)")
    assert shown.stdout.endswith("merge-gate land --all --worktrees --test '! test -e shop/search.py'\n")


def test_land_says_once_what_all_its_changes_lack(cli, shop):
    shown = cli("land", "--all", "--worktrees", "--format", "text").stdout
    assert shown.count("No test command is set") == 1


def test_land_shows_the_log_of_a_base_that_fails_and_says_so_once(cli, shop):
    shown = cli("land", "--all", "--refs", "search", "discounts", "--test", "echo $((6 * 7))x; false", "--format=text")
    assert "42x" in shown.stdout
    assert shown.stdout.count("already fails at") == 1


def test_findings_that_are_listed_are_not_counted_too(cli, tmp_path):
    shown = cli("validate", "-C", copy_of_the_shop(tmp_path), "--head", "token-scopes", "--format", "text").stdout
    assert "shop/auth.py" in shown
    assert "1 finding" not in shown
