"""Telling, without resolving, whether the rules would leave anything to an agent."""

import pytest

from merge_gate.model.context import Context
from merge_gate.model.facts import Base, Work
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.workspace import open_workspace
from merge_gate.resolving.rule_work import is_settled_by_rule
from tests.support.resolving import DISPUTE, LIST, on_the_ancestor, together

DELETED_AND_CHANGED = ({"old": "one\n"}, {"old": None}, {"old": "two\n"})
INDEX = ({"index": "a\n"}, {"index": "b\n"}, {"index": "c\n"})


def is_settled(project, head, base, rules=None):
    with open_workspace(RepositoryInput(directory=str(project.author.path)), Context()) as workspace:
        return is_settled_by_rule(workspace, Work(head, head), Base.at(base), Base.at(rules or base))


def test_a_conflict_in_a_list_is_settled(project):
    _, head, base = project.diverge(*LIST)
    assert is_settled(project, head, base)


@pytest.mark.parametrize("other", [DISPUTE, DELETED_AND_CHANGED])
def test_one_file_that_is_left_is_enough_to_need_an_agent(project, other):
    _, head, base = project.diverge(*together(LIST, other))
    assert not is_settled(project, head, base)


@pytest.mark.parametrize("setting", ["rules = []", 'never = "*.md"', "never = ["])
def test_the_config_of_the_commit_that_is_named_for_it_holds(project, setting):
    _, head, base = project.diverge(*LIST)
    project.land({".merge-gate.toml": f"[resolve]\n{setting}\n"})
    assert not is_settled(project, head, base, rules=project.origin.sha("main"))


def test_a_generated_file_counts_as_settled_and_its_generator_does_not_run(project, tmp_path):
    config = f'[conflicts]\nregenerate = {{ "index" = "touch {tmp_path}/ran" }}\n'
    _, head, base = project.diverge(*together(INDEX, on_the_ancestor({".merge-gate.toml": config})))
    assert is_settled(project, head, base)
    assert not (tmp_path / "ran").exists()
