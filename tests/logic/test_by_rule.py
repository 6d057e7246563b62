"""Telling, without resolving, whether the rules would leave anything to an agent."""

import pytest

from tests.support.resolving import DISPUTE, LIST, on_the_ancestor, together

DELETED_AND_CHANGED = ({"old": "one\n"}, {"old": None}, {"old": "two\n"})
INDEX = ({"index": "a\n"}, {"index": "b\n"}, {"index": "c\n"})


def scanned(cli, project):
    return cli("scan", "-C", project.author, "--refs", "feature")["changes"][0]


def test_a_conflict_in_a_list_is_still_a_conflict_but_nobody_must_act(cli, project):
    project.diverge(*LIST)
    change = scanned(cli, project)
    assert (change["status"], change["byRule"], change["mustAct"]) == ("conflict", True, "nobody")
    assert "the rules would settle" in cli("scan", "-C", project.author, "--refs", "feature", "--format", "text").stdout


@pytest.mark.parametrize(("sides", "is_by_rule"), [(LIST, True), (DISPUTE, False)])
def test_a_collision_for_a_scan_and_for_a_sibling(cli, project, tmp_path, sides, is_by_rule):
    ancestor, one, other = sides
    project.start(ancestor)
    project.push("one", one)
    project.push("other", other)
    project.author.git("worktree", "add", "-q", tmp_path / "one", "one")
    report = cli("scan", "-C", project.author, "--refs", "one", "other")
    assert [each["byRule"] for each in report["collisions"]] == [is_by_rule]
    assert len(report["plans"][0]["wait"]) == 1
    siblings = cli("pre-push", "-C", project.author, "--siblings")["collisions"]
    assert [each["byRule"] for each in siblings] == [is_by_rule]


@pytest.mark.parametrize("other", [DISPUTE, DELETED_AND_CHANGED])
def test_one_file_that_is_left_is_enough_to_need_an_agent(cli, project, other):
    project.diverge(*together(LIST, other))
    assert not scanned(cli, project)["byRule"]


@pytest.mark.parametrize("setting", ["rules = []", 'never = "*.md"', "never = ["])
def test_the_bases_config_holds(cli, project, setting):
    project.diverge(*LIST)
    project.land({".merge-gate.toml": f"[resolve]\n{setting}\n"})
    assert not scanned(cli, project)["byRule"]


def test_a_generated_file_counts_as_settled_and_its_generator_does_not_run(cli, project, tmp_path):
    config = f'[conflicts]\nregenerate = {{ "index" = "touch {tmp_path}/ran" }}\n'
    project.diverge(*together(INDEX, on_the_ancestor({".merge-gate.toml": config})))
    assert scanned(cli, project)["byRule"]
    assert not (tmp_path / "ran").exists()
