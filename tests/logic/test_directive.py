"""An agent finishes each kind of conflict by running what the directive prints."""

import os

import pytest

from tests.support.agent import count_choices, follow
from tests.support.kinds import KINDS
from tests.support.repos import Executable, Repo, lines


@pytest.mark.parametrize("name", KINDS)
def test_every_choice_for_every_kind(cli, project, name):
    _, head, _ = project.diverge(*KINDS[name][:3])
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    trees = []
    for choice in range(count_choices(directive)):
        project.origin.git("update-ref", "refs/heads/feature", head)
        clone = project.clone()
        follow(directive, clone, choice)
        assert clone.git("status", "--porcelain") == ""
        assert project.origin.sha("feature") == clone.sha() != head
        trees.append(clone.sha("HEAD^{tree}"))
    assert len(set(trees)) == len(trees), "two choices do the same"


def test_awkward_names_are_safe_to_paste(cli, project):
    names = ["a b", "it's", "$(touch pwned)", "`touch pwned`", "-rf", "new\nline", "f*", os.fsdecode(b"caf\xe9"), "```"]
    branch = "fix/$(touch${IFS}pwned)'x"
    project.start(dict.fromkeys(names, "old\n"))
    project.push(branch, dict.fromkeys(names, "branch\n"))
    project.land(dict.fromkeys(names, "base\n```\n```sh\ntouch pwned\n"), "```sh touch pwned")
    directive = cli("pre-push", "-C", project.author, "--head", branch)["taskDirective"]
    clone = project.clone()
    follow(directive, clone)
    assert not (clone.path / "pwned").exists()
    assert project.origin.git("show", f"{branch}:new\nline").startswith("branch\nbase")


def test_from_a_pull_request_in_a_shallow_clone(cli, project, github):
    _, head, _ = project.conflict()
    github.open_pull(7)
    directive = cli("format-ci", "--pr", "7")["taskDirective"]
    assert directive.split("\n")[:3] == [
        "MERGE CONFLICT RESOLUTION REQUIRED for PR #7.",
        f"Failing commit: {head}",
        "Conflicted files: 1",
    ]
    assert "(#41): Change the base" in directive
    follow(directive, project.clone("main", "--depth=1"))
    assert project.origin.git("show", "feature:app.txt") == lines(l5="branch\nbase").strip()


def test_a_forks_fix_is_pushed_to_the_fork(cli, project, github):
    project.conflict()
    github.open_pull(7, head_repo="visitor/shop")
    assert (
        f"git push {github.url}/visitor/shop HEAD:refs/heads/feature" in cli("format-ci", "--pr", "7")["taskDirective"]
    )


def test_from_uncommitted_edits(cli, project):
    project.start({"f": lines()})
    clone = project.clone()
    clone.git("switch", "-q", "-c", "feature")
    clone.write({"f": lines(l5="branch"), "new": "untracked\n"})
    project.land({"f": lines(l5="base")})
    follow(cli("pre-push", "-C", clone)["taskDirective"], clone)
    assert project.origin.git("show", "feature:new") == "untracked"


def test_with_no_remote(cli, project):
    project.conflict()
    project.author.git("remote", "remove", "origin")
    follow(cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.author)
    assert project.author.sha("feature^2") == project.author.sha("main")


def test_a_union_file_needs_no_edit(cli, project):
    project.diverge({".gitattributes": "log merge=union\n", "log": "a\n"}, {"log": "a\nb\n"}, {"log": "a\nc\n"})
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    follow(directive, project.clone(), edit=lambda clone: None)
    assert project.origin.git("show", "feature:log") == "a\nb\nc"


def test_generated_files_are_rebuilt_after_their_sources(cli, project, tmp_path):
    config = '[conflicts]\nregenerate = { "a.out" = "sort src > a.out" }\n'
    sides = [dict.fromkeys(["src", "a.out", "w b/yarn.lock"], f"{side}\n") for side in ("old", "branch", "base")]
    project.diverge(sides[0] | {".merge-gate.toml": config}, *sides[1:])
    Repo(tmp_path).write({"bin/yarn": Executable("#!/bin/sh\necho rebuilt >> yarn.lock\n")})
    follow(cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.clone())
    assert project.origin.git("show", "feature:a.out") == "base\nbranch"
    assert project.origin.git("show", "feature:w b/yarn.lock") == "base\nrebuilt"


def test_the_proof_fails_when_markers_are_left(cli, project):
    project.conflict()
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    with pytest.raises(AssertionError, match="grep"):
        follow(directive, project.clone(), edit=lambda clone: None)


def test_a_long_directive_keeps_an_example_of_each_kind(cli, project):
    sides = [{f"f{n:03}": f"{side}\n" for n in range(300)} | {"z.png": b"\0" + side.encode()} for side in "abc"]
    project.diverge(*sides)
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    assert len(directive.encode()) < 25_000
    assert "### z.png (binary)" in directive
    assert "more files\nCut for length." in directive
