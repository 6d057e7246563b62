"""What conflicts, and what the report says about it."""

import random

import pytest

from tests.support.kinds import KINDS
from tests.support.repos import Project, lines


def judge(cli, project, *options):
    return cli("pre-push", "-C", project.author, "--head", "feature", *options)


@pytest.mark.parametrize("base", [lines(l18="base"), lines(l2="branch")], ids=["far apart", "the same edit"])
def test_edits_that_git_merges_are_overlaps(cli, project, base):
    project.diverge({"f": lines()}, {"f": lines(l2="branch"), "g": "x"}, {"f": base, "h": "x"})
    report = judge(cli, project)
    assert (report.code, report["status"], report["overlaps"], report["conflicts"]) == (0, "clean", ["f"], [])
    assert (report["taskDirective"], report["directiveId"]) == (None, None)


def test_an_overlap_has_the_name_that_a_rename_gives_it(cli, project):
    project.diverge({"f": lines()}, {"f": lines(l2="branch")}, {"f": None, "g": lines(l18="base")})
    assert judge(cli, project)["overlaps"] == ["g"]


def test_strict_blocks_on_an_overlap(cli, project):
    _, _, base = project.diverge({"f": lines()}, {"f": lines(l2="branch")}, {"f": lines(l18="base")})
    report = judge(cli, project, "--strict")
    (conflict,) = report["conflicts"]
    assert (report.code, conflict["kind"], conflict["remoteShadowContent"]) == (1, "overlap", lines(l18="base"))
    assert [cause["sha"] for cause in conflict["causedBy"]] == [base]


def test_a_content_conflict_in_full(cli, project):
    ancestor, head, base = project.conflict()
    report = judge(cli, project)
    assert (report.code, report["status"], report["baseSha"], report["headSha"]) == (1, "conflict", base, head)
    assert report["conflicts"] == [
        {
            "filePath": "app.txt",
            "kind": "content",
            "conflictReason": f'main changed these lines in {base[:7]} (#41) "Change the base".',
            "instruction": "Edit each marked hunk so that it does what both sides intended, and remove the markers.",
            "baseCommitSha": ancestor,
            "gitConflictMarkers": "<<<<<<< branch\nbranch\n=======\nbase\n>>>>>>> main\n",
            "remoteShadowContent": lines(l5="base"),
            "remoteBlobSha": project.author.sha("main:app.txt"),
            "hunks": [{"startLine": 5, "endLine": 5, "branch": "branch\n", "ancestor": "line 5\n", "remote": "base\n"}],
            "causedBy": [{"sha": base, "subject": "Change the base (#41)", "pullRequestNumber": 41, "author": "agent"}],
            "relatedPaths": [],
            "regenerateCommand": None,
            "truncated": False,
            "lossy": False,
        }
    ]


@pytest.mark.parametrize("name", KINDS)
def test_each_kind(cli, project, name):
    *sides, paths, kind = KINDS[name]
    _, _, base = project.diverge(*sides)
    report = judge(cli, project)
    assert [(each["filePath"], each["kind"]) for each in report["conflicts"]] == [(path, kind) for path in paths]
    for conflict in report["conflicts"]:
        assert [cause["sha"] for cause in conflict["causedBy"]] == [base]
        on_base = sides[2].get(conflict["filePath"])
        if isinstance(on_base, str | bytes):
            assert conflict["remoteShadowContent"] == (on_base if isinstance(on_base, str) else "")
    assert not {"ours", "theirs"} & set(report.stdout.replace("-", " ").split())


@pytest.mark.parametrize(
    ("name", "said", "shadow"),
    [
        ("the base deletes", "main deleted the file in", ""),
        ("the branch deletes", "This branch deleted the file in", lines(l5="base")),
        ("the branch renames and edits", "This branch renamed the file from f to g", lines(l5="base")),
        ("the base has the file", "main has a file here", "file\n"),
    ],
)
def test_the_reason_says_which_side_did_what(cli, project, name, said, shadow):
    project.diverge(*KINDS[name][:3])
    (conflict,) = judge(cli, project)["conflicts"]
    assert said in conflict["conflictReason"]
    assert conflict["remoteShadowContent"] == shadow
    assert (conflict["remoteBlobSha"] is None) == (not shadow)


def test_awkward_paths_come_out_exactly(cli, project):
    names = [
        "a b",
        "café/é.txt",
        'say "hi"',
        "new\nline/x\ny",
        "-rf",
        "st*r",
        "back\\slash",
        "a~HEAD",
        ":(top)x",
        "tab\t",
    ]
    _, _, base = project.diverge(*({name: f"{text} {name}\n" for name in names} for text in ("old", "branch", "base")))
    conflicts = judge(cli, project)["conflicts"]
    assert {each["filePath"]: each["remoteShadowContent"] for each in conflicts} == {n: f"base {n}\n" for n in names}
    assert {cause["sha"] for each in conflicts for cause in each["causedBy"]} == {base}
    assert all(each["causedBy"] for each in conflicts)


@pytest.mark.parametrize(
    ("template", "hunk", "line", "lossy"),
    [
        (b"a\r\n%s\r\nz\r\n", "%s\r\n", 2, False),
        (b"a\n%s", "%s", 2, False),
        (b"a\r\n%s", "%s", 2, False),
        (b"a\n%s caf\xe9\n", "%s caf\ufffd\n", 2, True),
        ("\ufeffé\x0c\u2028\r\r\n%s\n".encode(), "%s\n", 2, False),
        (b"<<<<<<< HEAD\nx\n=======\n%s\n>>>>>>> other\n", "%s\n", 4, False),
    ],
    ids=["CRLF", "no final newline", "CRLF and no final newline", "Latin-1", "odd separators", "marker-like lines"],
)
def test_hunks_keep_the_exact_text(cli, project, template, hunk, line, lossy):
    project.diverge(*({"f": template % word} for word in (b"old", b"branch", b"base")))
    (conflict,) = judge(cli, project)["conflicts"]
    (found,) = conflict["hunks"]
    assert (found["startLine"], found["endLine"], found["branch"], found["remote"]) == (
        line,
        line,
        hunk % "branch",
        hunk % "base",
    )
    assert conflict["remoteShadowContent"] == (template % b"base").decode(errors="replace")
    assert conflict["lossy"] is lossy


def test_hunk_lines_count_in_the_branchs_file(cli, project):
    branch = lines(40, l1="one\nmore\nlines", l20="branch a\nbranch b", l30=None)
    base = lines(40, l5="x\n" * 9 + "x", l10=None, l20="base", l30="base")
    project.diverge({"f": lines(40)}, {"f": branch}, {"f": base})
    first, deleted = judge(cli, project)["conflicts"][0]["hunks"]
    assert (first["startLine"], first["endLine"]) == (22, 23)
    assert (deleted["startLine"], deleted["endLine"], deleted["branch"]) == (33, 32, "")


def test_random_hunks_are_where_the_report_says(cli, project):
    chance = random.Random(7)

    def mutate(rows, side):
        edited = ([row] if chance.random() > 0.15 else [f"{side}\n"] * chance.randrange(3) for row in rows)
        return "".join(row for rows in edited for row in rows)

    files = {f"f{index}": [f"{chance.randrange(25)}\n" for _ in range(60)] for index in range(60)}
    branch, base = ({name: mutate(rows, side) for name, rows in files.items()} for side in ("branch", "base"))
    project.diverge({name: "".join(rows) for name, rows in files.items()}, branch, base)
    conflicts = judge(cli, project)["conflicts"]
    assert len(conflicts) > 40
    for conflict in conflicts:
        rows = branch[conflict["filePath"]].splitlines(keepends=True)
        for hunk in conflict["hunks"]:
            assert "".join(rows[hunk["startLine"] - 1 : hunk["endLine"]]) == hunk["branch"]


def test_only_commits_that_touched_the_lines_are_causes(cli, project):
    project.start({"f": lines(40)})
    project.push("feature", {"f": lines(40, l20="branch")})
    project.land({"f": lines(40, l2="early\nand longer")}, "Elsewhere")
    first = project.land({"f": lines(40, l2="early\nand longer", l20="first")}, "First (#1)")
    project.land({"f": None, "g": lines(40, l20="first")}, "Rename, and edit elsewhere")
    second = project.land({"g": lines(40, l20="second")}, "Second")
    project.land({"g": lines(40, l20="second", l38="late")}, "Elsewhere again")
    causes = judge(cli, project)["conflicts"][0]["causedBy"]
    assert [(cause["sha"], cause["pullRequestNumber"]) for cause in causes] == [(second, None), (first, 1)]


def test_a_cause_that_came_in_by_a_merge_has_its_pull_request(cli, project):
    project.start({"f": lines()})
    project.push("feature", {"f": lines(l5="branch")})
    cause = project.push("other", {"f": lines(l5=None)}, "Drop the fifth line")
    project.push("other", {"f": lines(l5=None, l12="unrelated")})
    project.land({"f": lines(l19="meanwhile")})
    project.author.git("merge", "other", "-m", "Merge pull request #12 from acme/other")
    project.publish("main")
    assert judge(cli, project)["conflicts"][0]["causedBy"] == [
        {"sha": cause, "subject": "Drop the fifth line", "pullRequestNumber": 12, "author": "agent"}
    ]


def test_the_id_ignores_unrelated_commits_and_follows_the_conflict(cli, project):
    project.conflict()
    first = judge(cli, project)["directiveId"]
    project.land({"app.txt": lines(l1="new\nlines", l5="base"), "x": "1"})
    project.push("feature", {"app.txt": lines(l5="branch", l15="more"), "y": "1"})
    assert judge(cli, project)["directiveId"] == first
    project.land({"app.txt": lines(l5="something else")})
    assert judge(cli, project)["directiveId"] != first


def test_a_rewrite_that_holds_both_edits_still_conflicts(cli, project):
    project.conflict()
    project.push("feature", {"app.txt": lines(l5="base and branch")})
    assert "Only a merge clears this" in judge(cli, project)["taskDirective"]


def test_union_is_a_conflict_that_a_local_merge_clears(cli, project):
    project.diverge({".gitattributes": "log merge=union\n", "log": "a\n"}, {"log": "a\nb\n"}, {"log": "a\nc\n"})
    report = judge(cli, project)
    assert report["status"] == "conflict"
    assert "A local merge keeps both sides' lines" in report["taskDirective"]


@pytest.mark.parametrize("attribute", ["-merge", "binary", "merge=binary"])
def test_the_bases_attributes_make_a_file_unmergeable(cli, project, attribute):
    name = "d/[x] é.dat"
    base = {name: lines(l18="base"), "top.dat": lines(l18="base"), "d/.gitattributes": f"*.dat {attribute}\n"}
    project.diverge(dict.fromkeys([name, "top.dat"], lines()), dict.fromkeys([name, "top.dat"], lines(l2="b")), base)
    report = judge(cli, project)
    assert [(each["filePath"], each["kind"]) for each in report["conflicts"]] == [(name, "binary")]
    assert report["overlaps"] == ["top.dat"]


def test_no_merge_driver_is_ever_run(cli, project, tmp_path):
    project.diverge({".gitattributes": "* merge=mine\n", "f": lines()}, {"f": lines(l5="a")}, {"f": lines(l5="b")})
    for scope in ("--local", "--global"):
        project.author.git("config", scope, "merge.mine.driver", f"touch {tmp_path}/ran")
    assert judge(cli, project)["status"] == "conflict"
    assert not (tmp_path / "ran").exists()


def test_a_huge_lock_file_gets_a_short_directive(cli, project):
    name = "web/package-lock.json"
    project.diverge(
        *({name: "".join(f'"package-{n}": "{side * (n % 900 == 0)}",\n' for n in range(99_000))} for side in "abc")
    )
    report = judge(cli, project)
    (conflict,) = report["conflicts"]
    assert len(report["taskDirective"]) < 3100
    assert conflict["regenerateCommand"] == "(cd ./web && npm install --package-lock-only --ignore-scripts --no-audit)"
    assert (conflict["hunks"], conflict["truncated"], len(conflict["remoteShadowContent"])) == ([], True, 1 << 20)


def test_the_config_comes_from_the_base_only(cli, project):
    config = '[conflicts]\nregenerate = { "api/*.py" = "%s" }\n'
    branch = {"api/client.py": "b\n", ".merge-gate.toml": config % "from the branch"}
    project.diverge(
        {"api/client.py": "a\n", ".merge-gate.toml": config % "make client"}, branch, {"api/client.py": "c\n"}
    )
    assert judge(cli, project)["conflicts"][0]["regenerateCommand"] == "make client"


def test_a_faulty_config_warns_and_its_sound_part_holds(cli, project):
    config = '\ufeff[conflicts]\r\nregenerate = { "f" = "make" }\r\n[validate]\r\ntimeuot = 5\r\n'
    project.diverge({"f": "a\n"}, {"f": "b\n"}, {"f": "c\n", ".merge-gate.toml": config})
    report = judge(cli, project)
    assert (report.code, report["conflicts"][0]["regenerateCommand"]) == (1, "make")
    assert "unknown key 'timeuot'. Did you mean 'timeout'?" in report.stderr


def test_the_number_of_git_processes_does_not_grow_with_the_files(cli, tmp_path, monkeypatch):
    counts = []
    for files in (1, 2, 60):  # the first run also asks git's version
        project = Project(tmp_path / str(files))
        project.diverge(*({f"d{n}/f": lines(l5=f"{side} {n}") for n in range(files)} for side in "abc"))
        with monkeypatch.context() as patch:
            patch.setenv("GIT_TRACE2_EVENT", str(trace := tmp_path / f"trace-{files}"))
            assert len(judge(cli, project)["conflicts"]) == files
        counts.append(trace.read_text().count('"event":"start"'))
    assert counts[1] == counts[2] > 0
