"""Where batches meet the rest: stacks, `guard`, `land --pr`, other bases and LFS."""

import shutil

import pytest

from tests.support.batches import BatchDay
from tests.support.days import LoggedAgent, change, listed, plain


@pytest.fixture
def day(cli, project, github, tmp_path):
    return BatchDay(cli, project, github, tmp_path)


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_child_that_is_opened_after_its_parent_landed_reaches_the_base(day, method):
    day.ready(plain("a"), plain("b"))
    day.finish("--method", method)
    day.ready(plain("c"), base="agent/2")
    day.finish("--method", method)
    assert (change(day.report, "#4")["base"], day.modules) == ("main", "abc")


def test_a_child_does_not_land_in_a_parent_that_github_is_about_to_show_as_merged(day, github):
    day.ready(plain("a"), plain("b"))
    day.ready(plain("c"), base="agent/2")
    day.land()
    day.run_ci()
    github.notices_merges = False
    assert change(day.land("--delete-branch"), "#3")["waitsFor"] == "#2 to land"
    github.notices_merges = True
    github.follow_branch("main")
    day.finish()
    assert day.modules == "abc"


def test_a_child_of_a_parent_that_was_closed_and_did_not_land_is_not_retargeted(day, github):
    day.ready(plain("a"))
    day.ready(plain("b"), base="agent/1")
    github.close(1)
    day.finish()
    assert (github.pulls[2].base, day.modules) == ("agent/1", "")


def test_guard_does_not_take_a_branch_that_had_batches_for_a_batch(day, cli, github):
    start = day.origin.sha("main")
    day.project.push("feat", plain("x"))
    day.ready(plain("a"), plain("b"), base="feat")
    day.finish()
    github.rules.clear()
    day.push_to_main(plain("g"))
    day.push_to_main({"bad": "x"})
    github.open_pull(4, "feat")
    github.merge(4)
    cli("guard", "-C", day.project.author, "--since", start, "--test", "! test -e bad", "--revert")
    assert day.modules == "abgx"


def test_guard_blames_a_backport_and_not_the_member_that_it_copies(day, cli, github):
    start = day.project.push("release", {"r": "r"})
    day.ready(plain("a"), plain("b"))
    day.finish("--method", "squash")
    author = day.project.author
    author.git("fetch", "-q")
    author.git("switch", "-q", "-C", "backport", "release")
    author.git("cherry-pick", "origin/main")
    day.project.publish("backport")
    github.open_pull(4, "backport", "release")
    github.merge(4, "rebase")
    flags = ("--base", "release", "--since", start, "--test", "! test -e src/b.txt", "--comment")
    assert (cli("guard", "-C", author, *flags)["pullRequestNumber"], len(github.bodies(2))) == (4, 1)


@pytest.mark.parametrize("most", [2, 3])
def test_one_that_lands_by_itself_gets_its_turn_between_full_batches(day, github, most):
    github.rules.clear()
    github.protection["main"] = {"required_status_checks": {"contexts": ["test"], "strict": True}}
    day.ready(plain("a"), plain("b"))
    day.land("--max", most)
    day.ready(plain("z"), open_threads=1)
    for later in ("cd", "ef", "gh", "ij"):
        day.ready(*map(plain, later))
        day.run_ci()
        day.land("--max", most)
    assert "z" in day.modules


@pytest.mark.parametrize("base", ["release/1.x", "release.202612311200"])
def test_a_base_whose_name_ends_like_that_of_a_part(day, github, base):
    day.project.push(base, {"r": "r"})
    day.ready(plain("a"), plain("b"), base=base)
    day.finish()
    assert ([pull.number for pull in github.open_pulls()], day.leftovers) == ([], [])


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_one_member_with_a_missing_lfs_file_does_not_turn_batches_off(day):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 3\n"
    day.push_to_main({".gitattributes": "*.bin filter=lfs -text\n"})
    day.ready(plain("a"), {"x.bin": pointer}, plain("b"))
    day.finish()
    day.ready(plain("c"), plain("d"), plain("e"))
    assert (day.finish(), day.modules) == (1, "abcde")
    assert "x.bin" in change(day.report, "#2")["reasons"][0]


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_land_pr_knows_that_a_member_has_landed(day, cli, method):
    day.ready(listed("a"), listed("b"))
    day.finish("--method", method)
    report = cli("land", "--pr", 2)
    assert (report.code, report["status"]) == (0, "landed")


def test_a_batch_is_not_retargeted_when_its_base_lands_and_is_deleted(day, cli, github):
    day.project.push("feat", plain("x"))
    day.ready(plain("a"), plain("b"), base="feat")
    day.land()
    github.open_pull(4, "feat")
    github.add_check(4, "test", "success", run=90)
    cli("land", "--pr", 4, "--delete-branch")
    day.finish()
    assert (day.modules, day.leftovers) == ("abx", [])


def empty_and_close(day, number):
    """GitHub closes a pull request whose branch is reset to its base, and does not call it merged."""
    day.github.notices_merges = False
    day.project.author.git("switch", "-q", "-C", f"agent/{number}", "main")
    day.project.publish(f"agent/{number}")
    day.github.close(number)
    day.github.notices_merges = True


def test_one_that_was_emptied_and_closed_has_not_landed(day, cli):
    day.ready(plain("a"))
    empty_and_close(day, 1)
    report = cli("land", "--pr", 1, "--delete-branch")
    assert (report["status"], bool(day.github.tip("agent/1"))) == ("blocked", True)


def test_the_work_of_an_emptied_parent_does_not_land_with_its_child(day):
    day.ready(plain("a"), labels=[])
    day.ready(plain("b"), base="agent/1")
    empty_and_close(day, 1)
    day.finish()
    assert (day.github.pulls[2].base, day.modules) == ("agent/1", "")


def test_a_closed_twin_has_not_landed(day, cli, github):
    day.ready(plain("a"), plain("a"))
    github.close(2)
    day.finish()
    report = cli("land", "--pr", 2, "--delete-branch")
    assert (report["status"], bool(github.tip("agent/2"))) == ("blocked", True)


def test_resolve_starts_no_agent_for_a_check_that_a_batch_has_shown_the_base_to_fail(day, cli, github, tmp_path):
    day.ready(plain("a"), plain("b"))
    day.push_to_main({"bad": "x"})
    day.finish()
    day.open(plain("c"))
    day.run_ci()
    agent = LoggedAgent(tmp_path, "echo mended > src/c.txt")
    report = cli("resolve", "--pr", max(github.pulls), "--push", *agent.flags)
    assert agent.starts == 0
    assert "base was already failing" in report.stdout


def test_the_members_of_a_batch_that_a_person_squashed_do_not_land_twice(day, github):
    day.ready(listed("a"), listed("b"))
    day.land()
    day.run_ci()
    github.merge(day.batches[0].number, "squash")
    tip = day.origin.sha("main")
    day.finish()
    assert (day.origin.sha("main"), day.modules, day.leftovers) == (tip, "ab", [])
