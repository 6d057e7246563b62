"""A copied situation serves a test as one that was built for it would."""

import pytest

from tests.support.kinds import KINDS
from tests.support.situations import CopiedProject, Situations


@pytest.mark.parametrize("kind", ["symbolic link", "submodule", "add/add of one text in two modes"])
def test_a_copy_is_clean_and_pushes_to_its_own_remote(tmp_path, kind):
    situations = Situations(tmp_path / "saved")
    built = CopiedProject(tmp_path / "built", situations)
    copied = CopiedProject(tmp_path / "copied", situations)
    commits = built.diverge(*KINDS[kind][:3])
    assert copied.diverge(*KINDS[kind][:3]) == commits
    assert copied.author.git("diff-files") == ""
    assert copied.land({"later": "x"}) == copied.origin.sha("main")
    assert built.origin.sha("main") == commits[-1]


def test_a_project_that_the_test_has_changed_is_built(tmp_path):
    situations = Situations(tmp_path / "saved")
    CopiedProject(tmp_path / "built", situations).start({"f": "x"})
    changed = CopiedProject(tmp_path / "changed", situations)
    changed.author.write({"extra": "x"})
    changed.start({"f": "x"})
    assert changed.origin.git("ls-tree", "--name-only", "main").split() == ["extra", "f"]
