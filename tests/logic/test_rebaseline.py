"""A rewrite becomes something that merges, unless it drops the base's work."""

import pytest

from tests.support.agent import inline_command, shell
from tests.support.kinds import KINDS
from tests.support.repos import Executable, lines

BASE = lines(l5="base value", l15="elsewhere on the base", l19=None)
BOTH = BASE.replace("base value", "base value, and the branch's")


@pytest.fixture
def clone(project):
    project.start({"f": lines(), "other": "1\n"})
    project.push("feature", {"f": lines(l5="branch"), "mine": "x\n"})
    clone = project.clone("feature")
    project.land({"f": BASE, "other": "2\n"})
    return clone


def rebaseline(cli, clone, text, *options):
    clone.write({"f": text})
    return cli("rebaseline", "-C", clone, "--resolved", "./f", *(options or ["--branch", "fixed"]))


def test_the_whole_loop_of_an_agent_that_cannot_merge(cli, project, tmp_path):
    start = project.start({"f": lines(), "other": "1\n"})
    snapshot, gate = project.clone(), project.clone()
    base = project.land({"f": BASE, "other": "2\n"})
    check = ["pre-push", "-C", gate, "--patch", tmp_path / "work.patch", "--patch-base", start]

    def hand_in(text):
        snapshot.write({"f": text})
        (tmp_path / "work.patch").write_bytes(snapshot.run("diff").stdout)
        return cli(*check)

    shadow = hand_in(lines(l5="branch"))["conflicts"][0]["remoteShadowContent"]
    rewritten = hand_in(shadow.replace("base value", "base value, and the branch's"))
    assert rewritten["status"] == "conflict"
    assert shell(gate, inline_command(rewritten["taskDirective"], "rebaseline")).returncode == 0
    (written,) = tmp_path.glob("rebaselined-*.patch")
    assert cli("pre-push", "-C", gate, "--patch", written, "--patch-base", base)["status"] == "clean"
    project.author.git("apply", written)
    assert (project.author.read("f"), project.author.read("other")) == (BOTH, "2\n")


@pytest.mark.parametrize("options", [[], ["--depth=1"], ["--filter=blob:none"]], ids=["full", "shallow", "partial"])
def test_a_branch_with_commits_gets_a_merge_that_it_can_fast_forward_to(cli, project, clone, options):
    clone = project.clone("feature", *options)
    base, head = project.land({"late": "x\n"}), clone.sha()
    clone.git("config", "user.name", "The user")
    report = rebaseline(cli, clone, BOTH)
    assert (report.code, report["status"], report["resolvedFiles"], report["findings"]) == (0, "rebaselined", ["f"], [])
    assert (report["commitSha"], clone.sha(), clone.git("status", "-s")) == (clone.sha("fixed"), head, "M f")
    assert clone.git("cat-file", "-p", "fixed").split("\n")[1:3] == [f"parent {head}", f"parent {base}"]
    assert clone.git("log", "-1", "--format=%an", "fixed") == "The user"
    assert [clone.git("show", f"fixed:{name}") for name in ("f", "other", "mine", "late")] == [
        BOTH.strip(),
        "2",
        "x",
        "x",
    ]
    assert project.origin.sha("feature") == head
    clone.git("fsck")
    clone.git("push", "origin", "fixed:feature")
    assert cli("pre-push", "-C", clone, "--head", "fixed")["status"] == "clean"


def test_work_without_commits_becomes_one_commit_on_the_base(cli, project, clone):
    clone.git("reset", "-q", "--hard", "origin/main")
    rebaseline(cli, clone, BOTH)
    assert clone.git("log", "-1", "--format=%P", "fixed") == project.origin.sha("main")


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (BOTH.replace("elsewhere on the base", "line 15"), 15, "lacks what main added: `elsewhere on the base`"),
        (BOTH.replace("line 20", "line 19\nline 20"), 19, "brings back what main removed: `line 19`"),
        (BOTH.replace("base value,", "<<<<<<< HEAD\nbase value,"), 5, "conflict marker"),
    ],
)
def test_a_resolution_that_loses_work_or_holds_markers_is_refused(cli, clone, text, line, said):
    report = rebaseline(cli, clone, text)
    (finding,) = report["findings"]
    assert (report.code, report["status"], report["commitSha"]) == (1, "blocked", None)
    assert (finding["filePath"], finding["line"], said in finding["message"]) == ("f", line, True)
    assert clone.git("branch", "--list", "fixed") == ""


def test_an_equal_line_elsewhere_does_not_stand_in_for_the_bases(cli, project):
    base = lines(l5="base", l12="line 12\ncheck()", l17="line 17\ncheck()")
    project.diverge({"f": lines()}, {"f": lines(l5="branch")}, {"f": base})
    report = rebaseline(cli, project.clone("feature"), lines(l5="base branch", l17="line 17\ncheck()"))
    (finding,) = report["findings"]
    assert report.code == 1
    assert "lacks what main added: `check()`" in finding["message"]


@pytest.mark.parametrize(("limit", "value"), [("FILE_LIMIT", 100), ("READ_LIMIT", 300), ("MOST_FILES", 0)])
def test_a_file_past_the_limits_is_refused_as_not_checked(cli, clone, monkeypatch, limit, value):
    monkeypatch.setattr(f"merge_gate.conflicts.reporting.{limit}", value)
    report = rebaseline(cli, clone, BOTH)
    (finding,) = report["findings"]
    assert (report.code, finding["filePath"], "could not be checked" in finding["message"]) == (1, "f", True)


@pytest.mark.parametrize("is_ignored", [False, True])
def test_the_bases_side_of_a_hunk_is_dropped_only_with_a_reason(cli, clone, is_ignored):
    mine = BASE.replace("base value", "my value")
    refused = rebaseline(cli, clone, mine)
    assert refused.code == 1
    assert "`f: REASON`, on one line, to .merge-gate-resolve/dropped.txt" in refused["findings"][0]["message"]

    clone.write({".merge-gate-resolve/dropped.txt": "f: that value is gone for good\n"})
    if is_ignored:
        clone.write({".git/info/exclude": ".merge-gate-resolve\n"})
    assert rebaseline(cli, clone, mine).code == 0
    assert "- f: by the agent. Dropped: that value is gone for good" in clone.git("log", "-1", "--format=%B", "fixed")
    assert "dropped.txt" not in clone.git("ls-tree", "-r", "--name-only", "fixed")
    assert cli("validate", "-C", clone, "--head", "fixed", "--checks", "undone").code == 0


def test_a_rewrite_may_not_switch_off_a_test_that_has_landed(cli, project):
    test = "def test_{0}():\n    assert {0}()\n".format
    project.diverge({"test_a.py": ""}, {"test_a.py": f"@pytest.mark.skip\n{test('tax')}"}, {"test_a.py": test("tax")})
    rewrite = ("rebaseline", "-C", project.author, "--head", "feature", "--resolved", "test_a.py", "--dry-run")
    assert "switches tests off" in cli(*rewrite)["findings"][0]["message"]


def test_a_conflicted_path_must_be_named(cli, clone):
    report = cli("rebaseline", "-C", clone, "--branch", "fixed")
    assert (report.code, report["findings"][0]["filePath"]) == (1, "f")


def test_naming_a_file_that_only_the_base_changed_is_refused(cli, clone):
    report = rebaseline(cli, clone, BOTH, "--resolved", "other", "--branch", "fixed")
    assert (report.code, report["findings"][0]["filePath"]) == (1, "other")


def test_a_mode_that_the_base_changed_is_kept(cli, project, clone):
    project.land({"f": Executable(BASE)})
    rebaseline(cli, clone, BOTH)
    assert clone.git("ls-tree", "fixed", "f").startswith("100755")


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_merges_afterwards_or_is_refused(cli, project, name):
    *sides, paths, _ = KINDS[name]
    project.diverge(*sides)
    project.author.write({".merge-gate-resolve/dropped.txt": "".join(f"{path}: mine is right\n" for path in paths)})
    report = cli("rebaseline", "-C", project.author, "--head", "feature", "--branch", "fixed", "--resolved", *paths)
    if name in ("the branch has the file", "an edited file becomes a directory"):
        assert "would replace a directory" in report["findings"][0]["message"]
        return
    assert cli("pre-push", "-C", project.author, "--head", report["commitSha"])["status"] == "clean"
    files = project.author.git("ls-tree", "-r", "--name-only", "fixed")
    assert "~" not in files
    assert project.author.run("grep", "<<<<<<<", "fixed").returncode == 1


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--branch", "feature"], "exists already"),
        (["--branch", "a b"], "not a valid name"),
        (["--branch", "x", "--output-patch", "y"], "either"),
        (["--resolved", "othre", "--branch", "x"], "Did you mean 'other'?"),
    ],
)
def test_bad_input(cli, clone, options, said):
    assert said in rebaseline(cli, clone, BOTH, *options).error["message"]


def test_a_file_that_the_base_moved_into_a_folder_that_the_branch_renamed(cli, project):
    kept = lines(prefix="kept")
    project.diverge(
        {"a/kept": kept, "f": lines()},
        {"a/kept": None, "b/kept": kept, "f": None, "g": lines()},
        {"f": None, "a/f": lines()},
    )
    report = cli("rebaseline", "-C", project.author, "--head", "feature", "--resolved", "g", "--branch", "fixed")
    assert report.code in (0, 1), report.stdout
