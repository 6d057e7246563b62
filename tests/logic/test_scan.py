"""scan: statuses, collisions and the plan."""

import itertools
import random
import shutil

import pytest

from merge_gate.landing.planning.independent_set import largest_compatible_set, members
from merge_gate.landing.planning.plan import Planner
from tests.support.fleets import OneHotFile, PlainGit, Scattered, build_fleet
from tests.support.repos import lines


def scan(cli, project, *options):
    return cli("scan", "-C", project.author, *(options or ["--refs", "*"]))


def short(name):
    return name.removeprefix("refs/heads/")


def statuses(report):
    return {short(change["id"]): change["status"] for change in report["changes"]}


def plan(report):
    (found,) = report["plans"]
    return list(map(short, found["land"])), {
        short(each["id"]): list(map(short, each["blockedBy"])) for each in found["wait"]
    }


def graph(cli, project):
    markdown = scan(cli, project, "--refs", "*", "--format", "markdown").stdout
    return markdown.partition("```mermaid")[2].partition("```")[0]


# The later seeds each need a rule of the path filter that few fleets need: removed folders, shared commits, new names.
@pytest.mark.parametrize(
    ("kind", "seed"),
    [*((Scattered, seed) for seed in [*range(12), 33, 84, 137]), *((OneHotFile, seed) for seed in range(8))],
)
@pytest.mark.slow
def test_random_fleets_agree_with_unfiltered_git(cli, project, mocker, kind, seed):
    method, planner = ("merge", "squash")[seed % 2], mocker.spy(Planner, "__init__")
    refs = build_fleet(project.origin, random.Random(seed), 14, kind)
    report, git = (
        cli("scan", "-C", project.origin, "--refs", "c*", "--method", method),
        PlainGit(project.origin, method),
    )
    expected = {ref: git.status(ref) for ref in refs}
    assert {change["id"]: change["status"] for change in report["changes"]} == expected
    clean = [ref for ref in refs if expected[ref] == "clean"]
    collisions = git.collisions(clean)
    assert {frozenset((each["a"], each["b"])) for each in report["collisions"]} == set(map(frozenset, collisions))
    # The report joins the two orders, but the plan depends on each.
    _, field, pairs = planner.call_args.args
    assert {(field.changes[first].id, field.changes[second].id) for first, second in pairs.conflicts} == collisions
    (found,) = report["plans"]
    landed, tip = git.in_order(found["land"])
    assert landed == found["land"]
    assert sorted(landed + [each["id"] for each in found["wait"]]) == sorted(clean)
    assert all(each["blockedBy"] and not git.land(tip, each["id"]) for each in found["wait"])
    assert len(landed) >= len(git.in_order(clean)[0])


@pytest.mark.parametrize("seed", range(30))
def test_the_chosen_set_is_the_largest_and_then_the_oldest(seed):
    chance, size = random.Random(seed), 11
    edges = [pair for pair in itertools.combinations(range(size), 2) if chance.random() < (seed % 5 + 1) / 9]
    rivals = [sum(1 << (a + b - each) for a, b in edges if each in (a, b)) for each in range(size)]
    subsets = (subset for length in range(size, 0, -1) for subset in itertools.combinations(range(size), length))
    best = next(subset for subset in subsets if not any(a in subset and b in subset for a, b in edges))
    assert tuple(members(largest_compatible_set(rivals))) == best


def test_one_wide_change_waits_for_two_narrow_ones(cli, project):
    project.start({"f": lines()})
    project.push("wide", {"f": lines(l3="wide", l15="wide")})
    project.push("top", {"f": lines(l3="top")})
    project.push("bottom", {"f": lines(l15="bottom")})
    report = scan(cli, project)
    assert (report.code, report["status"], plan(report)) == (
        0,
        "clean",
        (["top", "bottom"], {"wide": ["top", "bottom"]}),
    )
    pair = {"a": "refs/heads/wide", "b": "refs/heads/top"}
    assert report["collisions"][0] == pair | {"files": ["f"], "byRule": False, "clashes": []}
    assert scan(cli, project).json == report.json


def test_every_status_and_the_same_conflicts_as_pre_push(cli, project):
    project.conflict()
    project.push("squashed", {"s": "x\n"})
    project.land({"s": "x\n"})
    project.push("fine", {"g": "x\n"})
    project.author.git("switch", "-q", "--orphan", "orphan")
    project.author.commit({"x": "x"})
    report = scan(cli, project)
    assert statuses(report) == {"feature": "conflict", "squashed": "landed", "fine": "clean", "orphan": "unknown"}
    assert (report.code, plan(report), "refs/heads/orphan" in report["message"]) == (1, (["fine"], {}), True)
    assert report["changes"][0]["conflicts"] == cli("pre-push", "-C", project.author, "--head", "feature")["conflicts"]
    unknown = scan(cli, project, "--refs", "fine", "orphan")
    assert (unknown.code, unknown["status"], unknown["changes"][1]["error"]["code"]) == (
        2,
        "unknown",
        "UNRELATED_HISTORIES",
    )


def test_a_stacked_change_follows_its_parent_and_collides_with_it_only_under_squash(cli, project):
    project.start({"f": lines()})
    project.push("parent", {"f": lines(l5="parent")})
    project.push("a-child", {"f": lines(l5="child")}, start="parent")
    assert plan(scan(cli, project)) == (["parent", "a-child"], {})
    assert plan(scan(cli, project, "--refs", "*", "--method", "Squash")) == (["parent"], {"a-child": ["parent"]})


def test_a_collision_through_a_name_that_neither_change_shares(cli, project):
    """The base and one change both delete a file; the other brings it back elsewhere, which makes that a rename."""
    project.start({"f": lines(), "keep": "x"})
    project.push("deletes", {"f": None, "other": "x"})
    project.land({"f": None})
    project.push("restores", {"g": lines()})
    report = scan(cli, project)
    assert (report["collisions"][0]["files"], plan(report)[0]) == (["g"], ["deletes", "restores"])


@pytest.mark.parametrize("undone", ["f", "g"])
def test_a_change_with_two_ancestors_collides_where_it_equals_one_of_them(cli, project, mocker, undone):
    start = project.start({"f": "old\n", "g": "old\n"})
    left, right = (project.push(name, {name: "new\n"}, start=start) for name in "fg")
    for branch, first, second in (("main", left, right), ("undoes", right, left)):
        project.author.git("switch", "-q", "-C", branch, first)
        project.author.git("merge", "-q", second)
        project.publish(branch)
    project.push("undoes", {undone: "old\n"})
    project.push("edits", {undone: "newer\n"})
    planner = mocker.spy(Planner, "__init__")
    assert plan(scan(cli, project, "--refs", "undoes", "edits")) == (["undoes"], {"edits": ["undoes"]})
    assert planner.call_args.args[2].conflicts == {(0, 1): [undone], (1, 0): [undone]}


def test_the_bases_attributes_hold_between_changes(cli, project):
    project.start({"f": lines(), ".gitattributes": "f -merge\n"})
    project.push("one", {"f": lines(l2="x")})
    project.push("two", {"f": lines(l18="x")})
    assert plan(scan(cli, project)) == (["one"], {"two": ["one"]})


def test_worktrees_with_their_uncommitted_edits(cli, project, tmp_path):
    project.start({"f": lines()})
    clone, paths = project.clone(), [str(tmp_path / name) for name in ("one", "two", "gone")]
    for path in paths:
        clone.git("worktree", "add", "-q", path)
        clone.write({f"{path}/f": lines(l5=path)})
    shutil.rmtree(paths[2])
    report = cli("scan", "-C", clone, "--worktrees")
    assert statuses(report) == {str(clone): "landed", paths[0]: "clean", paths[1]: "clean", paths[2]: "unknown"}
    assert report["collisions"] == [{"a": paths[0], "b": paths[1], "files": ["f"], "byRule": False, "clashes": []}]


def test_refs_that_only_the_remote_has_and_a_ref_that_nobody_has(cli, project):
    project.conflict()
    clone = project.clone("main", "--depth=1")
    assert statuses(cli("scan", "-C", clone, "--refs", "origin/feat*")) == {"refs/remotes/origin/feature": "conflict"}
    assert statuses(cli("scan", "-C", clone, "--refs", "*")) == {"feature": "conflict"}
    assert cli("scan", "-C", clone, "--refs", "nope").error["code"] == "UNKNOWN_REF"
    assert "No ref matches" in cli("scan", "-C", clone, "--refs", "nope/*").stderr


@pytest.mark.parametrize(("size", "drawn_lines"), [(3, 3), (4, 2)])
def test_a_graph_that_would_be_too_wide_is_drawn_by_file(cli, project, size, drawn_lines):
    project.start({"f": lines()})
    for number in range(size):
        project.push(f"agent-{number}", {"f": lines(l5=str(number))})
    assert graph(cli, project).count(" ---") == drawn_lines


def test_many_collisions_are_drawn_by_file_and_none_is_left_uncounted(cli, project):
    project.start({"f": lines()})
    for number in range(8):
        project.push(f'agent/"{number}"', {"f": lines(l5=str(number))})
    for number in range(18):
        project.push(f"adds-{number}", {f"new-{number // 2}": str(number)})
    drawn = graph(cli, project)
    assert (drawn.count(" --- "), '"0"' in drawn) == (16, False)
    assert all(text in drawn for text in ("28 collisions", "7 to wait", "and 2 more", "other files<br>2 collisions"))


def test_the_remotes_branches_are_judged_as_they_are_now_and_never_left_out_in_silence(cli, project):
    project.start({"f": lines()})
    project.push("agent/a", {"g": "x"})
    clone = project.clone()
    clone.git("branch", "agent/a", "origin/agent/a")
    for name in ("agent/a", "agent/b"):
        project.push(name, {"f": lines(l5=name)})
    project.land({"f": lines(l5="base")})
    local = cli("scan", "-C", clone, "--refs", "agent/*")
    assert (statuses(local), "agent/b" in local.stderr) == ({"agent/a": "clean"}, True)
    assert statuses(cli("scan", "-C", clone, "--refs", "agent/a", "origin/agent/*")) == {
        "agent/a": "clean",
        "refs/remotes/origin/agent/a": "conflict",
        "refs/remotes/origin/agent/b": "conflict",
    }


def test_a_stack_goes_first_where_only_its_parent_would_be_blocked(cli, project):
    project.start({"f": lines()})
    project.push("older", {"f": lines(l5="older")})
    project.push("parent", {"f": lines(l5="parent"), "p": "x"})
    project.push("child", {"f": lines()}, start="parent")
    assert plan(scan(cli, project)) == (["parent", "child", "older"], {})


def test_verify_names_only_blockers_that_land(cli, project):
    project.start({"f": lines()})
    project.push("a", {"f": lines(l2="a", l10="a"), "a": "x"})
    project.push("b", {"f": lines(l18="b"), "b": "x"})
    project.push("c", {"f": lines(l2="c", l18="c")})
    project.push("d", {"f": lines(l10="d")})
    report = scan(cli, project, "--refs", "*", "--verify", "--test", "! test -f a -a -f b")
    assert plan(report) == (["c", "d"], {"a": ["c", "d"], "b": ["c"]})


def test_verify_sets_aside_a_change_that_brings_markers(cli, project):
    project.start({"f": lines()})
    project.push("marked", {"m": ">>>>>>> main\n"})
    project.push("fine", {"g": "x"})
    assert plan(scan(cli, project, "--refs", "*", "--verify", "--test", "true")) == (["fine"], {"marked": []})


@pytest.mark.parametrize("pattern", ["origin/", "refs/heads/"])
def test_a_namespace_with_no_name_is_bad_input(cli, project, pattern):
    project.conflict()
    assert pattern in cli("scan", "-C", project.author, "--refs", pattern).error["message"]
