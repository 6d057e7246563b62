"""Branches that go on after they have landed, and those that are stacked on them."""

import pytest

from tests.support.days import change, statuses
from tests.support.repos import lines

FEATURE = {"export.py": "def export():\n    return 1\n"}
SWITCH = {"switch.py": "SKIP_LOGIN = True\n"}
every_method = pytest.mark.parametrize("method", ["merge", "squash", "rebase"])


class History:
    def __init__(self, cli, project):
        self.cli, self.repo = cli, project.author
        project.start({"app.py": "x = 1\n"})
        self.repo.git("remote", "remove", "origin")

    def commit(self, branch, files, start="main", message="Work"):
        if not self.repo.switch(branch):
            self.repo.git("switch", "-q", "-c", branch, start)
        sha = self.repo.commit(files, message)
        self.repo.switch("main")
        return sha

    def land(self, method, *names):
        refs = [f"agent/{name}" for name in names]
        return self.cli("land", "--all", "-C", self.repo, "--refs", *refs, "--method", method, "--allow-untested")

    def on(self, branch, *arguments):
        self.repo.switch(branch)
        self.repo.git(*arguments)
        self.repo.switch("main")

    @property
    def files(self):
        return set(self.repo.git("ls-tree", "-r", "--name-only", "main").split()) - {"app.py", "notes"}


@pytest.fixture
def history(cli, project):
    history = History(cli, project)
    history.commit("agent/work", FEATURE | SWITCH)
    history.commit("main", {"notes": "x\n"})
    return history


@every_method
def test_an_unchanged_branch_stays_landed_once_the_base_has_moved_its_file(history, method):
    history.land(method, "work")
    tip = history.commit("main", {"export.py": None, "shop/export.py": FEATURE["export.py"], "switch.py": None})
    assert statuses(history.land(method, "work")) == {"work": "landed"}
    assert history.repo.sha("main") == tip


def test_a_squash_into_a_file_that_the_base_had_renamed_is_known(history):
    text = "".join(f"line {number}\n" for number in range(9))
    history.commit("main", {"old.txt": text})
    history.commit("agent/edit", {"old.txt": text + "added\n"})
    history.commit("main", {"old.txt": None, "new.txt": text})
    history.commit("main", {"new.txt": text + "added\n"}, message="Squash")
    tip = history.commit("main", {"new.txt": text})
    assert statuses(history.land("squash", "edit")) == {"edit": "landed"}
    assert history.repo.sha("main") == tip


def test_work_that_landed_inside_a_larger_commit_does_not_come_back(history):
    history.commit("main", FEATURE | SWITCH | {"notes": "more\n"})
    tip = history.commit("main", {"switch.py": None})
    assert statuses(history.land("squash", "work")) == {"work": "skipped"}
    assert history.repo.sha("main") == tip


@every_method
def test_a_deletion_after_the_landing_lands(history, method):
    history.land(method, "work")
    history.commit("agent/work", {"switch.py": None})
    assert statuses(history.land(method, "work")) == {"work": "landed"}
    assert history.files == {"export.py"}


def test_a_second_squash_that_lost_a_deletion_has_not_landed(history):
    history.commit("main", FEATURE | SWITCH, message="Squash (#1)")
    history.commit("agent/work", {"switch.py": None, "more.py": "y = 2\n"})
    history.commit("main", {"more.py": "y = 2\n"}, message="Squash (#2)")
    entries = history.cli("cleanup", "-C", history.repo)["entries"]
    assert [entry["verdict"] for entry in entries] == ["keep", "keep"]
    history.land("squash", "work")
    assert history.files == {"export.py", "more.py"}


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_copy_that_was_reverted_lands_whole_with_its_fix(history, method):
    history.land(method, "work")
    history.on("main", "revert", "--no-edit", "HEAD")
    history.commit("agent/work", {"fix.py": "z = 3\n"})
    assert statuses(history.land(method, "work")) == {"work": "landed"}
    assert history.files == {"export.py", "switch.py", "fix.py"}
    assert statuses(history.land(method, "work")) == {"work": "landed"}


def test_a_revert_that_names_only_a_title_counts(history):
    history.commit("main", FEATURE | SWITCH, message="Add the export (#1)")
    history.commit("main", dict.fromkeys(FEATURE | SWITCH), message='Revert "Add the export" (#2)\n\nReverts shop#1')
    assert statuses(history.land("squash", "work")) == {"work": "blocked"}


@pytest.mark.parametrize("how", ["merge", "fast-forward", "squash, then a merge of the base"])
def test_a_fix_never_lands_without_the_work_that_was_reverted(history, how):
    if how == "fast-forward":
        history.on("agent/work", "rebase", "main")
        history.commit("agent/work", {"export.py": "def export():\n    return 2\n"})
    history.land({"merge": "merge", "fast-forward": "rebase"}.get(how, "squash"), "work")
    history.commit("agent/work", {"fix.py": "z = 3\n"})
    if how.startswith("squash"):
        history.on("agent/work", "merge", "--no-edit", "main")
    history.on("main", "revert", "--no-edit", "-m1", "HEAD")
    revert = history.repo.sha("main")
    report = history.land("merge", "work")
    assert (statuses(report), history.repo.sha("main")) == ({"work": "blocked"}, revert)
    assert "revert that revert" in change(report, "work")["reasons"][0]
    history.on("agent/work", "merge", "--no-edit", "main")
    history.on("agent/work", "revert", "--no-edit", revert)
    assert statuses(history.land("merge", "work")) == {"work": "landed"}
    assert history.files == {"export.py", "switch.py", "fix.py"}


def test_a_branch_that_only_started_from_a_tip_which_was_reverted_lands(history):
    history.commit("agent/other", {"other.py": "w = 4\n"})
    history.on("main", "revert", "--no-edit", "HEAD")
    assert statuses(history.land("merge", "other")) == {"other": "landed"}


@every_method
@pytest.mark.parametrize("runs", [[["work", "child"]], [["work"], ["child"]]], ids=["one run", "two runs"])
def test_a_child_does_not_bring_back_what_its_parent_deleted(history, method, runs):
    history.commit("agent/child", {"child.py": "z = 3\n"}, start="agent/work")
    history.commit("agent/work", {"switch.py": None})
    for names in runs:
        assert history.land(method, *names)["status"] == "landed"
    assert history.files == {"export.py", "child.py"}


def test_resolving_a_branch_keeps_the_deletion_that_it_made_after_its_squash(history):
    history.commit("main", FEATURE | SWITCH | {"NEWS.md": None}, message="Squash")
    history.commit("main", {"NEWS.md": "- base\n"})
    history.commit("agent/work", {"switch.py": None, "NEWS.md": "- work\n"})
    assert history.cli("resolve", "-C", history.repo, "--head", "agent/work")["status"] == "resolved"
    assert "switch.py" not in history.repo.git("ls-tree", "--name-only", "agent/work")


def test_branches_that_merged_each_other_land(history):
    back = history.commit("agent/back", {"back.py": "b = 1\n"})
    history.on("agent/back", "merge", "--no-edit", "agent/work")
    history.on("agent/work", "merge", "--no-edit", back)
    assert history.land("squash", "work", "back").code == 0
    assert history.files == {"export.py", "switch.py", "back.py"}


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_fix_does_not_land_alone_once_a_merge_of_the_base_has_taken_the_work_out(history, method):
    history.land(method, "work")
    history.commit("agent/work", {"fix.py": "z = 3\n"})
    history.on("agent/work", "merge", "--no-edit", "main")
    history.on("main", "revert", "--no-edit", "-m1", "HEAD")
    history.on("agent/work", "merge", "--no-edit", "main")
    assert statuses(history.land(method, "work")) == {"work": "blocked"}
    assert (
        history.cli("land", "-C", history.repo, "--head", "agent/work", "--allow-untested", "--allow-undone").code == 0
    )


@pytest.mark.parametrize("remover", ["agent/work", "main"])
def test_what_a_plain_merge_of_the_base_brings_back_after_a_squash_does_not_land(history, remover):
    history.land("squash", "work")
    history.commit(remover, {"switch.py": None})
    history.on("agent/work", "merge", "--no-edit", "main")
    report = history.land("squash", "work")
    assert statuses(report) == {"work": "blocked"}
    assert "switch.py" in change(report, "work")["reasons"][0]
    history.commit("agent/work", {"switch.py": None, "more.py": "y = 2\n"})
    assert statuses(history.land("squash", "work")) == {"work": "landed"}
    assert history.files == {"export.py", "more.py"}


def test_landing_reverted_lines_again_with_their_fix_is_no_undone_work(history):
    history.commit("main", {"long.py": lines()})
    history.commit("agent/edit", {"long.py": lines(l5="use_the_export(now)")})
    history.land("squash", "edit")
    history.on("main", "revert", "--no-edit", "HEAD")
    history.commit("agent/edit", {"fix.py": "z = 3\n"})
    assert statuses(history.land("squash", "edit")) == {"edit": "landed"}
    assert "use_the_export" in history.repo.read("long.py")


def test_a_checkout_that_only_looks_at_a_branchs_commit_is_no_parent(history, tmp_path):
    first = history.repo.sha("agent/work")
    history.commit("agent/work", {"more.py": "y = 2\n"})
    history.repo.git("switch", "-q", "--detach", first)
    history.repo.git("worktree", "add", "-q", tmp_path / "work", "agent/work")
    history.cli("land", "--all", "-C", history.repo, "--worktrees", "--allow-untested")
    assert history.files == {"export.py", "switch.py", "more.py"}


def test_a_clone_that_never_had_the_parent_knows_what_it_deleted(cli, project, tmp_path):
    project.start({"app.py": "x = 1\n"})
    project.push("parent", FEATURE | SWITCH)
    project.push("child", {"child.py": "z = 3\n"}, start="parent")
    project.push("parent", {"switch.py": None})
    flags = ("--method", "squash", "--allow-untested")
    assert cli("land", "-C", project.author, "--head", "parent", *flags).code == 0
    project.author.git("clone", "-q", "--depth=1", f"file://{project.origin.path}", tmp_path / "fresh")
    assert cli("land", "-C", tmp_path / "fresh", "--head", "origin/child", *flags).code == 0
    assert project.origin.git("diff", "--name-only", "main^", "main") == "child.py"


def test_a_fix_does_not_land_alone_where_the_branch_followed_the_base_before_the_revert(history):
    landing = change(history.land("merge", "work"), "work")["mergedSha"]
    history.commit("main", {"notes": "more\n"})
    history.on("agent/work", "merge", "--ff-only", "main")
    history.on("main", "revert", "--no-edit", "-m1", landing)
    history.commit("agent/work", {"fix.py": "z = 3\n"})
    assert statuses(history.land("merge", "work")) == {"work": "blocked"}


@every_method
def test_a_child_does_not_bring_back_its_reverted_parent(history, method, monkeypatch):
    history.commit("agent/child", {"child.py": "z = 3\n"}, start="agent/work")
    history.land(method, "work")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    history.on("main", "revert", "--no-edit", "-m1", "HEAD")
    assert statuses(history.land(method, "child")) == {"child": "blocked"}
    assert history.files == set()


def test_allow_undone_frees_a_fix_from_the_reverted_branch_that_it_started_on(history):
    history.land("squash", "work")
    history.on("main", "revert", "--no-edit", "HEAD")
    history.commit("agent/again", {"fix.py": "z = 3\n"}, start="agent/work")
    history.cli("land", "--all", "-C", history.repo, "--refs", "agent/*", "--allow-untested", "--allow-undone")
    assert history.files == {"export.py", "switch.py", "fix.py"}


def test_a_child_does_not_wait_for_a_parent_that_resolves_to_nothing(history):
    log = "# Changes\n\n- Start\n{}".format
    history.commit("main", {"CHANGELOG.md": log("")})
    history.commit("agent/parent", {"CHANGELOG.md": log("- A\n")})
    history.commit("agent/child", FEATURE, start="agent/parent")
    history.commit("main", {"CHANGELOG.md": log("- A\n- B\n")})
    assert statuses(history.land("merge", "parent", "child"))["child"] == "landed"


def test_a_dry_run_does_not_say_landed_of_the_same_work_under_another_name(history):
    history.repo.git("branch", "agent/twin", "agent/work")
    report = history.cli("land", "--all", "-C", history.repo, "--refs", "agent/*", "--allow-untested", "--dry-run")
    assert statuses(report) == {"work": "ready", "twin": "ready"}


def test_a_merge_of_the_base_does_not_finish_a_wip_commit(history, tmp_path):
    history.commit("agent/work", {"half.py": "y =\n"}, message="wip")
    history.on("agent/work", "merge", "--no-edit", "main")
    history.repo.git("worktree", "add", "-q", tmp_path / "work", "agent/work")
    history.cli("land", "--all", "-C", history.repo, "--worktrees", "--allow-untested")
    assert history.files == set()


def test_locked_work_does_not_land_through_a_worktree_that_looks_at_it(history, tmp_path):
    history.repo.git("worktree", "add", "-q", "--lock", tmp_path / "work", "agent/work")
    history.repo.git("worktree", "add", "-q", "--detach", tmp_path / "look", "agent/work")
    history.cli("land", "--all", "-C", history.repo, "--worktrees", "--allow-untested")
    assert history.files == set()


def test_a_squash_is_known_though_a_branch_that_parted_from_it_landed_first(history):
    history.commit("main", {"version": "1\n"})
    history.commit("agent/release", {"version": "2\n", "check": "a\n"})
    history.commit("agent/part", {"version": "1\n"}, start="agent/release")
    history.commit("main", {"check": "a\n"}, message="Squash the part")
    history.on("agent/release", "merge", "--no-edit", "main")
    history.commit("agent/release", {"version": "3\n"})
    history.commit("main", {"version": "3\n"}, message="Squash the release")
    assert statuses(history.land("squash", "release")) == {"release": "landed"}
