"""An agent finishes the directives that are about no conflict, by running what they print."""

import pytest

from merge_gate.directives.repair import broken_base_directive, collision_directive, failed_ci_directive
from merge_gate.model.facts import Base, Work
from merge_gate.model.validation import validation_of
from tests.support.agent import follow, git_block, inline_command, run, shell
from tests.support.repos import Repo, lines
from tests.support.resolving import LIST


def test_failed_ci_pushes_a_fix_and_never_the_merge_alone(project):
    _, head, base = project.diverge({"f": "old\n"}, {"f": "bad\n"}, {"g": "base\n"})
    directive = failed_ci_directive([("test", None)], Work(head, head, "feature"), Base("main", base, "origin"))
    clone = project.clone()
    assert shell(clone, f"set +e\n{git_block(directive)}").returncode == 1
    assert project.origin.sha("feature") == head
    follow(directive, clone, edit=lambda clone: clone.write({"f": "good\n"}))
    assert project.origin.git("show", "feature:f", "feature:g").split() == ["good", "base"]


def test_a_collision_is_pushed_only_once_it_is_gone(project):
    base = project.start({"f": lines()})
    first, last = (project.push(name, {"f": lines(l5=name)}) for name in ("first", "last"))
    works = [Work(first, first, "first"), Work(last, last, "last")]
    directive = collision_directive(works, Base("main", base, "origin"), ["f"], [])
    clone = project.clone("main", "--depth=1")
    with pytest.raises(AssertionError, match="CONFLICT"):
        follow(directive, clone)
    follow(directive, clone, edit=lambda clone: clone.commit({"f": lines(l15="last")}))
    assert project.origin.git("show", "last:f") == lines(l15="last").strip()


def test_a_revert_is_reverted_in_a_clone_that_lacks_its_parent(project):
    project.start({"f": "x\n"})
    broken = project.land({"work": "x\n"})
    revert = project.land({"work": None})
    directive = broken_base_directive(validation_of([]), Base("main", broken, "origin"), None, revert, " --test true")
    clone = project.clone("main", "--depth=1")
    follow(directive, clone)
    assert clone.git("ls-files").split() == ["f", "work"]


def test_what_the_rules_settled_and_a_test_refused_is_mended_in_the_folder(cli, project):
    project.diverge(*LIST)
    clone = project.clone("feature")
    test = "test -e mended || ! { grep -q Cron README.md && grep -q Queue README.md; }"
    directive = cli("resolve", "-C", clone, "--test", test)["taskDirective"]
    assert "`resolve` settles every conflicted file" in directive
    run(clone, inline_command(directive, "resolve --prepare"))
    (folder,) = clone.path.parent.glob("fix-*")
    Repo(folder).write({"mended": "x\n"})
    run(clone, inline_command(directive, "resolve --continue"))
    assert project.origin.git("show", "feature:mended") == "x"


def test_edits_in_a_worktree_are_resolved_by_its_branchs_name(cli, project):
    project.conflict()
    clone = project.clone("feature")
    clone.write({"new": "mine\n"})
    directive = cli("pre-push", "-C", clone)["taskDirective"]
    clone.commit({})
    clone.git("switch", "-q", "-c", "next-task")
    run(clone, inline_command(directive, "resolve --prepare"))
    (folder,) = clone.path.parent.glob("fix-*")
    Repo(folder).write({"app.txt": lines(l5="branch\nbase")})
    run(clone, inline_command(directive, "resolve --continue"))
    assert project.origin.sha("feature^") == clone.sha("next-task")
