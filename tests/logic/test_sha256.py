"""Every command in a SHA-256 repository."""

import pytest

from tests.support.repos import Project, lines


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, object_format="sha256")


def test_from_a_conflict_to_its_cleanup(cli, action, project, github, tmp_path):
    ancestor, _, base = project.conflict()
    github.open_pull(7)
    (conflict,) = action.on_push("main").report["changes"][0]["conflicts"]
    assert (len(ancestor), conflict["baseCommitSha"], conflict["hunks"][0]["startLine"]) == (64, ancestor, 5)

    repo = ["-C", project.author]
    (tmp_path / "p").write_bytes(project.author.run("diff", "main...feature").stdout)
    assert cli("pre-push", *repo, "--patch", tmp_path / "p", "--patch-base", ancestor)["conflicts"] == [conflict]
    project.push("feature", {"app.txt": lines(l5="base and branch")})
    assert cli("rebaseline", *repo, "--resolved", "app.txt", "--branch", "fixed")["status"] == "rebaselined"
    assert cli("land", *repo, "--head", "fixed", "--method", "squash", "--test", "git log -1")["status"] == "landed"
    assert cli("guard", *repo, "--since", base, "--test", "true")["status"] == "passed"
    assert [each["branch"] for each in cli("cleanup", *repo, "--apply")["entries"] if each["removed"]] == ["fixed"]
