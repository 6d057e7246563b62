"""validate: leftover markers and undone work."""

import pytest

from tests.support.agent import follow
from tests.support.repos import lines

CONFLICT = "a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> main\n"


def validate(cli, project, *options):
    return cli("validate", "-C", project.author, "--head", "feature", *options)


def check(report, name):
    return next(each for each in report["checks"] if each["name"] == name)


def places(report, name):
    return [(each["filePath"], each["line"]) for each in check(report, name)["findings"]]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Heading\n=======\n\nArrows\n>>>>>>>\n\nquote <<<<<<< inline\n||||||| a | table |\n", []),
        (b"\0" + CONFLICT.encode(), []),
        ("a\n>>>>>>> main\n", [2]),
        (CONFLICT.replace("\n", "\r\n"), [2, 6]),
        ("\ufeff<<<<<<< HEAD\n||||||| base\n", [1, 2]),
        ("<<<<<<<\na\n=======\nb\n>>>>>>>", [1, 5]),
        ("<<<<<<<< HEAD:old\na\n========\nb\n>>>>>>>> main:new\n", [1, 5]),
        (b"caf\xe9\n<<<<<<< HEAD\n", [2]),
    ],
    ids=["look-alikes", "binary", "lone closer", "CRLF", "BOM and diff3", "no labels", "from a rename", "Latin-1"],
)
def test_markers(cli, project, text, found):
    project.diverge({"x": "x"}, {"any/name": text}, {"y": "y"})
    report = validate(cli, project)
    assert places(report, "markers") == [("any/name", line) for line in found]
    assert (report.code, report["status"]) == ((1, "failed") if found else (0, "passed"))


def test_only_markers_that_the_branch_brings_count(cli, project):
    fixtures = {"edited": CONFLICT, "moved": CONFLICT + lines(), "untouched": CONFLICT}
    config = {
        ".merge-gate.toml": '[validate]\nallow-markers = ["docs/"]\n',
        ".gitattributes": "wide conflict-marker-size=12\n",
    }
    branch = {"edited": "new\n" + CONFLICT + ">>>>>>> new\n", "moved": None, "elsewhere": fixtures["moved"]}
    project.diverge(fixtures | config, branch | {"docs/m.md": CONFLICT, "wide": CONFLICT + "<" * 12 + " HEAD\n"}, {})
    assert places(validate(cli, project), "markers") == [("edited", 8), ("wide", 7)]
    project.author.git("remote", "remove", "origin")
    project.author.git("branch", "-m", "main", "no-base")
    everything = validate(cli, project, "--all-files")
    assert {path for path, _ in places(everything, "markers")} == {"edited", "elsewhere", "untouched", "wide"}


def test_a_branch_can_neither_loosen_nor_break_the_config(cli, project):
    project.diverge({"x": "x"}, {"f": CONFLICT, ".merge-gate.toml": '[validate]\nallow-markers = "*"\n'}, {})
    assert check(validate(cli, project), "markers")["status"] == "failed"
    project.push("feature", {"f": None, ".merge-gate.toml": "[validat]\n"})
    assert "Did you mean 'validate'?" in check(validate(cli, project), "merge")["findings"][0]["message"]


def test_the_fix_for_a_faulty_config_passes(cli, project):
    project.diverge({".merge-gate.toml": "[oops"}, {".merge-gate.toml": ""}, {})
    report = validate(cli, project)
    assert (report.code, "not valid TOML" in report.stderr) == (0, True)


def test_a_conflict_fails_with_its_own_directive(cli, project):
    project.conflict()
    report = validate(cli, project)
    assert [each["status"] for each in report["checks"]] == ["failed", *["skipped"] * 4]
    assert report["taskDirective"].startswith("MERGE CONFLICT RESOLUTION REQUIRED")


LANDED = lines(l5="def refresh_token(user):")


@pytest.fixture
def landed(project):
    """The base's change, which the branch has merged."""
    _, _, sha = project.diverge({"f": lines(), "g": "g\n"}, {"g": "mine\n"}, {"f": LANDED, "new": lines(prefix="new")})
    project.author.git("switch", "-q", "feature")
    project.author.git("merge", "main")
    return sha


@pytest.mark.parametrize("files", [{"f": lines()}, {"new": None}], ids=["an old copy", "an added file is gone"])
def test_restoring_an_old_snapshot_fails(cli, project, landed, files):
    project.push("feature", files)
    report = validate(cli, project)
    (finding,) = check(report, "undone")["findings"]
    assert (report.code, check(report, "undone")["status"]) == (1, "failed")
    assert (finding["commitSha"], [finding["filePath"]], "(#41)" in finding["message"]) == (landed, list(files), True)


def test_a_shallow_checkout_sees_it_too(cli, project, landed):
    project.push("feature", {"f": lines()})
    assert places(cli("validate", "-C", project.clone("feature", "--depth=1")), "undone") == [("f", None)]


@pytest.mark.parametrize(
    ("resolution", "status"), [("def issue_token(scope):", "failed"), ("def refresh_token(user, scope):", "passed")]
)
def test_a_conflict_resolved_by_keeping_only_the_branchs_side(cli, project, resolution, status):
    base = lines(l5="def refresh_token(user):", l12="other", l13="base", l14="work")
    project.diverge({"f": lines()}, {"f": lines(l5="def issue_token(scope):")}, {"f": base})
    project.author.git("switch", "-q", "feature")
    project.author.run("merge", "main")
    project.author.commit({"f": base.replace("def refresh_token(user):", resolution)})
    assert check(validate(cli, project), "undone")["status"] == status


@pytest.mark.parametrize("landed_line", ["call it once", "call `it`", "call"], ids=["a word", "signs", "a cut"])
def test_a_small_edit_that_the_branchs_side_overwrites(cli, project, landed_line):
    branch = lines(l5="then call it", l15="said once elsewhere")
    project.diverge({"f": lines(l5="call it")}, {"f": branch}, {"f": lines(l5=landed_line)})
    project.author.git("switch", "-q", "feature")
    project.author.git("merge", "-Xours", "main")
    assert places(validate(cli, project), "undone") == [("f", None)]


@pytest.mark.parametrize(
    "files",
    [{"f": lines(l5="def renew(account):")}, {"new": lines(prefix="new", l7=None)}],
    ids=["written anew", "one line of many is cut"],
)
def test_ordinary_work_after_the_merge_is_no_alarm(cli, project, landed, files):
    project.push("feature", files)
    assert check(validate(cli, project), "undone")["status"] == "passed"


def test_a_stale_snapshot_with_no_merge_in_its_history(cli, project):
    project.start({"f": lines()})
    sha = project.land({"f": LANDED, "changelog.d/41": "A fragment\n"})
    project.push("feature", {"f": lines(l18="my edit"), "changelog.d/41": None})
    findings = check(validate(cli, project), "undone")["findings"]
    assert [(each["filePath"], each["commitSha"]) for each in findings] == [("f", sha)]


@pytest.mark.parametrize("how", ["git revert", "said in the body", "moved"])
def test_a_declared_revert_and_moved_code_are_no_alarm(cli, project, landed, how):
    if how == "git revert":
        project.author.git("revert", "--no-edit", landed)
    elif how == "moved":
        project.push(
            "feature",
            {"f": lines(l5=None), "g": "mine\n    def refresh_token(user):\n" + lines(prefix="new"), "new": None},
        )
    else:
        project.push("feature", {"f": lines()}, "Go back to the old token\n\nThis undoes #41, which broke sign-in.")
    assert check(validate(cli, project), "undone")["status"] == "passed"


def test_the_config_can_make_it_fail_and_the_directive_restores_the_work(cli, project, landed):
    project.push("feature", {"f": lines()})
    project.land({".merge-gate.toml": '[validate]\nundone = "Fail"\n'})
    report = validate(cli, project)
    assert report.code == 1
    follow(report["taskDirective"], project.clone())
    assert project.origin.git("show", "feature:f") == LANDED.strip()
    project.land({".merge-gate.toml": '[validate]\nundone = "off"\n'})
    assert check(validate(cli, project), "undone")["status"] == "skipped"


def test_a_reverted_branch_that_comes_again_must_revert_the_revert(cli, project):
    project.diverge({"x": "x"}, {"feature.py": lines()}, {"y": "y"})
    project.author.git("merge", "--no-ff", "feature")
    project.author.git("revert", "--no-edit", "-m1", "HEAD")
    project.publish("main")
    project.push("feature", {"fix.py": "fix\n"})
    (finding,) = check(validate(cli, project), "undone")["findings"]
    assert ("revert the revert" in finding["message"], finding["commitSha"]) == (True, project.origin.sha("main"))


@pytest.mark.parametrize(
    ("subject", "paths"),
    [
        ("Undocumented flag", ["f", "g"]),
        ("Undo toolbar", ["f", "g"]),
        ("Roll back failed migrations automatically", ["f", "g"]),
        ("Undo last edit with Ctrl-Z", ["f", "g"]),
        ("Back out of the wizard with Esc", ["f", "g"]),
        ("Undo unsaved changes with Esc", ["f", "g"]),
        ("Undo cell merges", ["f", "g"]),
        ("Roll back failed migration changes", ["f", "g"]),
        ("Undo the last change with Ctrl-Z", ["f", "g"]),
        ("Undo auto-revert toolbar", ["f", "g"]),
        ("Reverting nothing, only tidy", ["f", "g"]),
        ("Roll back the cache", ["f"]),
        ("Undo the last two commits", []),
        ("fix: back out my last commit", []),
        ("Roll back yesterday's changes", []),
        ("[ui] Partially revert yesterday's mistake", []),
        ("Revert yesterday's mistake", []),
        ("Revert #1", ["g"]),
        ("Revert the cache", ["f"]),
    ],
)
def test_a_declaration_excuses_only_what_it_declares(cli, project, subject, paths):
    old = {"f": lines(), "g": lines(prefix="row")}
    project.start(old)
    project.land({"f": LANDED}, "Refresh tokens (#1)")
    project.land({"g": lines(prefix="row", l5="keep = True")}, "Add a cache (#2)")
    project.push("feature", old, subject)
    assert [path for path, _ in places(validate(cli, project), "undone")] == paths


@pytest.mark.parametrize(
    ("added", "deleted", "subject", "is_alarm"),
    [
        (["billing.py", "search.py"], ["billing.py", "search.py"], "Raise the limit", True),
        (["billing.py", "search.py"], ["search.py"], "Raise the limit", True),
        (["billing.py", "search.py"], ["billing.py"], "Raise the limit", False),
        (["billing.py", "search.py"], ["billing.py", "search.py"], "Drop billing and search", False),
        (["changelog.d/1", "changelog.d/2"], ["changelog.d/1", "changelog.d/2"], "Prepare 2.0", False),
    ],
    ids=["a stale tree", "stale by one commit", "later work stands", "on purpose", "fragments"],
)
def test_added_files_that_are_gone(cli, project, added, deleted, subject, is_alarm):
    project.start({"f": lines()})
    for path in added:
        project.land({path: lines(prefix=path)})
    project.push("feature", dict.fromkeys(deleted) | {"f": lines(l5="limit = 20")}, subject)
    assert [path for path, _ in places(validate(cli, project), "undone")] == (deleted if is_alarm else [])


def test_a_very_small_file_may_get_an_earlier_value(cli, project):
    old = {"VERSION": "1.0\n", "flags.toml": "[flags]\nbeta = false\n"}
    project.start(old)
    project.land({"VERSION": "1.1\n", "flags.toml": "[flags]\nbeta = true\n"})
    project.push("feature", old)
    assert check(validate(cli, project), "undone")["status"] == "passed"


@pytest.mark.parametrize(
    ("restored", "paths"), [(lines(), []), (lines(l15="flag = 1"), ["a"])], ids=["alone", "beside other work"]
)
def test_one_line_of_a_wide_commit_may_be_put_right(cli, project, restored, paths):
    project.start({path: lines() for path in "abcde"})
    project.land(dict.fromkeys("abcde", LANDED))
    project.push("feature", {"a": restored})
    assert [path for path, _ in places(validate(cli, project), "undone")] == paths


def merge_the_base(project, *options):
    project.author.git("switch", "-q", "feature")
    project.author.git("merge", *options, "main")


def test_a_branch_that_goes_on_after_its_squash_may_change_its_own_lines(cli, project):
    project.diverge({"app.txt": lines()}, {"app.txt": lines(l5="first try")}, {"app.txt": lines(l5="first try")})
    project.push("feature", {"app.txt": lines(l5="second attempt")})
    merge_the_base(project, "-Xours")
    assert places(validate(cli, project), "undone") == []


@pytest.mark.parametrize(("kept", "paths"), [({"l2": "new two\nnew three"}, []), ({}, [("app.txt", None)])])
def test_after_a_merge_some_new_lines_may_go_but_not_all(cli, project, kept, paths):
    landed = lines(l2="line 2\nnew two\nnew three", l9="line 9\nnew nine")
    project.diverge({"app.txt": lines()}, {"mine.txt": "mine\n"}, {"app.txt": landed})
    merge_the_base(project)
    project.push("feature", {"app.txt": lines(**{key: f"line 2\n{text}" for key, text in kept.items()})})
    assert places(validate(cli, project), "undone") == paths


def test_undone_does_not_pass_on_history_that_it_cannot_see(cli, project, landed):
    clone = project.clone("main", "--depth=1")
    clone.git("switch", "-q", "-c", "mine")
    clone.commit({"f": lines()})
    report = cli("validate", "-C", clone, "--no-fetch")
    assert (check(report, "undone")["status"], "shallow" in report.stderr) == ("skipped", True)
