"""A copied situation serves a test as one that was built for it would."""

import pytest

from tests.support.kinds import KINDS
from tests.support.repos import Submodule
from tests.support.situations import CopiedProject, Situations


@pytest.mark.parametrize("kind", ["symbolic link", "submodule", "add/add of one text in two modes"])
def test_a_copy_is_clean_and_pushes_to_its_own_remote(tmp_path, kind):
    situations = Situations()
    built = CopiedProject(tmp_path / "built", situations)
    copied = CopiedProject(tmp_path / "copied", situations)
    commits = built.diverge(*KINDS[kind][:3])
    assert copied.diverge(*KINDS[kind][:3]) == commits
    assert copied.author.git("diff-files") == ""
    assert copied.land({"later": "x"}) == copied.origin.sha("main")
    assert built.origin.sha("main") == commits[-1]


def test_a_project_that_the_test_has_changed_is_built(tmp_path):
    situations = Situations()
    CopiedProject(tmp_path / "built", situations).start({"f": "x"})
    changed = CopiedProject(tmp_path / "changed", situations)
    changed.author.write({"extra": "x"})
    changed.start({"f": "x"})
    assert changed.origin.git("ls-tree", "--name-only", "main").split() == ["extra", "f"]


def test_publishing_sends_the_branch_whole_and_nothing_else(project):
    project.start({"deep/f": "x", "module": Submodule("1" * 40)})
    unpublished = project.author.commit({"private": "y"})
    tip = project.push("agent/work", {"deep/g": "z"}, start="main~1")
    project.origin.git("fsck", "--strict")
    assert project.origin.sha("agent/work") == project.author.sha("origin/agent/work") == tip
    assert project.origin.run("cat-file", "-e", unpublished).returncode != 0
