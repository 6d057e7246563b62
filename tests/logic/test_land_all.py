"""land --all, for refs and worktrees."""

import pytest

import merge_gate
from tests.support.days import AGENT, Day, LoggedTest, bad, change, disputed, listed, locked, plain, statuses
from tests.support.repos import Executable, Repo


@pytest.fixture
def day(cli, project, tmp_path):
    return Day(cli, project, tmp_path)


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_lists_and_locks_land_in_one_push_and_one_test_run_and_are_known_to_have_landed(day, method):
    day.each(listed, "ab")
    day.each(locked, "cd")
    day.origin.write({"hooks/post-receive": Executable("#!/bin/sh\necho >> pushes\n")})
    report = day.land("--method", method)
    assert (report.code, report["status"], report["testRuns"], report["agentRuns"]) == (0, "landed", 1, 0)
    assert [each["mergedSha"] for each in report["changes"]] == day.landings
    assert list(statuses(report)) == list("acbd")
    assert (day.test.trees, day.origin.read("pushes")) == (["a b c d"], "\n")
    assert day.show("CHANGELOG.md").endswith("- Add a\n- Add b")
    assert day.show("deps.lock") == "a 1\nc 1\nd 1"
    assert [(each["filePath"], each["resolvedBy"]) for each in change(report, "d")["files"]] == [
        ("deps.lock", "regenerate")
    ]
    assert day.origin.git("log", "-1", "--format=%(trailers:key=Landed-Head,valueonly)", "main") == day.repo.sha(
        "agent/d"
    )
    assert day.verdicts() == dict.fromkeys("abcd", ("landed", "merged"))

    before = day.origin.fingerprint(), day.repo.fingerprint()
    again = day.land("--method", method)
    assert (again["status"], again["testRuns"]) == ("landed", 0)
    assert {each["mergedSha"] for each in again["changes"]} == set(day.landings)
    assert (day.origin.fingerprint(), day.repo.fingerprint()) == before


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_resolved_change_that_was_reverted_has_not_landed_and_does_not_land_again(day, method):
    day.each(listed, "ab")
    day.land("--method", method)
    day.push_to_main({})
    day.repo.git("revert", "--no-edit", "-m1", day.landings[1])
    day.project.publish("main")
    tip = day.origin.sha("main")
    report = day.land("--method", method)
    assert (statuses(report), day.origin.sha("main")) == ({"a": "landed", "b": "blocked"}, tip)
    assert "reverted" in change(report, "b")["taskDirective"]
    assert day.verdicts()["b"][1] == "keep"


@pytest.mark.parametrize(
    "typed",
    [{}, {"other": "x"}, plain("b"), {"limit.txt": "limit = a\n\n\n\nmore\n"}, {"limit.txt": "limit = a or b\n"}],
    ids=["nothing", "another file", "only what merges", "the file elsewhere", "only the conflict"],
)
def test_a_trailer_is_not_believed_for_work_that_is_not_there(day, typed):
    head = day.add("b", disputed("b"))
    day.push_to_main({"limit.txt": "limit = a\n\n\n\n"})
    day.push_to_main(typed, f"Add b\n\nLanded-Head: {head}")
    assert day.verdicts() == {"b": ("conflict", "keep")}


def test_one_bad_change_among_sixteen_costs_at_most_nine_runs_and_only_its_failure_is_repeated(day):
    names = "abcdefghijklmnop"
    for name in names:
        day.add(name, bad(name) if name == "f" else plain(name))
    report = day.land()
    assert (report.code, day.modules) == (1, names.replace("f", ""))
    assert report["testRuns"] == len(day.test.trees) <= 9
    assert [tree for tree in set(day.test.trees) if day.test.trees.count(tree) > 1] == ["a b c d e f"]
    assert day.test.trees[-1] == " ".join(day.modules)
    assert (
        f"VALIDATION FAILED for branch agent/f.\nFailing commit: {day.repo.sha('agent/f')}"
        in change(report, "f")["taskDirective"]
    )
    assert day.origin.sha("main") in change(report, "f")["taskDirective"]


def test_of_two_that_fail_together_the_later_is_set_aside_and_leaves_nothing_behind(day):
    day.each(listed, "abc")
    day.test = LoggedTest(day.folder, "! ls src/a.txt src/b.txt")
    report = day.land()
    assert statuses(report) == {"a": "landed", "c": "landed", "b": "blocked"}
    assert day.show("CHANGELOG.md").endswith("- Start\n- Add a\n- Add c")
    directive = change(report, "b")["taskDirective"]
    assert directive.startswith("MERGE CONFLICT")
    assert "The test" in directive.partition("was refused")[2]


def test_a_failure_that_does_not_repeat_blames_nobody(day):
    day.each(plain, "ab")
    day.test = LoggedTest(day.folder, f"! mkdir {day.folder}/once")
    report = day.land()
    assert (report["status"], day.modules) == ("landed", "ab")
    assert "flaky" in " ".join(report["warnings"])


def test_a_base_that_already_fails_is_said_so_unless_the_batch_mends_it(day):
    day.each(plain, "ab")
    tip = day.push_to_main({"bad": "x"})
    report = day.land()
    assert (report.code, report["testRuns"], day.origin.sha("main")) == (
        1,
        5,
        tip,
    )  # both, the base twice, and each alone
    assert "already fails" in report["message"]
    assert {each["taskDirective"][:11] for each in report["changes"]} == {"BASE BROKEN"}
    day.add("fix", {"bad": None})
    assert day.land()["status"] == "landed"


def test_the_fix_for_a_failing_base_lands_whatever_else_is_in_the_batch(day, cli):
    day.add("a", bad("a"))
    day.add("b", plain("b") | {"mended": "x"})
    day.add("c", plain("c"))
    day.test = LoggedTest(day.folder, "! test -e bad && test -e mended")
    (plan,) = cli("scan", "-C", day.repo, "--refs", "agent/*", "--verify", *day.test.flags)["plans"]
    assert plan["land"] == ["refs/heads/agent/b", "refs/heads/agent/c"]
    assert statuses(day.land()) == {"b": "landed", "c": "landed", "a": "blocked"}


def test_a_blocked_changes_text_names_the_failing_test_and_shows_its_log(day):
    day.add("a", bad("a"))
    day.test.flags = (
        "--test",
        "! test -e bad || { echo FAILED tests/test_cart.py::test_$((1 + 1)); echo Done; exit 1; }",
    )
    assert "tests/test_cart.py::test_2" in change(day.land(), "a")["reasons"][0]
    shown = day.land("--format", "text")
    assert "Why agent/a is blocked" in shown.stdout
    assert "FAILED tests/test_cart.py::test_2\n" in shown.stdout
    assert "Test run 1: agent/a" in shown.stderr


def test_a_real_conflict_holds_nothing_up_and_its_directive_is_about_the_new_base(day):
    day.each(disputed, "ab")
    day.each(listed, "cd")
    report = day.land()
    assert (statuses(report)["b"], day.modules, report["testRuns"]) == ("blocked", "acd", 1)
    assert day.origin.sha("main") in change(report, "b")["taskDirective"]
    assert day.land()["testRuns"] == 0
    shown = day.land("--format", "text").stdout
    assert "1 file left" in shown and shown.count("Must act") == 1


def test_the_agent_runs_once_for_each_conflict_and_failure_after_the_rest_has_landed(day):
    day.each(disputed, "abc")
    day.add("d", bad("d"))
    day.add("e", plain("e"))
    seen = day.folder / "seen"
    agent = f"echo $(git -C {day.origin} ls-tree -r --name-only main src) / $(ls src) >> {seen}; {AGENT}"
    report = day.land("--agent", agent, "--method", "squash")
    assert (report["agentRuns"], day.modules) == (3, "abce")
    assert seen.read_text().splitlines()[0] == "src/a.txt src/e.txt / a.txt b.txt e.txt"
    assert sorted(day.show("limit.txt").split("\n")) == ["limit = a", "limit = b", "limit = c"]
    assert change(report, "b")["files"][0]["resolvedBy"] == "agent"
    day.repo.git("branch", "-D", "agent/d")
    assert day.verdicts() == dict.fromkeys("abce", ("landed", "merged"))


@pytest.mark.parametrize(("flags", "runs"), [((), 4), (("--attempts", "1"), 2)])
def test_an_agent_that_fails_has_its_attempts_and_stops_no_other(day, flags, runs):
    day.each(disputed, "abc")
    report = day.land("--agent", f"if test -e src/b.txt; then echo $$ >> limit.txt; else {AGENT}; fi", *flags)
    assert (statuses(report), report["agentRuns"]) == ({"a": "landed", "c": "landed", "b": "blocked"}, runs)


def test_an_agents_work_survives_a_base_that_moves_under_it(day):
    day.add("a", disputed("a"))
    day.push_to_main({"limit.txt": "limit = 2\n"})
    later = day.repo.commit({"later": "x"})
    report = day.land("--agent", f"git -C {day.repo} push -q origin main; {AGENT}")
    assert (report["status"], report["agentRuns"], day.origin.sha("main^")) == ("landed", 1, later)
    assert (day.show("later"), day.show("limit.txt")) == ("x", "limit = a\nlimit = 2")


def test_a_head_that_moves_during_the_tests_is_taken_anew(day):
    day.each(plain, "a")
    newer = day.add("next", plain("z"), "agent/a")
    day.repo.git("branch", "-m", "elsewhere")
    day.test = LoggedTest(day.folder, f"git -C {day.repo} branch -f agent/a {newer}")
    assert (day.land()["testRuns"], day.modules) == (2, "az")


@pytest.mark.parametrize("most", [(), ("--max", "1")], ids=["one run", "two runs"])
def test_a_stack_lands_parent_first_and_the_child_brings_only_its_own_commits(day, most):
    day.add("b", listed("b") | {"shared": "one\n", "dropped": "x"})
    day.add("a", {"shared": "two\n", "dropped": None, **plain("a")}, "agent/b")
    day.push_to_main(listed("z"))
    report = day.land("--method", "squash", *most)
    if most:
        assert (report.code, statuses(report)) == (0, {"b": "landed", "a": "waiting"})
        day.repo.git("branch", "-D", "agent/b")
        report = day.land("--method", "squash", *most)
    assert report["status"] == "landed"
    assert day.origin.git("diff", "--name-status", "main^", "main").split() == [
        "D",
        "dropped",
        "M",
        "shared",
        "A",
        "src/a.txt",
    ]
    assert day.origin.git("log", "-1", "--format=%B", "main").startswith("Add a\n\nLanded-Head")
    assert day.verdicts()["a"] == ("landed", "merged")


def test_a_child_waits_for_a_parent_that_is_set_aside(day):
    day.add("a", bad("a"))
    day.add("b", plain("b"), "agent/a")
    day.add("c", plain("c"))
    assert (statuses(day.land()), day.modules) == ({"c": "landed", "a": "blocked", "b": "waiting"}, "c")


def test_a_dry_run_gives_the_same_verdicts_and_writes_nothing(day):
    day.each(listed, "ab")
    day.each(disputed, "cd")
    before = day.origin.fingerprint(), day.repo.fingerprint()
    report = day.land("--dry-run")
    assert statuses(report) == {"a": "ready", "c": "ready", "b": "ready", "d": "blocked"}
    assert (day.origin.fingerprint(), day.repo.fingerprint()) == before


def test_markers_and_the_policy_set_aside_only_their_own_change(day):
    day.push_to_main({".merge-gate.toml": '[[land.rule]]\nbranches = ["agent/*"]\npaths = ["src/**"]\nauto = true\n'})
    day.add("a", {"src/a.txt": "<<<<<<< HEAD\nx\n=======\ny\n>>>>>>> main\n"})
    day.add("b", listed("b"))
    day.add("c", plain("c"))
    report = day.land("--auto")
    assert (statuses(report), report["testRuns"]) == ({"c": "landed", "a": "blocked", "b": "skipped"}, 1)


@pytest.mark.parametrize("test", [(), ("--test", "no-such-program")], ids=["none", "cannot run"])
def test_nothing_lands_untested_unless_that_is_allowed(day, test):
    day.each(listed, "ab")
    day.test.flags = test
    report = day.land()
    assert (set(statuses(report).values()), day.landings) == ({"blocked"}, [])
    assert "untested" in change(report, "a")["reasons"][0]
    assert (day.land("--allow-untested")["status"], day.modules) == ("landed", "ab")


def test_a_refused_push_blocks_the_batch_and_says_why(day):
    day.each(plain, "ab")
    day.origin.write({"hooks/pre-receive": Executable("#!/bin/sh\necho frozen; exit 1\n")})
    report = day.land()
    assert (report.code, report["testRuns"], day.landings) == (1, 1, [])
    assert all("frozen" in each["reasons"][0] for each in report["changes"])


def test_worktrees_land_with_no_remote_and_unsaved_work_is_named_and_left(day, cli):
    day.repo.git("remote", "remove", "origin")
    folders = {name: Repo(day.folder / name) for name in ("a", "b", "unsaved", "unused", "single")}
    for name, folder in folders.items():
        day.repo.git("worktree", "add", "-q", "-b", name, folder, "main")
        if name != "unused":
            folder.commit(plain(name) if name == "single" else listed(name))
    folders["unsaved"].write({"notes": "x"})
    assert cli("land", "-C", day.repo, "--head", folders["single"], "--test", "true")["status"] == "landed"
    report = merge_gate.land(directory=day.repo, all=True, worktrees=True, test="true").data
    by_name = {each.id.rpartition("/")[2]: each for each in report.changes}
    landed = dict.fromkeys(("a", "b", "single"), "landed")
    assert {name: each.status for name, each in by_name.items()} == landed | {"unsaved": "skipped", "unused": "skipped"}
    assert "notes" in by_name["unsaved"].reasons[0]
    assert day.repo.read("CHANGELOG.md").endswith("- Add a\n- Add b\n")
    assert folders["unsaved"].read("notes") == "x"


def test_unfinished_worktrees_are_skipped_and_a_scan_makes_nothing_wait_for_them(day, cli):
    folders = {name: Repo(day.folder / name) for name in ("locked", "wip", "ready")}
    day.add("main-checkout", disputed("m"))
    for name, folder in folders.items():
        day.repo.git("worktree", "add", "-q", "-b", name, folder, "main")
        folder.commit(disputed(name), "WIP: half of it" if name == "wip" else "Wipe the cache")
    day.repo.git("worktree", "lock", folders["locked"])
    (plan,) = cli("scan", "-C", day.repo, "--worktrees")["plans"]
    assert plan["land"] == [str(folders["ready"])]
    assert all(each["reasons"] and not each["blockedBy"] for each in plan["wait"])
    arguments = ("land", "--all", "-C", day.repo, "--test", "true", "--dry-run")
    found = {name.rpartition("/")[2]: status for name, status in statuses(cli(*arguments, "--worktrees")).items()}
    assert found == {"author": "skipped", "locked": "skipped", "wip": "skipped", "ready": "ready"}
    assert cli(*arguments, "--refs", "locked")["status"] == "ready"


@pytest.mark.parametrize("command", [["scan"], ["land", "--all"], ["land", "--all", "--only-label", "ship"]])
def test_with_no_token_it_points_to_worktrees(day, cli, command):
    assert "--worktrees" in cli(*command, "-C", day.repo).error["message"]


def test_branches_are_deleted_once_they_have_landed(day, cli):
    for name, files in (("a", listed("a")), ("b", listed("b")), ("c", bad("c"))):
        day.project.push(f"agent/{name}", files, start="main")
    cli("land", "--all", "-C", day.repo, "--refs", "origin/agent/*", *day.test.flags, "--delete-branch")
    assert day.origin.git("branch", "--format=%(refname:short)").split() == ["agent/c", "main"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--all"], "opt-in"),
        (["--all", "--pr", "1"], "one of --pr"),
        (["--head", "x", "--max", "1"], "need --all"),
        (["--all", "--worktrees", "--only-label", "x"], "no labels"),
        (["--all", "--worktrees", "--max", "0"], "--max"),
    ],
)
def test_bad_input(cli, flags, said):
    assert said in cli("land", *flags).error["message"]


def test_a_long_lived_branch_lands_only_if_it_is_named(day, cli):
    day.repo.git("worktree", "add", "-q", "-b", "release/1.0", day.folder / "release", "main")
    Repo(day.folder / "release").commit(plain("a"))
    for which in (["--worktrees"], ["--refs", "*"], ["--refs", "release/*"]):
        report = cli("land", "--all", "-C", day.repo, *which, "--test", "true")
        assert [each["status"] for each in report["changes"]] == ["skipped"]
    assert day.landings == []
    cli("land", "--all", "-C", day.repo, "--refs", "release/1.0", "--test", "true")
    assert day.modules == "a"


def test_a_detached_worktree_with_no_work_has_not_landed(day, cli):
    day.repo.git("worktree", "add", "-q", "--detach", day.folder / "fresh", "main")
    arguments = ("land", "--all", "-C", day.repo, "--worktrees", "--test", "true")
    assert [each["status"] for each in cli(*arguments)["changes"]] == ["skipped"]
    assert "cleanup" not in cli(*arguments, "--format", "text").stdout


def test_two_changes_do_not_break_the_config_together(day):
    config = "[land]\n{}# 1\n# 2\n# 3\n# 4\n{}".format
    day.push_to_main({".merge-gate.toml": config("", "")})
    day.add("a", {".merge-gate.toml": config('method = "merge"\n', "")})
    day.add("b", {".merge-gate.toml": config("", 'method = "squash"\n')})
    assert statuses(day.land()) == {"a": "landed", "b": "blocked"}


def test_the_fix_for_a_failing_base_lands_also_when_it_needs_the_agent(day):
    day.add("a", disputed("a") | {"mended": "x"})
    day.add("b", plain("b"))
    day.push_to_main(disputed("z"))
    day.test = LoggedTest(day.folder, "test -e mended")
    assert statuses(day.land("--agent", AGENT)) == {"a": "landed", "b": "landed"}
