"""undone: a deliberate edit of landed lines is no alarm, and the same loss by a stale copy is."""

import pytest

from tests.support.repos import lines

CHECK = "check the owner of the account"
AUDIT = "write the audit log"


def undone_files(cli, project):
    report = cli("validate", "-C", project.author, "--head", "feature", "--checks", "undone")
    (check,) = (each for each in report["checks"] if each["name"] == "undone")
    assert check["status"] != "skipped"
    return [finding["filePath"] for finding in check["findings"]]


def merge_the_base(project, resolution=None):
    project.author.git("switch", "-q", "feature")
    project.author.git("merge", "--no-commit", "-Xours", "main")
    project.author.commit(resolution or {}, "Merge the base")


def test_a_line_reworded_in_one_merge_is_no_alarm_after_the_next(cli, project):
    project.diverge({"f": lines()}, {"f": lines(l5="run(options)")}, {"f": lines(l5="start(directory, shell)")})
    merge_the_base(project, {"f": lines(l5="run(options, cwd)")})
    project.land({"other": "more\n"})
    merge_the_base(project)
    assert undone_files(cli, project) == []


@pytest.mark.parametrize(
    ("own_line", "files"),
    [("Fixed: the port check binds on every address", []), ("Fixed: the pane keeps its title", ["f"])],
    ids=["it says the same", "it says something else"],
)
def test_the_branch_keeps_its_own_side(cli, project, own_line, files):
    landed_line = "Fixed: the port check now binds on every address"
    project.diverge({"f": lines()}, {"f": lines(l5=own_line)}, {"f": lines(l5=landed_line)})
    merge_the_base(project)
    assert undone_files(cli, project) == files


@pytest.mark.parametrize("dropped", [CHECK, f"{CHECK}\n{AUDIT}\nsend a mail"], ids=["one line", "several"])
def test_merging_one_conflict_by_hand_does_not_excuse_dropping_another(cli, project, dropped):
    mine = lines(l2="import json", l15="pay()")
    project.diverge({"f": lines()}, {"f": mine}, {"f": lines(l2="import os", l15=dropped)})
    merge_the_base(project, {"f": mine.replace("import json", "import json, os")})
    assert undone_files(cli, project) == ["f"]


def test_later_work_in_the_file_does_not_excuse_keeping_its_own_side(cli, project):
    landed = lines(l2="one\ntwo\nthree\nfour", l15=CHECK)
    project.diverge({"f": lines()}, {"f": lines(l15="pay()")}, {"f": landed})
    merge_the_base(project)
    project.author.commit({"f": landed.replace(CHECK, "pay()") + "refund()\n"})
    assert undone_files(cli, project) == ["f"]


@pytest.mark.parametrize(("first_line", "files"), [("ant, bee, cat,", []), ("ant, cat, dog,", ["f"])])
def test_a_list_that_wraps_as_before_is_an_alarm_only_without_its_new_name(cli, project, first_line, files):
    before = "ant, cat, dog,\neel, fox, gnu,\nhen, yak,"
    landed = "ant, bee, cat,\ndog, eel, fox,\ngnu, hen, yak,"
    own = "ant, cat, dab,\ndoe, dog, eel,\nfox, gnu, hen,\nyak,"
    project.diverge({"f": lines(l5=before)}, {"f": lines(l5=own)}, {"f": lines(l5=landed)})
    merge_the_base(project, {"f": lines(l5=f"{first_line}\ndab, doe, dog,\neel, fox, gnu,\nhen, yak,")})
    assert undone_files(cli, project) == files


def test_a_line_put_back_is_an_alarm_beside_a_reworded_one(cli, project):
    project.diverge({"f": lines()}, {"mine": "mine\n"}, {"f": lines(l5=CHECK, l10="kept", l15=AUDIT)})
    merge_the_base(project)
    project.author.commit({"f": lines(l10="kept", l15=f"{AUDIT} at once")})
    assert undone_files(cli, project) == ["f"]


def test_a_stale_file_is_an_alarm_beside_an_edit_that_leaves_the_commits_other_lines(cli, project):
    old = {"f": lines(), "notes": lines(prefix="note")}
    project.diverge(old, {"mine": "mine\n"}, {"f": lines() + CHECK, "notes": f"Check owners\n{old['notes']}"})
    merge_the_base(project)
    project.author.commit({"f": lines(), "notes": f"My work\nCheck owners\n{old['notes']}"})
    assert undone_files(cli, project) == ["f"]


@pytest.mark.parametrize(
    ("second_file", "files"),
    [(lines(l5=AUDIT, l15="mine"), []), (lines(l15="mine"), ["f", "g"])],
    ids=["it builds on the commit", "it has nothing of the commit"],
)
def test_a_follow_up_takes_back_one_file_of_a_commit(cli, project, second_file, files):
    project.start({"f": lines(), "g": lines()})
    project.land({"f": lines(l9=CHECK), "g": lines(l5=AUDIT)})
    project.push("feature", {"f": lines(), "g": second_file})
    assert undone_files(cli, project) == files


@pytest.mark.parametrize(
    ("subject", "files"), [("Remove the export", []), ("Remove the cache", ["f"]), ("Speed up the export", ["f"])]
)
def test_the_base_edits_code_that_the_branch_deletes(cli, project, subject, files):
    project.start({"f": lines(l5="def export():\n    write(rows)")})
    project.push("feature", {"f": lines(l5=None)}, subject)
    project.land({"f": lines(l5="def export():\n    write(rows, encoding)")})
    merge_the_base(project)
    assert undone_files(cli, project) == files


def test_new_code_with_a_lost_lines_common_words_is_no_rewording(cli, project):
    old = lines(l2="def view(user, request):")
    project.diverge(
        {"f": old}, {"mine": "mine\n"}, {"f": old.replace("line 3\n", "require_login(user, request)\nline 3\n")}
    )
    merge_the_base(project)
    project.author.commit({"f": f"{old}def edit(user, request):\n"})
    assert undone_files(cli, project) == ["f"]


@pytest.mark.parametrize(
    ("landed_lines", "files"),
    [({"l2": "one\ntwo\nthree"}, []), ({}, ["f"])],
    ids=["most of the commit stands", "it is all of the commit"],
)
def test_a_line_that_the_file_has_twice_goes_once(cli, project, landed_lines, files):
    old = {"l9": "release()"}
    landed = lines(**old, **landed_lines, l15="line 15\nrelease()")
    project.diverge({"f": lines(**old)}, {"f": lines(**old, l15="line 15\npay()")}, {"f": landed})
    merge_the_base(project)
    assert undone_files(cli, project) == files


def test_a_stale_tree_that_takes_back_a_rename_keeps_nothing_of_it(cli, project):
    project.start({"f": lines(), "old": lines(prefix="row")})
    project.land({"f": lines(l5=CHECK), "old": None, "new": lines(prefix="row", l5=AUDIT)})
    project.push("feature", {"f": lines(), "new": None, "old": lines(prefix="row")})
    assert "f" in undone_files(cli, project)
