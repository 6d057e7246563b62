"""A repository whose refs are not files."""

import pytest

from tests.support.repos import Repo, lines


@pytest.fixture
def clone(project):
    if project.author.run("init", "--ref-format=reftable", project.folder / "probe").returncode:
        pytest.skip("needs git 2.45")
    project.conflict()
    return project.clone("feature", "--ref-format=reftable")


@pytest.mark.parametrize("operation", ["rebase", "rebase --apply", "cherry-pick", "merge", "merge --squash"])
def test_a_stopped_operation_is_read(cli, clone, operation):
    expected = cli("pre-push", "-C", clone)["conflicts"]
    assert clone.run(*operation.split(), "origin/main").returncode != 0
    assert cli("format-ci", "-C", clone)["affectedFiles"] == expected


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
def test_cleanup_keeps_a_worktree_in_a_stopped_operation(cli, project, clone, operation):
    tree = Repo(project.folder / "tree")
    clone.git("worktree", "add", "-q", "-b", "agent", tree, "origin/main")
    tree.commit({"app.txt": lines(l5="agent")})
    tree.git("push", "-q", "origin", "agent:main")
    assert tree.run(operation, "origin/feature").returncode != 0
    tree.git("checkout", "HEAD", "--", "app.txt")
    (entry,) = cli("cleanup", "-C", clone, "--apply", "agent")["entries"]
    assert (entry["removed"], f"middle of a {operation}" in entry["reason"]) == (False, True)


def test_work_lands_and_its_tests_see_the_tags(cli, project, clone):
    project.push("other", {"new": "x"})
    clone.git("tag", "v1", "origin/main")
    report = cli("land", "-C", clone, "--head", "origin/other", "--test", "git describe --tags")
    assert report["mergedSha"] == project.origin.sha("main") == clone.sha("origin/main")
